"""Random trigonometric phase: a thresholded sum of cosines (stiffness paper, section 2.1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.structures.masks import highest
from voxprop.structures.sampling import require_whole, sample

SCALES, POROSITY = (1.0, 1.0, 0.2), (0.2, 0.8)
FIELDS = 30  # tried for one porosity


class Parameters(NamedTuple):
    waves: np.ndarray  # (modes, 3): whole waves along each edge
    phases: np.ndarray  # (modes,), in radians
    porosity: float


def generate(
    *,
    size: int,
    seed: int,
    index: int,
    scales: Sequence[float] = SCALES,
    n_max: int | None = None,
    porosity: Sequence[float] = POROSITY,
) -> np.ndarray:
    """A structure of 10 to 30 modes, with a porosity drawn uniformly from the given range.

    Wavevectors are integers up to `n_max`, multiplied by `scales` and rounded again, which keeps
    the field periodic. `n_max` defaults to 12 at size 80 and in proportion at other sizes, but at
    least 3: with less, a scale of 0.2 would leave no variation along its axis.

    A structure that is not one network is discarded. Its porosity is kept for the next field, up
    to 30 times, which gives the paper's spread of stiffness: porosities above 0.7 are rare.
    """
    porosities: list[float] = []

    def candidate(rng: np.random.Generator) -> np.ndarray:
        drawn = draw(rng, size, scales, n_max, porosity)
        # After four porosities without a network, each further field brings its own.
        if len(porosities) % FIELDS and len(porosities) < 4 * FIELDS:
            drawn = drawn._replace(porosity=porosities[-1])
        porosities.append(drawn.porosity)
        return build(drawn, size)

    return sample("rtp", candidate, size, seed, index)


def draw(
    rng: np.random.Generator,
    size: int,
    scales: Sequence[float] = SCALES,
    n_max: int | None = None,
    porosity: Sequence[float] = POROSITY,
) -> Parameters:
    if n_max is None:
        n_max = max(3, round(12 * size / 80))
    require_whole("n_max", n_max, 1)
    if np.shape(scales) != (3,) or not all(0 <= scale < np.inf for scale in scales):
        raise InputError(f"`scales` is {scales}; give three factors of 0 or more, for x, y and z")
    if np.shape(porosity) != (2,) or not 0 < porosity[0] <= porosity[1] < 1:
        raise InputError(f"`porosity` is {porosity}; give a range within 0 to 1, as in (0.2, 0.8)")
    if not 1 <= (top := round(n_max * max(scales))) <= max(size / 2, 3):
        raise InputError(
            f"`n_max` and `scales` give up to {top} waves on {size} voxels; "
            "choose them for at least one wave, of at least two voxels"
        )
    modes = rng.integers(10, 30, endpoint=True)
    waves = np.rint(rng.integers(-n_max, n_max, (modes, 3), endpoint=True) * np.array(scales))
    phases = rng.uniform(0, 2 * np.pi, modes)
    return Parameters(waves, phases, rng.uniform(porosity[0], porosity[1]))


def build(parameters: Parameters, size: int) -> np.ndarray:
    return highest(field(parameters.waves, parameters.phases, size), 1 - parameters.porosity)


def field(waves: np.ndarray, phases: np.ndarray, size: int) -> np.ndarray:
    """S(x) = sqrt(2/K) sum_k cos(2 pi q_k . x + phi_k), for K wavevectors q, at x = voxel / size.

    Each mode is a product of one factor an axis, so the sum is one matrix product.
    """
    x, y, z = np.exp(2j * np.pi / size * np.arange(size)[:, None] * waves.T[:, None])
    z = z * np.exp(1j * phases) * np.sqrt(2 / len(phases))
    planes = (x[:, None] * y).reshape(size * size, -1)
    # Re(p z) = Re p Re z - Im p Im z: the real dot product of p and the conjugate of z.
    as_real = [np.ascontiguousarray(part).view(float) for part in (planes, z.conj())]
    return (as_real[0] @ as_real[1].T).reshape(size, size, size)
