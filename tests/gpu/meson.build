gpu_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
}
gpu_test = {'depends': weft_plugin, 'timeout': 300}

gpu_bandwidth = executable('gpu_bandwidth', 'bandwidth.c', dependencies: [support, libfabric])
test('bench gpu', gpu_bandwidth, args: '1', env: gpu_environment + {'STANDIN_RATE': '25'},
     suite: 'bench', kwargs: gpu_test)

foreach name, environment : {'@0@': gpu_environment, without_shm_name: gpu_environment + without_shm}
  test(name.format('reset in device memory'), fabtests_programs['reset'], args: '--quick',
       env: environment + {'WEFT_TEST_GPU': 'standin'}, protocol: 'tap', suite: 'multi',
       kwargs: gpu_test)
  if not criterion.found()
    continue
  endif
  # The tests named gpu place their buffers themselves, and are part of every other run.
  test(name.format('api in device memory'), api_tests, args: ['--tour', '!(huge|gpu)/*'],
       env: environment + {'WEFT_TEST_GPU': 'standin'}, protocol: 'tap', suite: 'device-memory',
       kwargs: gpu_test)
  # Suite gpu needs a real one. The stand-in's managed memory keeps that way of running tested.
  real_tests = ['--tour', '!(huge|costs|descriptors|memory|allocations)/*']
  test(name.format('api on a real GPU'), api_tests, args: real_tests,
       env: environment + {'WEFT_TEST_GPU': 'real'}, protocol: 'tap', suite: 'gpu',
       kwargs: gpu_test)
endforeach
if criterion.found()
  test('api in managed memory', api_tests, args: real_tests,
       env: gpu_environment + {'WEFT_TEST_GPU': 'managed'}, protocol: 'tap', suite: 'device-memory',
       kwargs: gpu_test)
endif
