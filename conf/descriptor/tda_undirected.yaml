tda_undirected:
  path: voxprop.descriptors.tda_undirected:compute
  options: {}
