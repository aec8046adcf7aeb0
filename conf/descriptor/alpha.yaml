alpha:
  path: descriptor.alpha
  options: {cells: 64}
