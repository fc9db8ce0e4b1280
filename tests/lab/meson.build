lab = find_program('lab')

rdmacm = dependency('librdmacm', required: get_option('tests'))
if rdmacm.found()
  short_retry = shared_module('short_retry', 'short_retry.c',
                              dependencies: [rdmacm, cc.find_library('dl')])
  # It must load librdmacm itself, to find its functions where libfabric is loaded by dlopen.
  infiniband = shared_module('infiniband', 'infiniband.c',
                             link_args: ['-Wl,--no-as-needed', '-lrdmacm'],
                             dependencies: [rdmacm, libibverbs, cc.find_library('dl')])
  test('InfiniBand addresses', lab,
       args: ['--infiniband', '--timeout', '480', files('../info/infiniband'), weft_info,
              fabtests_programs['reset']],
       env: fabtests_environment, depends: [weft_plugin, infiniband], protocol: 'tap', suite: 'lab',
       timeout: 500)

  wire_cut = executable('wire_cut', 'wire_cut.c', 'pair.c', 'rail_loss.c',
                        dependencies: fabtests_harness)
  wire_cuts = {
    'retries exhausted': ['--short-retry', wire_cut, 'restored_after_retries_are_exhausted',
                          'left_cut_after_retries_are_exhausted',
                          'a_second_device_takes_over_after_retries_are_exhausted',
                          'the_card_is_removed'],
    'endless retries': [wire_cut, 'left_cut_while_retries_go_on',
                        'a_second_device_takes_over_from_a_dark_wire',
                        'standby_tcp_takes_over_from_verbs', 'the_device_is_removed'],
  }
  foreach name, arguments : wire_cuts
    test('wire cut, ' + name, lab,
         args: ['--pair', '--wires', '2', '--timeout', '480', arguments],
         env: fabtests_environment + without_shm,
         depends: [weft_plugin, short_retry],
         suite: 'lab',
         timeout: 500)
  endforeach
endif

test('a small budget over verbs', fabtests_programs['budget'],
     args: 'six_endpoints', env: fabtests_environment + without_shm,
     depends: weft_plugin, protocol: 'tap', suite: 'verbs', timeout: 120)
