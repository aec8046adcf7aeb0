# @package _global_
# The papers' sizes and models, for a cluster and a GPU. docs/stiffness-study.md estimates the cost.
profile: paper

run:
  studies: [stiffness, electrode, thermal]

dataset:
  td: {tuning_samples: 2376}
  electrodes: {tuning_samples: 1312, generator: {options: {size: 200}}, labeller: {options: {tol: 0.001}}}
  plates: &fine {samples: 1000, tuning_samples: 200, generator: {options: {size: 2048}}}
  plates_varied: *fine
  plates_even: *fine

model:
  catboost: # its defaults; null lets it choose
    settings:
      max_features: null
      iterations: 1000
      depth: 6
      learning_rate: null
      l2_leaf_reg: 3.0
      border_count: 254
      rsm: 1.0
      sampling_frequency: PerTree
  densenet121:
    settings: {stride: [2, 2, 1], bfloat16: false}
  densenet: # DenseNet-121 too, with voxprop's augmentation
    settings:
      blocks: [6, 12, 24, 16]
      growth: 32
      bottleneck: 4
      stem: 64
      kernel: 7
      reduce: 1
      epochs: 200
      patience: 10
      batch: 24
      learning_rate: 0.001
      anneal: false
  ninden:
    settings:
      epochs: 400
      batches: 24
      cycle: 25
      bfloat16: false

method:
  stiffness:
    cnn: {fit_on: null}
    densenet121: {fit_on: null}
    cnn_repeat2: {like: densenet121}
    cnn_repeat3: {like: densenet121}
    cnn_seed2: {like: densenet121}
    cnn_seed3: {like: densenet121}
    cnn_slow: {like: densenet121, settings: {learning_rate: 0.0003}}
    cnn_fast: {like: densenet121, settings: {learning_rate: 0.003}}
  electrode:
    ninden: {search: {trials: 100}}

study:
  stiffness:
    evaluate:
      - methods: [mean, porosity, tpc, fabric, densenet121, cnn, tda_undirected, tda, coarse, coarse_scaled, voxprop]
      - methods: [tda_persistence, tda_euler, tda_three, tda_ridge, cnn_unsigned]
      - methods: [tda_seed2, tda_seed3, tda_slow, tda_fast, tda_longer, tda_depth4, tda_depth8,
          cnn_repeat2, cnn_repeat3, cnn_seed2, cnn_seed3, cnn_slow, cnn_fast]
        datasets: [rtp]
      - methods: [no_coarse, no_fine, no_spectrum, no_geometry, no_symmetry, with_tda, tenth, quarter, half]
        targets: [offdiagonal, full]
    scan: {dataset: td, folds: 5}
  electrode:
    evaluate:
      - methods: [ninden, without_pore, without_ysz, without_ni, voxprop, fractions, with_topology, no_coarse]
      - {methods: [coarse, coarse_scaled], folds: 1}
  thermal:
    split: {options: {draws: 100}}
