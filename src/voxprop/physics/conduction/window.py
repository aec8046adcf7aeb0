"""The conductivity of a scan's interior: mean flux over mean gradient, under a Hann window."""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.conduction.network import Network
from voxprop.runtime.progress import Progress, converged_share

CONDITION_LIMIT = 50.0  # of the mean gradients; above it they do not determine a tensor


class Window:
    """Weights that vanish at fixed faces, whose disturbance they leave out.

    The mean gradient under a window w is -<potential * grad w> / <w>. An insulator has no
    potential, so it is taken as the gradient of the linear field that has the same such means over
    the conductors. Without insulators the two are equal.
    """

    def __init__(self, shape: Sequence[int], edges: Sequence[float], ends: Sequence[str]) -> None:
        self._fixed = [axis for axis in range(3) if ends[axis] == "fixed"]
        self._shape = shape
        # Along each axis: the window w, its slope s, and both times the coordinate.
        self._factors = []
        for axis, (n, edge) in enumerate(zip(shape, edges, strict=True)):
            at_faces = np.sin(np.pi * np.arange(n + 1) / n) ** 2
            if axis not in self._fixed:
                at_faces[:] = 1
            both = np.array([(at_faces[1:] + at_faces[:-1]) / 2, np.diff(at_faces)])
            both /= both[0].sum()
            self._factors.append(np.vstack([both, both * (np.arange(n) + 0.5) * edge]))
        self._means: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def solve_load_case(
        self, network: Network, axis: int, tol: float, progress: Progress
    ) -> tuple[float, float, int]:
        """Solve a case: its energy under the window, the error of that, and the steps.

        The means are first order in the solution's error, which is the root of the excess energy.
        """
        scale = math.inf
        for steps, (energy, excess) in enumerate(network.solve(axis), 1):  # noqa: B007
            # Good conductors on the faces may hold most of the energy: compare with the window's.
            if excess <= tol**2 * min(energy, scale):
                scale = self._measure(network, axis)
                if excess <= tol**2 * scale:
                    break
            elif energy > 0:
                progress(converged_share(excess / energy, tol**2))
        else:
            scale = self._measure(network, axis)
        return scale, math.sqrt(excess * scale), steps

    def _measure(self, network: Network, case: int) -> float:
        sums = np.zeros((5, 4, 4, 4))
        for index, values in network.slabs():
            x, y, z = (along[:, part] for along, part in zip(self._factors, index, strict=True))
            values = np.concatenate([np.isfinite(values[:1]), np.nan_to_num(values)])
            sums += np.einsum("qxyz,ax,by,cz->qabc", values, x, y, z, optimize=True)
        conducts, potential, flux = sums[0], sums[1], sums[2:, 0, 0, 0]
        one = np.eye(3, dtype=int)
        tests = [np.zeros(3, int), *one[self._fixed]]
        # The potential is fitted as a constant, less the applied and a further gradient times x.
        terms = np.array([[conducts[*t], *(-conducts[*t + 2 * e] for e in one)] for t in tests])
        rest = np.array([potential[*t] for t in tests]) - terms[:, 1 + case]
        gradient = one[case] * 1.0
        unknowns = terms[:, [0, *(1 + axis for axis in self._fixed)]]
        gradient[self._fixed] += np.linalg.lstsq(unknowns, rest)[0][1:]
        self._means[case] = gradient, flux
        return abs(float(gradient @ flux))

    def matrix(self) -> np.ndarray:
        """<flux> <gradient>^-1 over the cases that were solved, symmetrised."""
        cases = list(self._means)
        gradients, fluxes = np.array(list(self._means.values()))[..., cases].transpose(1, 0, 2)
        block = np.linalg.lstsq(gradients, fluxes)[0]
        values, vectors = np.linalg.eigh((block + block.T) / 2)
        if np.linalg.cond(gradients) > CONDITION_LIMIT or values[0] < -0.05 * values[-1]:
            raise InputError(
                "the middle of the volume is too small or too loosely connected to define a "
                "conductivity; use a larger volume, or another `boundary`"
            )
        matrix = np.zeros((3, 3))
        matrix[np.ix_(cases, cases)] = vectors * values.clip(0) @ vectors.T
        return matrix
