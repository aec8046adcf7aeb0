"""The descriptors as a scikit-learn transformer. Importing this module needs scikit-learn."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from voxprop.descriptors import describe
from voxprop.errors import InputError
from voxprop.volume.core import Volume


class Describer(TransformerMixin, BaseEstimator):
    """Transforms a list of Volumes, arrays or files into a (structures, features) table.

    Nothing is learnt from the data, so a row depends on its own structure alone.

    Parameters
    ----------
    name, options
        The descriptor and its options, as in `voxprop.describe`.
    n_jobs
        The number of threads.
    """

    def __init__(
        self, name: str = "tda", options: Mapping[str, Any] | None = None, n_jobs: int | None = None
    ) -> None:
        self.name = name
        self.options = options
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Volume | ArrayLike], y: object = None) -> Self:
        """Only checks the settings."""
        self.get_feature_names_out()
        return self

    def transform(self, X: Iterable[Volume | ArrayLike]) -> np.ndarray:
        is_image = isinstance(X, np.ndarray) and X.ndim in (2, 3)
        if is_image or isinstance(X, Volume | str | PathLike):
            raise InputError("this looks like one structure, not several; pass a list of them")
        row = delayed(lambda volume: describe(volume, self.name, **(self.options or {})).values)
        rows = Parallel(self.n_jobs, prefer="threads")(map(row, X))
        return np.stack(rows) if rows else np.empty((0, len(self.get_feature_names_out())))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        # The names do not depend on the structure or its shape.
        cell = np.arange(8).reshape(2, 2, 2) > 0
        features = describe(cell, self.name, **(self.options or {}))
        return np.array(features.names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags
