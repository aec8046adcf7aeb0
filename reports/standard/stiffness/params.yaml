seal:
  profile: standard
  conf: sha256:b50ca5c338dd66cc
  settings: sha256:056411bf18dc10c3
run:
  studies:
  - stiffness
  datasets:
  - stiffness/rtp
  - stiffness/td
  - stiffness/attd
  ship:
  - shipped
compute:
  workers: null
study:
  stiffness:
    title: Predicting the stiffness tensor of porous structures
    unit: GPa
    seed: 0
    targets:
      uniaxial:
      - C11
      - C22
      - C33
      poisson:
      - C12
      - C13
      - C23
      shear:
      - C44
      - C55
      - C66
      offdiagonal:
      - C14
      - C15
      - C16
      - C24
      - C25
      - C26
      - C34
      - C35
      - C36
      - C45
      - C46
      - C56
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
      path: voxprop.evaluation.splits:cross_validation
      options:
        folds: 5
        validation: 0.16
        seed: 0
    evaluate:
    - methods:
      - mean
      - porosity
      - tpc
      - fabric
      datasets:
      - rtp
    - methods:
      - mean
      - tda
      - voxprop
    - methods:
      - no_coarse
      - no_spectrum
      - no_geometry
      - no_symmetry
      - with_tda
      - tenth
      - quarter
      - half
      datasets:
      - rtp
      - td
      targets:
      - offdiagonal
      - full
    train:
    - methods:
      - tda
      datasets:
      - rtp
      targets:
      - full
    - methods:
      - voxprop
      targets:
      - full
    report:
    - path: voxprop.pipeline.sections.scores:tables
      options:
        metric: r2
        title: "R\xB2 averaged over components"
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.scores:tables
      options:
        metric: mae
        title: Mean absolute error in GPa
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.scores:protocol
      options:
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.scores:signed_ranks
      options:
        methods:
        - tda
        - voxprop
    - path: voxprop.pipeline.sections.pictures:parity
      options:
        methods:
        - porosity
        - tpc
        - fabric
        - tda
        - voxprop
    - path: voxprop.pipeline.sections.tensor_model:ablations
      options:
        base: voxprop
        topology: with_tda
        variants:
          no_coarse: without the coarse solve
          no_spectrum: without the spectral moments
          no_geometry: without sections, surface and Euler number
          no_symmetry: without the cube's symmetry
          with_tda: with the `tda` descriptor as well
    - path: voxprop.pipeline.sections.tensor_model:learning_curve
      options:
        methods:
        - tenth
        - quarter
        - half
        - voxprop
    - path: voxprop.pipeline.sections.tensor_model:error_and_cost
      options:
        methods:
        - porosity
        - tpc
        - fabric
        - tda
        - voxprop
        steps:
        - 1
        - 2
        - 3
        - 5
        - 8
        count: 20
    - path: voxprop.pipeline.sections.tensor_model:shipped
    - path: voxprop.pipeline.sections.pictures:structures
    - path: voxprop.pipeline.sections.records:searches
    - path: voxprop.pipeline.sections.records:cost
dataset:
  rtp:
    generator:
      path: voxprop.structures.rtp:generate
      options:
        size: 80
    samples: 500
    seed: 0
    tuning_samples: 150
    tuning_seed: 1
    materials:
      '0':
        E: 0.815
        nu: 0.39
      '1':
        E: 81.5
        nu: 0.39
    labeller:
      path: voxprop.pipeline.labels.stiffness:compute
      materials: true
      options:
        boundary: periodic
  td:
    generator:
      path: voxprop.structures.td:generate
      options:
        size: 80
    samples: 600
    seed: 0
    tuning_samples: 0
    tuning_seed: 1
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: voxprop.pipeline.labels.stiffness:compute
      materials: true
      options:
        boundary: periodic
  attd:
    generator:
      path: voxprop.structures.attd:generate
      options:
        size: 80
    samples: 600
    seed: 0
    tuning_samples: 0
    tuning_seed: 1
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: voxprop.pipeline.labels.stiffness:compute
      materials: true
      options:
        boundary: periodic
descriptor:
  porosity:
    path: voxprop.descriptors.porosity:compute
    options: {}
  tpc:
    path: voxprop.descriptors.tpc:compute
    options: {}
  fabric:
    path: voxprop.descriptors.fabric:compute
    options: {}
  tda:
    path: voxprop.descriptors.tda:compute
    options: {}
  tda_undirected:
    path: voxprop.descriptors.tda_undirected:compute
    options: {}
  tensors:
    path: voxprop.descriptors.tensors:compute
    materials: true
model:
  mean:
    path: voxprop.training.mean:Mean
  catboost:
    path: voxprop.training.boosting:CatBoost
    settings:
      iterations: 600
      early_stopping_rounds: 50
      border_count: 15
      rsm: 0.05
      sampling_frequency: PerTreeLevel
      depth:
        default: 3
        low: 2
        high: 4
      learning_rate:
        default: 0.1
        low: 0.06
        high: 0.3
        log: true
      l2_leaf_reg:
        default: 3.0
        low: 0.5
        high: 20.0
        log: true
  tensor:
    path: voxprop.training.tensor_model:TensorModel
    settings:
      members: 2
      steps: 1200
      width:
        default: 96
        choices:
        - 48
        - 96
        - 128
      learning_rate:
        default: 0.004
        low: 0.001
        high: 0.02
        log: true
      weight_decay:
        default: 0.3
        low: 0.02
        high: 2.0
        log: true
      couplings:
        default: 3.0
        low: 1.0
        high: 8.0
        log: true
      relative:
        default: 0.5
        low: 0.0
        high: 1.0
method:
  stiffness:
    mean:
      descriptors: []
      model: mean
    porosity:
      descriptors:
      - porosity
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    tpc:
      descriptors:
      - tpc
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    fabric:
      descriptors:
      - fabric
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    tda:
      descriptors:
      - tda
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    tda_undirected:
      descriptors:
      - tda_undirected
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    voxprop:
      descriptors:
      - tensors
      model: tensor
      settings: {}
      fit_on: full
      search:
        trials: 16
        target: full
        dataset: rtp
    no_coarse:
      like: voxprop
      settings:
        parts:
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        parts:
        - coarse
        - geometry
    no_geometry:
      like: voxprop
      settings:
        parts:
        - coarse
        - spectrum
    no_symmetry:
      like: voxprop
      settings:
        symmetry: false
    with_tda:
      like: voxprop
      descriptors:
      - tensors
      - tda
    tenth:
      like: voxprop
      train_share: 0.1
    quarter:
      like: voxprop
      train_share: 0.25
    half:
      like: voxprop
      train_share: 0.5
ship:
  shipped:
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
        samples: 200
        seed: 10
    nu:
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
profile: standard
