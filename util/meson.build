subdir('weft_bench')
subdir('weft_info')
