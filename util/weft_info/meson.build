# It reads the provider's own tables, so the two cannot disagree.
weft_info = executable('weft_info',
                       'devices.c', 'estimate.c', 'findings.c', 'launch.c', 'local.c', 'main.c',
                       'offers.c', 'plugin.c', 'report.c', 'selection.c', 'settings.c',
                       'siblings.c', 'text.c', 'trial.c',
                       '../../prov/weft/config/params.c', '../../prov/weft/discovery/interface.c',
                       '../../prov/weft/discovery/traits.c',
                       include_directories: weft_include,
                       c_args: '-DWEFT_PLUGIN_DIRECTORY="@0@"'.format(get_option('libdir') / 'libfabric'),
                       dependencies: [libfabric, libibverbs, threads, cc.find_library('dl')],
                       install: true)
