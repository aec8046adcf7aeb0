"""Steady conduction on voxels, by finite volumes."""
