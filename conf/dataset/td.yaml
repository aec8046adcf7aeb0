# Topologically diverse: Voronoi, zeolite-like, diamond, cubic and spline structures in the paper's shares.
td:
  generator:
    path: generator.td
    options: {size: 80}
  samples: 2376
  seed: 0
  tuning_samples: 304
  tuning_seed: 18 # at size 80 it repeats no scored structure, as an ideal lattice could
  materials: # by label, in GPa: aluminium, and the paper's void at 1% of it
    "0": {E: 0.7, nu: 0.33}
    "1": {E: 70.0, nu: 0.33}
  labeller:
    path: property.stiffness
    materials: true
    options: {boundary: periodic, tol: 0.01} # within 0.2% of the couplings' spread of 0.001
