# @package _global_
# Every stage, tiny, for the tests. Its scores mean nothing.
profile: smoke

run:
  datasets: [stiffness/rtp]

dataset:
  rtp: {samples: 20, tuning_samples: 10, generator: {options: {size: 16}}}

descriptor:
  tda: {options: {image_size: 4, profile_grid: 2}}

model:
  catboost: {settings: {iterations: 8}}

method:
  stiffness:
    porosity: {search: {trials: 0}}
    tpc: {search: {trials: 0}}
    fabric: {search: {trials: 0}}
    tda: {search: {trials: 3, random_trials: 2}}
