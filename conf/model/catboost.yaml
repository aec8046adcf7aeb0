# CatBoost's own parameters. A hyperparameter is a value, or a range that a method's search explores.
catboost:
  path: model.catboost
  settings:
    max_features: 600 # ours: how many are kept by a screening of the training part; null keeps all
    iterations: 500
    early_stopping_rounds: 50
    border_count: 31
    rsm: 0.2
    sampling_frequency: PerTreeLevel # a third of the default's time on thousands of features
    depth: {default: 4, low: 2, high: 6}
    learning_rate: {default: 0.08, low: 0.03, high: 0.5, log: true}
    l2_leaf_reg: {default: 3.0, low: 0.3, high: 300.0, log: true}
