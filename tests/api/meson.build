if not criterion.found()
  subdir_done()
endif

# The simulator links these against a backend of its own.
api_test_include = [weft_include, include_directories('.')]
api_test_sources = files(
  'harness/buffers.c', 'harness/message.c', 'harness/node.c', 'harness/op.c',
  'harness/remote.c', 'harness/test.c',
  'atomics.c', 'av.c', 'cancel.c', 'closing.c', 'counters.c', 'cq.c', 'eq.c', 'leases.c',
  'levels.c',
  'matching.c', 'messages.c', 'multi_receive.c', 'objects.c', 'order.c', 'pages.c', 'probes.c',
  'refusals.c', 'regions.c', 'rma.c', 'slow_reader.c', 'sources.c', 'statistics.c', 'waiting.c',
  'workers.c',
)
# Wait sets, poll sets and asynchronous insertion are tested, though libfabric 2 deprecates them.
api_test_dependencies = [support, criterion, libfabric, threads, cc.find_library('m'),
                         declare_dependency(compile_args: '-Wno-deprecated-declarations')]

api_real_sources = files(
  'harness/gpu_buffers.c', 'harness/threads.c',
  'backend_real.c', 'canceled_threads.c', 'costs.c', 'descriptors.c', 'gpu_faults.c',
  'gpu_objects.c', 'gpu_transfers.c', 'huge.c', 'main.c', 'self.c', 'threads.c', 'threads_apart.c',
)
if get_option('b_sanitize') == 'none'
  api_real_sources += files('allocations.c', 'memory.c')
endif
api_tests = executable('api_tests', api_test_sources, api_real_sources,
                       include_directories: api_test_include,
                       dependencies: [api_test_dependencies, cc.find_library('dl')])

api_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
}
api_test = {'env': api_environment, 'depends': weft_plugin, 'timeout': 240}

# In one process, because starting libfabric 1.17 takes ten times as long as most tests do.
api_runs = {
  'api': {'args': ['--tour', '!(huge|threads)/*'], 'protocol': 'tap', 'suite': 'api'},
  'api beyond 4 GiB': {'args': ['--verbose', '--filter', 'huge/*'], 'suite': 'nosan'},
  'api with threads': {'args': ['--tour', 'threads/*'], 'protocol': 'tap',
                       'suite': ['api', 'threads']},
  'api, the short tour': {'args': '--tour', 'protocol': 'tap', 'suite': 'verbs'},
}
foreach name, run : api_runs
  test(name, api_tests, kwargs: api_test + run)
  test(without_shm_name.format(name), api_tests,
       kwargs: api_test + run + {'env': api_environment + without_shm})
endforeach
test(without_shm_name.format('api with checksums, the short tour'), api_tests, args: '--tour',
     protocol: 'tap', suite: 'api',
     kwargs: api_test + {'env': api_environment + without_shm + {'FI_OFI_WEFT_CHECKSUM': '1'}})
test('api under a hook', api_tests, args: ['--tour', '@(messages|statistics)/*'], protocol: 'tap',
     suite: 'api', kwargs: api_test + {'env': api_environment + {'FI_HOOK': 'noop'}})
