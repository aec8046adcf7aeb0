thermal:
  title: Predicting the thermal conductivity of porous plates from tens of samples
  unit: W/(m K)
  seed: 0
  targets:
    K22: [K22]
  split:
    path: split.repeated_draws
    options: {size: 35, draws: 20, test: 0.5, validation: 0.0, seed: 0}
  evaluate:
    - methods: [mean, maxwell, code2vect, catboost, voxprop]
    - methods: [code2vect_plain, no_coarse, no_spectrum]
    - {methods: [willis, coarse], folds: 1}
    - methods: [mean_4, mean_13, mean_16, mean_19, mean_100]
    - methods: [code2vect_4, code2vect_13, code2vect_16, code2vect_19, code2vect_100]
    - methods: [catboost_4, catboost_13, catboost_16, catboost_19, catboost_100]
    - methods: [voxprop_4, voxprop_13, voxprop_16, voxprop_19, voxprop_100]
  train:
    - methods: [code2vect, voxprop]
  report:
    - path: section.thermal.errors
      options:
        methods:
          mean: the mean of the training plates
          maxwell: Maxwell's formula, k (1 − φ) / (1 + φ)
          code2vect: the paper's method
          catboost: CatBoost on the same three weights
          voxprop: a coarse solve, corrected from the spectrum and the geometry
    - path: section.thermal.learning_curves
    - path: section.signed_ranks
      options: {methods: [code2vect, voxprop]}
    - path: section.thermal.ablations
      options:
        methods:
          code2vect_plain: "`code2vect` untuned: degree 2, no penalty, four neighbours"
          no_coarse: "`voxprop` without the coarse solve: the Willis estimate, corrected"
          no_spectrum: "`voxprop` without the spectrum"
          willis: the Willis estimate as it is
          coarse: the coarse solve as it is
    - path: section.thermal.plates
    - path: section.thermal.topology
    - path: section.thermal.refinement
    - path: section.thermal.speed
    - path: section.searches
    - path: section.cost
