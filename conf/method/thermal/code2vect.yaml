code2vect:
  descriptors: [alpha, plate]
  model: image_code2vect
  search: {trials: 24, random_trials: 8, target: K22, metric: relative_error, folds: 4}

# The paper's first experiment, tuned for its four training plates.
code2vect_even:
  descriptors: [alpha, plate]
  model: image_code2vect
  split: {size: 4}
  search: {trials: 24, random_trials: 8, target: K22, metric: relative_error, folds: 10}

# Code2Vect's own defaults in place of the search's result.
code2vect_plain: {like: code2vect, settings: {blur: 1.0, degree: 2, alpha: 0.0, n_neighbors: 4, power: 2.0}}

# The learning curve.
code2vect_4: {like: code2vect, split: {size: 4}}
code2vect_13: {like: code2vect, split: {size: 13}}
code2vect_16: {like: code2vect, split: {size: 16}}
code2vect_19: {like: code2vect, split: {size: 19}}
code2vect_100: {like: code2vect, split: {size: 100}}
