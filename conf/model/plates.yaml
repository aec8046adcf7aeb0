formula:
  path: model.plate_formula
  settings: {estimate: maxwell}

correction:
  path: model.plate_correction
  settings: {estimate: coarse, features: [estimate, spectrum, geometry]}

# The paper's 20 x 20 pixels and three modes. It gives none of the settings that are searched.
image_code2vect:
  path: model.image_code2vect
  settings:
    pixels: 20
    modes: 3
    blur: {default: 1.0, low: 0.5, high: 4.0, log: true}
    degree: {default: 2, low: 1, high: 3}
    alpha: {default: 0.1, low: 0.001, high: 3.0, log: true}
    n_neighbors: {default: 8, low: 2, high: 20}
    power: {default: 1.0, low: 0.25, high: 2.0}

image_catboost:
  path: model.image_catboost
  settings:
    pixels: 20
    modes: 3
    blur: 1.0
    iterations: 200
    early_stopping_rounds: 30
    depth: 3
    learning_rate: 0.05
