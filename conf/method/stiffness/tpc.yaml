tpc:
  descriptors: [tpc]
  model: catboost
  settings: {}
  search: {trials: 6, target: full}
