tda_undirected:
  descriptors: [tda_undirected, solid_fraction]
  model: catboost
  settings: {}
  search: {trials: 8, target: full}
