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
    - datasets: &main [plates, plates_varied]
      methods: [mean, code2vect, catboost, coarse_scaled, voxprop, code2vect_plain, no_coarse, no_spectrum]
    - {methods: [maxwell, coarse], folds: 1} # these learn nothing
    - {datasets: *main, methods: [willis], folds: 1}
    - datasets: *main # the learning curves
      methods: [mean_4, mean_13, mean_16, mean_19, mean_100,
        code2vect_4, code2vect_13, code2vect_16, code2vect_19, code2vect_100,
        catboost_4, catboost_13, catboost_16, catboost_19, catboost_100,
        coarse_scaled_4, voxprop_4, voxprop_13, voxprop_16, voxprop_19, voxprop_100]
    - datasets: [plates_even]
      methods: [mean_4, code2vect_even, catboost_4, coarse_scaled_4, voxprop_4]
  train:
    - {datasets: *main, methods: [code2vect, voxprop]}
  rival: code2vect # the paper's method, for `dvc metrics`
  report:
    - path: section.thermal.findings
      options:
        datasets:
          plates_even: porosity 0.5, in equal pores that are almost evenly spread
          plates: porosity 0.5, in pores of random sizes, shapes and places
          plates_varied: porosity 0.2 to 0.5, in stretched pores, which the paper does not have
    - path: section.thermal.errors
      options:
        title: Pores of many sizes and shapes (the paper's section 3.3)
        datasets: *main
        methods:
          mean: the mean of the training plates, whatever the plate.
          maxwell: &maxwell Maxwell's formula k (1 − φ) / (1 + φ), for the solid's k and the porosity φ.
          code2vect: >-
            the paper's method. It reduces the plate's persistence image to three principal components,
            maps them to a plane in which distances follow K22, and interpolates between training plates.
          catboost: gradient-boosted trees on the same three components.
          coarse: &coarse a solve on block averages of the plate, with nothing learnt.
          coarse_scaled: "`coarse` times one constant, the training plates' median ratio of K22 to it."
          voxprop: "`coarse`, corrected by ridge regression on the plate's power spectrum and geometry."
    - path: section.thermal.errors
      options:
        title: Almost evenly spread pores (the paper's section 3.2)
        datasets: [plates_even]
        methods:
          mean_4: "`mean` of four plates."
          maxwell: *maxwell
          code2vect_even: "`code2vect`, tuned for and trained on four plates."
          catboost_4: "`catboost` from four plates."
          coarse: *coarse
          coarse_scaled_4: "`coarse_scaled` from four plates."
          voxprop_4: "`voxprop` from four plates."
    - path: section.thermal.learning_curves
      options: {apart: [coarse_scaled, voxprop]}
    - path: section.thermal.evidence
    - path: section.thermal.ablations
      options:
        methods:
          code2vect_plain: "`code2vect` untuned: degree 2, no penalty, four neighbours."
          willis: the Willis estimate, a closed form in the porosity and the power spectrum, with nothing learnt.
          no_coarse: "`voxprop` with `willis` in place of the coarse solve."
          no_spectrum: "`voxprop` without the spectrum."
    - path: section.thermal.plates
    - path: section.thermal.topology
      options: {methods: [code2vect, code2vect_even]}
    - path: section.thermal.refinement
    - path: section.thermal.speed
    - path: section.searches
    - path: section.cost
