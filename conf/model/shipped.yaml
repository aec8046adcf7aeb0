# A tensor model for each solve, with limits and intervals from the validation part.
shipped:
  path: model.shipped
  settings:
    seed: 0
    members: 2
    width: 64
    steps: 2000
    batch: 64
    learning_rate: 0.006
    weight_decay: 0.2
    by_size: 1.5
    coarse_error: 0.012
    worst_modulus: 0.25
    risk: 0.02
    coverage: 0.96
