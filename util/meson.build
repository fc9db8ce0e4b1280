subdir('weft_bench')
subdir('weft_info')
subdir('weft_top')
