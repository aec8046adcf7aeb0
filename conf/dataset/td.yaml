# Topologically diverse: Voronoi, zeolite-like, diamond, cubic and spline structures in turn.
td:
  generator:
    path: generator.td
    options: {size: 80}
  samples: 600
  seed: 0
  tuning_samples: 0
  tuning_seed: 1
  materials: # by label, in GPa: aluminium, and the paper's void at 1% of it
    "0": {E: 0.7, nu: 0.33}
    "1": {E: 70.0, nu: 0.33}
  labeller:
    path: property.stiffness
    materials: true
    options: {boundary: periodic}
