plate:
  path: descriptor.plate
  materials: true
  options: {cells: 128}
