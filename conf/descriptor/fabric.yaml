fabric:
  path: voxprop.descriptors.fabric:compute
  options: {}
