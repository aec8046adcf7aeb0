"""How the results of tiles add up to that of the whole, for each kind of property.

A law takes a few numbers from each tile's result, its state. It joins a grid of states into one,
and derives the quantities from that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.phases import each_label
from voxprop.physics.scan import measured_axes
from voxprop.physics.upscaling import between_plates, periodic_stiffness
from voxprop.properties.base import Property
from voxprop.properties.elastic_tensor import tensor_quantities
from voxprop.properties.permeability import MILLIDARCY
from voxprop.properties.result import Result
from voxprop.properties.tortuosity import bruggeman_exponent, tortuosity
from voxprop.volume import Volume
from voxprop.volume.spacing import METRES

State = dict[str, float]
Grids = Mapping[str, np.ndarray]
"""Each number of the state, for every tile. It is NaN where a tile has no result."""


@dataclass(frozen=True)
class Law:
    """For a property of which nothing is known: the mean of its main quantities, by volume.

    `options` are the property's, `shape` is the scan's, and `unit` that of its voxel size.
    """

    options: Mapping[str, Any]
    shape: tuple[int, ...]
    unit: str | None

    words = "the mean of the tiles"
    is_mean = True
    interaction = 0.25, 0.25
    """What the interval allows below and above, in the sum of the single cuts' effects."""

    def state(self, result: Result) -> State:
        return {k: math.nan if value is None else value for k, value in result.headline().items()}

    def unsolved(self, tile: Volume) -> State | None:
        """The state of a tile that the property refuses, if it has one."""
        return None

    def joined(self, grids: Grids, voxels: np.ndarray, edges: Sequence[float]) -> State:
        """The state of tiles that have so many `voxels`, and about these `edges`."""
        return {name: weighted_mean(values, voxels) for name, values in grids.items()}

    def scaled(self, state: State, factors: Mapping[str, float]) -> State:
        return {name: value * factors[name] for name, value in state.items()}

    def quantities(self, state: State) -> dict[str, Any]:
        return state

    def has_interval(self, quantity: str) -> bool:
        """A mean that has none is no estimate of the whole."""
        return True

    def _axes(self) -> str:
        names = ("xyz"[axis] for axis in measured_axes(self.shape))
        return "".join(name for name in names if name in self.options.get("axes", "xyz"))


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    """Of the values that are not NaN."""
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan


class _Unjoined(Law):
    """For a property that the weakest layer or the stiffest part decides, and not the mean."""

    words = "not estimated"

    def has_interval(self, quantity: str) -> bool:
        return False


class _Electrode(Law):
    def has_interval(self, quantity: str) -> bool:
        """The others depend on paths through the whole."""
        return quantity.startswith("d_") or quantity == "tpb"


class _Conductivity(Law):
    words = "a solve between plates on the grid of tiles"
    is_mean = False
    pattern = "K_{0}{0}"

    def state(self, result: Result) -> State:
        return {name: result.quantities[name] for name in self._names().values()}

    def joined(self, grids: Grids, voxels: np.ndarray, edges: Sequence[float]) -> State:
        """Along an axis that was not solved, a tile is taken to conduct as along the one joined."""
        names, state = self._names(), super().joined(grids, voxels, edges)
        for axis, name in names.items():
            values = np.stack([grids[names.get(other, name)] for other in "xyz"])
            values = np.minimum(values, self._most(edges))
            state[name] = between_plates(values, edges, "xyz".index(axis))
        return state

    def _most(self, edges: Sequence[float]) -> float:
        return math.inf

    def _names(self) -> dict[str, str]:
        return {axis: self.pattern.format(axis) for axis in self._axes()}

    def _pores_in(self, tile: Volume) -> list[bool]:
        return [label in each_label(self.options["label"]) for label in tile.counts()]


