tensors:
  path: descriptor.tensors
  materials: true
  options: {blocks: layered}
