"""A saved model whose targets were transformed, or learnt by several fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.prediction.model import Model, Table
from voxprop.prediction.transform import Transform, inverted


def folders(folder: Path, count: int) -> list[Path]:
    """Where each of a model's `count` fits has its files."""
    return [folder] if count == 1 else [folder / f"part-{n + 1}" for n in range(count)]


@dataclass(frozen=True, eq=False)
class Parts:
    """Fits that each predict some of the `targets`, on the scale of the `transforms`."""

    fits: Sequence[tuple[Model, Sequence[str]]]
    targets: Sequence[str]
    transforms: Mapping[str, Transform]

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        """Shape (samples, targets), in the targets' units."""
        columns: dict[str, np.ndarray] = {}
        for model, names in self.fits:
            scaled = np.asarray(model.predict(features))
            scaled = scaled[:, None] if scaled.ndim == 1 else scaled
            if scaled.shape[1:] != (len(names),):
                raise InputError(
                    f"the model predicted shape {scaled.shape}; make its predict return a row for "
                    f"each sample and {len(names)} columns"
                )
            columns |= zip(names, inverted(self.transforms, names, scaled).T, strict=True)
        return np.column_stack([columns[name] for name in self.targets])
