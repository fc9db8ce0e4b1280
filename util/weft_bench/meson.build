bench_transfer_sources = files('fabric.c', 'system.c', 'transfer.c')
# The report compiles these with each MPI's own compiler.
mpi_bench_sources = files('mpi_bench.c', 'system.c')

weft_bench = executable('weft_bench', bench_transfer_sources,
                        'catalog.c', 'chart.c', 'control.c', 'hardware.c', 'main.c', 'options.c',
                        'results.c', 'side.c', 'table.c', 'test_idle.c', 'test_matching.c',
                        'test_one_sided.c', 'test_peers.c', 'test_progress.c', 'test_quiet.c',
                        'test_threads.c', 'test_traffic.c', 'transport.c', 'trial.c',
                        include_directories: public_include,
                        dependencies: [libfabric_portable, threads, cc.find_library('m')],
                        install: true)

# What the report needs besides.
subdir('null_core')
count_messages = executable('count_messages', bench_transfer_sources, 'count_messages.c',
                            dependencies: libfabric)
alias_target('bench-programs', weft_bench, null_core, count_messages)
