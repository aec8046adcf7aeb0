"""Krylov methods, multigrid and transforms, which know no physics."""
