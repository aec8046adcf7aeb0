alpha:
  path: voxprop.descriptors.alpha:compute
  options: {cells: 64}
