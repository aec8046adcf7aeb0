"""Small-strain von Mises plasticity, on the cells of `elasticity`."""
