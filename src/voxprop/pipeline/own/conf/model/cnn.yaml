# A narrow DenseNet on the voxels, which learns from their mirror images too.
cnn:
  path: model.cnn
  transform: false # it takes logarithms itself, in a way that keeps a tensor's signs
  settings:
    blocks: [1, 2]
    growth: 16
    bottleneck: 1
    stem: 16
    kernel: 4
    reduce: 1 # 2 or 4 averages over blocks of voxels, for 8 or 64 times less work
    epochs: 40
    patience: 40
    batch: 8
    learning_rate: 0.01
    anneal: true
    relative: true
    shift: [0, 0, 0] # 0.5 for periodic cells
