tda:
  path: descriptor.tda
  options: {}
