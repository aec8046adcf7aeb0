cnn:
  descriptors: [voxels]
  model: densenet
  settings: {}
  fit_on: full

# As the paper's authors augment it.
cnn_unsigned: {like: cnn, settings: {signs: false}}

# Sensitivity: a seed changes the weights and the partition; the rates are a third and three times.
cnn_seed2: {like: cnn, settings: {seed: 2}, split: {seed: 2}}
cnn_seed3: {like: cnn, settings: {seed: 3}, split: {seed: 3}}
cnn_slow: {like: cnn, settings: {learning_rate: 0.003}}
cnn_fast: {like: cnn, settings: {learning_rate: 0.03}}
