"""The descriptor `classical`: each target by the textbook's law, up to a constant."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.morphology.sections import pairs_apart
from voxprop.prediction.percolation import Labeller
from voxprop.volume.core import Volume

LAWS = {
    "property.permeability": "Kozeny–Carman",
    "property.tortuosity": "Bruggeman",
    "property.conductivity": "Bruggeman",
    "property.stiffness": "Gibson–Ashby",
    "property.compress": "Gibson–Ashby",
    "property.strength": "Gibson–Ashby",
}


def law_of(labeller: Labeller, materials: Mapping[str, Any]) -> str | None:
    """The name of a measurement's law. None without one, or if a material has no plain modulus."""
    plain = all(np.isscalar(each.get("E", each.get("k"))) for each in materials.values())
    return LAWS.get(labeller["path"]) if plain else None


def compute(
    volume: Volume, *, labeller: Labeller, targets: Sequence[str], materials: Mapping[str, Any]
) -> Features:
    """A feature for each target, of its name.

    Kozeny–Carman is φ³ / S², with the surface S a volume. Bruggeman is φ^1.5 for a conductivity,
    so φ^-0.5 for a tortuosity. Gibson–Ashby is φ² for a modulus, and φ^1.5 for a strength. Several
    materials enter by the power mean with that exponent.
    """
    if not (law := law_of(labeller, materials)):
        raise InputError("there is no classical law of this measurement; leave that method out")
    if "label" in labeller["options"]:
        phase = np.isin(volume.labels, labeller["options"]["label"])
        shares, moduli = np.array([max(phase.mean(), 1 / phase.size)]), np.ones(1)
    else:
        fractions = volume.fractions()
        shares = np.array([fractions.get(int(label), 0) for label in materials])
        moduli = np.array([each.get("E", each.get("k")) for each in materials.values()])

    def mixed(exponent: float) -> float:
        return float(shares @ moduli ** (1 / exponent)) ** exponent

    if law == "Kozeny–Carman":
        faces = [np.not_equal(*pairs_apart(phase, step)).mean() for step in np.eye(3, dtype=int)]
        surface = max(sum(np.divide(faces, volume.voxel_size)), 1 / phase.size)
        values = [shares[0] ** 3 / surface**2] * len(targets)
    elif law == "Bruggeman":
        values = [shares[0] ** -0.5 if name.startswith("tau") else mixed(1.5) for name in targets]
    else:
        values = [mixed(1.5 if name.startswith(("failure", "yield")) else 2) for name in targets]
    return Features.undirected(dict.fromkeys(targets, "law"), np.array(values))
