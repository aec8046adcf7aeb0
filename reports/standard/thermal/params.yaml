profile: standard
study:
  thermal:
    title: Predicting the thermal conductivity of porous plates from tens of samples
    unit: W/(m K)
    seed: 0
    targets:
      K22:
      - K22
    split:
      path: split.repeated_draws
      options:
        size: 35
        draws: 20
        test: 0.5
        validation: 0.0
        seed: 0
    evaluate:
    - datasets:
      - plates
      - plates_varied
      methods:
      - mean
      - code2vect
      - catboost
      - coarse_scaled
      - voxprop
      - code2vect_plain
      - no_coarse
      - no_spectrum
    - methods:
      - maxwell
      - coarse
      folds: 1
    - datasets:
      - plates
      - plates_varied
      methods:
      - willis
      folds: 1
    - datasets:
      - plates
      - plates_varied
      methods:
      - mean_4
      - mean_13
      - mean_16
      - mean_19
      - mean_100
      - code2vect_4
      - code2vect_13
      - code2vect_16
      - code2vect_19
      - code2vect_100
      - catboost_4
      - catboost_13
      - catboost_16
      - catboost_19
      - catboost_100
      - coarse_scaled_4
      - voxprop_4
      - voxprop_13
      - voxprop_16
      - voxprop_19
      - voxprop_100
    - datasets:
      - plates_even
      methods:
      - mean_4
      - code2vect_even
      - catboost_4
      - coarse_scaled_4
      - voxprop_4
    train:
    - datasets:
      - plates
      - plates_varied
      methods:
      - code2vect
      - voxprop
    rival: code2vect
    report:
    - path: section.thermal.findings
      options:
        datasets:
          plates_even: porosity 0.5, in equal pores that are almost evenly spread
          plates: porosity 0.5, in pores of random sizes, shapes and places
          plates_varied: porosity 0.2 to 0.5, in stretched pores, which the paper
            does not have
    - path: section.thermal.errors
      options:
        title: Pores of many sizes and shapes (the paper's section 3.3)
        datasets:
        - plates
        - plates_varied
        methods:
          mean: the mean of the training plates, whatever the plate.
          maxwell: "Maxwell's formula k (1 \u2212 \u03C6) / (1 + \u03C6), for the\
            \ solid's k and the porosity \u03C6."
          code2vect: the paper's method. It reduces the plate's persistence image
            to three principal components, maps them to a plane in which distances
            follow K22, and interpolates between training plates.
          catboost: gradient-boosted trees on the same three components.
          coarse: a solve on block averages of the plate, with nothing learnt.
          coarse_scaled: '`coarse` times one constant, the training plates'' median
            ratio of K22 to it.'
          voxprop: '`coarse`, corrected by ridge regression on the plate''s power
            spectrum and geometry.'
    - path: section.thermal.errors
      options:
        title: Almost evenly spread pores (the paper's section 3.2)
        datasets:
        - plates_even
        methods:
          mean_4: '`mean` of four plates.'
          maxwell: "Maxwell's formula k (1 \u2212 \u03C6) / (1 + \u03C6), for the\
            \ solid's k and the porosity \u03C6."
          code2vect_even: '`code2vect`, tuned for and trained on four plates.'
          catboost_4: '`catboost` from four plates.'
          coarse: a solve on block averages of the plate, with nothing learnt.
          coarse_scaled_4: '`coarse_scaled` from four plates.'
          voxprop_4: '`voxprop` from four plates.'
    - path: section.thermal.learning_curves
      options:
        apart:
        - coarse_scaled
        - voxprop
    - path: section.thermal.evidence
    - path: section.thermal.ablations
      options:
        methods:
          code2vect_plain: '`code2vect` untuned: degree 2, no penalty, four neighbours.'
          willis: the Willis estimate, a closed form in the porosity and the power
            spectrum, with nothing learnt.
          no_coarse: '`voxprop` with `willis` in place of the coarse solve.'
          no_spectrum: '`voxprop` without the spectrum.'
    - path: section.thermal.plates
    - path: section.thermal.topology
      options:
        methods:
        - code2vect
        - code2vect_even
    - path: section.thermal.refinement
    - path: section.thermal.speed
    - path: section.searches
    - path: section.cost
dataset:
  plates:
    generator:
      path: generator.plates
      options:
        size: 1024
    samples: 400
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
  plates_varied:
    generator:
      path: generator.plates_varied
      options:
        size: 1024
    samples: 400
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
  plates_even:
    generator:
      path: generator.plates_even
      options:
        size: 1024
    samples: 120
    seed: 0
    tuning_samples: 40
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
descriptor:
  alpha:
    path: descriptor.alpha
    options:
      cells: 64
  plate:
    path: descriptor.plate
    materials: true
    options:
      cells: 128
method:
  thermal:
    mean:
      descriptors: []
      model: mean
    maxwell:
      descriptors:
      - plate
      model: formula
    willis:
      like: maxwell
      settings:
        estimate: willis
    coarse:
      like: maxwell
      settings:
        estimate: coarse
    coarse_scaled:
      descriptors:
      - plate
      model: multiple
      settings:
        estimates:
          K22: estimate/coarse
    coarse_scaled_4:
      like: coarse_scaled
      split:
        size: 4
    mean_4:
      like: mean
      split:
        size: 4
    mean_13:
      like: mean
      split:
        size: 13
    mean_16:
      like: mean
      split:
        size: 16
    mean_19:
      like: mean
      split:
        size: 19
    mean_100:
      like: mean
      split:
        size: 100
    code2vect:
      descriptors:
      - alpha
      - plate
      model: image_code2vect
      search:
        trials: 24
        random_trials: 8
        target: K22
        metric: relative_error
        folds: 4
    code2vect_even:
      descriptors:
      - alpha
      - plate
      model: image_code2vect
      split:
        size: 4
      search:
        trials: 24
        random_trials: 8
        target: K22
        metric: relative_error
        folds: 10
    code2vect_plain:
      like: code2vect
      settings:
        blur: 1.0
        degree: 2
        alpha: 0.0
        n_neighbors: 4
        power: 2.0
    code2vect_4:
      like: code2vect
      split:
        size: 4
    code2vect_13:
      like: code2vect
      split:
        size: 13
    code2vect_16:
      like: code2vect
      split:
        size: 16
    code2vect_19:
      like: code2vect
      split:
        size: 19
    code2vect_100:
      like: code2vect
      split:
        size: 100
    catboost:
      descriptors:
      - alpha
      - plate
      model: image_catboost
      split:
        validation: 0.2
    catboost_4:
      like: catboost
      split:
        size: 4
        validation: 0.2
    catboost_13:
      like: catboost
      split:
        size: 13
        validation: 0.2
    catboost_16:
      like: catboost
      split:
        size: 16
        validation: 0.2
    catboost_19:
      like: catboost
      split:
        size: 19
        validation: 0.2
    catboost_100:
      like: catboost
      split:
        size: 100
        validation: 0.2
    voxprop:
      descriptors:
      - plate
      model: correction
    no_coarse:
      like: voxprop
      settings:
        estimate: willis
        features:
        - estimate/maxwell
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        features:
        - estimate/maxwell
        - geometry
    voxprop_4:
      like: voxprop
      split:
        size: 4
    voxprop_13:
      like: voxprop
      split:
        size: 13
    voxprop_16:
      like: voxprop
      split:
        size: 16
    voxprop_19:
      like: voxprop
      split:
        size: 19
    voxprop_100:
      like: voxprop
      split:
        size: 100
model:
  mean:
    path: model.mean
  multiple:
    path: model.multiple
  formula:
    path: model.plate_formula
    settings:
      estimate: maxwell
  correction:
    path: model.plate_correction
    settings:
      estimate: coarse
      features:
      - estimate
      - spectrum
      - geometry
  image_code2vect:
    path: model.image_code2vect
    settings:
      pixels: 20
      modes: 3
      blur:
        default: 1.0
        low: 0.5
        high: 4.0
        log: true
      degree:
        default: 2
        low: 1
        high: 3
      alpha:
        default: 0.1
        low: 0.001
        high: 3.0
        log: true
      n_neighbors:
        default: 8
        low: 2
        high: 20
      power:
        default: 1.0
        low: 0.25
        high: 2.0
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
