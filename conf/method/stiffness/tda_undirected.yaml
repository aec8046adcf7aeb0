tda_undirected:
  descriptors: [tda_undirected, solid_fraction]
  model: catboost
  settings: {}
  search: {trials: 6, target: full}
