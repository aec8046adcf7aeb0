"""One module for each stage, with `run(job)`."""
