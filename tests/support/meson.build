standin = shared_library('cuda', '../gpu/standin.c', soversion: '1', dependencies: threads)
# Tests load it at run time. As a source of their library, this has it built whenever they are.
standin_built = custom_target(output: 'standin_built.h', depends: standin,
                              command: ['touch', '@OUTPUT@'])

# It does not link libfabric, so that the MPI job can use the parts that do not need it.
support_library = static_library(
  'support', 'address.c', 'check.c', 'clock.c', 'environment.c', 'fixture.c', 'forbid.c',
  'gpu.c', 'key.c',
  'local_links.c', 'pattern.c', 'process.c', 'random.c', 'relocation.c', 'runner.c',
  standin_built,
  # The fuzzers are guided by the provider's branches alone.
  c_args: (cc.get_id() == 'clang' ? ['-fno-sanitize=fuzzer-no-link'] : [])
          + ['-DSTANDIN_PATH="@0@"'.format(standin.full_path())],
  include_directories: [public_include, '..'],
  dependencies: libfabric.partial_dependency(compile_args: true))
support = declare_dependency(link_with: support_library,
                             include_directories: [public_include, '..'])

# A test that runs with shared memory, the default, and without has a name for each.
without_shm = {'FI_OFI_WEFT_SHM': '0'}
without_shm_name = '@0@, shared memory off'
