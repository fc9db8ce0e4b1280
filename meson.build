project('ofi_weft', 'c',
        version: '1.1.0',
        license: 'BSD-2-Clause',
        meson_version: '>= 1.0.0',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
release = meson.project_version().split('.')
add_project_arguments('-D_GNU_SOURCE',
                      '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
                      '-DWEFT_VERSION_MAJOR=' + release[0],
                      '-DWEFT_VERSION_MINOR=' + release[1],
                      # libfabric's operation tables fix the signatures.
                      '-Wno-unused-parameter',
                      '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
                      language: 'c')
if get_option('checks').enabled() or (get_option('checks').auto() and get_option('buildtype') == 'debug')
  add_project_arguments('-DWEFT_CHECKS=1', language: 'c')
endif

libfabric = dependency('libfabric', version: '>= 1.17')
libibverbs = dependency('libibverbs')
threads = dependency('threads')
public_include = include_directories('include')

# What is installed links this, and so runs with every libfabric from 1.17 on.
libfabric_portable = libfabric
if cc.links('''__asm__(".symver old_dupinfo, fi_dupinfo@FABRIC_1.3");
               void *old_dupinfo(void *info);
               int main(void) { return !old_dupinfo(0); }''',
            args: '-fno-lto', dependencies: libfabric, name: 'the symbol versions of libfabric 1.17')
  # Link-time optimization would part the .symver directives from the calls that they govern.
  fi_abi = static_library('fi_abi', 'prov/util/fi_abi.c', dependencies: libfabric,
                          c_args: '-fno-lto')
  libfabric_portable = declare_dependency(link_whole: fi_abi, dependencies: libfabric)
else
  warning('this libfabric has no symbol versions: the build may not run with an older one')
endif

subdir('prov')
weft_plugin = shared_module('weft-fi', weft_sources, weft_system_sources,
                            include_directories: weft_include,
                            dependencies: [weft_dependencies, libfabric_portable],
                            gnu_symbol_visibility: 'hidden',
                            c_args: weft_plugin_args,
                            # The service thread and the drain at exit must outlive dlclose.
                            link_args: ['-Wl,-z,nodelete'] + weft_plugin_args,
                            install: true,
                            install_dir: get_option('libdir') / 'libfabric')
# On Debian without dpkg-dev, Meson's default is lib64, where libfabric does not look.
libfabric_libdir = libfabric.get_variable(pkgconfig: 'libdir', default_value: '')
if (libfabric.get_variable(pkgconfig: 'prefix', default_value: '') == get_option('prefix') and
    libfabric_libdir != get_option('prefix') / get_option('libdir'))
  warning('libfabric will not find the plug-in by itself: configure with --libdir=' + libfabric_libdir)
endif
install_headers('include/rdma/fi_ext_weft.h', subdir: 'rdma')
# Programs link libfabric, never the plug-in, so the file names no library of its own.
import('pkgconfig').generate(name: meson.project_name(),
                             description: 'Error causes and counters of the ofi_weft libfabric provider',
                             requires: 'libfabric >= 1.17',
                             variables: 'plugindir=' + '${prefix}' / get_option('libdir') / 'libfabric')

subdir('util')
subdir('man')
if not get_option('tests').disabled()
  subdir('tests/support')
  subdir('fabtests')
  subdir('tests')
  subdir('tests/install')
endif
