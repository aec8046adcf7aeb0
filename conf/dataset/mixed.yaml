# Several families at several sizes, with true voids. Families take turns, so rtp has a double share.
mixed:
  generator:
    path: generator.mixed
  parts: # the model learns from the scored ones; its card tries it on the others
    known:
      role: scored
      families: [rtp, voronoi, zeolite, rtp, diamond, cubic, spline]
      sizes: [48, 56, 60, 64, 64, 72, 80, 80, 80, 100]
      samples: 350
      seed: 2
    known_grains: # and cracks and sheets
      role: scored
      families: [cracked, boxes, creased, ellipsoids, cracked, sheets, foam]
      sizes: "${..known.sizes}"
      samples: 420
      seed: 6
    small: # quick to label
      role: scored
      families: "${..known.families}"
      sizes: [16, 20, 24, 24, 28, 30, 32, 32, 36, 40, 45]
      samples: 1400
      seed: 12
    small_grains: {role: scored, families: "${..known_grains.families}", sizes: "${..small.sizes}", samples: 1400, seed: 13}
    smallest:
      role: scored
      families: [rtp, voronoi, zeolite, diamond, cubic, spline, cracked, boxes, creased, ellipsoids, sheets, foam]
      sizes: [16, 18, 20, 24, 24, 27]
      samples: 4704
      seed: 17
    any_size: {role: scored, families: "${..known.families}", sizes: "${..fresh.sizes}", samples: 210, seed: 14}
    any_size_grains: {role: scored, families: "${..known_grains.families}", sizes: "${..fresh.sizes}", samples: 210, seed: 15}
    lattices: {role: scored, families: [struts, necked, surfaces, struts], sizes: "${..fresh.sizes}", samples: 400, seed: 18}
    small_lattices: {role: scored, families: "${..lattices.families}", sizes: [20, 24, 28, 30, 32, 36, 40, 45], samples: 800, seed: 19}
    fresh: # an equal share of each family
      role: fresh
      families: "${..smallest.families}"
      sizes: [24, 32, 40, 48, 56, 64, 80, 80, 100]
      samples: 600
      seed: 24
    fresh_lattices: {role: fresh, families: [struts, necked, surfaces], sizes: "${..fresh.sizes}", samples: 150, seed: 25}
    unseen:
      role: unseen
      families: [tpms, spheres]
      sizes: "${..fresh.sizes}"
      samples: 60
      seed: 16
  labeller: # E = 1, and for each structure a Poisson's ratio in this range
    path: labeller.any_solid
    options: {nu: [0.1, 0.45], boundary: periodic, tol: 0.01}
