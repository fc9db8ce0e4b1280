subdir('lab')
subdir('mpi')
