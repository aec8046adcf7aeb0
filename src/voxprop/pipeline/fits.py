"""One fit, as a worker does it. Every cache key of a fit includes this module."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import ConvergenceError, InputError
from voxprop.runtime.code import resolve
from voxprop.training.model import Samples, Table


def fold(
    path: str,
    settings: dict[str, Any],
    train: Samples,
    validation: Samples,
    test: dict[str, Table],
    count: int,
) -> dict[str, Any]:
    """Predictions for `count` test samples, whose targets never reach the worker.

    `seconds` is the processor time of the fit, and `predict_seconds` that of all the predictions.
    """
    model = resolve(path)(**settings)
    start = time.process_time()
    curves = model.fit(train, validation)
    fitted = time.process_time()
    predicted = np.asarray(model.predict(test))
    seconds = {"seconds": fitted - start, "predict_seconds": time.process_time() - fitted}
    shape = (count, len(train.targets.names))
    if predicted.shape == (count,) and shape[1] == 1:
        predicted = predicted[:, None]
    if predicted.shape == (1, shape[1]) and not test:  # no descriptor to count the samples by
        predicted = np.repeat(predicted, count, axis=0)
    if predicted.shape != shape:
        raise InputError(
            f"{path} predicted shape {predicted.shape}; make its predict return {shape}, a row for "
            "each sample and a column for each target"
        )
    if not np.isfinite(predicted).all():
        raise ConvergenceError(f"{path} predicted a value that is not finite; check its settings")
    return {"predicted": predicted, "curves": json.dumps(curves or {}).encode(), **seconds}


def final(
    path: str, settings: dict[str, Any], train: Samples, validation: Samples
) -> dict[str, Any]:
    """The bytes of each file that the fitted model saves, by name."""
    model = resolve(path)(**settings)
    model.fit(train, validation)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        return {file.name: np.fromfile(file, np.uint8) for file in sorted(Path(folder).iterdir())}
