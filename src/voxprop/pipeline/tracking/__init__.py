"""MLflow: the records of runs, and the store that they are sent to."""
