# @package _global_
# A first result in minutes: fewer structures on a smaller grid.
profile: quick

run:
  studies: [stiffness, electrode, thermal]
  datasets: [stiffness/rtp, electrode/electrodes, thermal/plates]

dataset:
  rtp: {samples: 300, tuning_samples: 80, generator: {options: {size: 40}}}
  electrodes: {samples: 250, tuning_samples: 80, generator: {options: {size: 40}}}
  plates: {samples: 140, tuning_samples: 0, generator: {options: {size: 512}}}

model:
  catboost:
    settings:
      max_features: null
      iterations: 200
      early_stopping_rounds: 25
      border_count: 15
      rsm: 0.03
      depth: {default: 3, high: 4}
      learning_rate: {default: 0.1, low: 0.06, high: 0.3}
  tensor: {settings: {members: 1, steps: 600}}
  ninden: # narrower than the paper's
    settings:
      epochs: 15
      batches: 4
      cycle: 5
      bfloat16: false
      encoding: {default: 4, low: 3, high: 5}
      image_width: {default: 4, low: 4, high: 5}
      phase_width: {default: 6, low: 5, high: 6}
      main_width: {default: 6, low: 5, high: 7}

method:
  stiffness:
    voxprop: {search: {trials: 6}}
  electrode:
    ninden: {search: {trials: 16, random_trials: 12}}
  thermal:
    code2vect: {search: {trials: 0}}

study:
  stiffness:
    scan: null
    evaluate:
      - methods: [mean, porosity, tpc, fabric, tda_undirected, tda, coarse, coarse_scaled, voxprop]
      - {methods: [tda_ridge, no_coarse, no_spectrum, no_symmetry], targets: [offdiagonal, full], folds: 1}
  electrode:
    split: {options: {repeats: 3}}
    evaluate:
      - methods: [ninden]
      - {methods: [without_pore, without_ysz, without_ni], targets: [tau_ni, tpb_active]}
      - {methods: [voxprop, fractions, coarse, coarse_scaled], folds: 1}
    train:
      - methods: [voxprop]
  thermal:
    split: {options: {draws: 5}}
    evaluate:
      - methods: [mean, code2vect, catboost, voxprop, coarse_scaled]
      - {methods: [maxwell, coarse], folds: 1}
      - methods: [mean_4, code2vect_4, voxprop_4, mean_13, code2vect_13, voxprop_13]
    train:
      - methods: [voxprop]
