mean:
  path: model.mean
