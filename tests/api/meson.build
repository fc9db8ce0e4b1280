if not criterion.found()
  subdir_done()
endif

# The simulator links these against a backend of its own.
api_test_include = [weft_include, include_directories('.')]
api_test_sources = files(
  'harness/check.c', 'harness/message.c', 'harness/node.c', 'harness/op.c', 'harness/pattern.c',
  'harness/remote.c', 'harness/test.c',
  'atomics.c', 'av.c', 'cancel.c', 'counters.c', 'cq.c', 'eq.c', 'levels.c', 'matching.c',
  'messages.c', 'multi_receive.c', 'objects.c', 'order.c', 'probes.c', 'refusals.c', 'regions.c',
  'rma.c', 'sources.c', 'statistics.c', 'waiting.c',
)
api_test_sources += files('leftovers.c', 'slow_reader.c')
# Wait sets, poll sets and asynchronous insertion are tested, though libfabric 2 deprecates them.
api_test_dependencies = [criterion, libfabric, threads, cc.find_library('m'),
                         declare_dependency(compile_args: '-Wno-deprecated-declarations')]

api_real_sources = files('backend_real.c', 'huge.c', 'threads.c', 'tour.c')
if get_option('b_sanitize') == 'none'
  api_real_sources += files('allocations.c')
endif
api_tests = executable('api_tests', api_test_sources, api_real_sources,
                       include_directories: api_test_include,
                       dependencies: [api_test_dependencies, cc.find_library('dl')])

api_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
}
# Each run: its tests, and its suites.
api_runs = {
  'api': ['!(huge|threads|tour)/*', 'api'],
  'api with threads': ['threads/*', ['api', 'threads']],
  'api beyond 4 GiB': ['huge/*', 'nosan'],
  'api in one process': ['tour/*', 'verbs'],
}
foreach name, run : api_runs
  # Most of a short test's time is a sleep in a library that Debian's libfabric loads.
  test(name, api_tests, args: ['--verbose', '--jobs', '8', '--filter', run[0]],
       env: api_environment, depends: weft_plugin, suite: run[1], timeout: 240)
endforeach
