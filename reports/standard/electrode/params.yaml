profile: standard
study:
  electrode:
    title: Predicting eight measurements of a fuel cell electrode
    unit: "\xB5m for diameters, \xB5m\u207B\xB2 for boundaries"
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
    scale: scale.electrode
    split:
      path: split.holdout
      options:
        test: 0.2
        validation: 0.15
        repeats: 10
        seed: 0
    evaluate:
    - methods:
      - ninden
      - voxprop
    - methods:
      - without_pore
      targets:
      - d_pore
      - tau_pore
      - tpb_active
    - methods:
      - without_ysz
      targets:
      - d_ysz
      - tau_ysz
      - tpb_active
    - methods:
      - without_ni
      targets:
      - d_ni
      - tau_ni
      - tpb_active
    - methods:
      - fractions
      folds: 3
    - methods:
      - coarse
      - coarse_scaled
      - with_topology
      - no_coarse
      folds: 1
    train:
    - methods:
      - ninden
      - voxprop
    rival: ninden
    report:
    - path: section.electrode.findings
    - path: section.electrode.overview
      options:
        methods:
          ninden: 'NINDEN, the paper''s dense network. It reads nine persistence images:
            those of each phase''s signed distance, in dimensions 0 to 2.'
          without_pore: '`ninden` without the pores'' three images.'
          without_ysz: '`ninden` without YSZ''s.'
          without_ni: '`ninden` without Ni''s.'
          coarse: 'cheap estimates, with nothing learnt: grain diameters and a conduction
            solve at half the resolution, and the length of the voxel edges that touch
            all three phases.'
          coarse_scaled: '`coarse` times one constant a quantity, the training part''s
            median ratio.'
          voxprop: a power law and gradient-boosted trees (CatBoost) on those estimates
            and on volume fractions, interface areas, chord lengths and erosions.
          with_topology: '`voxprop` with counts of the persistence diagrams'' bars
            as well.'
          no_coarse: '`voxprop` without anything at half the resolution.'
          fractions: the same power law and trees on the three volume fractions.
    - path: section.electrode.evidence
    - path: section.electrode.cost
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
    - path: section.electrode.five_metrics
      options:
        methods:
        - ninden
        - voxprop
    - path: section.electrode.parity
      options:
        methods:
        - ninden
        - voxprop
        - fractions
    - path: section.electrode.ablations
      options:
        base: ninden
        variants:
        - without_pore
        - without_ysz
        - without_ni
    - path: section.electrode.search
      options:
        method: ninden
    - path: section.electrode.training
      options:
        method: ninden
    - path: section.electrode.dataset
    - path: section.electrode.savings
      options:
        method: ninden
dataset:
  electrodes:
    generator:
      path: generator.electrodes
      options:
        size: 80
    samples: 1312
    seed: 0
    tuning_samples: 250
    tuning_seed: 1
    materials: {}
    labeller:
      path: property.electrode
      options:
        ni: 1
        ysz: 2
        pore: 0
        raw_grains: true
        surface: stepped
        tol: 0.01
descriptor:
  diagrams:
    path: descriptor.diagrams
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  fractions:
    path: descriptor.electrode_fractions
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  morphology:
    path: descriptor.morphology
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
method:
  electrode:
    ninden:
      descriptors:
      - diagrams
      - morphology
      model: ninden
      search:
        trials: 75
        random_trials: 50
        target: tpb_active
        metric: validation_loss
        folds: 1
        protocol:
          path: search.two_phase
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
    coarse_scaled:
      descriptors:
      - morphology
      model: multiple
      settings:
        estimates:
          tau_ni: coarse/ni/tau
          tau_ysz: coarse/ysz/tau
          tau_pore: coarse/pore/tau
          tpb: geometry/triple_edges/all
          tpb_active: geometry/triple_edges/connected
          d_ni: coarse/ni/diameter5
          d_ysz: coarse/ysz/diameter5
          d_pore: coarse/pore/diameter3
    coarse:
      like: coarse_scaled
      settings:
        fitted: false
    fractions:
      descriptors:
      - fractions
      model: ratio
      settings:
        rsm: 1.0
model:
  ninden:
    path: model.ninden
    settings:
      pixels: 32
      epochs: 150
      patience: 4
      batches: 8
      cycle: 10
      bfloat16: true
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
        default: 5
        low: 4
        high: 7
      image_width:
        default: 7
        low: 7
        high: 9
      phase_width:
        default: 7
        low: 7
        high: 10
      main_width:
        default: 7
        low: 5
        high: 10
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
  multiple:
    path: model.multiple
  ratio:
    path: model.ratio
    settings:
      iterations: 300
      early_stopping_rounds: 30
      depth: 4
      learning_rate: 0.05
      border_count: 31
      rsm: 0.3
