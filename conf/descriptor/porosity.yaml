porosity:
  path: descriptor.porosity
  options: {}
