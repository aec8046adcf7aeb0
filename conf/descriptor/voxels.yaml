voxels:
  path: voxprop.training.voxels:compute
