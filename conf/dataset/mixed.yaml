# Several families at several sizes, with true voids. Families take turns, so rtp has a double share.
mixed:
  generator:
    path: generator.mixed
  parts: # the model learns from the scored ones; its card tries it on the others
    known:
      role: scored
      families: [rtp, voronoi, zeolite, rtp, diamond, cubic, spline]
      sizes: [24, 32, 40, 48, 56, 64, 80, 80, 80, 100]
      samples: 2310
      seed: 2
    known_grains: # slow to label, so smaller
      role: scored
      families: [boxes, creased]
      sizes: [24, 32, 32, 40, 40, 48, 56, 64, 80]
      samples: 560
      seed: 6
    fresh: {role: fresh, families: "${..known.families}", sizes: "${..known.sizes}", samples: 350, seed: 3}
    fresh_grains: {role: fresh, families: "${..known_grains.families}", sizes: "${..known_grains.sizes}", samples: 120, seed: 9}
    unseen: {role: unseen, families: [tpms, spheres, spheres], sizes: "${..known.sizes}", samples: 180, seed: 11}
  labeller: # E = 1, and for each structure a Poisson's ratio in this range
    path: labeller.any_solid
    options: {nu: [0.1, 0.45], boundary: periodic, tol: 0.01}
