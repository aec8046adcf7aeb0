voxels:
  path: voxprop.studies.stiffness.voxels:compute
