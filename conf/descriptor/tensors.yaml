tensors:
  path: descriptor.tensors
  materials: true
  options: {blocks: layered, least_edge: 2} # so that a small or tiled cell is not solved at full resolution
