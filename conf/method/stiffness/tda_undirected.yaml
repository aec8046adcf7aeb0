tda_undirected:
  descriptors: [tda_undirected]
  model: catboost
  settings: {}
  search: {trials: 8, target: full, dataset: rtp}
