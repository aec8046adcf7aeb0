"""Whether a label that lies around the rest of an image is air around a specimen.

A unit cell of an inclusion has such a rim too, and a crop can have a pore at each corner. A
specimen differs in that it is several pores wide, and that its surface is cut through its grains.
benchmarks/outlines.md has the error rates.
"""

from typing import TYPE_CHECKING, Literal

import numpy as np
import scipy  # which loads its parts on first use

from voxprop.morphology.bypass import COARSE, FEW, Bypass, find_bypass
from voxprop.morphology.chords import NARROWEST, features_per_slice, pores_across
from voxprop.morphology.inscribed import Box, bounding_box
from voxprop.morphology.seams import seam_across

if TYPE_CHECKING:
    from voxprop.morphology.outline import Outline

Verdict = Literal["specimen", "unclear", "whole"]

DUST = 0.05  # the share of the air that specks may take
FEW_FEATURES, MANY_FEATURES = 2, 6  # pores and grains in a slice
# `Outline.cut` of a surface that is cut through its grains, and of one that fades into the air as a
# graded layer does.
CUT, FADES = 0.9, 0.45
FILLED = 0.85  # of a scanner's circle: the least that a 2D body's envelope takes
MISSED = 2.5  # features: chance does not leave out as many beyond a circle
ROUND = 0.94  # the overlap of a round cross-section with the ellipse in its box
# By dimensions, the least evidence in pores: of a specimen, and of an image that is refused.
CERTAIN, DOUBTFUL = {2: 3.0, 3: 1.9}, {2: 2.0, 3: 1.55}


def surrounding_labels(labels: np.ndarray) -> list[int]:
    """The labels that fill two or more parallel edges of the image. Only these can be air."""
    return sorted(
        {label for edges in _filled_edges(labels) for label in edges if edges.count(label) > 1}
    )


