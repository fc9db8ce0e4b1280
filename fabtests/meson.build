harness = static_library('harness',
                         'harness/actor.c', 'harness/bare.c', 'harness/breaker.c',
                         'harness/completion.c', 'harness/node.c', 'harness/script.c',
                         'harness/sockets.c', 'harness/suite.c', 'harness/traffic.c',
                         'harness/usage.c',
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

# Each program, with the further runs that it takes part in.
fabtests = {
  'addresses': ['net'],
  'cancel': ['net', 'verbs'],
  'churn': [],
  'connect': ['net', 'verbs'],
  'credit': ['net', 'verbs'],
  'death': ['net', 'verbs'],
  'departure': ['net', 'verbs'],
  'descriptors': ['net'],
  'faults': ['net'],
  'limits': ['verbs'],
  'liveness': ['net'],
  'logging': ['net'],
  'memory': ['verbs'],
  'pressure': [],
  'receives': ['net'],
  'reset': ['net', 'verbs'],
  'restart': ['net', 'verbs'],
  'storm': ['net', 'verbs'],
  'strangers': ['net'],
  'waiting': ['net', 'verbs', 'threads'],
  'warnings': ['net'],
}
foreach name, suites : fabtests
  test(name, executable('weft_' + name, name + '.c', dependencies: fabtests_harness),
       args: get_option('b_sanitize') == 'none' ? [] : ['--quick'],
       env: fabtests_environment,
       depends: weft_plugin,
       protocol: 'tap',
       suite: ['multi'] + suites,
       timeout: 300)
endforeach
