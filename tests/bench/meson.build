# These check that the benchmarks work. None of them judges a time.
foreach name : ['refusals', 'figures', 'two_hosts', 'instructions', 'verdicts', 'sections',
                'local_figures', 'local_section', 'rails_section', 'readiness',
                'checksum_section']
  test('bench ' + name, find_program(name), suite: 'bench', timeout: 120,
       env: {'FI_PROVIDER_PATH': meson.project_build_root(), 'FI_TCP_IFACE': 'lo',
             'IPATH_NO_BACKTRACE': '1'},
       depends: [weft_plugin, weft_bench, null_core, count_messages])
endforeach

if mpi.found()
  mpi_bench = executable('mpi_bench', mpi_bench_sources, dependencies: mpi.as_system())
  test('mpi_bench', launch, args: ['--ranks', '2', mpi_bench, '1', '8', '1048576'], suite: 'mpi',
       kwargs: mpi_test)
  test('mpi_bench ring', launch, args: ['--ranks', '3', mpi_bench, '1', '8', '1048576'],
       suite: 'mpi', kwargs: mpi_test)
endif
