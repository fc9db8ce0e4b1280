jansson = dependency('jansson', version: '>= 2.11')

# All that works on bytes and documents alone. The fuzzer links it too.
weft_top_reader = declare_dependency(
  link_with: static_library('weft_top_reader',
                            'document.c', 'gathered.c', 'items.c', 'job.c', 'page.c', 'prometheus.c',
                            'review.c', 'suspects.c', 'tables.c', 'trouble.c', 'words.c',
                            include_directories: weft_include, dependencies: jansson),
  include_directories: [weft_include, '.'], dependencies: jansson)

weft_top = executable('weft_top',
                      'asking.c', 'main.c', 'place.c', 'processes.c', 'rounds.c', 'screen.c',
                      '../../prov/weft/wire/look_format.c',
                      dependencies: [weft_top_reader, dependency('curses')],
                      install: true)
