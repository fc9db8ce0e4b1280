# The provider's own sources, unchanged, on a simulated system and core.
sim_include = [weft_include, include_directories('.', '..')]
if get_option('b_sanitize') == 'none'
  sim_provider = static_library('provider', weft_sources, include_directories: weft_include,
                                dependencies: weft_dependencies, pic: false)
else
  # Here the plug-in's objects are not for link-time optimization, so they serve both.
  sim_provider = static_library('provider', objects: weft_plugin.extract_objects(weft_sources))
endif
# The fuzzers are guided by the provider's branches alone.
sim_arguments = cc.get_id() == 'clang' ? ['-fno-sanitize=fuzzer-no-link'] : []
sim_library = static_library('simulator', files(
  'core/backlog.c', 'core/channel.c', 'core/connection.c', 'core/core.c', 'core/cq.c',
  'core/device.c', 'core/endpoint.c', 'core/eq.c', 'core/fabric.c', 'core/info.c', 'core/input.c',
  'core/listener.c', 'core/message.c', 'core/overrun.c', 'core/path.c', 'core/rail.c', 'core/read.c',
  'core/region.c', 'core/transfer.c', 'core/work.c', 'core/infiniband.c', 'core/flips.c',
  'local/copy.c', 'local/file.c', 'local/lifeline.c', 'local/local.c', 'local/socket.c',
  'local/socket_set.c',
  'oracle/actor.c', 'oracle/atomic.c', 'oracle/buffer.c', 'oracle/cancel.c',
  'oracle/completion.c', 'oracle/history.c', 'oracle/idle.c', 'oracle/memory.c',
  'oracle/message.c', 'oracle/op.c', 'oracle/oracle.c', 'oracle/rails.c', 'oracle/script.c',
  'oracle/settle.c', 'oracle/site.c',
  'world/clock.c', 'world/waker.c', 'world/exit.c', 'world/host.c',
  'world/interface.c', 'world/listener_set.c',
  'world/log.c', 'world/node.c', 'world/os.c', 'world/process.c', 'world/tcp_info.c',
  'world/report.c', 'world/service.c', 'world/socket.c', 'world/thread.c', 'world/variant.c',
  'world/world.c',
), c_args: sim_arguments, include_directories: sim_include, dependencies: weft_dependencies,
  pic: false)

sim_wraps = []
foreach name : ['fi_getinfo', 'fi_fabric', 'fi_log', 'fi_log_enabled', 'fi_param_define',
                'ibv_get_device_list', 'ibv_free_device_list', 'ibv_open_device',
                'ibv_close_device', 'ibv_query_device', 'ibv_is_fork_initialized',
                'weft_socket_adopt',
                'weft_socket_adopt_listener', 'weft_socket_can_bind', 'weft_pool_carve', 'pthread_join',
                'weft_interfaces_of', 'weft_interfaces_sort', 'weft_inventory_take',
                'weft_ib_port_read']
  sim_wraps += '-Wl,--wrap=' + name
endforeach
simulator = declare_dependency(link_with: [sim_library, sim_provider, support_library],
                               link_args: sim_wraps,
                               include_directories: sim_include, dependencies: weft_dependencies)

sim_random = executable('sim_random', 'random/main.c', 'random/faults.c', 'random/local.c',
                        'random/network.c', 'random/rails.c', 'random/traffic.c',
                        dependencies: simulator)
sim_cases = executable('sim_cases', 'cases/main.c', 'cases/close.c', 'cases/defects.c',
                       'cases/dials.c', 'cases/exit.c', 'cases/field.c', 'cases/life.c',
                       'cases/limits.c', 'cases/local_offers.c', 'cases/local_paths.c',
                       'cases/local_peers.c', 'cases/names.c', 'cases/slow_peers.c',
                       'cases/transfers.c', 'cases/budget.c', 'cases/failover.c', 'cases/rails.c',
                       'cases/striping.c', 'cases/receive_queue.c', 'cases/leases.c',
                       'cases/quiet_writes.c', 'cases/devices.c', 'cases/gpus.c', 'cases/corking.c',
                       'cases/infiniband.c', 'cases/infiniband_names.c',
                       'cases/keys.c', 'cases/checksums.c',
                       'cases/structure.c', 'cases/waits.c', 'cases/workers.c',
                       dependencies: simulator)
sim_walk = executable('sim_walk', 'walk.c', dependencies: simulator)
sim_scale = executable('sim_scale', 'scale.c', dependencies: simulator)

sim_test = {'env': {'IPATH_NO_BACKTRACE': '1'}, 'timeout': 600}
test('2000 random seeds', sim_random, args: ['0', '2000'], suite: 'sim', kwargs: sim_test)
test('named faults', sim_cases, suite: 'sim', kwargs: sim_test)
test('safeguards taken out', find_program('mutate'), args: meson.project_build_root(),
     depends: sim_cases, suite: ['sim', 'nosan'], kwargs: sim_test)
test('every ordering', sim_walk, suite: 'sim', kwargs: sim_test)
test('1000 simulated peers', sim_scale, args: '1000', suite: 'sim', kwargs: sim_test)
test('more peers than the budget', sim_scale, args: ['2000', 'budget', '100'], suite: 'sim',
     kwargs: sim_test)
test('more local peers than a bell has slots', sim_scale, args: ['2100', 'local'], suite: 'sim',
     kwargs: sim_test)

if not criterion.found()
  subdir_done()
endif
sim_api = executable('sim_api', api_test_sources, '../api/main.c', 'backend.c',
                     include_directories: api_test_include,
                     dependencies: [simulator, api_test_dependencies])
foreach variant : ['verbs-1.17-shared', 'verbs-1.17-link', 'verbs-2.6-shared', 'verbs-2.6-link',
                   'tcp-1.17-shared', 'tcp-1.17-link', 'tcp-2.6-shared', 'tcp-2.6-link']
  test('api on simulated ' + variant, sim_api, args: ['--tour', '*'], protocol: 'tap', suite: 'sim',
       env: {'IPATH_NO_BACKTRACE': '1', 'SIM_VARIANT': variant}, timeout: 300)
endforeach
foreach variant, shm : {'verbs-1.17-shared': 'copy', 'verbs-2.6-link': 'ring',
                        'tcp-1.17-link': 'ring', 'tcp-2.6-shared': 'copy'}
  test('api on simulated @0@, shared memory by @1@'.format(variant, shm), sim_api,
       args: ['--tour', '*'], protocol: 'tap', suite: 'sim',
       env: {'IPATH_NO_BACKTRACE': '1', 'SIM_VARIANT': variant, 'SIM_SHM': shm}, timeout: 300)
endforeach
foreach how, environment : {'bounce buffers': {}, 'the card': {'SIM_PEER_TO_PEER': '1'}}
  test('api on simulated verbs, device memory by ' + how, sim_api, args: ['--tour', '*'],
       protocol: 'tap', suite: 'sim', timeout: 300,
       env: environment + {'IPATH_NO_BACKTRACE': '1', 'SIM_VARIANT': 'verbs-2.6-shared',
                           'WEFT_TEST_GPU': 'standin'})
endforeach
