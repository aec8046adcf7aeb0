"""Steady conduction by cell-centred finite volumes: a node in each voxel, a link in each face.

This is what a network does on any device. `chessboard` holds one on the CPU, and `gpu.conduction`
on a card.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from voxprop.physics.conduction.links import RIM
from voxprop.physics.images import Images
from voxprop.physics.linalg.cg import Spectrum, System, conjugate_gradients
from voxprop.runtime.progress import Progress, converged_share

# The smallest eigenvalue after preconditioning is taken as this, or less if the steps show it.
SPECTRUM = Spectrum(floor=0.05, voids=True)


@dataclass(frozen=True, eq=False)
class Fields:
    """One load case at the voxels' centres, in single precision.

    `potential` is indexed [x, y, z], falls along the load, and is NaN where nothing flows.
    `flux` is indexed [component, x, y, z].
    """

    potential: np.ndarray
    flux: np.ndarray


class Network(System, ABC):
    """The conductances of a volume, and the potential of one load case at a time.

    Each voxel's phase indexes `conductivities`, of which 0 is an insulator. The `ends` of each axis
    are `closed`, `periodic` or `fixed`. Load case `axis` has a unit mean gradient along that axis,
    and holds every fixed face at its coordinate along it. Energies are per volume.

    Inside, the longest axis comes first, the best conductor has k = 1, and the shortest edge is 1.
    """

    SLAB = 2**14  # voxels, of a sample of the fields

    def __init__(
        self,
        shape: Sequence[int],
        conductivities: Sequence[float],
        edges: Sequence[float],
        ends: Sequence[str],
        images: Images,
    ) -> None:
        self._images, self._pool = images, images.pool
        self._unit, self._length = max(conductivities), min(edges)
        self._k = np.divide(conductivities, self._unit)
        self._order = sorted(range(3), key=lambda axis: -shape[axis])
        self._voxels = tuple(shape[axis] for axis in self._order)
        self._ends = [ends[axis] for axis in self._order]
        self._edges = np.array(edges)[self._order] / self._length
        self._scale = self._unit / (math.prod(shape) * float(self._edges.prod()))
        self._earlier: dict[int, Any] = {}
        self._energies, self._case = np.zeros((3, 3)), -1

    @abstractmethod
    def _start(self) -> None:
        """Make the potential linear, along the present case's axis."""

    @abstractmethod
    def _kept(self) -> Any:
        """A copy of the present potential, for `_mutual_energy`."""

    @abstractmethod
    def _mutual_energy(self, case: int, kept: Any) -> float:
        """Of the present potential with an earlier one."""

    @abstractmethod
    def _energy(self) -> float:
        """Of the present potential. The steps can go on afterwards."""

    @abstractmethod
    def _sample(self, slab: slice) -> Any:
        """After `_complete`: the potential in a slab, and its flow along each axis.

        The shape is (planes, 4, y, z). The potential is NaN in an insulator. A flow is the mean of
        conductance times rise over the voxel's two faces.
        """

    def _complete(self) -> None:
        """Bring up to date what the steps leave out of the potential."""

    def solve(self, axis: int) -> Iterator[tuple[float, float]]:
        """Yield a load case's energy and a bound on its error, until the caller stops."""
        if self._case >= 0:
            self.energies()
            self._earlier[self._case] = self._kept()
        self._case = self._order.index(axis)
        self._start()
        for energy, error in conjugate_gradients(self, SPECTRUM):
            yield energy * self._scale, error * self._scale

    def recompute_energy(self) -> float:
        """That of the present case, free of the rounding of the steps."""
        return self._energy() * self._scale

    def energies(self) -> np.ndarray:
        """The mutual energies of the cases so far, shape (3, 3). This ends the present case."""
        row = self._energies[axis := self._order[self._case]]
        row[axis] = self.recompute_energy()
        for case, kept in self._earlier.items():
            row[self._order[case]] = self._mutual_energy(case, kept) * self._scale
        self._energies[:, axis] = row
        return self._energies

    def moments(self, factors: Sequence[np.ndarray]) -> np.ndarray:
        """Sums over the voxels of the present case, weighted by a factor along each axis.

        `factors` has an array of shape (m, voxels) for each of x, y and z. The result has shape
        (5, m, m, m): for the conductors' indicator, the potential, and the flux along each axis.
        """
        x, y, z = (self._images.put(factors[axis]) for axis in self._order)

        def add(slab: slice, values: np.ndarray) -> np.ndarray:
            conducts = np.isfinite(values[:, :1])
            np.copyto(values[:, :1], 0, where=~conducts)
            planes = np.concatenate([y @ conducts.astype(float), y @ values], axis=1) @ z.T
            return self._images.get(np.tensordot(x[:, slab], planes, 1)).swapaxes(0, 1)

        back = np.argsort(self._order)
        offset, scales = self._units()
        # On large planes BLAS would start threads of its own, which fight the pool's.
        with threadpool_limits(1, "blas") if math.prod(self._voxels) > self.SLAB else nullcontext():
            total = np.sum(self._sampled(add), axis=0)
        total[1:] *= scales[:, None, None, None]
        total[1] += offset * total[0]
        return total[[0, 1, *back + 2]].transpose(0, *back + 1)

    def fields(self) -> Fields:
        """Those of the present case."""
        back = np.argsort(self._order)
        values = np.empty((4, *np.array(self._voxels)[back]), np.float32)
        ordered = values.transpose(0, *np.add(self._order, 1))
        offset, scales = self._units()

        def keep(slab: slice, sample: np.ndarray) -> None:
            sample = self._images.get(sample)
            sample *= scales[:, None, None]
            sample[:, 0] += offset
            ordered[:, slab] = sample[:, [0, *back + 1]].swapaxes(0, 1)

        self._sampled(keep)
        return Fields(values[0], values[1:])

    def _sampled(self, use: Callable[[slice, Any], Any]) -> list[Any]:
        """What `use` makes of each slab and its `_sample`."""
        self._complete()
        count, thickness = self._voxels[0], 1 + self.SLAB // math.prod(self._voxels[1:])
        slabs = (slice(at, min(at + thickness, count)) for at in range(0, count, thickness))
        return self._pool.map(lambda slab: use(slab, self._sample(slab)), slabs)

    def _units(self) -> tuple[float, np.ndarray]:
        """The offset of a potential that falls to 0 along the load, and a sample's four scales."""
        extent = self._voxels[self._case] * self._edges[self._case] * self._length
        return extent, np.array([-self._length, *self._unit * self._edges / self._edges.prod()])

    def _with_rim(self, phase: Any) -> tuple[Any, tuple[int, ...]]:
        """The flat image for `links`, repeated or mirrored beyond its faces; and its strides."""
        rims = [RIM * (n > 1) for n in self._voxels]
        framed = self._pool.padded(phase.transpose(self._order), [(rim, rim) for rim in rims])
        for axis, (rim, count) in enumerate(zip(rims, self._voxels, strict=True)):
            mode: Any = "wrap" if self._ends[axis] == "periodic" else "symmetric"
            planes, sources = framed.swapaxes(0, axis), rim + np.pad(np.arange(count), rim, mode)
            for plane in range(-rim, rim):
                planes[plane] = planes[int(sources[plane])]
        strides = (math.prod(framed.shape[a + 1 :]) * (rims[a] > 0) for a in range(3))
        return framed.ravel(), tuple(strides)


def solve_load_case(
    network: Network, axis: int, tol: float, progress: Progress
) -> tuple[float, float, int]:
    """Solve a case until its energy is within `tol`: the energy, its error, and the steps."""
    for steps, (energy, error) in enumerate(network.solve(axis), 1):  # noqa: B007
        if error <= tol * (energy - error):
            break
        if energy > 0:
            progress(converged_share(error / energy, tol))
    return energy, error, steps
