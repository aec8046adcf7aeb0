voxels:
  path: descriptor.voxels
