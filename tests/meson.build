subdir('lab')
subdir('mpi')
subdir('unit')
