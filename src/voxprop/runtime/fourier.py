"""FFTW plans, measured once on a machine and remembered."""

import sys
import zlib
from contextlib import suppress
from functools import partial
from importlib import machinery, util
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from voxprop.runtime.files import replacing


def _extension() -> ModuleType:
    """pyFFTW's compiled module alone: its package imports Dask's arrays, which takes 0.4 s."""
    name, package = "pyfftw.pyfftw", util.find_spec("pyfftw")
    spec = package and machinery.PathFinder.find_spec(name, package.submodule_search_locations)
    if name not in sys.modules and spec and spec.loader:
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


pyfftw = _extension()


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Single-precision zeros that start on a cache line, and take no memory until written."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


def plan(
    source: np.ndarray, target: np.ndarray, axes: tuple[int, ...], backward: bool = False
) -> Any:
    """A `pyfftw.FFTW`: an unnormalised transform for one thread.

    Planning may overwrite both arrays.
    FFTW picks the fastest algorithm, which decides the rounding. It does so under a lock and the
    plan is saved, so that all processes on a machine use it and get the same bits.
    """
    direction = "FFTW_BACKWARD" if backward else "FFTW_FORWARD"
    make = partial(pyfftw.FFTW, source, target, axes, direction)
    known = partial(make, flags=("FFTW_MEASURE", "FFTW_WISDOM_ONLY"))
    with suppress(RuntimeError):
        return known()
    with suppress(OSError):  # a read-only or full home folder costs only the measuring
        saved = user_cache_path("voxprop", ensure_exists=True) / "fftw.plans"
        _import_wisdom(saved)
        with suppress(RuntimeError):
            return known()
        from filelock import FileLock  # slow to import

        with FileLock(saved.with_suffix(".lock")):
            wisdom = _import_wisdom(saved)
            make(flags=("FFTW_MEASURE",))
            if (learnt := pyfftw.export_wisdom()[1]) != wisdom:
                with replacing(saved) as part:
                    part.write_bytes(_checked(learnt))
    return make(flags=("FFTW_MEASURE",))


def _import_wisdom(saved: Path) -> bytes:
    content = saved.read_bytes() if saved.exists() else b""
    wisdom = content[8:] if content == _checked(content[8:]) else b""
    pyfftw.import_wisdom((b"", wisdom, b""))
    return wisdom


def _checked(wisdom: bytes) -> bytes:
    """Wisdom after its checksum: one wrong digit in it can make FFTW abort the process."""
    return b"%08x" % zlib.crc32(wisdom) + wisdom
