"""Finite elements on the solid voxels alone, with a multigrid preconditioner."""
