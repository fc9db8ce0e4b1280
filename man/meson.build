# Each page is NAME.SECTION.md. run.1.md describes the checkout, so it is not installed.
manual_pages = ['fi_weft.7', 'fi_weft_admin.7', 'fi_weft_consumers.7', 'fi_weft_design.7',
                'fi_weft_performance.7', 'fi_weft_protocol.7', 'weft_bench.1', 'weft_info.1',
                'weft_top.1']

lowdown = find_program('lowdown', required: false)
if not lowdown.found()
  warning('lowdown is missing: the manual is installed as Markdown, not as man pages')
endif

to_roff = find_program('to_roff')

foreach page : manual_pages
  name = page.split('.')[0]
  section = page.split('.')[1]
  if lowdown.found()
    custom_target(page, input: page + '.md', output: page, capture: true,
                  command: [to_roff,
                            lowdown, '-s', '-Tman', '--out-no-smarty', '--parse-no-intraemph',
                            '-M', 'title=' + name, '-M', 'section=' + section, '-M', 'date= ',
                            '-M', 'source=ofi_weft ' + meson.project_version(), '@INPUT@'],
                  install: true, install_dir: get_option('mandir') / 'man' + section)
  else
    install_data(page + '.md', install_dir: get_option('datadir') / 'doc' / 'ofi_weft')
  endif
endforeach
