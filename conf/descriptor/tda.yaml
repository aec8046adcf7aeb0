tda:
  path: voxprop.descriptors.tda:compute
  options: {}
