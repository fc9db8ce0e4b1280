repo:
  namespace: ofi_weft
