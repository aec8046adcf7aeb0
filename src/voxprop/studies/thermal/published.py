"""From "Nonlinear regression operating on microstructures described from topological data analysis
for the real-time prediction of effective properties".
"""

DATASET = "plates"
# Table 1: the relative error of K22 on one test plate, by the number of training samples.
ERRORS = {13: 0.076, 16: 0.056, 19: 0.046, 35: 0.037}
