"""The tensor model, run with NumPy: small perceptrons that correct a physical estimate.

Each member sees the features in each of the cube's 24 frames, and its answers are turned back and
averaged, so the model has the cube's symmetry exactly. It works in `elasticity.coordinates`, so
every answer is positive semi-definite and under the Voigt bound.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from voxprop.descriptors.tensors import SCALARS, TENSORS, Blocks
from voxprop.physics.elasticity.coordinates import FRAMES, ORBITS, from_coordinates, unpack

PARTS = ("coarse", "spectrum", "geometry")
STEP = 0.15  # the size of a typical correction, which is the network's unit
LAYERS = ("w1", "b1", "w2", "b2", "w3", "b3")

_INVARIANT = FRAMES.mean(0)
_ONE_OF_EACH = [i for i in np.unique(ORBITS, return_index=True)[1] if _INVARIANT[i, i]]
_ESTIMATES = [list(TENSORS).index(name) for name in ("coarse", "willis")]


def forward(weights: Mapping[str, Any], inputs: Any, silu: Callable[[Any], Any]) -> Any:
    """(members or 1, rows, inputs) to (members, rows, 21), for arrays or torch tensors."""
    hidden = silu(inputs @ weights["w1"] + weights["b1"])
    hidden = hidden + silu(hidden @ weights["w2"] + weights["b2"])
    return hidden @ weights["w3"] + weights["b3"]


class Inputs(NamedTuple):
    """For n structures: the `estimate` to correct, shape (n, 21); the invariants, shape
    (n, invariants); and what is left of each tensor, shape (n, tensors, 21)."""

    estimate: np.ndarray
    invariants: np.ndarray
    anisotropy: np.ndarray


def raw_inputs(blocks: Blocks, parts: Collection[str]) -> Inputs:
    """The features in `parts`. The estimate is the coarse solve, or without it Willis's."""
    tensors = blocks.tensors.copy()
    first, second = _ESTIMATES if "coarse" in parts else _ESTIMATES[::-1]
    tensors[:, second] -= tensors[:, first]
    estimate = tensors[:, first]
    tensors = tensors[:, [part in parts for part in TENSORS.values()]]
    scalars = blocks.scalars[:, [part in ("phases", *parts) for part in SCALARS.values()]]
    mean = tensors @ _INVARIANT
    invariants = np.hstack([mean[..., _ONE_OF_EACH].reshape(len(mean), -1), scalars])
    return Inputs(estimate, invariants, tensors - mean)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Fitted on the training set, in a way that no rotation of its structures would change."""

    parts: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    size: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, blocks: Blocks, coordinates: np.ndarray, parts: Collection[str]) -> Self:
        estimate, invariants, anisotropy = raw_inputs(blocks, parts)
        return cls(
            parts=np.array(list(parts)),
            centre=invariants.mean(0),
            spread=invariants.std(0) + 1e-3,
            size=np.sqrt((anisotropy**2).mean((0, 2)))[:, None] + 1e-4,
            offset=(coordinates - estimate).mean(0) @ _INVARIANT,
        )

    def __call__(self, blocks: Blocks) -> Inputs:
        estimate, invariants, anisotropy = raw_inputs(blocks, self.parts.tolist())
        standard = (invariants - self.centre) / self.spread
        return Inputs(estimate + self.offset, standard, np.arcsinh(anisotropy / self.size))


@dataclass(frozen=True, eq=False)
class Network:
    """`frames` is 24, or 1 for a model without symmetry."""

    scaling: Scaling
    weights: dict[str, np.ndarray]
    frames: int

    def ensemble(self, blocks: Blocks) -> np.ndarray:
        """Every member's coordinates from every frame, shape (n, members × frames, 21)."""
        frames = FRAMES[: self.frames]
        found = []
        for estimate, invariants, anisotropy in zip(*self.scaling(blocks), strict=True):
            turned = (anisotropy @ frames).reshape(len(frames), -1)
            inputs = np.hstack([np.tile(invariants, (len(frames), 1)), turned])
            steps = forward(self.weights, inputs.astype(np.float32), lambda x: x * expit(x))
            found.append(estimate + STEP * np.einsum("mfj,fij->mfi", steps, frames).reshape(-1, 21))
        return np.array(found)

    def predict(self, blocks: Blocks) -> np.ndarray:
        """The Voigt stiffness, shape (n, 6, 6)."""
        return from_coordinates(self.ensemble(blocks).mean(1), unpack(blocks.bound))

    def to_arrays(self) -> dict[str, Any]:
        return {**vars(self.scaling), **self.weights, "frames": np.array(self.frames)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        scaling = Scaling(**{name: arrays[name] for name in Scaling.__annotations__})
        return cls(scaling, {name: arrays[name] for name in LAYERS}, int(arrays["frames"]))
