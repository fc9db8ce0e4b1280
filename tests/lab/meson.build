lab = find_program('lab')

rdmacm = dependency('librdmacm', required: get_option('tests'))
if rdmacm.found()
  short_retry = shared_module('short_retry', 'short_retry.c',
                              dependencies: [rdmacm, cc.find_library('dl')])

  wire_cut = executable('wire_cut', 'wire_cut.c', dependencies: fabtests_harness)
  wire_cuts = {
    'retries exhausted': ['--short-retry', wire_cut, 'restored_after_retries_are_exhausted',
                          'left_cut_after_retries_are_exhausted'],
    'endless retries': [wire_cut, 'left_cut_while_retries_go_on'],
  }
  foreach name, arguments : wire_cuts
    test('wire cut, ' + name, lab,
         args: ['--pair', '--timeout', '280', arguments],
         env: fabtests_environment + without_shm,
         depends: [weft_plugin, short_retry],
         suite: 'lab',
         timeout: 300)
  endforeach
endif
