"""FFTW plans, measured once on a machine and remembered."""

from contextlib import suppress
from functools import partial

import numpy as np
import pyfftw
from filelock import FileLock
from platformdirs import user_cache_path


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Single-precision zeros that start on a cache line, and take no memory until written."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


def plan(
    source: np.ndarray, target: np.ndarray, axes: tuple[int, ...], backward: bool = False
) -> pyfftw.FFTW:
    """An unnormalised transform for one thread. Planning may overwrite both arrays.

    Measuring is a race whose winner decides the rounding. It is run under a lock and its result is
    saved, so that all processes on a machine use the same plan and get the same bits.
    """
    direction = "FFTW_BACKWARD" if backward else "FFTW_FORWARD"
    make = partial(pyfftw.FFTW, source, target, axes, direction)
    with suppress(RuntimeError):
        return make(flags=("FFTW_MEASURE", "FFTW_WISDOM_ONLY"))
    with suppress(OSError):  # a read-only home folder costs only the measuring
        saved = user_cache_path("voxprop", ensure_exists=True) / "fftw.wisdom"
        with FileLock(saved.with_suffix(".lock")):
            known = saved.read_bytes() if saved.exists() else b""
            pyfftw.import_wisdom((b"", known, b""))
            make(flags=("FFTW_MEASURE",))
            if (learnt := pyfftw.export_wisdom()[1]) != known:
                saved.with_suffix(".new").write_bytes(learnt)
                saved.with_suffix(".new").replace(saved)
    return make(flags=("FFTW_MEASURE",))
