# Kernel ridge regression. A hyperparameter is a value, or a range that a method's search explores.
kernel:
  path: model.kernel
  settings:
    width: {default: 2.0, low: 1.0, high: 4.0, log: true}
    slope: {default: 0.1, low: 0.02, high: 0.5, log: true}
