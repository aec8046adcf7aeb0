porosity:
  descriptors: [porosity]
  model: catboost
  settings: {}
  search: {trials: 6, target: full}
