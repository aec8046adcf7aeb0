fabric:
  descriptors: [fabric]
  model: catboost
  settings: {}
  search: {trials: 6, target: full}
