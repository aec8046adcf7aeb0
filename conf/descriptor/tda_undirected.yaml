tda_undirected:
  path: descriptor.tda_undirected
  options: {}
