# The one source of settings; params.yaml is composed from it. See docs/pipeline.md.
defaults:
  - _self_
  - study: [stiffness]
  - dataset: [rtp, td, attd]
  - descriptor: [porosity, tpc, fabric, tda, tda_undirected, tensors, voxels]
  - model: [mean, catboost, ridge, densenet, tensor]
  - method/stiffness: [mean, porosity, tpc, fabric, tda, tda_undirected, cnn, voxprop]
  - ship: [shipped]
  - profile: quick

seal: ${seal:} # digests by which an edit to conf/ or to params.yaml is noticed

run:
  studies: [stiffness]
  datasets: [stiffness/rtp, stiffness/td, stiffness/attd]
  ship: [shipped]

compute:
  workers: null # processes of one thread each; null is all cores
