"""Which voxels of an image are the specimen, for a kind of measurement; and when to refuse."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import scipy  # which loads its parts on first use

from voxprop.errors import InputError
from voxprop.morphology import air
from voxprop.morphology.bypass import find_bypass
from voxprop.morphology.chords import NARROWEST, features_per_slice
from voxprop.morphology.inscribed import core_axis, largest_circle
from voxprop.physics.boundary import may_be_cell
from voxprop.physics.elasticity.graded import PowerLaw, is_graded
from voxprop.physics.phases import phase_name
from voxprop.volume.core import Volume
from voxprop.volume.region import Region

if TYPE_CHECKING:
    from voxprop.morphology.outline import Outline

Use = Literal["mechanics", "fractions", "conduction", "flow"]
SOFT = 0.02  # of a power law's high moduli: what is softer may be a bath


class UnclearOutline(InputError):
    """The image does not show which of its voxels are the specimen."""


@dataclass(frozen=True)
class Purpose:
    """What a measurement says of the labels.

    Attributes
    ----------
    use : Use
        As for `find_sample`.
    pores : tuple of int
        The labels in which a bypass would matter, if any.
    empty : frozenset of int
        The labels that are air wherever they lie around a specimen.
    doubtful : frozenset of int
        Those that are air where they enclose one, and may be a skin where they are a layer.
    graded : bool
        Grey values give the moduli, so the image is a scan.
    pressed : str, optional
        The axis of a test's load.
    """

    use: Use
    pores: tuple[int, ...]
    empty: frozenset[int]
    doubtful: frozenset[int]
    graded: bool = False
    pressed: str | None = None

    @staticmethod
    def of(
        use: Use,
        pores: tuple[int, ...],
        phases: Mapping[int, Any],
        outside: int | None,
        axis: str | None = None,
    ) -> "Purpose":
        """Without `pores` the pore space is the label `outside`, or else label 0."""
        named = {0: 0} | {n: getattr(material, "E", material) for n, material in phases.items()}
        named = {n: np.trace(value) / 3 if np.ndim(value) else value for n, value in named.items()}
        void = frozenset(label for label, value in named.items() if not value)
        if use == "mechanics":
            return Purpose(use, (), void, frozenset(), is_graded(phases.values()), axis)
        if not pores and (not phases or named.get(outside or 0) == max(named.values())):
            pores = (outside or 0,)  # of several conductors, only the best is a short circuit
        # Only a fluid is sure to be in pores. An insulator is solid as often as not.
        empty = frozenset(pores) if use == "flow" else void & {0}
        return Purpose(use, pores, empty, frozenset({0, *pores}))

    @property
    def jacketed(self) -> bool:
        return self.use in ("conduction", "flow")


def without_air(volume: Volume, purpose: Purpose) -> Volume:
    """The whole image, with the specimen's mask if there is air. Its region may name that label."""
    labels, region = volume.labels, volume.region
    if region and region.outside is not None:
        from voxprop.morphology.outline import Outline  # loads numba

        label, outline = region.outside, Outline.of(labels != region.outside)
    elif found := _search(labels, purpose):
        label, outline = found
        region = replace(region or Region(labels.shape), source="found", outside=label)
    else:
        return volume

    if purpose.use != "mechanics" and outline.has_skin() and (held := outline.held()):
        outline, region = held, replace(region, skin="left out")
    if outline.has_skin():
        region = replace(region, skin="counted")
    if purpose.jacketed and region.skin == "counted":
        raise UnclearOutline(
            "the specimen has a skin without pores, which may be a sleeve or its own; state what "
            f"is to be measured with {_cylinder_in(outline.under_skin(), volume)}`mask`"
        )
    inside = outline.jacket() if purpose.jacketed else outline.mask()
    if not inside.any():
        raise UnclearOutline(
            f"label {label} leaves no body that is several pores wide; state the specimen with "
            '`mask`, or give `mask="none"` for the whole image'
        )
    if purpose.use != "mechanics" and region.source == "found" and outline.is_parted():
        raise UnclearOutline(
            f"a gap of label {label} parts the specimen; state one part with "
            f"{_cylinder_in(inside, volume)}`mask`, or state the whole and give "
            "`allow_bypass=True` if the gap is a fracture"
        )
    if _is_air_alone(labels, label, purpose):
        inside = labels != label if region.source == "outside" else inside & (labels != label)
    return replace(volume, mask=inside, region=region, segmented=True)


