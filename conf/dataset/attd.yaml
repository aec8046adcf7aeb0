# The td structures, elongated along z.
attd:
  generator:
    path: generator.attd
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
