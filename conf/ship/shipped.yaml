# The model behind `voxprop predict`. Families take turns, so rtp has a double share.
shipped:
  datasets:
    known:
      role: known
      families: [rtp, voronoi, zeolite, rtp, diamond, cubic, spline]
      sizes: [24, 32, 40, 48, 56, 64, 80, 80, 80, 100]
      samples: 2310
      seed: 2
    known_grains: # slow to label, so smaller
      role: known
      families: [boxes, creased]
      sizes: [24, 32, 32, 40, 40, 48, 56, 64, 80]
      samples: 560
      seed: 6
    fresh: {role: fresh, families: "${..known.families}", sizes: "${..known.sizes}", samples: 350, seed: 3}
    fresh_grains: {role: fresh, families: "${..known_grains.families}", sizes: "${..known_grains.sizes}", samples: 120, seed: 9}
    unseen: {role: unseen, families: [tpms, spheres, spheres], sizes: "${..known.sizes}", samples: 180, seed: 11}
  nu: [0.1, 0.45]
  tol: 0.01 # the solver's bound on the labels' error
  calibration: 0.2
  settings: {seed: 0, members: 4, width: 128, steps: 4000, weight_decay: 0.15}
