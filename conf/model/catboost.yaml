# CatBoost's own parameters. A setting is a value, or a range that a method's search explores.
catboost:
  path: voxprop.training.boosting:CatBoost
  settings:
    iterations: 300
    early_stopping_rounds: 30
    border_count: 15
    rsm: 0.1
    depth: {default: 3, low: 2, high: 4}
    learning_rate: {default: 0.15, low: 0.08, high: 0.4, log: true}
    l2_leaf_reg: {default: 3.0, low: 0.5, high: 20.0, log: true}
