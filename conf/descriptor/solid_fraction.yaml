solid_fraction:
  path: descriptor.solid_fraction
  options: {}
