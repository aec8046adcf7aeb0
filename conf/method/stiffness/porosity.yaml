porosity:
  descriptors: [porosity]
  model: catboost
  settings: {}
  search: {trials: 8, target: full}
