# tests/install/try builds it from the installed files. This target is for the lint checks.
executable('installed_program', 'program.c', include_directories: public_include,
           dependencies: libfabric, build_by_default: false)
