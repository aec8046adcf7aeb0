"""The shipped model, as users meet it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop import Isotropic, Volume
from voxprop.morphology.cracks import crack_density
from voxprop.physics.elasticity.coordinates import pack
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate, turn_volume
from voxprop.prediction.applicability import NotApplicable
from voxprop.prediction.stiffness import SHIPPED, by_model
from voxprop.structures import mixed

SOLID = {1: Isotropic(70, 0.33)}
SAMPLES = Path(__file__).parents[1] / "samples"
FAMILIES = ("rtp", "voronoi", "zeolite", "diamond", "cubic", "spline")


def structure(family="spline", index=0, size=32):
    return voxprop.generate(family, size=size, seed=77, index=index)


def test_it_answers_most_structures_closely_and_within_its_intervals():
    errors, inside, constants = [], [], []
    for index in range(36):
        labels = structure(FAMILIES[index % 6], index)
        solid = {1: Isotropic(10.0 ** (index % 4), 0.1 + 0.008 * index)}
        if (result := voxprop.predict(labels, solid)).source == "model":
            solved = voxprop.stiffness(labels, solid, tol=1e-2, threads=1)
            true, ends = solved.matrix, result.intervals.items()
            constants.append([low <= solved.quantities[name] <= high for name, (low, high) in ends])
            errors.append(relative_error(result.matrix, true))
            inside.append(pack((result.lower <= true) & (true <= result.upper)))
            voigt = labels.mean() * solid[1].matrix
            assert np.linalg.eigvalsh([result.matrix, voigt - result.matrix]).min() > -1e-9
    assert len(errors) >= 30
    assert np.shape(constants)[1] == 16 and np.mean(constants, 0).min() > 0.8
    assert np.median(errors) < 0.012
    assert np.mean(inside) > 0.83  # 0.9, less the scatter of so few structures


@pytest.mark.parametrize(("family", "index"), [("rtp", 1), ("cubic", 2), ("attd", 2)])
def test_the_prediction_turns_with_the_input_and_ignores_shifts(family, index):
    labels = structure(family, index, size=48)
    plain = voxprop.predict(labels, SOLID)
    assert plain.source == "model"
    for shift, turn in enumerate(CUBE):
        moved = np.roll(turn_volume(labels, turn), (shift, 2 * shift, 7), (0, 1, 2))
        result = voxprop.predict(moved, SOLID, boundary="periodic")
        assert relative_error(result.matrix, rotate(plain.matrix, turn)) < 1e-4
        width = abs(rotate(plain.upper - plain.lower, turn))
        assert relative_error(result.upper - result.lower, width) < 1e-2


def test_labels_and_a_loose_speck_do_not_matter():
    labels = structure("diamond")
    expected = voxprop.predict(labels, SOLID)
    renamed = voxprop.predict(200 - 100 * labels, {100: SOLID[1], 200: Isotropic(0, 0)})
    assert expected.source == "model"
    assert np.array_equal(renamed.matrix, expected.matrix)
    near = sum(np.roll(labels, step, axis) for step in (-1, 0, 1) for axis in range(3))
    labels[tuple(np.argwhere(near == 0)[0])] = 1
    assert np.array_equal(voxprop.predict(labels, SOLID).matrix, expected.matrix)


def cracked(bridge):
    labels = structure()
    kept = np.argwhere(labels[9] & labels[10] & labels[11])[:bridge]
    labels[10] = 0
    labels[10, *kept.T] = 1
    return labels


def slender():
    """Oblique struts two voxels thick, in a cell that the finer grid does not resolve."""
    return voxprop.generate("zeolite", size=48, seed=77, index=0, solid_fraction=0.045)


def with_loose_block():
    labels = ((np.indices((24, 24, 24)) < 6).sum(0) >= 2).astype(int)
    labels[9:20, 9:20, 9:20] = 1
    return labels


@pytest.mark.parametrize(
    ("volume", "phases", "reason"),
    [
        (structure(size=48)[:30, :30, :30], SOLID, "not a periodic cell"),
        (structure(), {0: Isotropic(1, 0.3), **SOLID}, "one solid with true voids"),
        (np.ones((20, 20, 20), int), SOLID, "one solid with true voids"),
        (structure(), {1: Isotropic(1, 0.49)}, "Poisson"),
        (Volume(structure(), (1, 1, 2)), SOLID, "cubic voxels"),
        (structure()[:, :, 0], SOLID, "voxels a side"),
        (cracked(0), SOLID, "percolates"),
        (slender(), SOLID, "too wide"),
        (with_loose_block(), SOLID, "loose"),
        (np.random.default_rng(0).random((32, 32, 32)) < 0.7, SOLID, "unlike"),
    ],
)
def test_the_solver_takes_what_the_model_cannot(volume, phases, reason):
    result, solved = voxprop.predict(volume, phases), voxprop.stiffness(volume, phases)
    assert result.source == "solver"
    assert reason in result.reason
    assert np.array_equal(result.matrix, solved.matrix)
    assert result.notes == solved.notes
    assert (result.lower <= solved.matrix).all()
    assert (result.upper >= solved.matrix).all()


def loose_packing():
    options = {"families": ["tpms", "spheres"], "sizes": [24, 32, 40, 48, 56, 64, 80, 80, 80, 100]}
    return mixed.generate(seed=10, index=167, **options)


@pytest.mark.parametrize("labels", [loose_packing(), cracked(3)], ids=["packing", "bridged crack"])
def test_narrow_contacts_are_right_or_declined(labels):
    """With isotropic blocks, the network is 25% off on the packing."""
    result, solved = voxprop.predict(labels, SOLID), voxprop.stiffness(labels, SOLID)
    assert relative_error(result.matrix, solved.matrix) <= result.error < 0.1


def test_a_penny_crack_is_right_or_declined():
    """The solver gives C33 = 33.7, and isotropic blocks 44.9."""
    result = voxprop.predict(np.load(SAMPLES / "penny_crack.npz")["labels"], SOLID)
    assert result.matrix[2, 2] == pytest.approx(33.7, rel=0.03)
    assert result.lower[2, 2] < 33.75 and result.upper[2, 2] > 33.65


def test_a_crack_that_both_solves_miss_goes_to_the_solver():
    """The model alone is 13% off, and expects to be 2% off."""
    families = ["cracked", "boxes", "creased", "ellipsoids", "cracked", "sheets", "foam"]
    sizes = [48, 56, 60, 64, 64, 72, 80, 80, 80, 100]
    labels = mixed.generate(seed=6, index=32, families=families, sizes=sizes)
    with pytest.raises(NotApplicable, match="cracks"):
        by_model(Volume(labels), SOLID, "auto", SHIPPED)


@pytest.mark.parametrize("normal", [(0, 0, 1), (1, 1, 1), (1, -2, 3)])
def test_a_penny_has_its_crack_density_and_a_tube_hardly_any(normal):
    places = np.moveaxis(np.indices((48, 48, 48)) - 23.7, 0, -1)
    along = places @ normal / np.linalg.norm(normal)
    across = np.sqrt((places**2).sum(-1) - along**2 + 1e-9)
    penny, tube = (abs(along) < 1) & (across < 15), (abs(along) < 15) & (across < 1.5)
    shifted = np.roll(~penny, (20, 25, 7), (0, 1, 2))
    assert crack_density(shifted) == pytest.approx(crack_density(~penny))
    assert 0.5 < crack_density(~penny) / (15 / 48) ** 3 < 1.1  # least if it is oblique
    assert crack_density(~tube) < 1e-4


def test_a_network_of_narrow_pores_is_no_crack_and_crossing_cracks_add_up():
    assert crack_density(voxprop.generate("rtp", size=48, seed=77, index=0) > 0) < 1e-3
    x, y, z = np.indices((64, 64, 64)) - 31.5
    pennies = [(abs(across) < 1) & (x**2 + y**2 + z**2 < 24**2) for across in (x, y)]
    assert crack_density(~(pennies[0] | pennies[1])) > 0.5 * crack_density(~pennies[0])


def test_a_slender_octet_is_inside_its_intervals():
    """The solver has C12 = 1.318."""
    result = voxprop.predict(SAMPLES / "octet_80_0.1.npz", {1: Isotropic(110, 0.34)})
    assert result.lower[0, 1] <= 1.319 and result.upper[0, 1] >= 1.317
    assert pytest.approx(1.318, rel=0.1) == result.C12
    low, high = result.intervals["E_x"]
    assert result.columns()["E_x_upper"] == result.to_dict()["intervals"]["E_x"][1] == high
    assert low < result.E_x < high


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_model_of_an_earlier_format_gives_the_answer_that_it_gave(version):
    """A few neurons of each format's shipped model, and what its own code made of them."""
    model = SAMPLES / f"stiffness_model_{version}.npz"
    with np.load(SAMPLES / f"stiffness_model_{version}_answer.npz") as stored:
        result = voxprop.predict(stored["labels"], SOLID, model=model)
        assert result.source == "model"
        ends = np.array(list(result.intervals.values()))
        assert ends == pytest.approx(stored.get("intervals", np.empty(0)), rel=1e-4)
        assert relative_error(result.matrix, stored["matrix"]) < 1e-5
        assert relative_error(result.upper, stored["upper"]) < 1e-5


def test_the_model_is_small_and_needs_no_extra():
    assert SHIPPED.stat().st_size < 2e6
    assert "Profile `standard`" in SHIPPED.with_name("card.md").read_text()
    program = (
        "import sys, voxprop as v; cell = v.generate('spline', size=32, seed=77, index=0);"
        "print(v.predict(cell, {1: v.Isotropic(1, 0.3)}).source, *sys.modules)"
    )
    source, *modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert source == "model"
    assert not {"torch", "sklearn", "pandas", "catboost"} & set(modules)


def test_a_2d_image_shows_nothing_across_its_plane():
    result = voxprop.predict(np.random.default_rng(0).random((16, 16)) < 0.9, SOLID)
    assert ["xx", "yy", "xy"] in [line.split() for line in repr(result).splitlines()]
    record, cells = result.to_dict(), result.columns()
    assert record["lower"][2] == record["upper"][2] == record["stiffness"][2] == [None] * 6
    assert cells["C33_upper"] is None and cells["C11_upper"] == record["upper"][0][0] > 0
    (curve,) = result.plot("directions").axes[0].lines
    assert curve.get_label() == "x to y" and curve.get_ydata().min() > 0
