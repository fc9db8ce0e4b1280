weft_include = [public_include, include_directories('.', 'weft')]
weft_dependencies = [libfabric, libibverbs, threads]
weft_plugin_args = []

# The simulator links weft_sources unchanged and brings its own weft_system_sources.
weft_system_sources = files('util/os.c')
weft_sources = []
