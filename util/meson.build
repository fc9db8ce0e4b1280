subdir('weft_bench')