class _Tortuosity(_Conductivity):
    pattern = "D_{0}"

    def state(self, result: Result) -> State:
        return super().state(result) | {"fraction": result.fraction}

    def unsolved(self, tile: Volume) -> State | None:
        """Without pores, the partial phase that conducts best takes their place."""
        if any(self._pores_in(tile)):
            return None
        counts, partial = tile.counts(), self.options["partial"] or {}
        if not (present := {n: d for n, d in partial.items() if n in counts}):
            return dict.fromkeys([*self._names().values(), "fraction"], 0.0)
        best = present.pop(label := max(present, key=present.__getitem__))
        own = {"label": label, "partial": {n: d / best for n, d in present.items()}, "threads": 1}
        result = Property.of(tortuosity).measure(tile, {**self.options, **own})
        return {name: best * value for name, value in self.state(result).items()}

    def quantities(self, state: State) -> dict[str, Any]:
        own = {axis: state[name] for axis, name in self._names().items()}
        return (
            {f"tau_{a}": state["fraction"] / d if d else math.inf for a, d in own.items()}
            | {f"D_{a}": d for a, d in own.items()}
            | {f"F_{a}": 1 / d if d else math.inf for a, d in own.items()}
            | {f"exponent_{a}": bruggeman_exponent(d, state["fraction"]) for a, d in own.items()}
        )


class _Permeability(_Conductivity):
    pattern = "k_{0}{0}"

    def unsolved(self, tile: Volume) -> State | None:
        if len(kinds := set(self._pores_in(tile))) > 1:
            return None
        return dict.fromkeys(self._names().values(), math.inf if kinds.pop() else 0.0)

    def quantities(self, state: State) -> dict[str, Any]:
        darcies = {f"{name}_mD": value / MILLIDARCY for name, value in state.items()}
        return state | (darcies if self.unit else {})

    def _most(self, edges: Sequence[float]) -> float:
        """A tile without solid passes as much as a slit of its width."""
        return (max(edges) * METRES[self.unit or "m"]) ** 2 / 12


class _Stiffness(Law):
    words = "a periodic solve on the grid of tiles, each with its tensor"
    is_mean = False
    interaction = 2, 0.25  # a strut bends freely only when all the cuts that hold it are gone

    def state(self, result: Result) -> State:
        return dict(result.targets())

    def joined(self, grids: Grids, voxels: np.ndarray, edges: Sequence[float]) -> State:
        packed = np.stack([grids[name].ravel() for name in COMPONENTS], axis=1)
        matrices = np.reshape([unpack(each) for each in packed], (*voxels.shape, 6, 6))
        return self._packed(periodic_stiffness(matrices, edges))

    def scaled(self, state: State, factors: Mapping[str, float]) -> State:
        """A row and its column by the root of their diagonal's factor, which keeps it a tensor."""
        roots = np.sqrt([factors[f"C{n}{n}"] for n in range(1, 7)])
        return self._packed(self._matrix(state) * np.outer(roots, roots))

    def quantities(self, state: State) -> dict[str, Any]:
        return tensor_quantities(self._matrix(state), shape=self.shape)["quantities"]

    def has_interval(self, quantity: str) -> bool:
        return quantity[0] in "EGK" or quantity in {f"C{n}{n}" for n in range(1, 7)}

    def _matrix(self, state: State) -> np.ndarray:
        return unpack(np.array([state[name] for name in COMPONENTS]))

    def _packed(self, matrix: np.ndarray) -> State:
        return dict(zip(COMPONENTS, pack(matrix).tolist(), strict=True))


LAWS = {
    "property.compress": _Unjoined,
    "property.conductivity": _Conductivity,
    "property.drainage": _Unjoined,
    "property.electrode": _Electrode,
    "property.expansion": _Unjoined,
    "property.permeability": _Permeability,
    "property.stiffness": _Stiffness,
    "property.strength": _Unjoined,
    "property.tortuosity": _Tortuosity,
}
"""By the property's stable name. Any other has `Law` itself."""
