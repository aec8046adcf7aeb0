profile: standard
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
      - coarse
      - coarse_scaled
      - voxprop
    - methods:
      - cnn
      datasets:
      - rtp
    - methods:
      - cnn
      datasets:
      - td
      - attd
      folds: 3
    - methods:
      - tda_persistence
      - tda_euler
      - tda_three
      - tda_ridge
      - cnn_unsigned
      - cnn_authors
      - tda_seed2
      - tda_seed3
      - tda_slow
      - tda_fast
      - tda_longer
      - tda_depth4
      datasets:
      - rtp
      folds: 1
    - methods:
      - tda_half
      - tda_unscreened
      datasets:
      - td
      - attd
      targets:
      - offdiagonal
      folds: 1
    - methods:
      - cnn_repeat2
      - cnn_repeat3
      - cnn_seed2
      - cnn_seed3
      - cnn_slow
      - cnn_fast
      datasets:
      - rtp
      targets:
      - offdiagonal
      folds: 1
    - methods:
      - no_coarse
      - no_fine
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
      folds: 1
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
    rival: tda
    scan:
      path: scan.tda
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
    - path: section.stiffness.verdicts
      options:
        methods:
          mean: The mean of the training structures, whatever the structure.
          porosity: CatBoost, which is gradient-boosted trees, on the solid fraction
            of slabs across seven directions.
          tpc: CatBoost on the two-point correlation along those directions.
          fabric: CatBoost on the fabric, which is how squarely the surface faces
            each direction, in the same slabs.
          tda: 'The paper''s method: CatBoost on the solid fraction and on topological
            data analysis. For each of the seven directions it has persistence images
            and an Euler characteristic profile of filtrations along it.'
          tda_undirected: CatBoost on the solid fraction and the same summaries of
            the distance to the surface, which has no direction.
          densenet121: The paper's convolutional network (CNN), DenseNet-121 on the
            voxels, with the authors' protocol. Its training volumes are flipped at
            random, and keep their targets.
          cnn: A small CNN on averaged voxels, whose flips change the signs of the
            couplings as a mirror does.
          cnn_unsigned: '`cnn` with the authors'' flips.'
          cnn_authors: '`cnn` with the authors'' whole protocol: their flips and shifts,
            unscaled targets and a network a target group.'
          coarse: "A short solve at half the resolution, on 40\xB3 blocks at most,\
            \ with nothing fitted to these structures."
          coarse_scaled: '`coarse` times one constant, the training structures'' median
            ratio of the true tensor''s norm to its.'
          voxprop: 'Ours: `coarse`, corrected by small networks that also read any
            coarser solve, the power spectrum and the geometry.'
          no_coarse: '`voxprop` without either solve.'
          with_tda: '`voxprop` with the descriptor of `tda` as well.'
        datasets:
          rtp: 'Random trigonometric phase: thresholded sums of waves, elongated along
            z.'
          td: 'Topologically diverse: Voronoi, zeolite-like, diamond and cubic struts,
            and spline fields.'
          attd: The td structures, elongated along z.
    - path: section.tables
      options:
        metric: r2
        title: "R\xB2 averaged over components"
        omit:
        - tda_ridge
        also:
        - coarse_scaled
        paper: published.stiffness
    - path: section.tables
      options:
        metric: mae
        title: Mean absolute error in GPa
        inline: false
        omit:
        - tda_ridge
        also:
        - coarse_scaled
        paper: published.stiffness
    - path: section.stiffness.protocol
    - path: section.signed_ranks
      options:
        paper: published.stiffness
        methods:
        - tda
        - cnn
        - voxprop
        - with_tda
        against:
          tda:
          - porosity
          - tpc
          - fabric
          - densenet121
          - tda_undirected
          cnn:
          - tda
          - cnn_unsigned
          voxprop:
          - tda
          - cnn
          - coarse
          - coarse_scaled
          with_tda:
          - voxprop
    - path: section.parity
      options:
        methods:
        - tpc
        - fabric
        - cnn
        - tda
        - coarse
        - voxprop
    - path: section.variants
      options:
        title: What `tda` needs
        text: CatBoost has the tuned settings of `tda` in each variant.
        base: tda
        variants:
          tda_persistence: persistence only
          tda_euler: Euler profile only
          tda_three: the three axes, without the four diagonals
          tda_ridge: ridge regression in place of CatBoost
    - path: section.stiffness.networks
      options:
        methods:
        - densenet121
        - cnn
        - cnn_authors
    - path: section.variants
      options:
        title: The CNN's augmentation
        text: A flip changes the sign of eight couplings. With each axis flipped at
          a probability of 0.3 and the targets left alone, a coupling has the wrong
          sign in 42% of the training volumes.
        base: cnn
        variants:
          cnn_unsigned: the authors' flips
          cnn_authors: the authors' whole protocol
    - path: section.variants
      options:
        title: Sensitivity of CatBoost
        text: The paper's table S9. *Rows in italics are its own*, over five folds
          and from CatBoost's defaults.
        base: tda
        paper: published.stiffness
        variants:
          tda_seed2: partition seed 2
          tda_seed3: partition seed 3
          tda_slow: learning rate 0.03
          tda_fast: learning rate 0.1
          tda_longer: at most 2,000 trees
          tda_depth4: depth 4
          tda_depth8: depth 8
    - path: section.variants
      options:
        title: Sensitivity of the CNN
        text: The paper's section S9 finds *0.963 to 0.987* on the diagonal groups,
          *-0.154 to 0.003* on the couplings and *0.131 to 0.343* on the full tensor.
          A fit on the CPU repeats exactly, so a repeat here has other initial weights.
          A seed changes the partition too.
        base: cnn_authors
        variants:
          cnn_repeat2: second training
          cnn_repeat3: third training
          cnn_seed2: seed 2
          cnn_seed3: seed 3
          cnn_slow: a third of the learning rate
          cnn_fast: three times the learning rate
    - path: section.stiffness.scan
    - path: section.stiffness.ablations
      options:
        base: voxprop
        topology: with_tda
        variants:
          coarse: its finer solve alone, with nothing learnt
          coarse_scaled: that solve times one fitted constant
          no_fine: without the finer solve
          no_coarse: without either solve
          no_spectrum: without the spectral moments
          no_geometry: without sections, surface and Euler number
          no_symmetry: without the cube's symmetry
          with_tda: with the `tda` descriptor as well
    - path: section.stiffness.learning_curve
      options:
        methods:
        - tenth
        - quarter
        - half
        - voxprop
        level:
        - coarse
        - coarse_scaled
    - path: section.stiffness.error_and_cost
      options:
        methods:
        - porosity
        - tpc
        - fabric
        - densenet121
        - cnn
        - tda_undirected
        - tda
        - coarse
        - voxprop
        steps:
        - 2
        - 4
        - 8
        count: 8
    - path: section.stiffness.shipped
    - path: section.stiffness.populations
    - path: section.stiffness.couplings
      options:
        variants:
          tda_half: With half of the training structures
          tda_unscreened: With all features, of which each split tries a tenth
    - path: section.stiffness.distributions
    - path: section.stiffness.structures
    - path: section.searches
    - path: section.stiffness.cost
      options:
        count: 6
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
  td:
    generator:
      path: generator.td
      options:
        size: 80
    samples: 2376
    seed: 0
    tuning_samples: 304
    tuning_seed: 18
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
        tol: 0.01
  attd:
    generator:
      path: generator.attd
      options:
        size: 80
    samples: 2375
    seed: 0
    tuning_samples: 304
    tuning_seed: 18
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
        tol: 0.01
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
  tensors:
    path: descriptor.tensors
    materials: true
    options:
      blocks: layered
      least_edge: 2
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
        trials: 6
        target: full
    tpc:
      descriptors:
      - tpc
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    fabric:
      descriptors:
      - fabric
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    tda:
      descriptors:
      - tda
      - solid_fraction
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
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
        trials: 6
        target: full
    densenet121:
      descriptors:
      - voxels
      model: densenet121
      settings: {}
      fit_on: full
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
      like: cnn_authors
      settings:
        seed: 2
    cnn_repeat3:
      like: cnn_authors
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
        low: 2
        high: 6
      learning_rate:
        default: 0.08
        low: 0.03
        high: 0.5
        log: true
      l2_leaf_reg:
        default: 3.0
        low: 0.3
        high: 300.0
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
