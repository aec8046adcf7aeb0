tda:
  descriptors: [tda, solid_fraction]
  model: catboost
  settings: {}
  search: {trials: 8, target: full}

# Ablations.
tda_persistence: {like: tda, select: {parts: [persistence]}}
tda_euler: {like: tda, select: {parts: [euler]}}
tda_three: {like: tda, select: {directions: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}}
tda_ridge: {descriptors: [tda, solid_fraction], model: ridge, fit_on: full}

# What the couplings of TD and ATTD gain from more data, and from more of the features.
tda_half: {like: tda, train_share: 0.5}
tda_unscreened: {like: tda, settings: {max_features: null, rsm: 0.1}}

# Sensitivity.
tda_seed2: {like: tda, split: {seed: 2}}
tda_seed3: {like: tda, split: {seed: 3}}
tda_slow: {like: tda, settings: {learning_rate: 0.03}}
tda_fast: {like: tda, settings: {learning_rate: 0.1}}
tda_longer: {like: tda, settings: {iterations: 2000}}
tda_depth4: {like: tda, settings: {depth: 4}}
tda_depth8: {like: tda, settings: {depth: 8}}
