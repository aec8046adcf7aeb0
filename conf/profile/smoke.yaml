# @package _global_
# Every stage, tiny, for the tests. Its scores mean nothing.
profile: smoke

run:
  datasets: [stiffness/rtp, electrode/electrodes, thermal/plates, shipped/mixed]

dataset:
  rtp: {samples: 20, tuning_samples: 10, generator: {options: {size: 16}}}
  electrodes: {samples: 24, tuning_samples: 0, generator: {options: {size: 20}}}
  plates: {samples: 16, tuning_samples: 0, generator: {options: {size: 128}}}
  mixed:
    parts:
      known: {families: [rtp, spline], sizes: [16], samples: 40}
      known_grains: {families: [boxes], sizes: [16], samples: 4}
      small: {samples: 0}
      small_grains: {samples: 0}
      smallest: {samples: 0}
      any_size: {samples: 0}
      any_size_grains: {samples: 0}
      lattices: {samples: 0}
      small_lattices: {samples: 0}
      fresh: {families: [rtp, spline], sizes: [16], samples: 8}
      fresh_lattices: {samples: 0}
      unseen: {families: [tpms, spheres], samples: 4}

descriptor:
  tda: {options: {image_size: 4, profile_grid: 2}}
  plate: {options: {cells: 32}}
  alpha: {options: {cells: 32}}

model:
  catboost: {settings: {iterations: 8, max_features: null, border_count: 15, rsm: 0.05}}
  tensor: {settings: {members: 1, steps: 20, batch: 16}}
  densenet: {settings: {epochs: 2}}
  ninden: {settings: {pixels: 8, epochs: 2, batches: 2, image_width: 4, bfloat16: false}}
  ratio: {settings: {iterations: 8}}
  shipped: {settings: {members: 2, width: 16, steps: 100, batch: 16}}

method:
  stiffness:
    porosity: {search: {trials: 0}}
    tpc: {search: {trials: 0}}
    fabric: {search: {trials: 0}}
    tda_undirected: {search: {trials: 0}}
    tda: {search: {trials: 3, random_trials: 2}}
    voxprop: {search: {trials: 2, random_trials: 1}}
  electrode:
    ninden: {search: {trials: 0}}
  thermal:
    code2vect: {search: {trials: 0}}

study:
  stiffness:
    split: {options: {folds: 3}}
    evaluate:
      - methods: [mean, porosity, tpc, fabric, cnn, tda_undirected, tda, voxprop]
      - {methods: [with_tda, half], targets: [offdiagonal, full], folds: 1}
      - {methods: [coarse, coarse_scaled], targets: [offdiagonal, full], folds: 1}
      - {methods: [tda_three, tda_seed2, cnn_unsigned], targets: [offdiagonal], folds: 1}
    scan:
      filtrations: [{cone_height: 6, cone_radius: 3, ball_radius: 2}, {cone_height: 6, cone_radius: 3, ball_radius: 3}]
      resolutions: {euler: [2, 3], persistence: [4]}
  electrode:
    split: {options: {repeats: 2, seed: 2}} # leaves each part some that are not blocked
    evaluate:
      - {methods: [ninden, without_ni, fractions], targets: [tau_ni]}
      - {methods: [voxprop], folds: 1}
    train:
      - methods: [voxprop]
  thermal:
    split: {options: {size: 6, draws: 2}}
    evaluate:
      - methods: [mean, maxwell, code2vect, catboost, voxprop, voxprop_4]
    train:
      - methods: [voxprop]
  shipped:
    split: {options: {validation: 0.4}}
