criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

unit_subjects = []
foreach name : ['util/hash', 'util/heap', 'util/idmap', 'util/iov', 'util/pool', 'util/wheel',
                'weft/diag/cause', 'weft/config/params', 'weft/config/rail_names',
                'weft/peer/conn_fsm', 'weft/protocol/arithmetic',
                'weft/protocol/small_float', 'weft/wire/addr', 'weft/wire/frame', 'weft/wire/hello',
                'weft/peer/conn_deadline', 'weft/flow/flight', 'weft/wire/settings',
                'weft/flow/chunk_ring', 'weft/flow/stream', 'weft/peer/fate',
                'weft/transport/packet_pool', 'weft/worker/standby',
                'weft/transport/shm/greeting', 'weft/transport/shm/ring',
                'weft/wire/rail_addr', 'weft/peer/pairing', 'weft/flow/share',
                'weft/flow/chunk_table', 'weft/worker/budget', 'weft/wire/sockaddr',
                'weft/wire/seal', 'weft/config/key_file', 'weft/worker/tickets',
                'weft/wire/checksum', 'weft/flow/chunk_sums']
  unit_subjects += files('../../prov' / name + '.c')
endforeach

# libfabric is not linked: fakes.c has the three functions that these modules call.
unit_test = executable('unit_test', unit_subjects,
                       files('fakes.c', 'addr.c', 'arithmetic.c', 'arithmetic_small.c', 'cause.c',
                             'conn.c', 'frame.c', 'hash.c', 'heap.c', 'hello.c', 'idmap.c', 'iov.c',
                             'list.c', 'params.c', 'pool.c', 'wheel.c', 'flight.c', 'settings.c',
                             'chunk_ring.c', 'fate.c', 'sizes.c', 'standby.c', 'stream.c',
                             'bell.c', 'greeting.c', 'ring.c', 'rail_names.c', 'budget.c',
                             'chunk_table.c', 'pairing.c', 'rail_addr.c', 'share.c',
                             'sockaddr.c', 'key_file.c', 'tickets.c', 'checksum.c'),
                       include_directories: weft_include,
                       dependencies: [criterion, libibverbs, threads, cc.find_library('m'),
                                      dependency('libsodium'), dependency('libxxhash'),
                                      libfabric.partial_dependency(compile_args: true)])
test('unit', unit_test, args: ['--jobs', '1'], suite: 'unit', timeout: 120)
