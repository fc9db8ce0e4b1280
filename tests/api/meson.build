if not criterion.found()
  subdir_done()
endif

# The simulator links these against a backend of its own.
api_test_include = [public_include, include_directories('.')]
api_test_sources = files(
  'harness/check.c', 'harness/message.c', 'harness/node.c', 'harness/op.c', 'harness/pattern.c',
  'harness/remote.c', 'harness/test.c',
  'messages.c',
)
api_test_sources += files('leftovers.c', 'slow_reader.c')
api_test_dependencies = [criterion, libfabric, threads, cc.find_library('m')]

api_tests = executable('api_tests', api_test_sources, 'backend_real.c', 'tour.c',
                       include_directories: api_test_include,
                       dependencies: api_test_dependencies)

api_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
  # Spares each process a reading of all the kernel's symbols by libfabric 1.17.
  'FI_HMEM_DISABLE_P2P': '1',
}
# Each run: its tests, and its suites.
api_runs = {
  'api': ['!(huge|threads|tour)/*', 'api'],
  'api in one process': ['tour/*', 'verbs'],
}
foreach name, run : api_runs
  # Most of a short test's time is a sleep in a library that Debian's libfabric loads.
  test(name, api_tests, args: ['--verbose', '--jobs', '8', '--filter', run[0]],
       env: api_environment, depends: weft_plugin, suite: run[1], timeout: 240)
endforeach
