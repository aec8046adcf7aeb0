# The tensor model, with intervals and limits that are calibrated on the validation part.
shipped:
  path: model.shipped
  settings: {seed: 0, members: 4, width: 128, steps: 4000, weight_decay: 0.15}
