porosity:
  path: voxprop.descriptors.porosity:compute
  options: {}
