# Random trigonometric phase, elongated along z.
rtp:
  generator:
    path: generator.rtp
    options: {size: 80}
  samples: 500
  seed: 0
  tuning_samples: 150
  tuning_seed: 1
  materials: # by label, in GPa: a gold-silver alloy, and the paper's void at 1% of it
    "0": {E: 0.815, nu: 0.39}
    "1": {E: 81.5, nu: 0.39}
  labeller:
    path: property.stiffness
    materials: true
    options: {boundary: periodic}
