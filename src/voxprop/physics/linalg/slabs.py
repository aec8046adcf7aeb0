"""The 3D transform of a padded field, in slabs that stay in the processor's cache.

A field of shape (nx, components, ny, pitch) is transformed over y and z a few x planes at a time,
and over x a few y planes at a time. Callers do their own arithmetic on each slab while it is in
the cache, so a step crosses memory four times in all, and threads share slabs out.
"""

import numpy as np

from voxprop.runtime.fourier import aligned_zeros, plan
from voxprop.runtime.jit import kernel
from voxprop.runtime.simd import LANES, load, store

SLAB_BYTES = 200_000


def planes_in_slab(count: int, plane_bytes: int) -> int:
    most = min(count, max(1, SLAB_BYTES // plane_bytes))
    return next(planes for planes in range(most, 0, -1) if count % planes == 0)


class Slabs:
    """One thread's buffers and plans. A spectrum is interleaved, in an array like a field."""

    def __init__(self, field_shape: tuple[int, ...], nz: int) -> None:
        nx, components, ny, pitch = field_shape
        self.nz = nz
        self.x_planes = planes_in_slab(nx, 4 * components * ny * pitch)
        self.y_planes = planes_in_slab(ny, 4 * components * nx * pitch)
        self._values, spectrum = aligned_zeros((2, self.x_planes, components, ny, pitch))
        self._gathered, self._waves = aligned_zeros((2, self.y_planes, components, nx, pitch))
        self._real = self._values[..., :nz]
        self._forward_yz = plan(self._real, self._half(spectrum), (2, 3))
        self._backward_yz = plan(self._half(spectrum), self._real, (2, 3), backward=True)
        gathered, waves = self._half(self._gathered), self._half(self._waves)
        self._forward_x = plan(gathered, waves, (2,))
        self._backward_x = plan(waves, gathered, (2,), backward=True)
        self._values[:] = self._gathered[:] = self._waves[:] = 0

    def _half(self, interleaved: np.ndarray) -> np.ndarray:
        return interleaved.view(np.complex64)[..., : self.nz // 2 + 1]

    def forward_yz(self, values: np.ndarray, spectrum: np.ndarray) -> None:
        """Transform a slab of x planes into the same slab of `spectrum`."""
        self._forward_yz.update_arrays(values[..., : self.nz], self._half(spectrum))
        self._forward_yz.execute()

    def forward_x(self, spectrum: np.ndarray, first: int) -> np.ndarray:
        """The waves of the y planes from `first` on, shape (y_planes, components, nx, pitch)."""
        exchange(spectrum, first, self._gathered, True)
        self._forward_x.execute()
        return self._waves

    def backward_x(self, spectrum: np.ndarray, first: int) -> None:
        """Return the waves that `forward_x` gave, as changed since, to `spectrum`."""
        self._backward_x.execute()
        exchange(spectrum, first, self._gathered, False)

    def backward_yz(self, spectrum: np.ndarray) -> np.ndarray:
        """The values of a slab of x planes of `spectrum`, which is overwritten."""
        self._backward_yz.update_arrays(self._half(spectrum), self._real)
        self._backward_yz.execute()
        return self._values


@kernel
def exchange(spectrum: np.ndarray, first: int, slab: np.ndarray, gather: bool) -> None:
    nx, components, ny, pitch = spectrum.shape
    for x in range(nx):
        for c in range(components):
            for y in range(len(slab)):
                there = ((x * components + c) * ny + first + y) * pitch
                here = ((y * components + c) * nx + x) * pitch
                for z in range(0, pitch, LANES):
                    if gather:
                        store(slab, here + z, load(spectrum, there + z))
                    else:
                        store(spectrum, there + z, load(slab, here + z))


@kernel
def add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    """target += scale * source."""
    for at in range(0, target.size, LANES):
        store(target, at, load(target, at) + scale * load(source, at))


@kernel
def advance(
    solution: np.ndarray, alpha: float, direction: np.ndarray, beta: float, new: np.ndarray, nz: int
) -> None:
    """solution += alpha * direction, then direction = new + beta * direction.

    Each row's first entry is repeated at `nz`, where the element sweep looks for it.
    """
    for row in new.reshape(-1, new.shape[3]):
        row[nz] = row[0]
    for at in range(0, solution.size, LANES):
        old = load(direction, at)
        store(solution, at, load(solution, at) + alpha * old)
        store(direction, at, load(new, at) + beta * old)
