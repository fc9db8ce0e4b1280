subdir('lab')
