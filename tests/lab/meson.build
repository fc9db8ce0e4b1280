lab = find_program('lab')

rdmacm = dependency('librdmacm', required: get_option('tests'))
if rdmacm.found()
  short_retry = shared_module('short_retry', 'short_retry.c',
                              dependencies: [rdmacm, cc.find_library('dl')])
endif
