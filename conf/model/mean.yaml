mean:
  path: voxprop.training.mean:Mean
