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

# DenseNet-121 on whole volumes, trained as the stiffness paper's authors train it.
densenet121:
  path: model.cnn
  settings:
    blocks: [6, 12, 24, 16]
    growth: 32
    bottleneck: 4
    stem: 64
    kernel: 7
    stride: [2, 2, 2] # theirs is 1 along z, which doubles the cost
    reduce: 1
    epochs: 200 # at most; `patience` stops it sooner
    patience: 10
    batch: 24
    learning_rate: 0.001
    flip: 0.3
    signs: false
    shift: [0.15, 0.15, 0.0]
    standardise: false
    loss: sum
    bfloat16: true # where the processor has it
    checkpoint: true
