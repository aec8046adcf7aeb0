# Plates of varying porosity, with elongated and oriented pores.
plates_varied:
  generator:
    path: generator.plates_varied
    options: {size: 1024}
  samples: 400
  seed: 0
  tuning_samples: 80
  tuning_seed: 1
  materials: # in W/(m K): aluminium, as the paper names no matrix; the pores insulate
    "1": {k: 237.0}
  labeller:
    path: property.conductivity
    materials: true
    options: {boundary: uniform, surface: stepped}
