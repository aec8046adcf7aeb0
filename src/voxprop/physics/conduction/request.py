"""A request for a conduction solve: whether it fits in memory, and its network."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.conduction.network import Network
from voxprop.physics.conduction.sweeps import Grid, Operators, Sweeps
from voxprop.physics.devices import CPU, require_room
from voxprop.physics.linalg import aggregation
from voxprop.runtime.threads import ThreadPool

FIELD_BYTES = 16
MAX_VOXELS = 2 * 10**9  # nodes are numbered in 32 bits


@dataclass(frozen=True)
class Request:
    """What decides the size of a `Network`, which says what `ends`, `compact` and `smooth` are.

    `filled` is the share of the voxels that conduct.
    """

    shape: Sequence[int]
    edges: Sequence[float]
    ends: Sequence[str]
    device: str
    filled: float = 1.0
    compact: bool = False
    smooth: bool = False

    def check_memory(self, fields: int) -> None:
        """Refuse a solve that would not fit, with so many loads' fields, even on a smooth image."""
        if math.prod(self.shape) > MAX_VOXELS:
            raise InputError(
                f"the solver takes at most {MAX_VOXELS:,} voxels; solve a part of it, with `crop`"
            )
        on_host, in_tensors = self.bytes_needed()
        on_host += FIELD_BYTES * fields * math.prod(self.shape)
        require_room(self.device, self.shape, on_host, in_tensors)

    def network(
        self, phase: np.ndarray, conductivities: Sequence[float], pool: ThreadPool
    ) -> Network:
        """Checks the memory again once the image has shown how well it coarsens."""

        def operators(grid: Grid, levels: Iterable[aggregation.Level]) -> Operators:
            if (groups := len(grid.members[0]) - 1) > self._blocks:
                on_host, in_tensors = self.bytes_needed(groups)
                held = self._grid_bytes * grid.kind.size + 32 * self._ghosts("periodic")
                held += 50 * groups + _kept(grid.kind.size)  # and is no longer counted as free
                require_room(self.device, self.shape, on_host - held, in_tensors)
            if self.device == CPU:
                return Sweeps(grid, levels, pool)
            from voxprop.physics.pytorch.sweeps import TensorSweeps

            return TensorSweeps(grid, levels, self.device)

        given = phase, conductivities, self.edges, self.ends, pool
        return Network(*given, operators, self.compact, self.smooth)

    def bytes_needed(self, groups: int = 0) -> tuple[int, int]:
        """The peaks on the host and in tensors, with so many nodes on the first coarse level.

        A smooth image has one there for each filled block. The factors bound the resident memory
        that was measured on cubes, 2D images, thin stacks and rods, from smooth to noise at a
        contrast of a million.
        """
        nodes = math.prod(
            (n + 2 * (end != "closed") + (end == "periodic") * (n % 2)) | 1
            for n, end in zip(self.shape, self.ends, strict=True)
        )
        fixed, copies = self._ghosts("fixed"), self._ghosts("periodic")
        blocks, split = self._blocks, max(0, groups - self._blocks)
        vectors = 10 if self.compact else 24
        solving = (self._grid_bytes + vectors) * nodes + 24 * fixed + 62 * copies
        solving += 110 * blocks + 340 * split
        in_tensors = 62 * nodes + 20 * copies + 130 * blocks + 340 * split + 2**24
        on_host = 2 * math.prod(self.shape) + solving + _kept(nodes)
        return on_host, 0 if self.device == CPU else in_tensors

    @property
    def _grid_bytes(self) -> int:
        """Of a node's three weights and its kind."""
        return 4 if self.compact else 13

    @cached_property
    def _blocks(self) -> int:
        # Among equal edges, the network halves its longer axes first.
        order = np.argsort(np.negative(self.shape), kind="stable")
        shape, edges = np.take(self.shape, order).tolist(), np.take(self.edges, order)
        sizes = aggregation.block_sizes(shape, edges).tolist()
        blocks = math.prod(-(-n // size) for n, size in zip(shape, sizes, strict=True))
        return min(blocks, int(self.filled * blocks) + 2**12)  # walls part some blocks

    def _ghosts(self, kind: str) -> int:
        faces = (math.prod(self.shape) // n for n in self.shape)
        return sum(2 * face for face, end in zip(faces, self.ends, strict=True) if end == kind)


def _kept(nodes: int) -> int:
    """The bytes of the set-up's freed arrays that the allocator keeps. It returns large ones."""
    return min(14 * nodes, 2**27)


def _bytes_a_voxel(compact: bool) -> float:
    """What a large, smooth cube needs, of which a tenth conducts."""
    cube = Request((400,) * 3, (1, 1, 1), ("periodic",) * 3, CPU, 0.1, compact)
    return cube.bytes_needed()[0] / math.prod(cube.shape)


BYTES_A_VOXEL = _bytes_a_voxel(True)  # for a tortuosity
TENSOR_BYTES_A_VOXEL = _bytes_a_voxel(False)
