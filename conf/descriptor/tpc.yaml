tpc:
  path: descriptor.tpc
  options: {}
