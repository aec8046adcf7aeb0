ridge:
  path: voxprop.training.ridge:Ridge
