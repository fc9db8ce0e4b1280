gpu_bandwidth = executable('gpu_bandwidth', 'bandwidth.c', dependencies: [support, libfabric])
