datasets:
  known:
    role: known
    families:
    - rtp
    - voronoi
    - zeolite
    - rtp
    - diamond
    - cubic
    - spline
    sizes:
    - 24
    - 32
    - 40
    - 48
    - 56
    - 64
    - 80
    - 80
    - 80
    - 100
    samples: 2310
    seed: 2
  known_grains:
    role: known
    families:
    - boxes
    - creased
    sizes:
    - 24
    - 32
    - 32
    - 40
    - 40
    - 48
    - 56
    - 64
    - 80
    samples: 560
    seed: 6
  fresh:
    role: fresh
    families:
    - rtp
    - voronoi
    - zeolite
    - rtp
    - diamond
    - cubic
    - spline
    sizes:
    - 24
    - 32
    - 40
    - 48
    - 56
    - 64
    - 80
    - 80
    - 80
    - 100
    samples: 350
    seed: 3
  fresh_grains:
    role: fresh
    families:
    - boxes
    - creased
    sizes:
    - 24
    - 32
    - 32
    - 40
    - 40
    - 48
    - 56
    - 64
    - 80
    samples: 120
    seed: 9
  unseen:
    role: unseen
    families:
    - tpms
    - spheres
    - spheres
    sizes:
    - 24
    - 32
    - 40
    - 48
    - 56
    - 64
    - 80
    - 80
    - 80
    - 100
    samples: 180
    seed: 11
nu: &id001
- 0.1
- 0.45
tol: 0.01
calibration: 0.2
settings:
  seed: 0
  members: 4
  width: 128
  steps: 4000
  weight_decay: 0.15
labeller:
  path: voxprop.pipeline.labels.any_solid:compute
  options:
    nu: *id001
    boundary: periodic
    tol: 0.01
descriptor:
  path: voxprop.pipeline.labels.any_solid_features:compute
  options:
    nu: *id001
scan: e08e7fe6d11e8475
