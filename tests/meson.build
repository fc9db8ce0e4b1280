subdir('lab')
subdir('mpi')
subdir('bench')
subdir('unit')
