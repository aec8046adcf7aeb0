seal:
  profile: quick
  conf: sha256:e4043b69e7026b9b
  settings: sha256:6a6b7b635337bed8
run:
  studies:
  - stiffness
  datasets:
  - stiffness/rtp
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
      - tda
    train:
    - methods:
      - tda
      datasets:
      - rtp
      targets:
      - full
    report:
    - path: voxprop.pipeline.sections.scores:tables
      options:
        metric: r2
        title: R² averaged over components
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
    - path: voxprop.pipeline.sections.pictures:parity
      options:
        methods:
        - porosity
        - tpc
        - fabric
        - tda
    - path: voxprop.pipeline.sections.pictures:structures
    - path: voxprop.pipeline.sections.records:searches
    - path: voxprop.pipeline.sections.records:cost
dataset:
  rtp:
    generator:
      path: voxprop.structures.rtp:generate
      options:
        size: 40
    samples: 300
    seed: 0
    tuning_samples: 80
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
model:
  mean:
    path: voxprop.training.mean:Mean
  catboost:
    path: voxprop.training.boosting:CatBoost
    settings:
      iterations: 200
      early_stopping_rounds: 25
      border_count: 15
      rsm: 0.03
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
profile: quick
