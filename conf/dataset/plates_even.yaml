# The plates of the thermal paper's first experiment: almost evenly spread pores, at porosity 0.5.
plates_even:
  generator:
    path: generator.plates_even
    options: {size: 1024}
  samples: 120
  seed: 0
  tuning_samples: 40
  tuning_seed: 1
  materials: # in W/(m K): aluminium, as the paper names no matrix; the pores insulate
    "1": {k: 237.0}
  labeller:
    path: property.conductivity
    materials: true
    options: {boundary: uniform, surface: stepped}
