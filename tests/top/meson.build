top_subject = executable('top_subject', 'subject.c', dependencies: [support, libfabric])
top_test = {'env': {'FI_PROVIDER_PATH': meson.project_build_root()}, 'depends': weft_plugin,
            'timeout': 300}

test('weft_top', find_program('looks'), args: [weft_top, top_subject], protocol: 'tap',
     suite: 'top', kwargs: top_test)
# The sanitizers get the cases in which a look races with the program.
if get_option('b_sanitize') != 'none'
  test('weft_top, with races', find_program('looks'), protocol: 'tap', suite: ['multi', 'threads'],
       args: [weft_top, top_subject, 'peers_endpoints_and_domains_come_and_go',
              'lookers_that_misbehave'], kwargs: top_test)
endif
test('weft_top --merge', find_program('merges'), args: weft_top, suite: 'top', timeout: 300)
