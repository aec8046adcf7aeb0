# The one source of settings; params.yaml is composed from it. See docs/pipeline.md.
defaults:
  - _self_
  - study: [stiffness, electrode, thermal, shipped]
  - dataset: [rtp, td, attd, electrodes, plates, plates_varied, plates_even, mixed]
  - descriptor: [porosity, tpc, fabric, tda, tda_undirected, solid_fraction, tensors, voxels, electrodes, plate, alpha, any_solid]
  - model: [mean, catboost, ridge, densenet, tensor, electrodes, plates, shipped]
  - method/stiffness: [mean, porosity, tpc, fabric, tda, tda_undirected, cnn, voxprop]
  - method/electrode: [ninden, voxprop]
  - method/thermal: [baselines, code2vect, catboost, voxprop]
  - method/shipped: [voxprop]
  - compute: pool
  - profile: quick

format: 3 # the version of this folder's layout
seal: ${seal:} # digests by which an edit to conf/ or to params.yaml is noticed
uses: ${uses:} # how dvc.yaml finds the settings of each dataset and study

run:
  studies: [stiffness, electrode, thermal, shipped]
  datasets: [stiffness/rtp, stiffness/td, stiffness/attd, electrode/electrodes,
    thermal/plates, thermal/plates_varied, thermal/plates_even, shipped/mixed]

stores: # URLs of shared ones; null is mlflow.db and optuna.db in this folder
  mlflow: null
  optuna: null
