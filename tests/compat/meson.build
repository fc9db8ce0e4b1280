# The compat stage of util/run test runs this, since it needs the release's plug-in.
executable('compat_mixed', 'mixed.c', dependencies: fabtests_harness)
