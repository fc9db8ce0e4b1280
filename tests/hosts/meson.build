hostctl = meson.current_source_dir() / 'hostctl'
hosts = static_library('hosts', 'hosts.c',
                       c_args: '-DHOSTCTL="@0@"'.format(hostctl),
                       dependencies: fabtests_harness)

# Each program, with its further suites. The cases of 'defaults' sleep for over a minute.
hosts_tests = {
  'defaults': ['minute'],
  'containers': [],
  'deadlines': [],
  'networks': [],
  'one_way': [],
  'outages': [],
  'rates': [],
  'turnover': [],
}
foreach name, suites : hosts_tests
  test(name, executable('hosts_' + name, name + '.c', link_with: hosts,
                        dependencies: fabtests_harness),
       env: fabtests_environment,
       depends: weft_plugin,
       priority: suites.length(),
       protocol: 'tap',
       suite: ['hosts'] + suites,
       timeout: 300)
endforeach

# Built here so that it is linted; the soak builds it against each MPI.
if mpi.found()
  executable('soak_job', 'soak_job.c', dependencies: [fabtests_harness, mpi.as_system()])
endif
