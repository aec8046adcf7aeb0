plate:
  path: voxprop.descriptors.plate:compute
  materials: true
  options: {cells: 128}
