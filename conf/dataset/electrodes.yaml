# Sintered Ni-YSZ anodes, 7.14 µm a side.
electrodes:
  generator:
    path: generator.electrodes
    options: {size: 80}
  samples: 1312
  seed: 0
  tuning_samples: 250
  tuning_seed: 1
  materials: {}
  labeller:
    path: property.electrode
    options: {ni: 1, ysz: 2, pore: 0, raw_grains: true, surface: stepped, tol: 0.01}
