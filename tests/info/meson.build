info_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
  'FI_HMEM_DISABLE_P2P': '1',
}

if criterion.found()
  getinfo_test = executable('getinfo_test',
                            'addresses.c', 'consumers.c', 'handles.c', 'hints.c', 'names.c',
                            'query.c',
                            include_directories: weft_include,
                            dependencies: [support, criterion, libfabric])
  # Criterion forks while its other threads run. Under GCC 12's sanitizers, the child can then
  # inherit a lock of their allocator, and hang before its test begins.
  getinfo_jobs = get_option('b_sanitize') == 'none' ? '4' : '1'
  test('getinfo', getinfo_test, args: ['--jobs', getinfo_jobs], env: info_environment,
       depends: weft_plugin, suite: ['info', 'net'], timeout: 120)
  test('getinfo_consumers', getinfo_test, args: ['--filter', 'consumers/*'], env: info_environment,
       depends: weft_plugin, suite: 'verbs', timeout: 120)
endif

info_script = {'env': info_environment, 'depends': weft_plugin, 'protocol': 'tap', 'timeout': 240}
test('weft_info', find_program('causes'), args: weft_info, suite: ['info', 'net'],
     kwargs: info_script)
test('weft_info_devices', find_program('device_causes'), args: weft_info, suite: 'verbs',
     is_parallel: false, kwargs: info_script)
other_rxm = shared_module('other_rxm-fi', 'other_rxm.c', dependencies: libfabric)
test('weft_info as ofi_rxm', find_program('as_rxm'), args: [weft_info, other_rxm],
     suite: ['info', 'net'], kwargs: info_script)
forbid = executable('forbid', 'forbid.c', dependencies: support)
test('weft_info within a host', find_program('local'), args: [weft_info, forbid], suite: 'info',
     kwargs: info_script)
wildcard_name = executable('wildcard_name', 'wildcard_name.c', dependencies: [support, libfabric])
test('interfaces', find_program('interfaces'), args: [weft_info, wildcard_name],
     suite: ['info', 'net'], kwargs: info_script)
test('choice of rails', find_program('rails'), args: [weft_info, wildcard_name],
     suite: ['info', 'net'], kwargs: info_script)
# A sanitized plug-in does not load into fi_info.
test('fi_info', find_program('listing'), suite: ['info', 'net', 'nosan'], kwargs: info_script)
test('offers of device memory', find_program('device_memory'),
     args: [weft_info, standin.full_path()], suite: ['info', 'nosan'], kwargs: info_script)

if is_variable('mpi_job')
  test('weft_info_launch_line', find_program('launch_line'), args: [weft_info, mpi_job],
       suite: 'mpi', kwargs: mpi_test)
endif
