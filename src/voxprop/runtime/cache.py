"""The content-addressed cache of per-sample and per-fold results."""

import dataclasses
import hashlib
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

VERSION = 1
Arrays = dict[str, Any]


def project_root() -> Path:
    """The DVC root, which stays the same when DVC runs an experiment in a temporary copy."""
    return Path(os.environ.get("DVC_ROOT") or ".").resolve()


def digest(value: object) -> str:
    """SHA-256 of nested plain values, arrays and dataclasses. A Path stands for its bytes."""
    state = hashlib.sha256()
    for piece in _pieces(value):
        state.update(len(piece).to_bytes(8, "little"))
        state.update(piece)
    return state.hexdigest()


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        yield repr(value).encode()
    elif isinstance(value, Path):
        yield from (b"file", value.read_bytes())
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (f"array {value.dtype.str} {value.shape}".encode(), value.tobytes())
    elif isinstance(value, Mapping):  # in order: the order of descriptors is the order of columns
        yield b"mapping"
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield f"sequence {len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    elif dataclasses.is_dataclass(value):
        yield from _pieces(vars(value))
    else:
        raise TypeError(f"a {type(value).__name__} has no digest")


@dataclasses.dataclass(frozen=True)
class Cache:
    """A folder of .npz entries, each named by a digest of everything that decides it."""

    folder: Path

    @classmethod
    def default(cls) -> "Cache":
        """The cache in $VOXPROP_CACHE, or else in .cache under the DVC root."""
        return cls(project_root() / (os.environ.get("VOXPROP_CACHE") or ".cache"))

    def call(
        self, function: Callable[..., Arrays], code: str, arguments: Mapping[str, Any]
    ) -> tuple[Arrays, bool]:
        """`function(**arguments)`, and whether it came from the cache.

        `code` is a digest of the code that the call runs. An entry appears by an atomic rename,
        and one that fails its checksums is computed again.
        """
        key = digest([VERSION, function.__qualname__, code, arguments])
        entry = self.folder / f"v{VERSION}" / function.__name__ / key[:2] / f"{key}.npz"
        if (result := _read(entry, key)) is not None:
            return result, True
        result = {name: np.asarray(value) for name, value in function(**arguments).items()}
        entry.parent.mkdir(parents=True, exist_ok=True)
        partial = entry.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                np.savez_compressed(
                    file, allow_pickle=False, **result, _index=np.array([key, *result])
                )
            partial.replace(entry)
        finally:
            partial.unlink(missing_ok=True)
        return result, False


def _read(entry: Path, key: str) -> Arrays | None:
    try:
        with zipfile.ZipFile(entry) as archive:
            if archive.testzip() is not None:
                return None
        with np.load(entry) as arrays:
            stored_key, *names = arrays["_index"].tolist()
            return {name: arrays[name] for name in names} if stored_key == key else None
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
