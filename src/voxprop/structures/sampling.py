"""What all families share: random streams, and rejection sampling of connected structures."""

import zlib
from collections.abc import Callable
from numbers import Integral

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import is_one_network

MIN_SIZE = 16
MAX_DRAWS = 200


def stream(family: str, seed: int, index: int) -> np.random.Generator:
    """Random numbers that are independent of those of any other family, seed or index."""
    require_whole("seed", seed, 0)
    require_whole("index", index, 0)
    key = (zlib.crc32(family.encode()), int(index))
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))


def require_whole(name: str, value: int, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"the {name} is {value!r}; give a whole number of {least} or more")


def is_porous_network(solid: np.ndarray) -> bool:
    return not solid.all() and is_one_network(solid)


def sample(
    family: str,
    candidate: Callable[[np.random.Generator], np.ndarray],
    size: int,
    seed: int,
    index: int,
    accept: Callable[[np.ndarray], bool] = is_porous_network,
) -> np.ndarray:
    """The first accepted mask that `candidate` makes from the family's random stream."""
    require_whole("size", size, MIN_SIZE)
    rng = stream(family, seed, index)
    for _ in range(MAX_DRAWS):
        if accept(solid := candidate(rng)):
            return np.ascontiguousarray(solid, np.uint8)
    raise InputError(
        f"none of {MAX_DRAWS} {family} draws of size {size} was one porous network that percolates "
        "in three directions; ask for more solid or a larger size"
    )
