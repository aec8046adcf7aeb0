# The one source of settings; params.yaml is composed from it.
defaults:
  - _self_
  - study: [own]
  - dataset: [volumes]
  - descriptor: [phases, tda, tensors]
  - model: [mean, kernel, catboost, tensor, corrected, cnn]
  - method/own: [methods]
  - compute: pool

format: 3 # the version of this folder's layout
profile: main
seal: ${seal:} # digests by which an edit to conf/ or to params.yaml is noticed
uses: ${uses:} # how dvc.yaml finds the settings of each dataset and study

run:
  studies: [own]
  datasets: [own/volumes]

stores: # URLs of shared ones; null is mlflow.db and optuna.db in this folder
  mlflow: null
  optuna: null
