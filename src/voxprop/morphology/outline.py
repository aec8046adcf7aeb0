"""The outline of a sample that lies in air, and how it differs from an inclusion in a matrix.

Both have a rim of one label. A sample also holds that label inside its outline, as many pores, and
its surface is cut flat through them. docs/samples.md has the rules and their error rates.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy  # which loads its parts on first use

from voxprop.morphology.inscribed import Box
from voxprop.morphology.seams import period, seam_across

NARROWEST = 10  # voxels across a sample
SPECKS = 0.05  # the share of the air that dust and noise may take
SHADOW = 0.1  # a column with less than this share of a typical one's solid is air
SQUARE = 0.95  # a cross-section that fills this much of its bounding box is that box
FRINGE = 0.15  # the deepest rough or tilted surface, as a share of the width
ROUND = 0.96  # the overlap of a round cross-section with the ellipse in its box
FEW_FEATURES, SOME_FEATURES, MANY_FEATURES = 0.5, 2, 6  # pores and loose grains in a slice
_MOST_VOXELS = 2**22  # in one scratch array


@dataclass(frozen=True, eq=False)
class Outline:
    """A prism in an image: the box around it and, unless it fills that, its cross-section.

    `section` is boolean, and has the box's shape but for a length of 1 along the prism's axis.
    """

    box: Box
    section: np.ndarray | None = None

    @property
    def axis(self) -> int | None:
        return None if self.section is None else int(np.argmin(self.section.shape))

    @property
    def is_round(self) -> bool:
        if self.section is None:
            return False
        x, y, z = np.ix_(*((2 * np.arange(n) + 1) / n - 1 for n in self.section.shape))
        ellipse = x**2 + y**2 + z**2 <= 1
        return bool((ellipse & self.section).sum() > ROUND * (ellipse | self.section).sum())

    def is_enclosed(self, image: tuple[int, ...]) -> bool:
        """Whether there is air on four sides of it, in an image of that shape."""
        sides = zip(self.box, image, strict=True)
        return self.is_round or sum(side.start > 0 and side.stop < n for side, n in sides) > 1


Verdict = Literal["sample", "unclear", "cell"]


def surrounding_labels(labels: np.ndarray) -> list[int]:
    """The labels that fill two or more parallel edges of the image. Only these can be air."""
    found = set()
    for axis in range(3):
        edges = np.moveaxis(labels, axis, 2)
        if min(edges.shape[:2]) < NARROWEST:
            continue
        lines = np.sort([edges[i, j] for i in (0, -1) for j in (0, -1)])
        medians = lines[:, lines.shape[1] // 2]
        filled = medians[(lines != medians[:, None]).mean(1) <= SPECKS].tolist()
        found |= {label for label in filled if filled.count(label) > 1}
    return sorted(found)


def find_outline(labels: np.ndarray, air: int) -> Outline | None:
    """The outline of a sample that is known to lie in `air`, the label of its pores too.

    Parameters
    ----------
    labels : ndarray, shape (x, y, z)
    air : int
        Every other label is called solid here.

    Returns
    -------
    Outline or None
        A box, or a prism with a convex cross-section along x, y or z, which lies inside a rough or
        tilted surface. None if the sample is of no such shape.
    """
    hull = _hull(_projections(labels, air))
    return hull and _Surface.of(labels, air, hull).outline


def judge(labels: np.ndarray, air: int) -> tuple[Verdict, Outline | None]:
    """Whether an image shows a sample in the label `air`, and if so its `find_outline`.

    The verdict "cell" is also that of a scan that fills its image. Only label 0 is ever taken for
    air: around another label, what looks like a sample is "unclear".
    """
    depths = _projections(labels, air)
    if (hull := _hull(depths)) is None:
        return "cell", None
    rims = [axis for axis, size in enumerate(labels[hull.box].shape) if size < labels.shape[axis]]
    if not (rims or hull.section is not None):
        return "cell", None
    # One slice shows too few pores for the rules below, and a sparse solid has a ragged hull.
    plane = air == 0 and labels.shape.count(1) == 1 and not _is_regular(labels[hull.box])
    if _is_designed(labels, air, depths, hull):
        return "unclear" if plane and _is_disc(labels, hull) else "cell", None

    surface = _Surface.of(labels, air, hull)
    features = features_per_slice(labels[hull.box], air)
    if features < SOME_FEATURES and surface.flat and _shows_phases(labels[hull.box], air):
        verdict: Verdict = "sample" if surface.outline and (rims or hull.is_round) else "cell"
    elif rims:
        verdict = _with_rim(labels, air, hull, surface, features, rims)
    else:
        verdict = _without_rim(labels, depths, hull, surface, features)
    if air != 0:
        # It is more often a matrix or a skin, so it must enclose what is plainly a sample.
        boxed = len(rims) > 1 and min(labels.shape) > 1 and surface.flat
        verdict = "unclear" if verdict == "sample" and (hull.is_round or boxed) else "cell"
    elif plane and verdict == "cell" and features:
        verdict = "unclear" if _is_disc(labels, hull) or _is_framed(labels, hull) else "cell"
    return verdict, surface.outline if verdict == "sample" else None


def features_per_slice(labels: np.ndarray, air: int) -> float:
    """Enclosed pores and separate pieces beyond the first, on average over some slices."""
    totals = []
    for plane in _some_slices(labels):
        solid = np.pad(plane != air, 1)
        pieces = scipy.ndimage.label(solid, np.ones((3, 3)))[1]
        totals.append(max(pieces - 1, 0) + scipy.ndimage.label(~solid)[1] - 1)
    return float(np.mean(totals)) if totals else 0.0


def _some_slices(labels: np.ndarray) -> list[np.ndarray]:
    stacks = (np.moveaxis(labels, axis, 0) for axis in range(3))
    return [
        stack[len(stack) * sixths // 6]
        for stack in stacks
        if min(stack.shape[1:]) >= NARROWEST
        for sixths in range(1, 6)
    ]


def _projections(labels: np.ndarray, air: int) -> list[np.ndarray]:
    """The number of solid voxels in each column along x, y and z; that axis keeps a length of 1."""
    kind, step = np.min_scalar_type(max(labels.shape)), max(_MOST_VOXELS // labels[0].size, 1)
    along_x, along_y, along_z = np.zeros((1, *labels.shape[1:]), kind), [], []
    for start in range(0, len(labels), step):
        solid = (labels[start : start + step] != air).view(np.uint8)
        along_x += solid.sum(0, kind)
        along_y.append(solid.sum(1, kind, keepdims=True))
        along_z.append(solid.sum(2, kind, keepdims=True))
    return [along_x, np.concatenate(along_y), np.concatenate(along_z)]


def _hull(depths: list[np.ndarray]) -> Outline | None:
    """The tightest prism around the solid, specks aside. None if it is too thin for a sample."""
    if not depths[0].any():
        return None
    shadows = [_shadow(depth) for depth in depths]
    box = []
    for axis in range(3):
        others = tuple({0, 1, 2} - {axis})
        taken = np.flatnonzero(np.any([shadows[k].any(others) for k in others], axis=0))
        box.append(slice(int(taken[0]), int(taken[-1]) + 1))
    sizes = [part.stop - part.start for part in box]
    image = np.broadcast_shapes(*(d.shape for d in depths))
    if any(size < min(NARROWEST, whole) for size, whole in zip(sizes, image, strict=True)):
        return None
    sections = [
        np.expand_dims(_convex(shadows[axis][_across(box, axis)].squeeze(axis)), axis)
        for axis in range(3)
        if min(np.delete(sizes, axis)) >= NARROWEST
    ]
    section = min(sections, key=np.mean, default=None)
    return Outline(tuple(box), None if section is None or section.mean() > SQUARE else section)


def _shadow(depth: np.ndarray) -> np.ndarray:
    """The columns that hold a part of the body, and not only specks."""
    shadow = depth > SHADOW * np.average(depth.astype(float), weights=depth)
    patches = scipy.ndimage.label(shadow, np.ones((3, 3, 3)))[0]
    shares = np.bincount(patches.ravel(), (depth * shadow).ravel()) / depth.sum()
    return (shares > 0.01)[patches] if shares.max() > 0.5 else shadow


def _across(box: Box | list[slice], axis: int) -> Box:
    return tuple(slice(None) if other == axis else part for other, part in enumerate(box))


def _convex(shadow: np.ndarray) -> np.ndarray:
    """The pixels whose centres lie in the convex hull of those that are set."""
    if shadow[:: len(shadow) - 1, :: shadow.shape[1] - 1].all() or not shadow.any():
        return np.ones_like(shadow)
    rows = np.flatnonzero(shadow.any(1))
    ends = shadow[rows].argmax(1), shadow.shape[1] - 1 - shadow[rows, ::-1].argmax(1)
    points = np.column_stack([np.tile(rows, 2), np.concatenate(ends)])
    grown = points[:, None] + 1e-3 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])  # never flat
    down, right, offset = scipy.spatial.ConvexHull(grown.reshape(-1, 2)).equations.T
    reach = -(np.outer(np.arange(len(shadow)), down) + offset) / np.where(right, right, 1e-30)
    first, last = reach[:, right < 0].max(1), reach[:, right >= 0].min(1)
    columns = np.arange(shadow.shape[1])
    return (first[:, None] <= columns) & (columns <= last[:, None])


@dataclass(frozen=True)
class _Surface:
    """What the layers under a hull's surface show. `outline` is None if they never level off."""

    outline: Outline | None
    flat: bool  # the outermost layer is nearly as solid as the inside
    sharp: bool  # and there is no fringe
    sealed: bool  # no pores open on it

    @staticmethod
    def of(labels: np.ndarray, air: int, hull: Outline) -> "_Surface":
        inner, section = labels[hull.box], hull.section
        depths = _projections(inner, air)
        axis, share = hull.axis, 1.0 if section is None else float(section.mean())
        profiles, box = [], list(hull.box)
        for normal in range(3) if axis is None else [axis]:
            others = tuple({0, 1, 2} - {normal})
            means = depths[others[0]].sum(others) * inner.shape[normal] / inner.size / share
            start, stop = box[normal].start, box[normal].stop
            for end, rim in enumerate((start > 0, stop < labels.shape[normal])):
                if rim:
                    profiles.append((means[::-1] if end else means)[: len(means) // 2])
                    depth = _fringe(profiles[-1]) or 0
                    start, stop = (start, stop - depth) if end else (start + depth, stop)
            box[normal] = slice(start, stop)
        if section is not None and axis is not None:
            rings = np.ceil(scipy.ndimage.distance_transform_edt(np.pad(section.squeeze(axis), 1)))
            rings = rings[1:-1, 1:-1].astype(int).reshape(section.shape)
            solid = np.bincount(rings.ravel(), depths[axis].ravel() / inner.shape[axis])
            profiles.append(solid[1:] / np.bincount(rings.ravel())[1:].clip(1))
            section = rings > (_fringe(profiles[-1]) or 0)

        if not profiles:
            return _Surface(hull, flat=True, sharp=True, sealed=False)
        fringes = [_fringe(profile) for profile in profiles]
        outer, level = np.array([(profile[0], _level(profile)) for profile in profiles]).T
        return _Surface(
            None if None in fringes else Outline(tuple(box), section),
            flat=bool(outer.sum() > 0.5 * level.sum() and (outer > 0.2 * level).all()),
            sharp=set(fringes) == {0},
            sealed=bool((1 - outer).sum() < 0.1 * (1 - level).sum()),
        )


def _level(profile: np.ndarray) -> float:
    """The solid fraction between the deepest fringe and the middle, where layers are small."""
    return float(profile[int(2 * FRINGE * len(profile)) : -(len(profile) // 5) or None].mean())


def _fringe(profile: np.ndarray) -> int | None:
    """The number of layers that air reaches into, from their solid fractions."""
    if len(profile) < 3:
        return None
    level = _level(profile)
    # Layers differ by chance, and more so in a small sample.
    chance = np.clip(4 * np.ediff1d(profile[len(profile) // 3 :]).std(), 0.1 * level, 0.2 * level)
    below = min(profile[:4].max() - 2 * chance, 0.8 * level)
    if profile[0] >= max(profile[1] - chance, below, 0.3 * level):
        return 0
    full = np.flatnonzero(profile[: round(2 * FRINGE * len(profile))] >= 0.95 * level)
    return int(full[0]) + 1 if full.size else None


def _is_designed(labels: np.ndarray, air: int, depths: list[np.ndarray], hull: Outline) -> bool:
    """Whether a rim is only the gap in an array of inclusions, or is bridged by thin struts."""
    for axis, part in enumerate(hull.box):
        if not (margin := labels.shape[axis] - (part.stop - part.start)):
            continue
        first, last = (np.moveaxis(labels, axis, 0)[end] != air for end in (0, -1))
        if (first & last).sum() > 0.3 * (first | last).sum():
            return True
        others = tuple({0, 1, 2} - {axis})
        taken = np.ravel(depths[others[0]].any(others))[part]
        gap = np.ediff1d(np.flatnonzero(taken)).max() - 1
        if gap >= max(margin - 1, 1) or 2 * period(labels, axis) <= labels.shape[axis]:
            return True
    return False


def _with_rim(
    labels: np.ndarray, air: int, hull: Outline, surface: _Surface, features: float, rims: list[int]
) -> Verdict:
    inner, many = labels[hull.box], features >= MANY_FEATURES
    touched = [axis for axis in range(3) if axis not in rims and labels.shape[axis] > 1]
    cut_off = any(seam_across(labels, axis).rough for axis in touched)
    if features and cut_off and hull.is_round:  # a core, which may be tilted, or grains in a tube
        plain = surface.outline and features >= SOME_FEATURES and not surface.sealed
        return "sample" if plain else "unclear"
    cut = surface.flat and surface.sharp
    if features and cut_off and cut and hull.section is None and min(labels.shape) > 1:
        return "sample"  # a scan with blank slices
    if features < FEW_FEATURES:  # a sphere or a fibre
        return "cell"
    if surface.sealed:  # a hollow or porous one, or a sample in a sleeve
        return "unclear" if many and not _is_regular(inner) else "cell"

    enclosed = hull.is_enclosed(labels.shape)
    if not enclosed and (min(labels.shape) == 1 or not (many or hull.section is None)):
        return "cell"  # as on a small crop, one of whose faces lies in a pore
    if cut and many and (hull.section is None or hull.is_round):
        return "sample"
    if _is_loose(inner, air):  # particles in a matrix
        return "cell"
    if min(labels.shape) == 1 and not (many or (cut and features >= SOME_FEATURES)):
        return "cell"  # as for a few fibres
    if features < SOME_FEATURES:
        return "unclear" if cut and enclosed and not _is_regular(inner) else "cell"
    if not many and cut:
        return "unclear" if _is_regular(inner) else "sample"
    if touched and not cut_off and not (many and surface.flat):  # a tube, a yarn or a weave
        return "cell"
    if not many:
        return "unclear" if enclosed and not _is_regular(inner) else "cell"
    return "sample" if surface.outline and (surface.flat or cut_off or hull.is_round) else "unclear"


def _without_rim(
    labels: np.ndarray, depths: list[np.ndarray], hull: Outline, surface: _Surface, features: float
) -> Verdict:
    """A core that touches the image's sides, unless its empty corners are pores like others."""
    assert hull.axis is not None and hull.section is not None
    corners = np.squeeze(hull.section, hull.axis)
    if corners[:: len(corners) - 1, :: corners.shape[1] - 1].any() or not features:
        return "cell"
    opaque = (depths[hull.axis][hull.section] > 0).mean() > 1 - SPECKS
    cut_off = seam_across(labels, hull.axis).rough or labels.shape[hull.axis] == 1
    signs = sum(map(bool, (hull.is_round, opaque, cut_off)))
    if signs < 2 or (signs == 2 and features < MANY_FEATURES):
        return "cell"
    if surface.outline and features >= SOME_FEATURES and not surface.sealed:
        return "sample"
    return "unclear" if signs == 3 and labels.shape[hull.axis] > 1 else "cell"


def _is_framed(labels: np.ndarray, hull: Outline) -> bool:
    """Whether a 2D image has air on all four sides of a rectangle that cuts through its solid."""
    solid = labels[hull.box].squeeze() != 0
    frame = np.concatenate([solid[0], solid[:, -1], solid[-1, ::-1], solid[::-1, 0]])
    cut = _chords(frame) >= MANY_FEATURES and frame.mean() > 0.7 * solid.mean()
    return bool(cut and _margins(labels, hull).all())


def _is_disc(labels: np.ndarray, hull: Outline) -> bool:
    """Whether the solid of a 2D image ends on a circle that cuts through it and its pores."""
    if hull.section is None:
        return False
    solid, section = labels[hull.box].squeeze() != 0, hull.section.squeeze()
    centre, radius = _enclosing_circle(np.argwhere(section > scipy.ndimage.binary_erosion(section)))
    room = (_margins(labels, hull) + np.array([centre, solid.shape - centre - 1])).min()
    area = np.pi * (radius + 0.5) ** 2
    if not NARROWEST <= radius <= room + 1.5 or section.sum() < 0.8 * area:
        return False
    angles = np.linspace(0, 2 * np.pi, round(2 * np.pi * radius), endpoint=False)
    circle = centre[:, None] + (radius - 1) * np.array([np.cos(angles), np.sin(angles)])
    rim = scipy.ndimage.map_coordinates(solid, circle, order=0, mode="nearest")
    if hull.is_round and features_per_slice(labels[hull.box], 0) >= SOME_FEATURES:
        return True
    return bool(_chords(rim) >= MANY_FEATURES and rim.mean() > 0.5 * solid.sum() / area)


def _margins(labels: np.ndarray, hull: Outline) -> np.ndarray:
    """The air before and after the hull of a 2D image, shape (2 ends, 2 axes)."""
    sides = zip(hull.box, labels.shape, strict=True)
    return np.transpose([(part.start, size - part.stop) for part, size in sides if size > 1])


def _chords(line: np.ndarray) -> int:
    """The runs of solid on a closed line of pixels."""
    return int(np.count_nonzero(line > np.roll(line, 1)))


def _enclosing_circle(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of the smallest circle around points of shape (n, 2)."""
    found = scipy.optimize.minimize(
        lambda centre: np.hypot(*(points - centre).T).max(), points.mean(0), method="Nelder-Mead"
    )
    return found.x, found.fun


def _shows_phases(inner: np.ndarray, air: int) -> bool:
    """Whether a body without pores of the label `air` is cut through many grains of another."""
    slices = _some_slices(inner)
    held = np.concatenate([plane[plane != air] for plane in slices])
    found, counts = np.unique(held, return_counts=True)
    if len(found) < 2 or features_per_slice(inner, label := found[counts.argmax()]) < MANY_FEATURES:
        return False
    outer = [
        plane[(plane != air) & ~scipy.ndimage.binary_erosion(plane != air)] for plane in slices
    ]
    shown, shares = (np.concatenate(outer) == label).mean(), counts.max() / len(held)
    return bool(shown > shares / 4 and 1 - shown > (1 - shares) / 4)


def _is_loose(inner: np.ndarray, air: int) -> bool:
    """Whether no piece holds half of the solid."""
    step = int(np.ceil((inner.size / _MOST_VOXELS) ** (1 / 3)))
    sizes = np.bincount(scipy.ndimage.label(inner[::step, ::step, ::step] != air)[0].ravel())[1:]
    return bool(2 * sizes.max(initial=0) <= sizes.sum())


def _is_regular(inner: np.ndarray) -> bool:
    """Whether a body is drawn and not scanned: it is its own mirror image across some axis."""
    stacks = (np.moveaxis(inner, axis, 0) for axis in range(3) if inner.shape[axis] > 1)
    return any(all(map(np.array_equal, stack, stack[::-1])) for stack in stacks)
