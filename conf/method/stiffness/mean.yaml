mean:
  descriptors: []
  model: mean
