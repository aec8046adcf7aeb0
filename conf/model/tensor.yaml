# The settings of training.tensor_fit.Settings.
tensor:
  path: model.tensor
  settings:
    members: 2
    steps: 1200
    width: {default: 96, choices: [48, 96, 128]}
    learning_rate: {default: 0.004, low: 0.001, high: 0.02, log: true}
    weight_decay: {default: 0.3, low: 0.02, high: 2.0, log: true}
    couplings: {default: 3.0, low: 1.0, high: 8.0, log: true}
    relative: {default: 0.5, low: 0.0, high: 1.0}

# The solve that it corrects, as it is or `scaled` by one constant.
tensor_estimate:
  path: model.tensor_estimate
  settings: {scaled: false}
