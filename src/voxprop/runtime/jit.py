"""The decorators of every numba kernel, and where the compiled code is kept.

numba's cache watches only a kernel's own file, and overwrites its entries in place. So a module's
kernels get a folder named for a hash of all the source that they can inline. An edit to it compiles
them anew, and no folder holds an earlier version's code for a full disk to expose.
"""

import hashlib
import inspect
import logging
import shutil
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

from voxprop.runtime.code import closure

F = TypeVar("F", bound=Callable[..., Any])
_config: Any = numba.config
_released = partial(numba.njit, nogil=True)


class _FirstCompilation(event.Listener):
    def on_start(self, _: object) -> None:
        if not vars(self):
            self.heard = True
            logging.getLogger(__name__).info("compiling the kernels, once after an install")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def compiled(jit: Callable[..., Any] = _released, **options: Any) -> Callable[[F], F]:
    """`jit`, which is `numba.njit` without the GIL, cached if any folder is writable."""

    def decorate(function: F) -> F:
        if _config.DISABLE_JIT:
            return function
        usual = _config.CACHE_DIR
        for folder in _folders(function.__module__, Path(inspect.getfile(function)), usual):
            is_new, _config.CACHE_DIR = not folder.exists(), str(folder)
            try:
                made: Any = jit(cache=True, **options)(function)
            except RuntimeError:  # numba can write neither there nor in its own places
                continue
            finally:
                _config.CACHE_DIR = usual
            if Path(made.stats.cache_path).is_relative_to(folder):
                for outdated in set(folder.parent.iterdir()) - {folder} if is_new else ():
                    shutil.rmtree(outdated, ignore_errors=True)
                return made
        return cast(F, jit(**options)(function))

    return decorate


kernel = compiled(error_model="numpy")
inlined = numba.njit(forceinline=True, error_model="numpy")


@cache
def _folders(module: str, file: Path, chosen: str) -> list[Path]:
    """In order of preference: in $NUMBA_CACHE_DIR, beside the source, in the user's cache."""
    sources, plumbing = (closure([m], ("voxprop",))[0] for m in (module, closure.__module__))
    state = repr([numba.__version__, sorted(sources.items() - plumbing.items())])
    version = hashlib.sha256(state.encode()).hexdigest()[:16]
    name = f"{file.stem}-{zlib.crc32(bytes(file)):08x}"  # installs may share a cache
    places = [Path(chosen) / name] if chosen else []
    places += [file.parent / "__pycache__" / file.stem, user_cache_path("voxprop") / name]
    return [place / version for place in places]
