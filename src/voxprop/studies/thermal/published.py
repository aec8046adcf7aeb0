"""From "Nonlinear regression operating on microstructures described from topological data analysis
for the real-time prediction of effective properties".
"""

DATASET = "plates"
# Table 1: the relative error of K22 on one test plate, by the number of training samples.
ERRORS = {13: 0.076, 16: 0.056, 19: 0.046, 35: 0.037}

EVEN = "plates_even"
# Section 3.2: from four plates, 73.4 W/(m K) on one test plate that has 74.
EVEN_ERRORS = {4: 1 - 73.4 / 74}

BY_DATASET = {DATASET: ERRORS, EVEN: EVEN_ERRORS}
