"""The state of a network's training after an epoch, kept in the cache folder without pickles."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from voxprop.runtime.cache import Cache, digest
from voxprop.runtime.files import replacing

Tensors = dict[str, torch.Tensor]


class State(NamedTuple):
    """The last and the best weights, the optimizer's state by parameter, and the curves so far."""

    weights: Tensors
    best: Tensors
    optimizer: dict[int, Tensors]
    curves: dict[str, list[float]]


def path(decisive: object) -> Path:
    """The file for the fit that `decisive` determines: its code, settings and samples."""
    return Cache.default().folder / "checkpoints" / f"{digest(decisive)}.npz"


def write(file: Path, state: State) -> None:
    groups = {"weights": state.weights, "best": state.best}
    groups |= {str(number): tensors for number, tensors in state.optimizer.items()}
    arrays: dict[str, Any] = {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as part, part.open("wb") as stream:
        np.savez(stream, curves=json.dumps(state.curves), **arrays)


def read(file: Path) -> State | None:
    """None if the file is missing or damaged."""
    try:
        with file.open("rb") as stream, np.load(stream) as stored:
            arrays = dict(stored)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
    curves = json.loads(arrays.pop("curves").item())
    groups: dict[str, Tensors] = {}
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        tensor = torch.from_numpy(array)
        if tensor.dim() == 5:  # fused Adam takes its moments to be laid out as their weights are
            tensor = tensor.contiguous(memory_format=torch.channels_last_3d)
        groups.setdefault(group, {})[name] = tensor
    weights, best = groups.pop("weights"), groups.pop("best")
    return State(weights, best, {int(number): each for number, each in groups.items()}, curves)
