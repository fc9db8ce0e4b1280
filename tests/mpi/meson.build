# Programs that know nothing of ofi_weft. The jobs under other MPIs are in util/run.d/test.sh.
mpi_environment = {'FI_PROVIDER_PATH': meson.project_build_root(), 'IPATH_NO_BACKTRACE': '1'}
mpi_test = {'env': mpi_environment, 'depends': weft_plugin, 'timeout': 330}
mpi_test_without_shm = mpi_test + {'env': mpi_environment + without_shm}

foreach mode : ['msg', 'tagged']
  test('fi_pingpong ' + mode, find_program('pingpong'), args: mode, suite: 'mpi', kwargs: mpi_test)
  test(without_shm_name.format('fi_pingpong ' + mode), find_program('pingpong'), args: mode,
       suite: ['mpi', 'net', 'verbs'], kwargs: mpi_test_without_shm)
endforeach

mpi = dependency('mpi', language: 'c', required: get_option('tests'))
if not mpi.found()
  subdir_done()
endif

mpi_job = executable('mpi_job', 'job.c', 'messages.c', 'matching.c', 'collectives.c', 'windows.c',
                     'threads.c', 'resets.c', 'lost_peer.c', 'wrong_tag.c',
                     dependencies: [support, mpi.as_system(), threads])
launch = find_program('launch')
mpi_jobs = {
  'two-sided': [mpi_job, 'two-sided'],
  'everything': ['--ranks', '3', '--rma', mpi_job, '--small', 'two-sided', 'one-sided', 'threads'],
  'native one-sided': ['--native', '--rma', mpi_job, 'one-sided'],
  'ten resets': ['--breaks', '10', mpi_job, 'resets'],
  'a lost peer ends the job': ['--ranks', '2', '--fails', mpi_job, 'lost-peer'],
  'a lost peer ends a native job': ['--ranks', '2', '--native', '--fails', mpi_job, 'lost-peer'],
}
foreach name, arguments : mpi_jobs
  test(name, launch, args: arguments, suite: 'mpi', kwargs: mpi_test)
  test(without_shm_name.format(name), launch, args: arguments, suite: 'mpi',
       kwargs: mpi_test_without_shm)
endforeach
test('a native job that names only tcp', launch,
     args: ['--ranks', '2', '--native', '--unnamed', mpi_job, 'order'], suite: 'mpi', kwargs: mpi_test)
test('several ranks on each of two hosts', find_program('two_hosts'), args: mpi_job,
     suite: 'mpi', kwargs: mpi_test)
test('rails are cut and mended in turn', find_program('rails'), args: mpi_job,
     suite: 'mpi', kwargs: mpi_test)
test('weft_top names the cause of a hang', find_program('hangs'), args: [weft_top, mpi_job],
     suite: 'mpi', kwargs: mpi_test)
test('ranks keep off a container bridge', find_program('bridged'), args: mpi_job,
     suite: 'mpi', kwargs: mpi_test)
test('hpcc', find_program('challenge'), suite: 'mpi', kwargs: mpi_test)
test(without_shm_name.format('hpcc'), find_program('challenge'), suite: 'mpi',
     kwargs: mpi_test_without_shm)
