"""A request for a conduction solve: whether it fits in memory, and its network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.conduction.chessboard import Chessboard
from voxprop.physics.conduction.network import Network
from voxprop.physics.devices import CPU, require_room
from voxprop.physics.linalg import aggregation
from voxprop.runtime.threads import ThreadPool

FIELD_BYTES = 16
MAX_VOXELS = 2 * 10**9  # nodes are numbered in 32 bits


@dataclass(frozen=True)
class Request:
    """What decides the size of a `Network`, which says what `ends` are.

    `filled` is the share of the voxels that conduct. `Chessboard` explains the last two.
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
        on_host, on_card = self.bytes_needed()
        on_host += FIELD_BYTES * fields * math.prod(self.shape)
        require_room(self.device, self.shape, on_host, on_card)

    def network(self, phase: Any, conductivities: Sequence[float], pool: ThreadPool) -> Network:
        """`phase` is on the device. The CPU checks its memory again once it knows the groups."""
        given = phase, conductivities, self.edges, self.ends
        if self.device == CPU:
            return Chessboard(*given, pool, self.smooth, self.compact, self._check_groups)
        from voxprop.physics.gpu.conduction import Conductors

        return Conductors(*given, self.smooth)

    def bytes_needed(self, groups: int = 0) -> tuple[int, int]:
        """The peaks on the host and on a card, with so many nodes on the CPU's first coarse level.

        A smooth image has one there for each filled block. The factors bound the memory that was
        measured on cubes, 2D images, thin stacks and rods, from smooth to noise at a contrast of a
        million. A card's are from the same arrays in NumPy, with a fifth to spare.
        """
        voxels, nodes = math.prod(self.shape), self._nodes
        if self.device != CPU:
            sample = min(voxels, 2**22 + voxels // max(self.shape))
            return 3 * voxels, int((16 + 200 * self.filled) * voxels) + 80 * sample
        fixed, copies = self._ghosts("fixed"), self._ghosts("periodic")
        blocks, split = self._blocks, max(0, groups - self._blocks)
        vectors = 10 if self.compact else 24
        solving = (self._grid_bytes + vectors) * nodes + 24 * fixed + 62 * copies
        solving += 110 * blocks + 340 * split
        return 2 * voxels + solving + _kept(nodes), 0

    def _check_groups(self, groups: int) -> None:
        if groups > self._blocks:
            held = self._grid_bytes * self._nodes + 32 * self._ghosts("periodic")
            held += 50 * groups + _kept(self._nodes)  # and is no longer counted as free
            require_room(CPU, self.shape, self.bytes_needed(groups)[0] - held, 0)

    @property
    def _nodes(self) -> int:
        return math.prod(
            (n + 2 * (end != "closed") + (end == "periodic") * (n % 2)) | 1
            for n, end in zip(self.shape, self.ends, strict=True)
        )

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
