tpc:
  path: voxprop.descriptors.tpc:compute
  options: {}
