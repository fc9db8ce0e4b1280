# The compat stage of util/run test runs these, since they need the release's plug-in.
executable('compat_mixed', 'mixed.c', dependencies: fabtests_harness)
executable('compat_rails_and_budget', 'rails_and_budget.c', kwargs: hosts_program)
