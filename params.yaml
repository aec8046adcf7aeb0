seal:
  profile: quick
  conf: sha256:1882e0c1eae08f79
  settings: sha256:cb89ae725becc60a
run:
  studies:
  - stiffness
  - electrode
  - thermal
  datasets:
  - stiffness/rtp
  - electrode/electrodes
  - thermal/plates
  ship: []
stores:
  mlflow: null
  optuna: null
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
      - tda_undirected
      - tda
      - voxprop
    - methods:
      - tda_ridge
      - no_coarse
      - no_spectrum
      - no_symmetry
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
    scan: null
    report:
    - path: voxprop.studies.stiffness.conclusions:verdicts
    - path: voxprop.pipeline.report.scores:tables
      options:
        metric: r2
        title: R² averaged over components
        omit:
        - tda_ridge
        paper: voxprop.studies.stiffness.published:PAPER
    - path: voxprop.pipeline.report.scores:tables
      options:
        metric: mae
        title: Mean absolute error in GPa
        omit:
        - tda_ridge
        paper: voxprop.studies.stiffness.published:PAPER
    - path: voxprop.studies.stiffness.protocol:protocol
    - path: voxprop.pipeline.report.scores:signed_ranks
      options:
        methods:
        - tda
        - voxprop
        omit:
        - tda_ridge
        paper: voxprop.studies.stiffness.published:PAPER
    - path: voxprop.pipeline.report.pictures:parity
      options:
        methods:
        - tpc
        - fabric
        - cnn
        - tda
        - voxprop
    - path: voxprop.pipeline.report.scores:variants
      options:
        title: What `tda` needs
        text: Each variant has the folds of `tda`, and CatBoost has its tuned settings.
        base: tda
        variants:
          tda_persistence: persistence only
          tda_euler: Euler profile only
          tda_three: the three axes, without the four diagonals
          tda_ridge: ridge regression in place of CatBoost
    - path: voxprop.pipeline.report.scores:variants
      options:
        title: The CNN's augmentation
        text: A flip changes the sign of eight couplings. Left alone, each is as often
          wrong as right.
        base: cnn
        variants:
          cnn_unsigned: flips that leave the targets alone
    - path: voxprop.pipeline.report.scores:variants
      options:
        title: Sensitivity of CatBoost
        text: The paper's table S9. *Rows in italics are its own*, over five folds
          and from CatBoost's defaults.
        base: tda
        paper: voxprop.studies.stiffness.published:PAPER
        variants:
          tda_seed2: partition seed 2
          tda_seed3: partition seed 3
          tda_slow: learning rate 0.03
          tda_fast: learning rate 0.1
          tda_longer: at most 2,000 trees
          tda_depth4: depth 4
          tda_depth8: depth 8
    - path: voxprop.pipeline.report.scores:variants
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
    - path: voxprop.studies.stiffness.protocol:scan
    - path: voxprop.studies.stiffness.ablations:ablations
      options:
        base: voxprop
        topology: with_tda
        variants:
          no_coarse: without the coarse solve
          no_spectrum: without the spectral moments
          no_geometry: without sections, surface and Euler number
          no_symmetry: without the cube's symmetry
          with_tda: with the `tda` descriptor as well
    - path: voxprop.studies.stiffness.ablations:learning_curve
      options:
        methods:
        - tenth
        - quarter
        - half
        - voxprop
    - path: voxprop.studies.stiffness.ablations:error_and_cost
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
    - path: voxprop.studies.stiffness.ablations:shipped
    - path: voxprop.pipeline.report.pictures:distributions
    - path: voxprop.pipeline.report.pictures:structures
    - path: voxprop.pipeline.report.records:searches
    - path: voxprop.studies.stiffness.protocol:cost
      options:
        count: 6
  electrode:
    title: Predicting eight measurements of a fuel cell electrode
    unit: µm for diameters, µm⁻² for boundaries
    seed: 0
    targets:
      d_ni:
      - d_ni
      d_ysz:
      - d_ysz
      d_pore:
      - d_pore
      tau_ni:
      - tau_ni
      tau_ysz:
      - tau_ysz
      tau_pore:
      - tau_pore
      tpb:
      - tpb
      tpb_active:
      - tpb_active
    scale: voxprop.studies.electrode.scaling:Scale
    split:
      path: voxprop.evaluation.splits:holdout
      options:
        test: 0.2
        validation: 0.15
        repeats: 3
        seed: 0
    evaluate:
    - methods:
      - ninden
    - methods:
      - without_pore
      - without_ysz
      - without_ni
      targets:
      - tau_ni
      - tpb_active
    - methods:
      - voxprop
      - fractions
      folds: 1
    train:
    - methods:
      - voxprop
    report:
    - path: voxprop.studies.electrode.scores:overview
      options:
        methods:
          ninden: the paper's network, on nine persistence images.
          voxprop: a power law and CatBoost on cheap morphology, which is fractions,
            interface areas, chords, erosions, raw triple edges, and grains and a
            solve on a grid of half the resolution. It was fixed on the tuning electrodes.
          with_topology: '`voxprop` with counts of the diagrams'' bars as well.'
          no_coarse: '`voxprop` without the coarse grid.'
          fractions: the same model on the three volume fractions.
    - path: voxprop.studies.electrode.sections:cost
      options:
        methods:
          ninden:
          - diagrams
          voxprop:
          - morphology
          with_topology:
          - morphology
          - diagrams
          fractions:
          - fractions
    - path: voxprop.studies.electrode.scores:five_metrics
      options:
        methods:
        - ninden
        - voxprop
    - path: voxprop.studies.electrode.scores:parity
      options:
        methods:
        - ninden
        - voxprop
        - fractions
    - path: voxprop.studies.electrode.scores:ablations
      options:
        base: ninden
        variants:
        - without_pore
        - without_ysz
        - without_ni
    - path: voxprop.studies.electrode.sections:search
      options:
        method: ninden
    - path: voxprop.studies.electrode.sections:dataset
    - path: voxprop.studies.electrode.sections:savings
      options:
        method: ninden
  thermal:
    title: Predicting the thermal conductivity of porous plates from tens of samples
    unit: W/(m K)
    seed: 0
    targets:
      K22:
      - K22
    split:
      path: voxprop.evaluation.splits:repeated_draws
      options:
        size: 35
        draws: 5
        test: 0.5
        validation: 0.0
        seed: 0
    evaluate:
    - methods:
      - mean
      - maxwell
      - code2vect
      - catboost
      - voxprop
      - coarse
    - methods:
      - mean_4
      - code2vect_4
      - voxprop_4
      - mean_13
      - code2vect_13
      - voxprop_13
    train:
    - methods:
      - voxprop
    report:
    - path: voxprop.studies.thermal.scores:errors
      options:
        methods:
          mean: the mean of the training plates
          maxwell: Maxwell's formula, k (1 − φ) / (1 + φ)
          code2vect: the paper's method
          catboost: CatBoost on the same three weights
          voxprop: a coarse solve, corrected from the spectrum and the geometry
    - path: voxprop.studies.thermal.scores:learning_curves
    - path: voxprop.pipeline.report.scores:signed_ranks
      options:
        methods:
        - code2vect
        - voxprop
    - path: voxprop.studies.thermal.scores:ablations
      options:
        methods:
          code2vect_plain: '`code2vect` untuned: degree 2, no penalty, four neighbours'
          no_coarse: '`voxprop` without the coarse solve: the Willis estimate, corrected'
          no_spectrum: '`voxprop` without the spectrum'
          willis: the Willis estimate as it is
          coarse: the coarse solve as it is
    - path: voxprop.studies.thermal.sections:plates
    - path: voxprop.studies.thermal.sections:topology
    - path: voxprop.studies.thermal.sections:refinement
    - path: voxprop.studies.thermal.sections:speed
    - path: voxprop.pipeline.report.records:searches
    - path: voxprop.pipeline.report.records:cost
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
      path: property.stiffness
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
      path: property.stiffness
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
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
  electrodes:
    generator:
      path: voxprop.structures.electrodes:volume
      options:
        size: 40
    samples: 250
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    labeller:
      path: property.electrode
      options:
        ni: 1
        ysz: 2
        pore: 0
        tol: 0.01
  plates:
    generator:
      path: voxprop.structures.plates:generate
      options:
        size: 512
    samples: 140
    seed: 0
    tuning_samples: 0
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
  plates_varied:
    generator:
      path: voxprop.structures.plates:varied
      options:
        size: 1024
    samples: 400
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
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
    path: voxprop.studies.stiffness.voxels:compute
  diagrams:
    path: voxprop.descriptors.diagrams:compute
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  morphology:
    path: voxprop.descriptors.morphology:compute
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  fractions:
    path: voxprop.descriptors.morphology:fractions
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  plate:
    path: voxprop.descriptors.plate:compute
    materials: true
    options:
      cells: 128
  alpha:
    path: voxprop.descriptors.alpha:compute
    options:
      cells: 64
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
  ridge:
    path: voxprop.training.ridge:Ridge
  densenet:
    path: voxprop.studies.stiffness.cnn:CNN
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
      members: 1
      steps: 600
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
  ninden:
    path: voxprop.studies.electrode.ninden:Ninden
    settings:
      pixels: 32
      epochs: 25
      patience: 4
      batches: 8
      cycle: 25
      c:
        default: 10.0
        low: 0.5
        high: 40.0
      sigma:
        default: 0.03
        low: 0.001
        high: 0.05
        log: true
      power:
        default: 1
        low: 1
        high: 6
      encoding:
        default: 4
        low: 3
        high: 5
      image_width:
        default: 4
        low: 4
        high: 5
      phase_width:
        default: 6
        low: 5
        high: 6
      main_width:
        default: 6
        low: 5
        high: 7
      image_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      phase_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      main_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      learning_rate:
        default: 0.005
        low: 0.001
        high: 0.01
      weight_decay:
        default: 0.172
        low: 0.01
        high: 1.0
      activation:
        default: selu
        choices:
        - selu
        - gelu
        - mish
      t_mult:
        default: 2
        low: 1
        high: 5
  ratio:
    path: voxprop.training.ratio:Ratio
    settings:
      iterations: 300
      early_stopping_rounds: 30
      depth: 4
      learning_rate: 0.05
      border_count: 31
      rsm: 0.3
  formula:
    path: voxprop.studies.thermal.correction:Formula
    settings:
      estimate: maxwell
  correction:
    path: voxprop.studies.thermal.correction:Correction
    settings:
      estimate: coarse
      features:
      - estimate
      - spectrum
      - geometry
  image_code2vect:
    path: voxprop.studies.thermal.topological:ImageCode2Vect
    settings:
      pixels: 20
      modes: 3
      blur:
        default: 1.0
        low: 0.5
        high: 4.0
        log: true
      degree:
        default: 2
        low: 1
        high: 3
      alpha:
        default: 0.1
        low: 0.001
        high: 3.0
        log: true
      n_neighbors:
        default: 8
        low: 2
        high: 20
      power:
        default: 1.0
        low: 0.25
        high: 2.0
  image_catboost:
    path: voxprop.studies.thermal.topological:ImageCatBoost
    settings:
      pixels: 20
      modes: 3
      blur: 1.0
      iterations: 200
      early_stopping_rounds: 30
      depth: 3
      learning_rate: 0.05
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
        trials: 6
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
  electrode:
    ninden:
      descriptors:
      - diagrams
      - morphology
      model: ninden
      search:
        trials: 16
        random_trials: 12
        target: tpb_active
        folds: 1
        protocol:
          path: voxprop.studies.electrode.search:run
          options:
            once:
            - c
            - sigma
            - power
            later:
            - activation
            - t_mult
            refined: 5
    without_pore:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ni
        - ysz
    without_ysz:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ni
        - pore
    without_ni:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ysz
        - pore
    voxprop:
      descriptors:
      - morphology
      model: ratio
      settings:
        estimates:
          tau_ni: coarse/ni/tau
          tau_ysz: coarse/ysz/tau
          tau_pore: coarse/pore/tau
          tpb: geometry/triple_edges/all
          tpb_active: geometry/triple_edges/connected
    with_topology:
      like: voxprop
      descriptors:
      - morphology
      - diagrams
    no_coarse:
      like: voxprop
      select:
        parts:
        - fractions
        - geometry
      settings:
        estimates: null
    fractions:
      descriptors:
      - fractions
      model: ratio
      settings:
        rsm: 1.0
  thermal:
    mean:
      descriptors: []
      model: mean
    maxwell:
      descriptors:
      - plate
      model: formula
    willis:
      like: maxwell
      settings:
        estimate: willis
    coarse:
      like: maxwell
      settings:
        estimate: coarse
    mean_4:
      like: mean
      split:
        size: 4
    mean_13:
      like: mean
      split:
        size: 13
    mean_16:
      like: mean
      split:
        size: 16
    mean_19:
      like: mean
      split:
        size: 19
    mean_100:
      like: mean
      split:
        size: 100
    code2vect:
      descriptors:
      - alpha
      - plate
      model: image_code2vect
      search:
        trials: 0
        random_trials: 8
        target: K22
        metric: relative_error
        folds: 4
    code2vect_plain:
      like: code2vect
      settings:
        blur: 1.0
        degree: 2
        alpha: 0.0
        n_neighbors: 4
        power: 2.0
    code2vect_4:
      like: code2vect
      split:
        size: 4
    code2vect_13:
      like: code2vect
      split:
        size: 13
    code2vect_16:
      like: code2vect
      split:
        size: 16
    code2vect_19:
      like: code2vect
      split:
        size: 19
    code2vect_100:
      like: code2vect
      split:
        size: 100
    catboost:
      descriptors:
      - alpha
      - plate
      model: image_catboost
      split:
        validation: 0.2
    catboost_4:
      like: catboost
      split:
        size: 4
        validation: 0.2
    catboost_13:
      like: catboost
      split:
        size: 13
        validation: 0.2
    catboost_16:
      like: catboost
      split:
        size: 16
        validation: 0.2
    catboost_19:
      like: catboost
      split:
        size: 19
        validation: 0.2
    catboost_100:
      like: catboost
      split:
        size: 100
        validation: 0.2
    voxprop:
      descriptors:
      - plate
      model: correction
    no_coarse:
      like: voxprop
      settings:
        estimate: willis
        features:
        - estimate/maxwell
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        features:
        - estimate/maxwell
        - geometry
    voxprop_4:
      like: voxprop
      split:
        size: 4
    voxprop_13:
      like: voxprop
      split:
        size: 13
    voxprop_16:
      like: voxprop
      split:
        size: 16
    voxprop_19:
      like: voxprop
      split:
        size: 19
    voxprop_100:
      like: voxprop
      split:
        size: 100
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
compute:
  scheduler: null
  workers: null
  memory: 1.0
  dashboard: 8787
profile: quick
