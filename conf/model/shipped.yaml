# A tensor model for each solve, with limits and intervals from the validation part.
shipped:
  path: model.shipped
  settings:
    seed: 0
    members: 2
    width: 96
    steps: 2000
    weight_decay: 0.3
    by_size: 1.0
    coarse_error: 0.022
    risk: 0.04
    coverage: 0.93
