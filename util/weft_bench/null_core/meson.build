# In a directory of its own: wherever libfabric finds it, it hides the real verbs provider.
null_core = shared_module('null-fi', 'connections.c', 'messages.c', 'provider.c', 'queues.c',
                          dependencies: [libfabric, threads], gnu_symbol_visibility: 'hidden')
