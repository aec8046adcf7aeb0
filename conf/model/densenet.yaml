# A narrow DenseNet on volumes of half the edge.
densenet:
  path: model.cnn
  settings:
    blocks: [1, 2]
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
