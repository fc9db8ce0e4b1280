harness = static_library('harness',
                         'harness/actor.c', 'harness/bare.c', 'harness/breaker.c',
                         'harness/completion.c', 'harness/consumer.c', 'harness/local.c',
                         'harness/greeting.c', 'harness/node.c', 'harness/relay.c',
                         'harness/script.c', 'harness/sockets.c', 'harness/suite.c',
                         'harness/traffic.c', 'harness/usage.c',
                         dependencies: [support, libfabric])
fabtests_harness = declare_dependency(link_with: harness,
                                      # libfabric must find breaker.c's functions first.
                                      link_args: '-rdynamic',
                                      include_directories: '.',
                                      dependencies: [support, libfabric, cc.find_library('dl')])

fabtests_environment = {
  'FI_PROVIDER_PATH': meson.project_build_root(),
  'IPATH_NO_BACKTRACE': '1',
}

# Each program has a run over the core, with shared memory off, and a run with the default, shm.
# Listed are the further suites that each run takes part in. A run that is not named is not made.
fabtests = {
  'addresses': {'core': ['net'], 'shm': []},
  'as_rxm': {'core': ['net'], 'shm': []},
  'budget': {'core': ['net'], 'shm': []},
  'cancel': {'core': ['net', 'verbs'], 'shm': []},
  'churn': {'core': [], 'shm': []},
  'connect': {'core': ['net', 'verbs'], 'shm': []},
  'corruption': {'core': []},
  'credit': {'core': ['net', 'verbs'], 'shm': []},
  'death': {'core': ['net', 'verbs'], 'shm': []},
  'departure': {'core': ['net', 'verbs'], 'shm': []},
  'descriptors': {'core': ['net']},
  'faults': {'core': ['net'], 'shm': []},
  'keys': {'core': ['net', 'verbs'], 'shm': []},
  'like_gasnet': {'core': ['verbs'], 'shm': []},
  'like_mercury': {'core': ['net'], 'shm': []},
  'like_shmem': {'core': ['net'], 'shm': []},
  'limits': {'core': ['verbs'], 'shm': []},
  'liveness': {'core': ['net'], 'shm': []},
  'logging': {'core': ['net'], 'shm': []},
  'memory': {'core': ['verbs'], 'shm': []},
  'pressure': {'core': [], 'shm': []},
  'receives': {'core': ['net'], 'shm': []},
  'reset': {'core': ['net', 'verbs'], 'shm': ['verbs']},
  'restart': {'core': ['net', 'verbs'], 'shm': []},
  'shm_death': {'shm': ['net']},
  'shm_fallback': {'shm': ['net']},
  'shm_greetings': {'shm': []},
  'shm_idle': {'shm': []},
  'shm_impostors': {'shm': []},
  'shm_traffic': {'shm': ['net']},
  'shm_transit': {'shm': []},
  'storm': {'core': ['net', 'verbs'], 'shm': []},
  'strangers': {'core': ['net']},
  'waiting': {'core': ['net', 'verbs', 'threads'], 'shm': ['threads']},
  'warnings': {'core': ['net'], 'shm': []},
}
fabtests_programs = {}
foreach name, runs : fabtests
  program = executable('weft_' + name, name + '.c', dependencies: fabtests_harness)
  fabtests_programs += {name: program}
  foreach run, suites : runs
    test(run == 'shm' ? name : without_shm_name.format(name), program,
         args: get_option('b_sanitize') == 'none' ? [] : ['--quick'],
         env: fabtests_environment + (run == 'shm' ? {} : without_shm),
         depends: weft_plugin,
         protocol: 'tap',
         suite: ['multi'] + suites,
         timeout: 300)
  endforeach
endforeach

with_key = {'WEFT_TEST_KEY': '1'}
test('reset, with a key', fabtests_programs['reset'], args: '--quick',
     env: fabtests_environment + with_key, depends: weft_plugin, protocol: 'tap', suite: 'multi',
     timeout: 300)
test(without_shm_name.format('reset, with a key'), fabtests_programs['reset'], args: '--quick',
     env: fabtests_environment + with_key + without_shm, depends: weft_plugin, protocol: 'tap',
     suite: ['multi', 'verbs'], timeout: 300)

test(without_shm_name.format('reset, with checksums'), fabtests_programs['reset'], args: '--quick',
     env: fabtests_environment + without_shm + {'FI_OFI_WEFT_CHECKSUM': '1'}, depends: weft_plugin,
     protocol: 'tap', suite: 'multi', timeout: 300)

# The guest is slow, so it runs only the cases in which shared memory and verbs meet.
test('shm_traffic, the mixed cases', fabtests_programs['shm_traffic'],
     args: ['wildcards_take_the_oldest_*', 'everything_while_sleeping_on_the_queue'],
     env: fabtests_environment, depends: weft_plugin, protocol: 'tap', suite: 'verbs', timeout: 300)

# Likewise, only those in which verbs differs: its connection data, and its mr_mode.
foreach name, cases : {'as_rxm': ['we_dial_a_real_one', 'a_real_one_dials_us'],
                       'like_mercury': ['calls_with_bulk_data']}
  test(name + ', over verbs', fabtests_programs[name], args: cases,
       env: fabtests_environment + without_shm, depends: weft_plugin, protocol: 'tap',
       suite: 'verbs', timeout: 300)
endforeach

test('leases', executable('weft_leases', 'leases.c', dependencies: fabtests_harness),
     env: fabtests_environment + without_shm, depends: weft_plugin, protocol: 'tap', suite: 'verbs',
     timeout: 300)
