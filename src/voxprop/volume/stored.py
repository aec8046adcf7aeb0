"""What a reader is asked, and what it answers before it decodes anything."""

import gzip
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from voxprop.errors import InputError
from voxprop.volume.calibration import Calibration
from voxprop.volume.fields import Grains
from voxprop.volume.orientation import Orientation
from voxprop.volume.spacing import Edges, as_edges, in_one_unit

Box = tuple[slice, ...]
Spacing = tuple[Edges, str | None] | None
Length = tuple[float, str | None]

_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}
_SIZE_NAMES = ("voxel_size", "voxelsize", "pixel_size", "element_size", "spacing")


@dataclass(frozen=True)
class Choices:
    """The options of `load` that a reader needs."""

    shape: str | Sequence[int] | None = None
    dtype: DTypeLike | None = None
    axes: str | None = None
    dataset: str | None = None
    layer: int | None = None
    size: int | None = None
    spacing: Spacing = None
    allow_gaps: bool = False
    by_colour: bool = False
    by_brightness: bool = False
    cell: str | float | Sequence[float] | None = None


@dataclass(frozen=True, eq=False)
class Stored:
    """An image as its file's header describes it.

    Attributes
    ----------
    axes : str
        The order of the dimensions, the slowest first. A 2D image may name three, z among them.
    read : callable
        Takes a slice for each dimension of `shape`. With `channels`, its result has them along
        a further, last dimension.
    spacing : callable
        Called only if the user gives no voxel size. It returns the three edges in the order of
        `axes`, then that of the axis that they leave out, and their unit; or None.
    whole : bool
        Whether the image is decoded entirely, whatever the box.
    layers : int
        Among how many layers, channels or time steps this one was chosen.
    padding : two numbers, optional
        The ends of the range of stored values that stand for no measurement.
    metadata : mapping
        What else the file states that the user should know, in words, by topic.
    density : Calibration, optional
        From the stored values, by which thresholds count, to the grey values of a power law.
    grains : Grains, optional
        The labels' orientations, in the file's own x, y and z.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    read: Callable[[Box], np.ndarray]
    spacing: Callable[[], Spacing] = lambda: None
    channels: int = 0
    whole: bool = False
    layers: int = 1
    calibration: Calibration | None = None
    orientation: Orientation | None = None
    padding: tuple[float, float] | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    density: Calibration | None = None
    grains: Grains | None = None

    def calibrated_padding(self) -> tuple[float, float] | None:
        """The range of calibrated values that the header calls padding."""
        if self.padding is None:
            return None
        ends = np.array(self.padding).astype(self.dtype)
        ends = self.calibration.applied(ends) if self.calibration else ends
        return ends.min(), ends.max()


def is_image(shape: Sequence[int] | None, dtype: np.dtype) -> bool:
    """Whether an array could be an image, rather than a number, a list or text stored beside it."""
    return dtype.kind in "biuf" and sum(size > 1 for size in shape or ()) >= 2


def choose(names: Iterable[str], wanted: str | None) -> str:
    """The only one of a file's images, or the one whose path is, or ends in, `wanted`."""
    names = list(names)
    if not names:
        raise InputError("it holds no image; save a 2D or 3D array of numbers in it")
    if wanted is None:
        found = names
    elif (wanted := str(wanted).lstrip("/")) in names:
        return wanted
    else:
        found = [name for name in names if name.endswith(f"/{wanted}")]
    if len(found) == 1:
        return found[0]
    cause = f"it holds {len(found)} images" if found else f"it holds no image {wanted!r}"
    raise InputError(f"{cause}; choose with `dataset` from {listed(found or names)}")