def _search(labels: np.ndarray, purpose: Purpose) -> "tuple[int, Outline] | None":
    """The label of the air and the outline in it.

    A label that is not known to be empty may be a matrix or a skin.
    """
    for label in air.surrounding_labels(labels):
        encloses, empty = air.encloses(labels, label), label in purpose.empty
        if not (empty or encloses or label in {0, *purpose.doubtful}):
            continue
        verdict, outline = air.judge(labels, label)
        if outline is None and empty and _is_free_body(labels, label, purpose):
            from voxprop.morphology.outline import Outline  # loads numba

            return label, Outline.of(labels != label)
        if outline is None or (verdict == "unclear" and not (empty or label in purpose.pores)):
            continue
        if verdict == "specimen" and (empty or (encloses and label in purpose.doubtful)):
            return label, outline
        raise UnclearOutline(
            f"label {label} lies around the rest, and may be air or a part of the material; give "
            f'`outside={label}` for a sample, or `mask="none"` for the whole image'
        )
    return None


def _is_free_body(labels: np.ndarray, label: int, purpose: Purpose) -> bool:
    """A dense body in air is no cell of a fibre in a grey scan, nor if it joins two platens."""
    if not purpose.graded:
        if purpose.pressed not in ("x", "y", "z"):
            return False
        if any((labels.take(end, "xyz".index(purpose.pressed)) == label).all() for end in (0, -1)):
            return False
    return air.stands_free(labels, label)


def refuse_bath(volume: Volume, phases: Mapping[int, Any]) -> None:
    """Raise if what a `PowerLaw` makes very soft lies around the rest, as water or noisy air does.

    Its outline is not taken as found, since a body's own soft parts may lie at its surface.
    """
    laws = {label: each for label, each in phases.items() if isinstance(each, PowerLaw)}
    if not laws or volume.grey is None:
        return
    stiff = np.isin(volume.labels, [label for label, each in phases.items() if not each.is_void])
    for label, law in laws.items():
        if (grey := volume.grey[own := volume.labels == label]).size:
            young = law.young(grey)
            stiff[own] = young > SOFT * np.quantile(young, 0.99)
    if 0 not in air.surrounding_labels(labels := stiff.view(np.uint8)):
        return
    dense = air.encloses(labels, 0) and features_per_slice(labels, 0) < air.FEW_FEATURES
    free = air.stands_free(labels, 0) or (dense and not may_be_cell(labels))
    if free or air.judge(labels, 0)[0] != "whole":
        raise UnclearOutline(
            "something soft or empty lies around the rest, and may be water or air; state the "
            "specimen with `cylinder` or `mask`, make the rest void with `threshold`, or give "
            '`mask="none"` for the whole image'
        )


def _is_air_alone(labels: np.ndarray, label: int, purpose: Purpose) -> bool:
    """Whether the pores have another label than the air, or there are none among several solids."""
    some = labels.ravel()[:: labels.size // 2**16 | 1]
    if label in purpose.empty and len(np.unique(some)) <= 2:
        return False
    return features_per_slice(labels != label, False) < air.FEW_FEATURES


def refuse_bypass(sample: Volume, purpose: Purpose) -> None:
    """Raise if the pores of a sample, cropped to its outline, hold a channel that may be air."""
    if not purpose.pores:
        return
    pore = reduce(np.logical_or, (sample.labels == label for label in purpose.pores))
    if sample.mask is not None:
        pore &= sample.mask
    if not (bypass := find_bypass(sample.labels, pore, purpose.pores[0], sample.mask is not None)):
        return
    if sample.mask is None and may_be_cell(sample.labels):
        return
    near = scipy.ndimage.maximum_filter(bypass.lines, 3)
    clear = np.broadcast_to(~np.expand_dims(near, bypass.axis), pore.shape)
    cylinder = _cylinder_in(
        clear if sample.mask is None else clear & sample.mask, sample, bypass.axis
    )
    meant = '`mask="none"`' if sample.region is None else "`allow_bypass=True`"
    pores = purpose.pores if len(purpose.pores) > 1 else purpose.pores[0]
    raise UnclearOutline(
        f"{phase_name(pores)} runs straight through the sample along {'xyz'[bypass.axis]}, on "
        f"{np.count_nonzero(bypass.lines):,} lines, as beside a holder or in a groove; measure "
        f"beside them with {cylinder}`mask`, or give {meant} if they belong to the material"
    )


def _cylinder_in(inside: np.ndarray, volume: Volume, axis: int | None = None) -> str:
    """The words that offer the widest cylinder in a mask of the volume, unless that is too thin."""
    if 1 in inside.shape:
        axis = inside.shape.index(1)
    elif axis is None and (not inside.any() or (axis := core_axis(inside)) is None):
        axis = 2
    first, second = np.delete(volume.voxel_size, axis)
    centre, radius = largest_circle(np.all(inside, axis), second / first)
    if radius < NARROWEST / 2:
        return ""
    start = np.delete(volume.region.start if volume.region else (0, 0, 0), axis)
    numbers = ",".join(map(str, (*(start + centre), radius)))
    return f'`cylinder="{numbers}{"" if axis == 2 else "," + "xyz"[axis]}"` or '
