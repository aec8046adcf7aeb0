tensors:
  path: descriptor.tensors
  materials: true
