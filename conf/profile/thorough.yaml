# @package _global_
# What `standard` leaves out of the stiffness study, on RTP alone: DenseNet-121 is trained until the
# paper's rule stops it, and CatBoost is searched over wider ranges.
profile: thorough

run:
  studies: [stiffness]
  datasets: [stiffness/rtp]

model:
  catboost:
    settings:
      depth: {low: 1, high: 8}
      learning_rate: {low: 0.003, high: 1.0}
      l2_leaf_reg: {low: 0.01, high: 10000.0}

method:
  stiffness:
    porosity: &longer {search: {trials: 24, random_trials: 8}}
    tpc: *longer
    fabric: *longer
    tda_undirected: *longer
    tda: *longer
    densenet121: {fit_on: null}
    densenet121_full: {like: densenet121, fit_on: full}
    # Only this network is repeated, at one partition and learning rate, which is short of the paper's section S9.
    densenet121_couplings: {descriptors: [voxels], model: densenet121}
    cnn_repeat2: {like: densenet121_couplings}
    cnn_repeat3: {like: densenet121_couplings}

study:
  stiffness:
    scan: null
    evaluate:
      - methods: [mean, porosity, tpc, fabric, tda_undirected, tda]
      - {methods: [densenet121], targets: [offdiagonal, full], folds: 1}
      - {methods: [densenet121_full], folds: 1}
      - {methods: [densenet121_couplings, cnn_repeat2, cnn_repeat3], targets: [offdiagonal], folds: 1}
    train:
      - {methods: [tda], targets: [full]}
    report:
      - path: section.stiffness.verdicts
        options:
          methods:
            mean: The mean of the training structures.
            porosity: CatBoost on the solid fraction of slabs.
            tpc: CatBoost on the two-point correlation.
            fabric: CatBoost on the fabric, which is how squarely the surface faces each direction.
            tda: "The paper's method: CatBoost on the solid fraction and on direction-aware topology."
            tda_undirected: The same, on topology without a direction.
            densenet121: The paper's convolutional network (CNN), with the authors' protocol, which trains one for each target group.
            densenet121_full: Its network for the full tensor, scored on every group.
            densenet121_couplings: Its network for the couplings, which is trained twice more from other initial weights.
          datasets:
            rtp: "Random trigonometric phase: thresholded sums of waves, elongated along z."
      - path: section.tables
        options: {metric: r2, title: R² averaged over components, paper: &paper published.stiffness}
      - path: section.stiffness.protocol
      - path: section.signed_ranks
        options:
          paper: *paper
          methods: [tda]
          against:
            tda: [porosity, tpc, fabric, densenet121, tda_undirected]
      - path: section.stiffness.networks
        options: {methods: [densenet121]}
      - path: section.variants
        options:
          title: Other trainings of the CNN
          text: >-
            The paper's section S9 finds *-0.154 to 0.003* on the couplings. The network for the full tensor
            learns in GPa, so the large diagonal components can rule its loss.
          base: densenet121_couplings
          variants:
            cnn_repeat2: second training
            cnn_repeat3: third training
            densenet121_full: the network for the full tensor
      - path: section.searches
