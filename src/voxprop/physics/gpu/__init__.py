"""The solvers' traversals on a CUDA card. Laws, elements and iterations are the CPU's own."""
