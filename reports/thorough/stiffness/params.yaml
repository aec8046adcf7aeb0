profile: thorough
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
      path: split.cross_validation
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
      - tda_undirected
      - tda
    - methods:
      - densenet121
      targets:
      - offdiagonal
      - full
      folds: 1
    - methods:
      - densenet121_full
      folds: 1
    - methods:
      - densenet121_couplings
      - cnn_repeat2
      - cnn_repeat3
      targets:
      - offdiagonal
      folds: 1
    train:
    - methods:
      - tda
      targets:
      - full
    scan: null
    report:
    - path: section.stiffness.verdicts
      options:
        methods:
          mean: The mean of the training structures.
          porosity: CatBoost on the solid fraction of slabs.
          tpc: CatBoost on the two-point correlation.
          fabric: CatBoost on the fabric, which is how squarely the surface faces
            each direction.
          tda: 'The paper''s method: CatBoost on the solid fraction and on direction-aware
            topology.'
          tda_undirected: The same, on topology without a direction.
          densenet121: The paper's convolutional network (CNN), with the authors'
            protocol, which trains one for each target group.
          densenet121_full: Its network for the full tensor, scored on every group.
          densenet121_couplings: Its network for the couplings, which is trained twice
            more from other initial weights.
        datasets:
          rtp: 'Random trigonometric phase: thresholded sums of waves, elongated along
            z.'
    - path: section.tables
      options:
        metric: r2
        title: "R\xB2 averaged over components"
        paper: published.stiffness
    - path: section.stiffness.protocol
    - path: section.signed_ranks
      options:
        paper: published.stiffness
        methods:
        - tda
        against:
          tda:
          - porosity
          - tpc
          - fabric
          - densenet121
          - tda_undirected
    - path: section.stiffness.networks
      options:
        methods:
        - densenet121
    - path: section.variants
      options:
        title: Other trainings of the CNN
        text: The paper's section S9 finds *-0.154 to 0.003* on the couplings. The
          network for the full tensor learns in GPa, so the large diagonal components
          can rule its loss.
        base: densenet121_couplings
        variants:
          cnn_repeat2: second training
          cnn_repeat3: third training
          densenet121_full: the network for the full tensor
    - path: section.searches
dataset:
  rtp:
    generator:
      path: generator.rtp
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
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
descriptor:
  fabric:
    path: descriptor.fabric
    options: {}
  porosity:
    path: descriptor.porosity
    options: {}
  solid_fraction:
    path: descriptor.solid_fraction
    options: {}
  tda:
    path: descriptor.tda
    options: {}
  tda_undirected:
    path: descriptor.tda_undirected
    options: {}
  tpc:
    path: descriptor.tpc
    options: {}
  voxels:
    path: descriptor.voxels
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
        trials: 24
        target: full
        random_trials: 8
    tpc:
      descriptors:
      - tpc
      model: catboost
      settings: {}
      search:
        trials: 24
        target: full
        random_trials: 8
    fabric:
      descriptors:
      - fabric
      model: catboost
      settings: {}
      search:
        trials: 24
        target: full
        random_trials: 8
    tda:
      descriptors:
      - tda
      - solid_fraction
      model: catboost
      settings: {}
      search:
        trials: 24
        target: full
        random_trials: 8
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
      - solid_fraction
      model: ridge
      fit_on: full
    tda_half:
      like: tda
      train_share: 0.5
    tda_unscreened:
      like: tda
      settings:
        max_features: null
        rsm: 0.1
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
      - solid_fraction
      model: catboost
      settings: {}
      search:
        trials: 24
        target: full
        random_trials: 8
    densenet121:
      descriptors:
      - voxels
      model: densenet121
      settings: {}
      fit_on: null
    cnn:
      descriptors:
      - voxels
      model: densenet
      settings: {}
      fit_on: full
    cnn_unsigned:
      like: cnn
      settings:
        flip: 0.3
        signs: false
    cnn_authors:
      like: cnn
      fit_on: null
      settings:
        flip: 0.3
        signs: false
        shift:
        - 0.15
        - 0.15
        - 0.0
        standardise: false
        loss: sum
    cnn_repeat2:
      like: densenet121_couplings
      settings:
        seed: 2
    cnn_repeat3:
      like: densenet121_couplings
      settings:
        seed: 3
    cnn_seed2:
      like: cnn_authors
      settings:
        seed: 2
      split:
        seed: 2
    cnn_seed3:
      like: cnn_authors
      settings:
        seed: 3
      split:
        seed: 3
    cnn_slow:
      like: cnn_authors
      settings:
        learning_rate: 0.003
    cnn_fast:
      like: cnn_authors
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
    coarse:
      descriptors:
      - tensors
      model: tensor_estimate
      settings: {}
      fit_on: full
    coarse_scaled:
      like: coarse
      settings:
        scaled: true
    no_coarse:
      like: voxprop
      settings:
        parts:
        - spectrum
        - geometry
    no_fine:
      like: voxprop
      settings:
        parts:
        - coarse
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        parts:
        - coarse
        - fine
        - geometry
    no_geometry:
      like: voxprop
      settings:
        parts:
        - coarse
        - fine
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
    densenet121_full:
      like: densenet121
      fit_on: full
    densenet121_couplings:
      descriptors:
      - voxels
      model: densenet121
model:
  mean:
    path: model.mean
  catboost:
    path: model.catboost
    settings:
      max_features: 600
      iterations: 500
      early_stopping_rounds: 50
      border_count: 31
      rsm: 0.2
      sampling_frequency: PerTreeLevel
      depth:
        default: 4
        low: 1
        high: 8
      learning_rate:
        default: 0.08
        low: 0.003
        high: 1.0
        log: true
      l2_leaf_reg:
        default: 3.0
        low: 0.01
        high: 10000.0
        log: true
  ridge:
    path: model.ridge
  densenet:
    path: model.cnn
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
  densenet121:
    path: model.cnn
    settings:
      blocks:
      - 6
      - 12
      - 24
      - 16
      growth: 32
      bottleneck: 4
      stem: 64
      kernel: 7
      stride:
      - 2
      - 2
      - 2
      reduce: 1
      epochs: 200
      patience: 10
      batch: 24
      learning_rate: 0.001
      flip: 0.3
      signs: false
      shift:
      - 0.15
      - 0.15
      - 0.0
      standardise: false
      loss: sum
      bfloat16: true
      checkpoint: true
  tensor:
    path: model.tensor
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
  tensor_estimate:
    path: model.tensor_estimate
    settings:
      scaled: false
