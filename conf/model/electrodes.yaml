# The ranges are the paper's tables 3 and 4. The widths and the encoding are exponents of two.
ninden:
  path: model.ninden
  settings:
    pixels: 32
    epochs: 150
    patience: 4
    batches: 8
    cycle: 10
    bfloat16: true
    c: {default: 10.0, low: 0.5, high: 40.0}
    sigma: {default: 0.03, low: 0.001, high: 0.05, log: true}
    power: {default: 1, low: 1, high: 6}
    encoding: {default: 5, low: 4, high: 7}
    image_width: {default: 7, low: 7, high: 9}
    phase_width: {default: 7, low: 7, high: 10}
    main_width: {default: 7, low: 5, high: 10}
    image_dropout: {default: 0.1, low: 0.1, high: 0.4}
    phase_dropout: {default: 0.1, low: 0.1, high: 0.4}
    main_dropout: {default: 0.1, low: 0.1, high: 0.4}
    learning_rate: {default: 0.005, low: 0.001, high: 0.01}
    weight_decay: {default: 0.172, low: 0.01, high: 1.0}
    activation: {default: selu, choices: [selu, gelu, mish]}
    t_mult: {default: 2, low: 1, high: 5}

# The thermal study uses it too.
multiple:
  path: model.multiple

ratio:
  path: model.ratio
  settings: {iterations: 300, early_stopping_rounds: 30, depth: 4, learning_rate: 0.05, border_count: 31, rsm: 0.3}
