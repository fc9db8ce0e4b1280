# libFuzzer needs clang and instrumented code throughout, so soak makes a build of its own.
test('fuzzers', find_program('soak'), args: '--short', suite: 'fuzz', timeout: 900)

if cc.get_id() != 'clang'
  subdir_done()
endif
foreach name, shared : {'hello': 'forgery.c', 'frames': 'forgery.c', 'rails': 'forgery.c',
                        'handshake': 'forgery.c', 'matching': []}
  executable('fuzz_' + name, name + '.c', shared, dependencies: simulator,
             link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
# It writes to shared memory in the middle of these calls.
executable('fuzz_segment', 'segment.c', 'scribble.c', 'forgery.c', dependencies: simulator,
           link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=weft_on_packet',
                       '-Wl,--wrap=weft_frame_decode', '-Wl,--wrap=weft_shm_reads_take'],
           build_by_default: false)
executable('fuzz_look', 'look.c', dependencies: [simulator, weft_top_reader],
           link_args: '-fsanitize=fuzzer', build_by_default: false)
