"""The content-addressed cache of per-sample and per-fold results."""

import dataclasses
import hashlib
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.files import replacing

VERSION = 1
Arrays = dict[str, Any]


def project_root() -> Path:
    """The DVC root, which stays the same when DVC runs an experiment in a temporary copy."""
    return Path(os.environ.get("DVC_ROOT") or ".").resolve()


def digest(value: object) -> str:
    """SHA-256 of nested plain values, arrays and dataclasses. A Path stands for its bytes."""
    return _digest(value)[0]


def _digest(value: object) -> tuple[str, dict[Path, int]]:
    """The digest, and a checksum of each file as it was read."""
    state, files = hashlib.sha256(), {}
    for piece in _pieces(value):
        content = piece.read_bytes() if isinstance(piece, Path) else piece
        if isinstance(piece, Path):
            files[piece] = zlib.crc32(content)
        state.update(len(content).to_bytes(8, "little"))
        state.update(content)
    return state.hexdigest(), files


def _pieces(value: object) -> Iterator[bytes | Path]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        yield repr(value).encode()
    elif isinstance(value, Path):
        yield from (b"file", value)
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
        entry, key, files = self._entry(function, code, arguments)
        if (result := _read(entry, key)) is not None:
            return result, True
        result = {name: np.asarray(value) for name, value in function(**arguments).items()}
        for file, checksum in files.items():  # or the old bytes' key would get the new ones' result
            if zlib.crc32(file.read_bytes()) != checksum:
                raise InputError(f"{file}: it changed while it was read; run the command again")
        entry.parent.mkdir(parents=True, exist_ok=True)
        with replacing(entry, within=self.folder) as part, part.open("wb") as stream:
            np.savez_compressed(
                stream, allow_pickle=False, **result, _index=np.array([key, *result])
            )
        return result, False

    def find(
        self, function: Callable[..., Arrays], code: str, arguments: Mapping[str, Any]
    ) -> Arrays | None:
        """What `call` would take from the cache, if it is there."""
        return _read(*self._entry(function, code, arguments)[:2])

    def _entry(
        self, function: Callable[..., Arrays], code: str, arguments: Mapping[str, Any]
    ) -> tuple[Path, str, dict[Path, int]]:
        key, files = _digest([VERSION, function.__qualname__, code, arguments])
        return self.folder / f"v{VERSION}" / function.__name__ / key[:2] / f"{key}.npz", key, files


def _read(entry: Path, key: str) -> Arrays | None:
    try:
        with zipfile.ZipFile(entry) as archive:
            if archive.testzip() is not None:
                return None
        with np.load(entry) as arrays:
            stored_key, *names = arrays["_index"].tolist()
            return {name: arrays[name] for name in names} if stored_key == key else None
    except Exception:  # damage can lead zipfile into any decoder, and each has its own errors
        return None
