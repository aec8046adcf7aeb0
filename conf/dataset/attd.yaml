# The td structures, elongated along z.
attd:
  generator:
    path: generator.attd
    options: {size: 80}
  samples: 2375
  seed: 0
  tuning_samples: 304
  tuning_seed: 18 # as in td
  materials: # by label, in GPa: aluminium, and the paper's void at 1% of it
    "0": {E: 0.7, nu: 0.33}
    "1": {E: 70.0, nu: 0.33}
  labeller:
    path: property.stiffness
    materials: true
    options: {boundary: periodic, tol: 0.01} # as in td
