# @package _global_
# A first result in minutes: fewer structures on a smaller grid.
profile: quick

run:
  datasets: [stiffness/rtp]
  ship: []

dataset:
  rtp: {samples: 300, tuning_samples: 80, generator: {options: {size: 40}}}

model:
  catboost: {settings: {iterations: 200, early_stopping_rounds: 25, rsm: 0.03}}
  tensor: {settings: {members: 1, steps: 600}}

method:
  stiffness:
    voxprop: {search: {trials: 6}}

study:
  stiffness:
    scan: null
    evaluate:
      - methods: [mean, porosity, tpc, fabric, tda_undirected, tda, voxprop]
      - {methods: [tda_ridge, no_coarse, no_spectrum, no_symmetry], targets: [offdiagonal, full]}