def encloses(labels: np.ndarray, label: int) -> bool:
    """Whether a label fills four parallel edges, other than as layers across one axis."""
    faces = ((facing == label).mean() > 1 - DUST for facing in _faces(labels))
    layered = {number // 2 for number, filled in enumerate(faces) if filled}
    return len(layered) != 1 and [label] * 4 in _filled_edges(labels)


def stands_free(labels: np.ndarray, air: int) -> bool:
    """Whether one body is clear of all the image's sides about some axis, or is a dense cylinder.

    `judge` takes such a body for the cell of a fibre, if it shows few pores.
    """
    solid = labels != air
    if not solid.any() or any(_gaps(solid[bounding_box(solid)], axis) for axis in range(3)):
        return False
    sides = [axis for axis in range(3) if solid.shape[axis] > 1]
    clear = sum(not solid.take([0, -1], side).any() for side in sides)
    if clear >= max(len(sides) - 1, 1):
        return True
    return len(sides) == 3 and any(
        _is_round(solid.all(a)) and _is_round(solid.any(a)) for a in sides
    )


def judge(labels: np.ndarray, air: int) -> tuple[Verdict, "Outline | None"]:
    """What an image shows, if one of its `surrounding_labels` is `air`, and the outline in it.

    The verdict "whole" is that of a unit cell, and of a scan that fills its image.
    """
    from voxprop.morphology.outline import Outline  # loads numba

    solid = labels != air
    periodic = not any(seam_across(labels, axis).rough for axis in range(3))
    # Along how many axes the solid goes on into the next cell. A 2D image's rows meet by chance.
    faces = _faces(solid) if periodic and 1 not in solid.shape else []
    wraps = sum((first & last).any() for first, last in zip(faces[::2], faces[1::2], strict=True))
    if not solid.any() or (wraps == 3 and not any(_within_ellipse(solid.any(a)) for a in range(3))):
        return "whole", None  # as most cells are, which saves the time of an outline

    outline = Outline.of(solid)
    box = bounding_box(inside := outline.envelope)
    body = np.where(solid[box], labels[box], labels.dtype.type(air))
    features = features_per_slice(body, air)
    if inside.all() or features < FEW_FEATURES or (features < MANY_FEATURES and _is_drawn(body)):
        return "whole", None
    gaps = [_gaps(outline.solid[box], axis) for axis in range(3)]
    if max(gaps) > FEW:  # plates or channels in a row
        return "whole", None
    if _ends_on_circle(inside, features) or any(
        _is_round(np.any(inside[box], a)) for a in range(3)
    ):
        return "specimen", outline
    if wraps == 3 or (periodic and _is_loose(outline, box, gaps)):
        return "whole", None
    if wraps == 2:  # a sheet that repeats in its plane, as a woven ply does
        return ("whole", None) if outline.cut() < CUT else ("unclear", outline)
    verdict = _by_size(outline, features, None if periodic else find_bypass(labels, ~solid, air))
    return verdict, None if verdict == "whole" else outline


def _by_size(outline: "Outline", features: float, bypass: Bypass | None) -> Verdict:
    """The verdict on a body of any shape. The wider it is in pores, the less its air is chance.

    Its width counts less as its surface misses the grains, and as less of that meets the air. The
    powers were fitted to crops and specimens; a 2D image has far more empty corners by chance.
    """
    dimensions, cut = 3 - outline.solid.shape.count(1), outline.cut()
    edge, exposed = np.count_nonzero(outline.envelope) ** (1 / dimensions), _share_in_air(outline)
    width = pores_across(edge, outline.chords, features)
    evidence = width * (cut * exposed if dimensions == 2 else cut**0.5 * exposed**0.25)
    gap = bypass and bypass.lines.sum() > outline.pores.widest ** (dimensions - 1)
    ends = cut >= FADES or max(side.depth.min() for side in outline.sides) > outline.pores.widest
    if ends and (evidence >= CERTAIN[dimensions] or (gap and width >= COARSE["crop"])):
        return "specimen"
    return "unclear" if bypass or evidence >= DOUBTFUL[dimensions] else "whole"


def _gaps(solid: np.ndarray, axis: int) -> int:
    """The number of empty layers that part a body across an axis."""
    filled = np.any(solid, tuple({0, 1, 2} - {axis}))
    return int(np.count_nonzero(filled[1:] < filled[:-1]))


def _is_drawn(body: np.ndarray) -> bool:
    """Whether it is its own mirror image, as a coated fibre or a lattice is."""
    return any(np.array_equal(body, np.flip(body, a)) for a in range(3) if body.shape[a] > 1)


def _share_in_air(outline: "Outline") -> float:
    """Of the body's surface, as the image's faces see it."""
    inside = outline.envelope
    surface = sum(2 * inside.any(axis).sum() for axis in range(3) if inside.shape[axis] > 1)
    return sum(profile.area for profile in outline.profiles) / surface


def _is_loose(outline: "Outline", box: Box, gaps: list[int]) -> bool:
    """Whether the solid in its bounding box is particles in a matrix: no piece holds half of it.

    The pieces of a 2D image may be joined outside its plane. So they must also stand in rows and
    columns, or else be whole, inside a rim that is no wider than the gaps between them.
    """
    sizes, solid = outline.runs.sizes(), outline.solid[box]
    if 2 * sizes.max() >= sizes.sum() or 1 not in solid.shape:
        return bool(2 * sizes.max() < sizes.sum())
    in_rows = np.count_nonzero(gaps) > 1
    whole = np.concatenate(_faces(solid), None).mean() < solid.mean() / 2
    rim = min(n - size for n, size in zip(outline.solid.shape, solid.shape, strict=True) if n > 1)
    return bool(in_rows or (whole and 0 < rim <= outline.pores.widest))


def _filled_edges(labels: np.ndarray) -> list[list[int]]:
    """By axis, the label of each edge along it that has only one."""
    found = []
    for axis in range(3):
        edges = np.moveaxis(labels, axis, 2)
        if min(edges.shape[:2]) >= NARROWEST:
            lines = np.sort([edges[i, j] for i in (0, -1) for j in (0, -1)])
            medians = lines[:, lines.shape[1] // 2]
            found.append(medians[(lines != medians[:, None]).mean(1) <= DUST].tolist())
    return found


def _faces(image: np.ndarray) -> list[np.ndarray]:
    axes = (axis for axis in range(3) if image.shape[axis] > 1)
    return [np.moveaxis(image, axis, 0)[end] for axis in axes for end in (0, -1)]


def _ellipse(shape: tuple[int, ...]) -> np.ndarray:
    x, y = np.ix_(*((2 * np.arange(size, dtype=np.float32) + 1) / size - 1 for size in shape))
    return x**2 + y**2 <= 1


def _within_ellipse(shadow: np.ndarray) -> bool:
    return min(shadow.shape) >= NARROWEST and bool(shadow[~_ellipse(shadow.shape)].mean() < 0.2)


def _ends_on_circle(inside: np.ndarray, features: float) -> bool:
    """Whether a 2D body fills a circle about the image's centre, which leaves its corners empty."""
    if 1 not in inside.shape:
        return False
    x, y, z = np.ix_(*(np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in inside.shape))
    squares = x**2 + y**2 + z**2
    circle = squares <= squares[inside].max()
    return bool(inside.sum() > FILLED * circle.sum() and features * (1 - circle.mean()) >= MISSED)


def _is_round(shadow: np.ndarray) -> bool:
    ellipse = _ellipse(shadow.shape)
    shadow = scipy.ndimage.binary_fill_holes(shadow)
    overlap = (ellipse & shadow).sum() / (ellipse | shadow).sum()
    return min(shadow.shape) >= NARROWEST and bool(overlap > ROUND)
