"""Yielding solids on the card, against the CPU."""

import numpy as np
import pytest

from voxprop import Isotropic, Volume, strength

PHASES = {1: Isotropic(70, 0.33, yield_stress=0.04, hardening=5), 2: Isotropic(100, 0.2)}


@pytest.mark.parametrize(("boundary", "axis"), [("periodic", "xz"), ("platens", "z")])
def test_the_curve_and_the_plastic_strain_are_the_cpus(boundary, axis):
    volume = Volume(np.reshape([1, 1, 2, 1, 0, 1, 1, 1, 1, 2, 1, 1], (2, 2, 3)), (1, 1.3, 0.9))
    options = {"axis": axis, "boundary": boundary, "strain": 0.002, "steps": 2, "mask": "none"}
    cpu, card = (strength(volume, PHASES, device=device, **options) for device in ("cpu", "cuda"))
    assert card.device == "cuda:0" and card.final_stress < 0.8 * 0.002 * card.modulus
    assert [card.modulus, *card.stress] == pytest.approx([cpu.modulus, *cpu.stress], 1e-3)
    assert card.plastic_strain == pytest.approx(cpu.plastic_strain, abs=2e-5)
