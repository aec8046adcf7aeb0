profile: standard
study:
  shipped:
    title: Stiffness of one solid with true voids
    unit: E of the solid
    seed: 0
    targets:
      full:
      - C11
      - C12
      - C13
      - C14
      - C15
      - C16
      - C22
      - C23
      - C24
      - C25
      - C26
      - C33
      - C34
      - C35
      - C36
      - C44
      - C45
      - C46
      - C55
      - C56
      - C66
    split:
      path: split.holdout
      options:
        test: 0.2
        validation: 0.2
        repeats: 1
        seed: 0
    evaluate:
    - methods:
      - voxprop
    train:
    - methods:
      - voxprop
    report:
    - path: section.shipped.card
dataset:
  mixed:
    generator:
      path: generator.mixed
    parts:
      known:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - rtp
        - diamond
        - cubic
        - spline
        sizes:
        - 48
        - 56
        - 60
        - 64
        - 64
        - 72
        - 80
        - 80
        - 80
        - 100
        samples: 350
        seed: 2
      known_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 48
        - 56
        - 60
        - 64
        - 64
        - 72
        - 80
        - 80
        - 80
        - 100
        samples: 420
        seed: 6
      small:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - rtp
        - diamond
        - cubic
        - spline
        sizes:
        - 16
        - 20
        - 24
        - 24
        - 28
        - 30
        - 32
        - 32
        - 36
        - 40
        - 45
        samples: 1400
        seed: 12
      small_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 16
        - 20
        - 24
        - 24
        - 28
        - 30
        - 32
        - 32
        - 36
        - 40
        - 45
        samples: 1400
        seed: 13
      smallest:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - diamond
        - cubic
        - spline
        - cracked
        - boxes
        - creased
        - ellipsoids
        - sheets
        - foam
        sizes:
        - 16
        - 18
        - 20
        - 24
        - 24
        - 27
        samples: 4704
        seed: 17
      any_size:
        role: scored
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
        - 100
        samples: 210
        seed: 14
      any_size_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 210
        seed: 15
      lattices:
        role: scored
        families:
        - struts
        - necked
        - surfaces
        - struts
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 400
        seed: 18
      small_lattices:
        role: scored
        families:
        - struts
        - necked
        - surfaces
        - struts
        sizes:
        - 20
        - 24
        - 28
        - 30
        - 32
        - 36
        - 40
        - 45
        samples: 800
        seed: 19
      fresh:
        role: fresh
        families:
        - rtp
        - voronoi
        - zeolite
        - diamond
        - cubic
        - spline
        - cracked
        - boxes
        - creased
        - ellipsoids
        - sheets
        - foam
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 600
        seed: 24
      fresh_lattices:
        role: fresh
        families:
        - struts
        - necked
        - surfaces
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 150
        seed: 25
      unseen:
        role: unseen
        families:
        - tpms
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
        - 100
        samples: 60
        seed: 16
    labeller:
      path: labeller.any_solid
      options:
        nu:
        - 0.1
        - 0.45
        boundary: periodic
        tol: 0.01
descriptor:
  any_solid:
    path: descriptor.any_solid
    options:
      nu:
      - 0.1
      - 0.45
      blocks: layered
method:
  shipped:
    voxprop:
      descriptors:
      - any_solid
      model: shipped
model:
  shipped:
    path: model.shipped
    settings:
      seed: 0
      members: 2
      width: 64
      steps: 2000
      batch: 64
      learning_rate: 0.006
      weight_decay: 0.2
      by_size: 1.5
      coarse_error: 0.012
      worst_modulus: 0.25
      risk: 0.02
      coverage: 0.96
