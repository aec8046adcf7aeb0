stiffness:
  title: Predicting the stiffness tensor of porous structures
  unit: GPa
  seed: 0 # of the models, the searches and the share of the training set
  targets:
    uniaxial: [C11, C22, C33]
    poisson: [C12, C13, C23]
    shear: [C44, C55, C66]
    offdiagonal: [C14, C15, C16, C24, C25, C26, C34, C35, C36, C45, C46, C56]
    full: [C11, C12, C13, C14, C15, C16, C22, C23, C24, C25, C26, C33, C34, C35, C36, C44, C45, C46, C55, C56, C66]
  split:
    path: voxprop.evaluation.splits:cross_validation
    options: {folds: 5, validation: 0.16, seed: 0}
  # Blocks of methods; `datasets` and `targets` narrow a block down.
  evaluate:
    - {methods: [mean, porosity, tpc, fabric], datasets: [rtp]}
    - methods: [mean, tda, voxprop]
    - methods: [no_coarse, no_spectrum, no_geometry, no_symmetry, with_tda, tenth, quarter, half]
      datasets: [rtp, td]
      targets: [offdiagonal, full]
  train:
    - {methods: [tda], datasets: [rtp], targets: [full]}
    - {methods: [voxprop], targets: [full]}
  report:
    - path: voxprop.pipeline.sections.scores:tables
      options: {metric: r2, title: R² averaged over components, paper: voxprop.pipeline.papers.stiffness:PAPER}
    - path: voxprop.pipeline.sections.scores:tables
      options: {metric: mae, title: Mean absolute error in GPa, paper: voxprop.pipeline.papers.stiffness:PAPER}
    - path: voxprop.pipeline.sections.scores:protocol
      options: {paper: voxprop.pipeline.papers.stiffness:PAPER}
    - path: voxprop.pipeline.sections.scores:signed_ranks
      options: {methods: [tda, voxprop]}
    - path: voxprop.pipeline.sections.pictures:parity
      options: {methods: [porosity, tpc, fabric, tda, voxprop]}
    - path: voxprop.pipeline.sections.tensor_model:ablations
      options:
        base: voxprop
        topology: with_tda
        variants:
          no_coarse: without the coarse solve
          no_spectrum: without the spectral moments
          no_geometry: without sections, surface and Euler number
          no_symmetry: without the cube's symmetry
          with_tda: with the `tda` descriptor as well
    - path: voxprop.pipeline.sections.tensor_model:learning_curve
      options: {methods: [tenth, quarter, half, voxprop]}
    - path: voxprop.pipeline.sections.tensor_model:error_and_cost
      options: {methods: [porosity, tpc, fabric, tda, voxprop], steps: [1, 2, 3, 5, 8], count: 20}
    - path: voxprop.pipeline.sections.tensor_model:shipped
    - path: voxprop.pipeline.sections.pictures:structures
    - path: voxprop.pipeline.sections.records:searches
    - path: voxprop.pipeline.sections.records:cost
