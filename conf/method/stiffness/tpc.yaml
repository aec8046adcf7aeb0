tpc:
  descriptors: [tpc]
  model: catboost
  settings: {}
  search: {trials: 8, target: full}
