"""The inverse of a homogeneous grid's stiffness, as in `physics.green`, from stored factors."""

import numpy as np

from voxprop.physics.elasticity.green import wave_tables
from voxprop.physics.pytorch import torch, totals, upload

_OTHERS = ((1, 2), (0, 2), (0, 1))


class Inverse:
    """L D L^T of each wave's 3×3 matrix, for a medium of the Lamé constants `reference`."""

    def __init__(
        self,
        shape: tuple[int, ...],
        edges: np.ndarray,
        reference: tuple[float, float],
        blend: float,
        device: str,
    ) -> None:
        # z carries the half spectrum, and a transform along an axis of one voxel does nothing.
        self._axes = [*(1 + axis for axis in (0, 1) if shape[axis] > 1), 3]
        self._sizes = [shape[axis - 1] for axis in self._axes]
        x, y, z = wave_tables(shape, edges, 2 * (shape[2] // 2 + 1))
        # Shapes (rows, x, y, z, 1); the last axis is for the real and the imaginary part.
        shaped = x[:, :, None, None, None], y[:, None, :, None, None], z[:, None, None, ::2, None]
        tables = [upload(table, np.float32, device) for table in shaped]
        dd, d, mean, slope = ([table[row] for table in tables] for row in range(4))
        scale, self._twins = tables[2][4:].unbind()

        lam_mu, mu = reference[0] + reference[1], reference[1]
        mass = [mean[axis] + blend * slope[axis] for axis in range(3)]
        xx, yy, zz = (
            dd[k] * (mass[i] * mean[j] + (mean[i] + slope[i]) * (blend * slope[j]))
            for k, (i, j) in enumerate(_OTHERS)
        )
        yz, xz, xy = (lam_mu * d[i] * d[j] * mass[k] for k, (i, j) in enumerate(_OTHERS))
        diagonal = mu * (xx + yy + zz)
        diagonal[0, 0, 0].fill_(torch.inf)  # the mean wave does not move
        over_x = 1 / (diagonal + lam_mu * xx)
        l_xy, l_xz = xy * over_x, xz * over_x
        over_y = 1 / (diagonal + lam_mu * yy - l_xy * xy)
        yz -= l_xy * xz
        l_yz = yz * over_y
        over_z = 1 / (diagonal + lam_mu * zz - l_xz * xz - l_yz * yz)
        self._lower = (1, 0, l_xy), (2, 0, l_xz), (2, 1, l_yz)
        self._over = torch.stack([over_x, over_y, over_z]).mul_(scale)

    def __call__(self, forces: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The displacements under `forces`, shape (3, x, y, z), and the product of the two."""
        spectrum = torch.fft.rfftn(forces, dim=self._axes)
        waves = torch.view_as_real(spectrum)
        for i, j, factor in self._lower:
            waves[i].addcmul_(factor, waves[j], value=-1)
        # As a sum of squares, the product stays positive however small it gets.
        product = totals((waves * self._over).mul_(waves).mul_(self._twins).flatten(-2))
        waves.mul_(self._over)
        for i, j, factor in reversed(self._lower):
            waves[j].addcmul_(factor, waves[i], value=-1)
        return torch.fft.irfftn(spectrum, self._sizes, self._axes, norm="forward"), product
