"""One fit, as a worker does it. Every cache key of a fit includes this module."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import ConvergenceError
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
    """Predictions for `count` test samples, whose targets never reach the worker."""
    model = resolve(path)(**settings)
    start = time.process_time()
    curves = model.fit(train, validation)
    seconds = time.process_time() - start
    predicted = np.broadcast_to(model.predict(test), (count, len(train.targets.names)))
    if not np.isfinite(predicted).all():
        raise ConvergenceError(f"{path} predicted a value that is not finite; check its settings")
    return {"predicted": predicted, "curves": json.dumps(curves).encode(), "seconds": seconds}


def final(
    path: str, settings: dict[str, Any], train: Samples, validation: Samples
) -> dict[str, Any]:
    """The bytes of each file that the fitted model saves, by name."""
    model = resolve(path)(**settings)
    model.fit(train, validation)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        return {file.name: np.fromfile(file, np.uint8) for file in sorted(Path(folder).iterdir())}
