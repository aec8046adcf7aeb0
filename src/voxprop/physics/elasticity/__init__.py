"""Linear elasticity on voxels: materials, tensors, finite elements and homogenisation."""
