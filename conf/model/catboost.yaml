# CatBoost's own parameters. A hyperparameter is a value, or a range that a method's search explores.
catboost:
  path: model.catboost
  settings:
    iterations: 600
    early_stopping_rounds: 50
    border_count: 15
    rsm: 0.05
    sampling_frequency: PerTreeLevel # a third of the default's time on thousands of features
    depth: {default: 3, low: 2, high: 4}
    learning_rate: {default: 0.1, low: 0.06, high: 0.3, log: true}
    l2_leaf_reg: {default: 3.0, low: 0.5, high: 20.0, log: true}
