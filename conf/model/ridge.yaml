ridge:
  path: model.ridge
