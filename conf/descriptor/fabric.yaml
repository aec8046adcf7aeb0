fabric:
  path: descriptor.fabric
  options: {}
