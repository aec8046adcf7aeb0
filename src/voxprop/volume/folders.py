"""A folder or a zip file: numbered slices, or one volume of any other format."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from voxprop.errors import InputError
from voxprop.runtime.memory import free_memory
from voxprop.volume import formats, slices
from voxprop.volume.stored import Choices, Stored, listed

# A zip may expand to this many bytes, or to this many times its size. Scans reach about 100 times.
ANY_ZIP, RATIO = 2**27, 300
_NUMBER = re.compile(r"[0-9]+")
_UNPACK = "if you trust it, unpack it and give the result"


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with _unpacked(path) as (root, files):
        found = _pick({file.relative_to(root).as_posix(): file for file in files}, choices.dataset)
        if len(found) > 1:
            yield slices.stacked(_in_order(found, choices.allow_gaps), choices)
        else:
            inner = choices if len(files) == 1 else replace(choices, dataset=None)
            with formats.opened(found[0], inner) as stored:
                yield stored


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Path, list[Path]]]:
    if path.is_dir():
        yield path, [file for file in formats.volume_files(path) if file.is_file()]
        return
    with zipfile.ZipFile(path) as archive, TemporaryDirectory(prefix="voxprop-") as scratch:
        members = [member for member in archive.infolist() if _is_wanted(member)]
        _check(members, path.stat().st_size, min(free_memory(), shutil.disk_usage(scratch).free))
        folders = {Path(archive.extract(member, scratch)).parent for member in members}
        yield Path(scratch), [f for folder in sorted(folders) for f in formats.volume_files(folder)]


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(member.filename)
    known = name.suffix.lower() in {*formats.READERS, ".gz", ".zraw"} - {".zip"}
    return known and not member.is_dir() and not any(map(formats.is_hidden, name.parts))


def _check(members: list[zipfile.ZipInfo], packed: int, room: int) -> None:
    """zipfile stops a stored or deflated member at its stated size, so that size is a bound."""
    if any(m.compress_type > zipfile.ZIP_DEFLATED or m.flag_bits & 1 for m in members):
        raise InputError(f"the zip is encrypted, or packed by a rare method; {_UNPACK}")
    size = sum(member.file_size for member in members)
    limit = min(max(ANY_ZIP, RATIO * packed), room // 2)
    if size > limit:
        raise InputError(
            f"the zip would expand to {size / 1e9:,.2f} GB, and its size and the free memory allow "
            f"{limit / 1e9:,.2f} GB; {_UNPACK}"
        )


def _pick(files: dict[str, Path], wanted: str | None) -> list[Path]:
    """One volume, or the images of one series: those whose names differ only in their numbers."""
    if not files:
        raise InputError("there is no image in this folder; give it TIFF, PNG or BMP slices")
    series = _series(files)
    if wanted is not None and len(files) > 1:
        if (pattern := wanted.casefold()) in series:
            return series[pattern]
        matching = {
            name: file
            for name, file in files.items()
            if any(fnmatchcase(text.casefold(), pattern) for text in (name, file.name))
        }
        if not matching:
            raise InputError(
                f"no file is named like {wanted!r}; choose with --dataset from {listed([*series])}"
            )
        series = _series(matching)
    longest = max(series.values(), key=len)
    others = [found for found in series.values() if found is not longest]
    if not others or (len(longest) > 1 and all(_is_stray(found, longest) for found in others)):
        return longest
    raise InputError(
        f"it holds {len(series)} images or series of slices; choose with --dataset from "
        f"{listed([*series])}, where # is the slice's number"
    )


def _series(files: dict[str, Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for name, file in files.items():
        if file.suffix.lower() in formats.SLICES:
            name = name.removesuffix(file.name) + _NUMBER.sub("#", file.name)
        found.setdefault(name.casefold(), []).append(file)
    return found


def _is_stray(found: list[Path], series: list[Path]) -> bool:
    """A lone image that cannot be a slice of the series, such as a preview of another size."""
    if len(found) > 1:
        return False
    if found[0].suffix.lower() not in formats.SLICES or slices.is_stack(found[0]):
        return False  # a volume itself, and the series may be its previews
    return slices.header(found[0])[0].shape != slices.header(series[0])[0].shape


def _in_order(files: list[Path], allow_gaps: bool) -> list[Path]:
    """By the first number that varies, which must then go up in equal steps."""
    numbers = zip(*(map(int, _NUMBER.findall(file.name)) for file in files), strict=True)
    counts = next((column for column in numbers if len(set(column)) > 1), (0,) * len(files))
    ordered = sorted(zip(counts, files, strict=True))
    step = min(b - a for (a, _), (b, _) in pairwise(ordered))
    for (a, before), (b, after) in pairwise(ordered):
        if a == b:
            raise InputError(
                f"{before.name} and {after.name} have the same slice number; remove one, or pick "
                "one series with --dataset PATTERN"
            )
        if step and b - a > step and not allow_gaps:
            raise InputError(
                f"a slice is missing between {before.name} and {after.name}; restore it, or give "
                "--allow-gaps to stack the others as they are"
            )
    return [file for _, file in ordered]
