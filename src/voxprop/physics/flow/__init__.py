"""Stokes flow through the pore voxels, on a staggered grid."""
