fabric:
  descriptors: [fabric]
  model: catboost
  settings: {}
  search: {trials: 8, target: full}
