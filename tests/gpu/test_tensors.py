"""Conductivity tensors and expansion on the card, against the CPU."""

import numpy as np
import pytest

from voxprop import Isotropic, Volume, conductivity, expansion

LABELS = np.random.default_rng(0).choice(3, (3, 2, 3), p=(0.15, 0.5, 0.35)).astype(np.uint8)
VOLUME = Volume(LABELS, (1.0, 1.3, 0.9))


def both(measure, phases, **options):
    options |= {"threads": 1, "tol": 0.01, "mask": "none"}
    return (measure(VOLUME, phases, **options, device=device) for device in ("cuda", "cpu"))


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "uniform"])
def test_a_tilted_conductivity(boundary):
    phases = {1: [[2, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1.5]], 2: 1.0}
    ours, theirs = both(conductivity, phases, boundary=boundary, fields="y")
    assert ours.matrix == pytest.approx(theirs.matrix, abs=1e-3)
    assert ours.fields["y"].flux == pytest.approx(theirs.fields["y"].flux, abs=1e-2)


def test_expansion():
    phases = {1: Isotropic(10, 0.3, alpha=1), 2: Isotropic(6, 0.3, alpha=3)}
    ours, theirs = both(expansion, phases, boundary="periodic")
    assert ours.device == "cuda:0" and ours.matrix == pytest.approx(theirs.matrix, abs=0.01)
