"""The DVC stages, and all that knows Hydra, DVC, MLflow or Optuna."""
