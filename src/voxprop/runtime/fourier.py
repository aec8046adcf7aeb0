"""FFTW plans, measured once on a machine and remembered."""

import zlib
from contextlib import suppress
from functools import partial

import numpy as np
import pyfftw
from filelock import FileLock
from platformdirs import user_cache_path

from voxprop.runtime.files import replacing


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Single-precision zeros that start on a cache line, and take no memory until written."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


def plan(
    source: np.ndarray, target: np.ndarray, axes: tuple[int, ...], backward: bool = False
) -> pyfftw.FFTW:
    """An unnormalised transform for one thread. Planning may overwrite both arrays.

    FFTW picks the fastest algorithm, which decides the rounding. It does so under a lock and the
    plan is saved, so that all processes on a machine use it and get the same bits.
    """
    direction = "FFTW_BACKWARD" if backward else "FFTW_FORWARD"
    make = partial(pyfftw.FFTW, source, target, axes, direction)
    with suppress(RuntimeError):
        return make(flags=("FFTW_MEASURE", "FFTW_WISDOM_ONLY"))
    with suppress(OSError):  # a read-only or full home folder costs only the measuring
        saved = user_cache_path("voxprop", ensure_exists=True) / "fftw.plans"
        with FileLock(saved.with_suffix(".lock")):
            content = saved.read_bytes() if saved.exists() else b""
            known = content[8:] if content == _checked(content[8:]) else b""
            pyfftw.import_wisdom((b"", known, b""))
            make(flags=("FFTW_MEASURE",))
            if (learnt := pyfftw.export_wisdom()[1]) != known:
                with replacing(saved) as part:
                    part.write_bytes(_checked(learnt))
    return make(flags=("FFTW_MEASURE",))


def _checked(wisdom: bytes) -> bytes:
    """Wisdom after its checksum: one wrong digit in it can make FFTW abort the process."""
    return b"%08x" % zlib.crc32(wisdom) + wisdom
