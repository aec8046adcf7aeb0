"""The named lattices against what is known of them, and structures of a given solid fraction."""

import numpy as np
import pytest

import voxprop
from voxprop import InputError, Isotropic
from voxprop.morphology.connectivity import is_one_network, pieces
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate, turn_volume
from voxprop.structures import LATTICES, fraction, lattices


def cell(name, solid_fraction, size=32, index=0, **options):
    options["solid_fraction"] = solid_fraction
    return voxprop.generate(name, size=size, seed=0, index=index, **options)


def solved(labels):
    return voxprop.stiffness(labels, {1: Isotropic(1, 0.3)}, threads=1)


def exponents(name, fractions, *moduli):
    light, heavy = (solved(cell(name, f)) for f in fractions)
    step = np.log(heavy.fractions[1] / light.fractions[1])
    return [np.log(heavy.quantities[m] / light.quantities[m]) / step for m in moduli]


@pytest.mark.parametrize(
    ("name", "count", "length"),
    [("octet", 24, 2**-0.5), ("bcc", 8, 0.75**0.5), ("kelvin", 24, 8**-0.5)],
)
def test_a_net_has_its_struts_and_every_symmetry_of_the_cube(name, count, length):
    starts, ends = lattices.segments(name)
    assert np.linalg.norm(ends - starts, axis=1) == pytest.approx([length] * count)
    for size in (24, 25):
        solid = cell(name, 0.3, size)
        assert all(np.array_equal(turn_volume(solid, turn), solid) for turn in CUBE)


@pytest.mark.parametrize("name", lattices.SURFACES)
def test_a_surface_is_cubic_and_its_sheet_parts_two_labyrinths(name):
    matrix = solved(cell(name, 0.5, 16, form="network")).matrix
    assert max(relative_error(rotate(matrix, turn), matrix) for turn in CUBE) < 1e-3
    sides = pieces(cell(name, 0.4) == 0, corners=True)
    assert sides.count == 2
    if name == "gyroid":
        assert [len(span) for span in sides.spans.values()] == [3, 3]


def test_the_octet_stretches():
    """Deshpande, Fleck and Ashby (2001): E = f / 9, G = f / 12, nu = 1 / 3 for pinned struts."""
    result = solved(cell("octet", 0.05, 48))
    f = result.fractions[1]
    # The struts overlap in the nodes, which stiffens them: by a third at this density.
    assert 1 < result.E_x / (f / 9) < 1.4
    assert 1 < result.G_xy / (f / 12) < 1.4
    assert result.nu_xy == pytest.approx(1 / 3, abs=0.01)
    assert 1 < exponents("octet", (0.1, 0.2), "E_x")[0] < 1.5


def test_bcc_bends_under_a_pull_and_stretches_under_shear():
    young, shear = exponents("bcc", (0.06, 0.12), "E_x", "G_xy")
    assert 2 < young < 2.5  # 2 and 1 for slender struts; the nodes raise both
    assert 1 < shear < 1.4


def test_the_reentrant_cell_is_auxetic():
    result = solved(cell("reentrant", 0.12))
    assert result.nu_zx < -0.2
    assert result.nu_xz < -1
    assert result.nu_zy == pytest.approx(result.nu_zx, rel=1e-3)


@pytest.mark.parametrize("name", LATTICES)
def test_a_lattice_draws_its_fraction_and_tiles(name):
    drawn = [voxprop.generate(name, size=24, seed=0, index=index) for index in range(3)]
    assert all(map(is_one_network, drawn))
    assert len({solid.sum() for solid in drawn}) > 1
    assert np.array_equal(cell(name, 0.6, 48, cells=2), np.tile(cell(name, 0.6, 24), (2, 2, 2)))


@pytest.mark.parametrize("name", [*fraction.FAMILIES, *LATTICES])
def test_a_given_solid_fraction_is_met(name):
    for index, wanted in enumerate((0.57, 0.7)):
        solid = cell(name, wanted, 24, index)
        assert (solid > 0).mean() == pytest.approx(
            wanted, abs=0.5 / 24 if name in LATTICES else 5e-3
        )
        assert name == "electrodes" or is_one_network(solid)


@pytest.mark.parametrize(
    ("name", "wanted", "options", "message"),
    [
        ("octet", 0.02, {}, "too coarse"),
        ("gyroid", 0.1, {}, "too coarse"),
        ("schwarz_p", 0.1, {"form": "network"}, "falls apart"),
        ("cubic", 0.01, {}, "more solid"),
        ("electrodes", 0.3, {}, "0.55 to 0.8"),
        ("rtp", 30, {}, "between 0 and 1"),
        ("rtp", 0.5, {"porosity": (0.2, 0.3)}, "leave out one"),
        ("tpms", 0.5, {"form": "grains"}, "sheet"),
        ("plates", 0.5, {}, "no option solid_fraction"),
        ("octet", 0.3, {"form": "sheet"}, "no option form"),
        ("octet", 0.3, {"cells": 0}, "number of cells"),
        ("reentrant", 0.3, {"angle": 60}, "at most 35"),
    ],
)
def test_what_cannot_be_made_is_refused(name, wanted, options, message):
    with pytest.raises(InputError, match=message):
        cell(name, wanted, **options)
