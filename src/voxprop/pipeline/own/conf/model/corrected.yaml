# A coarse solve, corrected by a regression that turns with the volume.
corrected:
  path: model.corrected
  transform: false

# Its baselines: the coarse solve as it is, and a classical law times a fitted constant.
uncorrected:
  path: model.multiple
  transform: false
  settings: {prefix: "solve:", fitted: false}
law:
  path: model.multiple
  transform: false
