# The thermal paper's plates, at porosity 0.5. Its report has the refinement study behind the size.
plates:
  generator:
    path: generator.plates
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
