# It reads the provider's own tables and chooses rails by its code, so the two cannot disagree.
weft_info_borrowed = []
foreach name : ['config/key_file', 'config/params', 'config/rail_names', 'discovery/discover', 'discovery/interface',
                'discovery/inventory', 'discovery/rails', 'discovery/traits',
                'discovery/ib_port', 'discovery/infiniband', 'discovery/query',
                'discovery/port_range', 'discovery/verbs_filter', 'wire/addr', 'wire/sockaddr']
  weft_info_borrowed += files('../../prov/weft' / name + '.c')
endforeach
weft_info = executable('weft_info',
                       'devices.c', 'estimate.c', 'findings.c', 'gpus.c', 'launch.c',
                       'local.c', 'main.c', 'ports.c',
                       'offers.c', 'plugin.c', 'rails_report.c', 'report.c', 'selection.c',
                       'settings.c', 'siblings.c', 'text.c', 'trial.c', weft_info_borrowed,
                       '../../prov/util/os.c',
                       include_directories: weft_include,
                       c_args: '-DWEFT_PLUGIN_DIRECTORY="@0@"'.format(get_option('libdir') / 'libfabric'),
                       dependencies: [libfabric_portable, libibverbs, threads, cc.find_library('dl'),
                                      dependency('libsodium')],
                       install: true)
