"""The tensor model, run with NumPy: small perceptrons that correct a physical estimate.

Each member sees the features in each of the cube's 24 frames, and its answers are turned back and
averaged, so the model has the cube's symmetry exactly. It works in `elasticity.coordinates`, so
every answer is positive semi-definite and under the Voigt bound.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from voxprop.descriptors.tensors import SCALARS, TENSORS, Blocks
from voxprop.physics.elasticity.coordinates import FRAMES, ORBITS, from_coordinates, unpack

PARTS = ("coarse", "fine", "spectrum", "geometry")
ESTIMATES = ("fine", "coarse", "willis")  # the best first
STEP = 0.15  # the size of a typical correction, which is the network's unit
LAYERS = ("w1", "b1", "w2", "b2", "w3", "b3", "w4", "b4")

_AT_ONCE = 32  # structures
_INVARIANT = FRAMES.mean(0)
_ONE_OF_EACH = [i for i in np.unique(ORBITS, return_index=True)[1] if _INVARIANT[i, i]]


def forward(weights: Mapping[str, Any], inputs: Any, silu: Callable[[Any], Any]) -> Any:
    """(members or 1, rows, inputs) to (members, rows, 21), for arrays or torch tensors.

    The fourth layer, if there is one, gives the factor by which each input tensor is added.
    """
    hidden = silu(inputs @ weights["w1"] + weights["b1"])
    hidden = hidden + silu(hidden @ weights["w2"] + weights["b2"])
    steps = hidden @ weights["w3"] + weights["b3"]
    if "w4" not in weights:
        return steps
    factors = hidden @ weights["w4"] + weights["b4"]
    count = factors.shape[-1]
    tensors = inputs[..., -21 * count :].reshape(*inputs.shape[:-1], count, 21)
    return steps + (factors[..., None] * tensors).sum(-2)


def best_estimate(blocks: Blocks, parts: Collection[str] = PARTS) -> np.ndarray:
    """The coordinates, shape (n, 21), of the finest solve in `parts`, or else Willis's."""
    name = next(name for name in ESTIMATES if name in blocks.names and TENSORS[name] in parts)
    return blocks.tensors[:, blocks.names.index(name)]


class Inputs(NamedTuple):
    """For n structures: the `estimate` to correct, shape (n, 21); the invariants, shape
    (n, invariants); and what is left of each tensor, shape (n, tensors, 21)."""

    estimate: np.ndarray
    invariants: np.ndarray
    anisotropy: np.ndarray


def raw_inputs(blocks: Blocks, parts: Collection[str]) -> Inputs:
    """The features in `parts`. The lesser estimates count by their distance from the best."""
    names = [name for name in blocks.names if TENSORS[name] in parts]
    tensors = blocks.tensors[:, [name in names for name in blocks.names]]
    estimate = best_estimate(blocks, parts)
    lesser = [names.index(name) for name in ESTIMATES if name in names][1:]
    tensors[:, lesser] -= estimate[:, None]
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
        for start in range(0, len(blocks.bound), _AT_ONCE):
            estimate, invariants, anisotropy = self.scaling(
                blocks.rows(np.s_[start : start + _AT_ONCE])
            )
            turned = (anisotropy[:, None] @ frames).reshape(len(estimate) * len(frames), -1)
            inputs = np.hstack([invariants.repeat(len(frames), 0), turned], dtype=np.float32)
            steps = forward(self.weights, inputs, lambda x: x / 2 * (1 + np.tanh(x / 2)))
            steps = steps.reshape(len(steps), len(estimate), len(frames), 21).transpose(1, 2, 0, 3)
            back = (steps @ frames.swapaxes(1, 2)).reshape(len(estimate), -1, 21)
            found.append(estimate[:, None] + STEP * back)
        return np.concatenate(found)

    def predict(self, blocks: Blocks) -> np.ndarray:
        """The Voigt stiffness, shape (n, 6, 6)."""
        return from_coordinates(self.ensemble(blocks).mean(1), unpack(blocks.bound))

    def to_arrays(self) -> dict[str, Any]:
        return {**vars(self.scaling), **self.weights, "frames": np.array(self.frames)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        scaling = Scaling(**{name: arrays[name] for name in Scaling.__annotations__})
        weights = {name: arrays[name] for name in LAYERS if name in arrays}
        return cls(scaling, weights, int(arrays["frames"]))
