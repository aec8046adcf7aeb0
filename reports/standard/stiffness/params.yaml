seal:
  profile: standard
  conf: sha256:44476c4f4a8872a4
  settings: sha256:68046ad18d8f8956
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
      - cnn
      - tda_undirected
      - tda
      - voxprop
    - methods:
      - tda_persistence
      - tda_euler
      - tda_three
      - tda_ridge
      - cnn_unsigned
      datasets:
      - rtp
    - methods:
      - tda_seed2
      - tda_seed3
      - tda_slow
      - tda_fast
      - tda_longer
      - tda_depth4
      - cnn_seed2
      - cnn_seed3
      - cnn_slow
      - cnn_fast
      datasets:
      - rtp
      folds: 1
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
    scan:
      method: tda
      dataset: rtp
      target: full
      folds: 1
      filtrations:
      - cone_height: 6
        cone_radius: 3
        ball_radius: 2
      - cone_height: 6
        cone_radius: 3
        ball_radius: 3
      - cone_height: 6
        cone_radius: 3
        ball_radius: 4
      - cone_height: 6
        cone_radius: 3
        ball_radius: 6
      - cone_height: 4
        cone_radius: 4
        ball_radius: 4
      - cone_height: 2
        cone_radius: 6
        ball_radius: 4
      resolutions:
        euler:
        - 4
        - 6
        - 8
        - 10
        persistence:
        - 6
        - 8
        - 10
        - 12
        - 16
    report:
    - path: voxprop.pipeline.sections.conclusions:verdicts
    - path: voxprop.pipeline.sections.scores:tables
      options:
        metric: r2
        title: "R\xB2 averaged over components"
        omit:
        - tda_ridge
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.scores:tables
      options:
        metric: mae
        title: Mean absolute error in GPa
        omit:
        - tda_ridge
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.stiffness_paper:protocol
    - path: voxprop.pipeline.sections.scores:signed_ranks
      options:
        methods:
        - tda
        - voxprop
        omit:
        - tda_ridge
        paper: voxprop.pipeline.papers.stiffness:PAPER
    - path: voxprop.pipeline.sections.pictures:parity
      options:
        methods:
        - tpc
        - fabric
        - cnn
        - tda
        - voxprop
    - path: voxprop.pipeline.sections.scores:variants
      options:
        title: What `tda` needs
        text: Each variant has the folds of `tda`, and CatBoost has its tuned settings.
        base: tda
        variants:
          tda_persistence: persistence only
          tda_euler: Euler profile only
          tda_three: the three axes, without the four diagonals
          tda_ridge: ridge regression in place of CatBoost
    - path: voxprop.pipeline.sections.scores:variants
      options:
        title: The CNN's augmentation
        text: A flip changes the sign of eight couplings. Left alone, each is as often
          wrong as right.
        base: cnn
        variants:
          cnn_unsigned: flips that leave the targets alone
    - path: voxprop.pipeline.sections.scores:variants
      options:
        title: Sensitivity of CatBoost
        text: The paper's table S9. *Rows in italics are its own*, over five folds
          and from CatBoost's defaults.
        base: tda
        paper: voxprop.pipeline.papers.stiffness:PAPER
        variants:
          tda_seed2: partition seed 2
          tda_seed3: partition seed 3
          tda_slow: learning rate 0.03
          tda_fast: learning rate 0.1
          tda_longer: at most 2,000 trees
          tda_depth4: depth 4
          tda_depth8: depth 8
    - path: voxprop.pipeline.sections.scores:variants
      options:
        title: Sensitivity of the CNN
        text: The paper's section S9 finds *0.963 to 0.987* on the diagonal groups,
          *-0.154 to 0.003* on the couplings and *0.131 to 0.343* on the full tensor.
          A seed changes the weights and the partition.
        base: cnn
        variants:
          cnn_seed2: seed 2
          cnn_seed3: seed 3
          cnn_slow: a third of the learning rate
          cnn_fast: three times the learning rate
    - path: voxprop.pipeline.sections.stiffness_paper:scan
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
        - cnn
        - tda_undirected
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
    - path: voxprop.pipeline.sections.pictures:distributions
    - path: voxprop.pipeline.sections.pictures:structures
    - path: voxprop.pipeline.sections.records:searches
    - path: voxprop.pipeline.sections.stiffness_paper:cost
      options:
        count: 6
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
  voxels:
    path: voxprop.training.voxels:compute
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
  ridge:
    path: voxprop.training.ridge:Ridge
  densenet:
    path: voxprop.training.cnn:CNN
    settings:
      blocks:
      - 1
      - 2
      growth: 16
      bottleneck: 1
      stem: 16
      kernel: 4
      reduce: 2
      epochs: 24
      patience: 24
      batch: 8
      learning_rate: 0.01
      anneal: true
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
    tda_persistence:
      like: tda
      select:
        parts:
        - persistence
    tda_euler:
      like: tda
      select:
        parts:
        - euler
    tda_three:
      like: tda
      select:
        directions:
        - - 1
          - 0
          - 0
        - - 0
          - 1
          - 0
        - - 0
          - 0
          - 1
    tda_ridge:
      descriptors:
      - tda
      model: ridge
      fit_on: full
    tda_seed2:
      like: tda
      split:
        seed: 2
    tda_seed3:
      like: tda
      split:
        seed: 3
    tda_slow:
      like: tda
      settings:
        learning_rate: 0.03
    tda_fast:
      like: tda
      settings:
        learning_rate: 0.1
    tda_longer:
      like: tda
      settings:
        iterations: 2000
    tda_depth4:
      like: tda
      settings:
        depth: 4
    tda_depth8:
      like: tda
      settings:
        depth: 8
    tda_undirected:
      descriptors:
      - tda_undirected
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
        dataset: rtp
    cnn:
      descriptors:
      - voxels
      model: densenet
      settings: {}
      fit_on: full
    cnn_unsigned:
      like: cnn
      settings:
        signs: false
    cnn_seed2:
      like: cnn
      settings:
        seed: 2
      split:
        seed: 2
    cnn_seed3:
      like: cnn
      settings:
        seed: 3
      split:
        seed: 3
    cnn_slow:
      like: cnn
      settings:
        learning_rate: 0.003
    cnn_fast:
      like: cnn
      settings:
        learning_rate: 0.03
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
