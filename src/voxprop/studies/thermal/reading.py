"""What the thermal report's sections read from a run."""

import numpy as np
import pandas as pd

from voxprop.pipeline.report.results import Results

TARGET = "K22"


def size(results: Results, dataset: str, method: str) -> int:
    """The number of plates that a method learns from."""
    return (results.study["split"]["options"] | results.runs[dataset, method]["split"])["size"]


def errors(results: Results, dataset: str, method: str) -> pd.DataFrame:
    """The relative errors, with a row for each test plate and a column for each draw."""
    table = results.predictions[dataset, method, TARGET]
    relative = np.abs(table["predicted"] / table["true"] - 1).ravel()
    return pd.Series(relative, [table["samples"], table["folds"]]).unstack()


def error(results: Results, dataset: str, method: str) -> float:
    """The mean over the test plates and the draws."""
    return float(errors(results, dataset, method).mean(axis=None))


def within(results: Results, dataset: str, method: str, limit: float) -> float:
    """The share of single predictions whose relative error is at most `limit`."""
    return float((errors(results, dataset, method) <= limit).mean(axis=None))


def origin(results: Results, dataset: str) -> str:
    return results.origin(dataset).replace("structures", "test plates").replace("voxels", "pixels")
