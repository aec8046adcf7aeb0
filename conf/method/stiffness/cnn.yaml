# The paper's CNN.
densenet121:
  descriptors: [voxels]
  model: densenet121
  settings: {}
  fit_on: full

# A small one, whose flips change the targets' signs.
cnn:
  descriptors: [voxels]
  model: densenet
  settings: {}
  fit_on: full

# The small one with the authors' flips alone, and with their whole protocol.
cnn_unsigned: {like: cnn, settings: {flip: 0.3, signs: false}}
cnn_authors:
  like: cnn
  fit_on: null
  settings: {flip: 0.3, signs: false, shift: [0.15, 0.15, 0.0], standardise: false, loss: sum}

# The paper's section S9. A repeat changes the weights, and a seed the partition too.
cnn_repeat2: {like: cnn_authors, settings: {seed: 2}}
cnn_repeat3: {like: cnn_authors, settings: {seed: 3}}
cnn_seed2: {like: cnn_authors, settings: {seed: 2}, split: {seed: 2}}
cnn_seed3: {like: cnn_authors, settings: {seed: 3}, split: {seed: 3}}
cnn_slow: {like: cnn_authors, settings: {learning_rate: 0.003}}
cnn_fast: {like: cnn_authors, settings: {learning_rate: 0.03}}
