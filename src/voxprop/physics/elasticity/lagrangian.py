"""The stiffness paper's solver: the augmented-Lagrangian scheme of Michel, Moulinec and Suquet.

It shares no discretisation with the finite elements, which makes it a cross-check. Strains are
sampled at voxel centres and made compatible by the continuous Green operator of a reference
medium, the geometric mean of the extreme phases. Fields have shape (6, nx, ny, nz), Voigt order,
with tensor (not engineering) shear.
"""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.errors import StepLimitError
from voxprop.physics.elasticity.solves import Solution
from voxprop.physics.linalg.cg import MAX_STEPS
from voxprop.runtime.fourier import plan
from voxprop.runtime.progress import Progress

BYTES_A_VOXEL = 400
Modulus = np.ndarray | float


def _isotropic(field: np.ndarray, on_mean: Modulus, on_deviator: Modulus) -> np.ndarray:
    result = on_deviator * field
    result[:3] += (on_mean - on_deviator) * field[:3].mean(0)
    return result


def _wave_directions(shape: Sequence[int], voxel_size: Sequence[float], sign: int) -> np.ndarray:
    """Unit vectors of the half spectrum, with the given `sign` for an even axis's highest wave."""
    waves = []
    for n, edge in zip(shape, voxel_size, strict=True):
        waves.append(np.where(2 * np.arange(n) == n, sign / 2, np.fft.fftfreq(n)) / edge)
    grid = np.array(np.meshgrid(*waves[:2], waves[2][: shape[2] // 2 + 1], indexing="ij"))
    return (grid / np.maximum(np.linalg.norm(grid, axis=0), 1e-300)).astype(np.float32)


def _green(stress: np.ndarray, n: np.ndarray, lam: float, mu: float) -> np.ndarray:
    """The strain, wave by wave along the unit vectors `n`, whose divergence balances `stress`'s."""
    xx, yy, zz, yz, xz, xy = stress
    pull = np.array([(n * row).sum(0) for row in ([xx, xy, xz], [xy, yy, yz], [xz, yz, zz])])
    u = (pull - (lam + mu) / (lam + 2 * mu) * n * (n * pull).sum(0)) / mu
    pairs = (0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)
    return np.array([n[i] * u[j] + n[j] * u[i] for i, j in pairs]) / 2


def augmented_lagrangian(
    lam: np.ndarray, mu: np.ndarray, voxel_size: Sequence[float], tol: float, progress: Progress
) -> Solution:
    """The stiffness of a periodic cell without voids, from the mean stress of six unit strains."""
    import pyfftw  # its package is slow to import, and the elements do without it

    moduli = 3 * lam + 2 * mu, 2 * mu
    bulk, shear = (math.sqrt(float(m.min()) * float(m.max())) for m in moduli)
    # A step removes at least about this share of what is left.
    rate = min(math.sqrt(float(m.min()) / float(m.max())) for m in moduli)
    reference = (bulk - shear) / 3, shear / 2
    # The highest wave on an even axis has no sign. Taking the mean over both keeps fields real.
    directions, mirrored = (_wave_directions(mu.shape, voxel_size, sign) for sign in (1, -1))
    highest = (directions != mirrored).any(0)
    field = pyfftw.empty_aligned((6, *mu.shape), np.float32)
    waves = pyfftw.empty_aligned((6, *directions.shape[1:]), np.complex64)
    forward, backward = plan(field, waves, (1, 2, 3)), plan(waves, field, (1, 2, 3), backward=True)

    columns, errors, steps = [], [], []
    for case, mean in enumerate(np.diag(np.array([1, 1, 1, 0.5, 0.5, 0.5], np.float32))):
        local, stress = np.zeros_like(field), np.zeros_like(field)
        means = [np.zeros(6)]
        error = math.inf
        while not error <= tol / 3:
            if len(means) > MAX_STEPS or math.isnan(error):
                raise StepLimitError(
                    "the augmented-Lagrangian scheme did not converge; loosen `tol` or leave out "
                    "`scheme`"
                )
            field[:] = stress - _isotropic(local, bulk, shear)
            forward.execute()
            other = _green(waves[:, highest], mirrored[:, highest], *reference)
            waves[:] = _green(waves, directions, *reference)
            waves[:, highest] = (waves[:, highest] + other) / 2
            backward.execute()
            compatible = mean[:, None, None, None] - field / mu.size
            total = stress + _isotropic(compatible, bulk, shear)
            local = _isotropic(total, 1 / (moduli[0] + bulk), 1 / (moduli[1] + shear))
            stress = _isotropic(local, *moduli)
            means.append(stress.mean((1, 2, 3), dtype=float))
            # The spread over as many steps as the error needs to fall several times over.
            recent = np.array(means[-2 - round(1 / rate) :]) - means[-1]
            error = float(np.linalg.norm(recent, axis=1).max() / np.linalg.norm(means[-1]))
        columns.append(means[-1])
        errors.append(error)
        steps.append(len(means) - 1)
        progress((case + 1) / 6)
    matrix = np.array(columns)
    return Solution((matrix + matrix.T) / 2, max(errors), tuple(steps))
