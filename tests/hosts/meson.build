hostctl = meson.current_source_dir() / 'hostctl'
hosts = static_library('hosts', 'flow.c', 'hosts.c', 'rails.c',
                       c_args: '-DHOSTCTL="@0@"'.format(hostctl),
                       dependencies: fabtests_harness)

# Each program, with its further suites. The cases of 'defaults' sleep for over a minute.
hosts_tests = {
  'defaults': ['minute'],
  'breaks': ['once'],
  'containers': [],
  'deadlines': [],
  'failback': ['once'],
  'failover': [],
  'networks': [],
  'one_way': [],
  'outages': [],
  'paths': ['once'],
  'ports': ['once'],
  'rates': [],
  'turnover': [],
}
hosts_program = {'link_with': hosts, 'dependencies': fabtests_harness}
hosts_test = {'depends': weft_plugin, 'protocol': 'tap', 'timeout': 300}
foreach name, suites : hosts_tests
  program = executable('hosts_' + name, name + '.c', kwargs: hosts_program)
  test(without_shm_name.format(name), program, env: fabtests_environment + without_shm,
       priority: suites.length(), suite: ['hosts'] + suites, kwargs: hosts_test)
  if name == 'failover'
    test('failover, with a key', program, env: fabtests_environment + without_shm + with_key,
         suite: ['hosts', 'once'], kwargs: hosts_test)
  endif
  # In these, several processes have one address, which also names their local sockets.
  if name in ['containers', 'networks']
    test(name, program, env: fabtests_environment, suite: ['hosts', 'once'], kwargs: hosts_test)
  endif
endforeach
test('local', executable('hosts_local', 'local.c', kwargs: hosts_program),
     env: fabtests_environment, suite: 'hosts', kwargs: hosts_test)

# "util/run card" runs this between two real hosts, and the test runs that between two of ours.
hosts_between = executable('hosts_between', 'between.c', 'partner.c', dependencies: fabtests_harness)
test('the report for a card', find_program('card'), env: fabtests_environment,
     depends: [weft_plugin, weft_info, weft_bench, hosts_between, fabtests_programs['cancel']],
     suite: ['hosts', 'once'], timeout: 600)

# Built here so that it is linted; the soak builds it against each MPI.
if mpi.found()
  executable('soak_job', 'soak_job.c', dependencies: [fabtests_harness, mpi.as_system()])
endif
