tensors:
  path: voxprop.descriptors.tensors:compute
  materials: true
