"""The labels, shapes, voxel size and volume fractions of a dataset's volumes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.prediction.percolation import magnitude
from voxprop.properties.base import Property, naming
from voxprop.properties.sample import box_inside, find_sample
from voxprop.runtime.code import resolve
from voxprop.volume import load
from voxprop.volume.core import Volume
from voxprop.volume.spacing import METRES, as_edges

Facts = dict[str, Any]
MOST_LABELS = 16


def kind_of(path: Path) -> str:
    """The file's suffix, or "folder"."""
    return "folder" if path.is_dir() else path.suffix.lower().replace(".tiff", ".tif")


def as_zeros_and_ones(volume: Volume, named: Collection[str]) -> Volume:
    """A black and white image as 0 and 1, unless 255 is among the `named` labels."""
    if "255" in named or set(volume.counts()) != {0, 255}:
        return volume
    return replace(volume, labels=volume.labels != 0)


def study_sample(
    volume: Volume, labeller: Mapping[str, Any] | None, materials: Mapping[str, Any]
) -> Volume:
    """The sample in an image, as a study's labeller finds it: that has a `path` and `options`."""
    measured = getattr(resolve(labeller["path"]), "property", None) if labeller else None
    if not (labeller and isinstance(measured, Property)):
        return find_sample(volume, use="fractions")
    options, shown = measured.defaults | labeller["options"], as_zeros_and_ones(volume, materials)
    stored = {1: 255} if shown is not volume else {}  # the options name the labels 0 and 1
    pores = np.ravel(options[measured.pores]).tolist() if measured.pores else []
    phases = {int(label): magnitude(m) for label, m in materials.items()}
    if volume.orientations and not all(m.keys() & {"E", "k"} for m in materials.values()):
        raise InputError(
            "a study keeps a volume's labels, and not its grains' orientations; measure the files "
            "into a table, and give the study that as `labels`"
        )
    return find_sample(
        volume,
        "periodic" if options.get("boundary") == "periodic" else None,
        {stored.get(label, label): value for label, value in phases.items()},
        measured.use,
        tuple(stored.get(label, label) for label in pores),
        options.get("axis"),
    )


def read_sample(
    file: Path,
    reading: Mapping[str, Any],
    labeller: Mapping[str, Any] | None,
    materials: Mapping[str, Any],
) -> Volume:
    """The `study_sample` in a file."""
    volume = load(file, **reading)
    with naming(file):
        return as_zeros_and_ones(study_sample(volume, labeller, materials), materials)


def check_labels(facts: Mapping[str, Facts], named: Collection[str]) -> None:
    """Refuse too many labels, and one without a material if any are `named`."""
    seen: set[str] = set()
    for file, found in facts.items():
        seen |= set(found["fractions"])
        if named and (unnamed := sorted(seen - {"0", *named})):
            raise InputError(f"{file}: label {unnamed[0]} has no material; name it in `phases`")
        if len(seen) > MOST_LABELS:
            raise InputError(
                f"{file}: the volumes have over {MOST_LABELS} labels; give one label a phase, or "
                "segment them with `threshold`"
            )


def facts(volume: Volume) -> Facts:
    volume = box_inside(volume)  # which is what descriptors and models get
    return {
        "shape": volume.labels.shape,
        "voxel_size": volume.voxel_size,
        "unit": volume.unit,
        "fractions": {str(label): share for label, share in volume.fractions().items()},
        "colours": {str(label): colour for label, colour in volume.colours.items()},
    }


def of(volumes: Mapping[str, Facts]) -> Facts:
    """The ranges of the named volumes' facts. They must share one voxel size."""
    (first_name, first), *_ = volumes.items()
    colours: dict[str, str] = {}
    for name, other in volumes.items():
        check_colours(colours, other["colours"], name)
        colours |= other["colours"]
        # Sizes without a unit are taken to share one, or a measured length would mix two.
        known, given = (each | {"unit": each["unit"] or "m"} for each in (first, other))
        if bool(other["unit"]) != bool(first["unit"]) or not same_voxels(known, given):
            raise InputError(
                f"{name} has voxels of {voxel_text(other)} and {first_name} of "
                f"{voxel_text(first)}; resample them to one size, or state it with `voxel_size`"
            )
    shapes = np.array([found["shape"] for found in volumes.values()])
    labels = sorted({label for found in volumes.values() for label in found["fractions"]}, key=int)
    shares = {n: [found["fractions"].get(n, 0) for found in volumes.values()] for n in labels}
    return {
        "smallest": shapes.min(0).tolist(),
        "largest": shapes.max(0).tolist(),
        "voxel_size": first["voxel_size"],
        "unit": first["unit"],
        "fractions": {label: [min(found), max(found)] for label, found in shares.items()},
        "colours": colours,
    }


def without_test_set(volumes: Mapping[str, Facts], learnt: Collection[str]) -> Facts:
    """`of` the volumes that are `learnt` from. The others must have their voxels and labels."""
    every, found = of(volumes), of({name: volumes[name] for name in learnt})
    if new := [label for label in every["fractions"] if label not in found["fractions"]]:
        raise InputError(f"only the test set has label {new[0]}; give it the study's labels")
    return found


def check_colours(known: Mapping[str, str], other: Mapping[str, str], name: str) -> None:
    """An image that lacks a colour numbers the others differently."""
    for label, colour in other.items():
        if known.get(label, colour) != colour:
            raise InputError(
                f"label {label} is the colour {colour} in {name} and {known[label]} in the study's "
                "other images; number the colours with `colours`"
            )


def same_voxels(known: Facts, other: Facts) -> bool:
    """Within 2%. Where the known ones have no unit, only the proportions count."""
    ratios = np.divide(other["voxel_size"], known["voxel_size"])
    if known["unit"] is None:
        return bool(ratios.max() < 1.02 * ratios.min())
    scale = METRES.get(other["unit"], np.nan) / METRES[known["unit"]]
    return bool(np.allclose(ratios * scale, 1, rtol=0.02))


def in_unit_of(known: Facts, volume: Volume) -> Volume:
    """The volume with its voxel size in a survey's unit, so that measured lengths compare.

    A survey without a unit counts lengths by its own voxel, whatever the size of the volume's.
    """
    if known["unit"] is None:
        factor = known["voxel_size"][0] / volume.voxel_size[0]
    elif volume.unit:
        factor = METRES[volume.unit] / METRES[known["unit"]]
    else:
        raise InputError(
            f"the voxel size has no unit, and the study's is in {known['unit']}; "
            "state it with `voxel_size`"
        )
    edges = as_edges([edge * factor for edge in volume.voxel_size])
    return replace(volume, voxel_size=edges, unit=known["unit"], segmented=True)


def voxel_text(found: Facts) -> str:
    edges = " x ".join(f"{edge:g}" for edge in found["voxel_size"])
    return f"{edges} {found['unit'] or '(no unit)'}"