def listed(names: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def one_layer(stored: Stored, layer: int | None) -> Stored:
    """The image within an array whose `axes` name every dimension: x, y, z or any other letter.

    The others are layers, channels or time steps. Among several, the user must choose.
    """
    sizes = dict(enumerate(stored.shape))
    spatial = [d for d in sizes if stored.axes[d] in "xyz"]
    others = {d: size for d, size in sizes.items() if d not in spatial}
    count = math.prod(others.values())
    if count > 1 and (layer is None or not 0 <= layer < count):
        raise InputError(
            f"it has {count} layers, colour channels or time steps; choose one with `layer`, "
            f"from 0 to {count - 1}"
        )
    index = np.unravel_index((layer or 0) * (count > 1), (1, *others.values()))[1:]
    fixed = {d: slice(int(i), int(i) + 1) for d, i in zip(others, index, strict=True)}

    def read(box: Box) -> np.ndarray:
        parts = fixed | dict(zip(spatial, box, strict=True))
        return np.asarray(stored.read(tuple(parts[d] for d in sizes))).squeeze(tuple(others))

    axes, shape = "".join(stored.axes[d] for d in spatial), tuple(sizes[d] for d in spatial)
    if len(set(axes)) != len(axes) or len(axes) < 2:
        raise InputError(f"it names its dimensions {stored.axes}; save it with x, y and z")
    return replace(stored, shape=shape, axes=axes, read=read, layers=count)


def in_order(lengths: Mapping[str, Length], axes: str) -> Spacing:
    """For `Stored.spacing`: the edges that a file states by axis, of an image with these axes."""
    named = [axis for axis in axes if axis in "xyz"]
    if not lengths.keys() & set(named):
        return None
    if missing := [axis for axis in named if axis not in lengths]:
        known = " x ".join(f"{length:g}" for length, _ in lengths.values())
        unit = next(iter(lengths.values()))[1] or "units"
        raise InputError(
            f"the file gives a pixel of {known} {unit} but no distance along {missing[0]}, "
            "between slices; give `voxel_size`"
        )
    rest = [lengths.get(axis, lengths[named[-1]]) for axis in "xyz" if axis not in named]
    return in_one_unit([*(lengths[axis] for axis in named), *rest])


def names_a_size(name: str) -> bool:
    """Whether a free-form attribute or variable is, by its name, a voxel size."""
    return name.lower().removesuffix("_xyz").removesuffix("_zyx") in _SIZE_NAMES


def free_form_spacing(found: Mapping[str, ArrayLike]) -> Spacing:
    """A voxel size that no convention ties to the dimensions is safe only if it is cubic."""
    for name, given in found.items():
        edges = np.ravel(given)
        if edges.dtype.kind not in "iuf" or not 1 <= edges.size <= 3 or edges.min() <= 0:
            continue
        if edges.max() > 1.001 * edges.min():
            raise InputError(
                f"it holds {name} = {edges.tolist()} and does not say which dimension has which "
                "edge; give them along x, y and z with `voxel_size`"
            )
        return as_edges(float(str(edges[0]))), None
    return None


def mapped(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, offset: int = 0, *, last: bool = True
) -> Callable[[Box], np.ndarray]:
    """A `read` for C-ordered values from `offset` on. It reads only the box.

    If they are the `last` thing in the file, they must fill it.
    """
    found, needed = path.stat().st_size - offset, math.prod(shape) * dtype.itemsize
    if found < needed or (last and found > needed) or offset < 0:
        raise InputError(
            f"its header announces {needed} bytes of values and there are {max(found, 0)}, so it "
            f"is {'truncated' if found < needed else 'damaged'}; copy or export it again, with one "
            "array a file"
        )
    return lambda box: np.memmap(path, dtype, "r", offset, shape)[box]


def inflated(file: IO[bytes], most: int) -> bytes:
    """At most so many bytes of the gzip or zlib stream that starts here, however long it is."""
    start, magic = file.tell(), file.read(2)
    file.seek(start)
    if magic == b"\x1f\x8b":
        return gzip.GzipFile(fileobj=file).read(most)
    return zlib.decompressobj().decompress(file.read(), most)


def as_array(
    content: bytes | bytearray | memoryview, shape: Sequence[int], dtype: np.dtype
) -> np.ndarray:
    """Unpacked values, which must be as many as the header announces."""
    if len(content) != (needed := math.prod(shape) * dtype.itemsize):
        found = "more" if len(content) > needed else len(content)
        raise InputError(
            f"its shape and type take {needed} bytes and it unpacks to {found}; correct them, or "
            "copy the file again if it is truncated or damaged"
        )
    return np.frombuffer(content, dtype).reshape(shape)


def header_text(content: bytes) -> str:
    """UTF-8, in which a stray byte is Latin-1, as older programs write the µ of µm."""
    return content.decode("utf-8-sig", "surrogateescape").translate(_STRAY_BYTES)


def data_file(header: Path, name: str) -> Path:
    """The file in which a detached header says that its values are."""
    if not (file := header.parent / name).is_file():
        raise InputError(f"its values are in {name}, which is no file here; keep the two together")
    return file
