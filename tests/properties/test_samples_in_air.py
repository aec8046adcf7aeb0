"""What surrounds a sample counts in no fraction, area or flux."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop import InputError, Isotropic, Volume
from voxprop.properties import Result, measurement
from voxprop.properties.sample import find_sample

SAMPLES = Path(__file__).parents[1] / "samples"
SOLID = {1: Isotropic(E=70, nu=0.33)}
TRUTH = np.load(SAMPLES / "core_truth.npy")


def disc(edge, radius):
    return np.hypot(*np.indices((edge, edge)) - (edge - 1) / 2)[..., None] <= radius


def scan(name, **options):
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    return voxprop.load(Path(os.environ["VOXPROP_SCANS"], name), **options)


@pytest.mark.parametrize(("name", "radius"), [("core_in_air", 24), ("core_in_margin", 20)])
def test_a_core_has_the_tortuosity_of_its_rock(name, radius):
    tortuosity = partial(voxprop.tortuosity, surface="stepped")  # as the rock's values are
    result = tortuosity(SAMPLES / f"{name}.npy", 0)
    assert result.fraction == pytest.approx(1 - TRUTH[disc(48, radius)[..., 0]].mean())
    assert result.tau_z == pytest.approx(5.97, rel=0.03)
    assert result.D_z == pytest.approx(result.fraction / result.tau_z)

    across = result.to_dict()["sample"]["across"]
    box = tortuosity(TRUTH[tuple(slice(*side) for side in across["box"].values())], 0)
    assert (result.tau_x, result.tau_y) == (box.tau_x, box.tau_y)
    assert across["fractions"]["0"] == box.fraction
    # The whole rock's. The smaller core's box is 28 voxels wide, and 10.1% low along y.
    assert result.tau_x == pytest.approx(5.82, rel=0.1)
    assert result.tau_y == pytest.approx(5.48, rel=0.1 if radius == 24 else 0.101)


def test_a_label_that_is_outside_counts_in_no_area_and_needs_no_material():
    file = SAMPLES / "core_outside_labelled.npy"
    with pytest.raises(InputError, match=r'`outside=2` for a sample, or `mask="none"`'):
        voxprop.tortuosity(file, 0)
    tortuosity = partial(voxprop.tortuosity, axes="z", surface="stepped")
    assert tortuosity(file, 0, mask="none").D_z == pytest.approx(0.040, abs=5e-4)
    for source in file, np.load(file), voxprop.load(file):
        result = tortuosity(source, 0, outside=2)
        assert result.D_z == pytest.approx(0.051, abs=5e-4)
    brine = voxprop.conductivity(voxprop.load(file, outside=2), {0: 1, 1: 0}, surface="stepped")
    assert brine.between_plates[2] == pytest.approx(result.D_z, rel=2e-3)
    assert brine.K_zz == pytest.approx(result.D_z, rel=0.05)
    assert list(brine.phases) == list(brine.fractions) == [0, 1]


@pytest.mark.parametrize(
    ("measure", "given"),
    [(voxprop.tortuosity, 0), (voxprop.conductivity, {0: 0.1, 1: 10}), (voxprop.stiffness, SOLID)],
)
def test_a_padded_scan_gives_exactly_the_scan_s_own_result(measure, given):
    padded = measure(SAMPLES / "padded_one_voxel.npy", given, tol=1e-2).to_dict()
    assert padded.pop("sample")["box"] == {axis: [1, 49] for axis in "xyz"}
    assert padded | {"file": None} == measure(TRUTH, given, tol=1e-2).to_dict()


@pytest.mark.parametrize(
    ("measure", "options"), [(voxprop.stiffness, {}), (voxprop.predict, {"model": None})]
)
def test_a_cropped_lattice_is_solved_on_its_period(measure, options):
    result = measure(SAMPLES / "lattice_crop.npy", SOLID, **options)
    assert (result.shape, result.boundary) == ((16, 16, 16), "periodic")
    assert (result.E_x, result.G_xy) == pytest.approx((1.229, 2.612), rel=2e-3)


def test_the_model_answers_for_a_cropped_lattice_s_period():
    result = voxprop.predict(SAMPLES / "lattice_crop.npy", SOLID)
    assert (result.source, result.shape) == ("model", (16, 16, 16))
    assert (result.E_x, result.G_xy) == pytest.approx((1.229, 2.612), rel=0.02)


def test_a_stated_boundary_keeps_the_image():
    for name, boundary in ("padded_one_voxel", "periodic"), ("lattice_crop", "mixed"):
        volume = voxprop.load(SAMPLES / f"{name}.npy")
        assert find_sample(volume, boundary) is volume
    with pytest.raises(InputError, match="no unit cell"):
        voxprop.conductivity(TRUTH, {1: 1}, boundary="periodic", mask=disc(48, 20))


def test_a_layer_of_label_0_that_has_a_material_is_not_taken_for_air():
    layered = np.pad(TRUTH, ((0, 0), (0, 0), (0, 4)))
    assert find_sample(Volume(layered), "auto", {0: 0.0, 1: 1.0}).labels.shape == TRUTH.shape
    with pytest.raises(InputError, match="`outside=0`"):
        voxprop.conductivity(layered, {0: 5, 1: 1})


def test_outside_may_name_the_pores_label():
    inverted = 1 - TRUTH * disc(48, 20)
    found = find_sample(voxprop.load(SAMPLES / "core_in_margin.npy"))
    stated = voxprop.tortuosity(inverted, 1, axes="z", tol=0.1, outside=1).volume
    assert np.array_equal(stated.mask, found.mask)
    assert stated.fractions()[1] == found.fractions()[0]


@pytest.mark.parametrize("axis", range(3))
def test_a_masked_rod_of_one_material_has_that_material_s_properties(axis):
    mask = np.moveaxis(np.repeat(disc(14, 6), 9, 2), 2, axis)
    rod, name = Volume(np.where(mask, 1, 7), mask=mask), "xyz"[axis]
    conduction = voxprop.conductivity(rod, {1: 3}, tol=1e-5, fields="xyz")
    assert conduction.matrix == pytest.approx(3 * np.eye(3), abs=1e-4)
    inside = conduction.volume.mask
    assert conduction.fields[name].flux[axis] == pytest.approx(3 * inside, abs=1e-2)
    assert voxprop.tortuosity(rod, 1).diffusivity == pytest.approx(dict.fromkeys("xyz", 1), 1e-3)

    elastic = voxprop.stiffness(rod, SOLID, tol=1e-5, load="auto")
    assert elastic.matrix == pytest.approx(SOLID[1].matrix, abs=1e-2)
    assert elastic.load == 2 * name
    assert elastic.fields.stress[..., axis] == pytest.approx(1.0 * inside, abs=1e-2)


def test_along_its_axis_a_core_counts_what_lies_outside_the_box():
    """A stiff sheath beside a soft middle, with one Poisson's ratio, adds by its area."""
    mask = np.repeat(disc(20, 10), 6, 2)
    rod = Volume(1 + (mask & ~disc(20, 8)), mask=mask)
    mean = rod.fractions()[1] + 9 * rod.fractions()[2]
    phases = {1: Isotropic(1, 0.3), 2: Isotropic(9, 0.3)}
    assert voxprop.conductivity(rod, {1: 1, 2: 9}).K_zz == pytest.approx(mean, rel=1e-3)
    for measure in voxprop.stiffness, voxprop.predict:
        result = measure(rod, phases)
        assert (result.E_z, result.fractions) == (pytest.approx(mean, rel=2e-3), rod.fractions())


def test_an_electrode_in_air_is_measured_on_the_box_that_it_names():
    labels = 1 + TRUTH[:24, :24, :12] * (1 + TRUTH[24:, 24:, :12])
    options = {"ni": 1, "ysz": 2, "pore": 3, "voxel_size": "1um", "tol": 0.1}
    core = voxprop.electrode(labels * disc(24, 12), **options, outside=0)
    box = tuple(slice(*side) for side in core.to_dict()["sample"]["box"].values())
    assert core.quantities == voxprop.electrode(labels[box], **options).quantities


@measurement()
def porosity(volume):
    return Result(volume=volume, quantities={"pores": (volume.labels == 0).mean()})


def test_a_property_that_knows_no_masks_gets_the_largest_box_and_parts_of_that():
    result = porosity(SAMPLES / "core_in_air.npy").with_sampling()
    record = result.to_dict()
    assert record["sample"]["box"] == {"x": [7, 41], "y": [7, 41], "z": [0, 48]}
    assert result.pores == record["fractions"]["0"] == (TRUTH[7:41, 7:41] == 0).mean()
    assert result.sampling.parts[-1].values["pores"].mean() == pytest.approx(result.pores)


def test_the_parts_of_a_core_lie_inside_it_and_are_not_searched_for_air():
    labels = np.pad(TRUTH[:20, :20, :20], ((2, 26), (2, 26), (2, 26)))
    parts = porosity(labels, mask="none").with_sampling().sampling.parts[-1]
    assert parts.values["pores"].mean() == pytest.approx((labels == 0).mean())
    rod = Volume(np.repeat(disc(48, 24), 24, 2), mask=disc(48, 24))
    parts = voxprop.conductivity(rod, {1: 1}).with_sampling().sampling.parts[-1]
    assert parts.values["K_zz"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"mask": np.ones((5, 5, 5))}, "shape"),
        ({"mask": np.zeros(TRUTH.shape)}, "leaves no sample"),
        ({"mask": TRUTH}, "must cover the pores"),
        ({"mask": "none", "outside": 1}, "give one of them"),
        ({"outside": 4}, "does not occur"),
    ],
)
def test_an_outline_that_cannot_be_meant_is_refused(stated, cause):
    with pytest.raises(InputError, match=cause):
        voxprop.tortuosity(TRUTH, 1, **stated)


def test_a_cylinder_of_berea_gives_what_an_explicit_mask_gives():
    rock, mask = scan("berea.zip", crop=":160,:160,:160").labels, disc(160, 80)
    stated = voxprop.tortuosity(rock, 0, axes="z", tol=1e-2, mask=mask)
    for margin in 0, 12:
        core = np.pad(rock * mask, ((margin, margin), (margin, margin), (0, 0)))
        found = voxprop.tortuosity(core, 0, axes="z", tol=1e-2)
        assert (found.fraction, found.tau_z) == (stated.fraction, stated.tau_z)
    assert stated.fraction == pytest.approx((rock[mask[..., 0]] == 0).mean())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bone_trab1240.npz", {"dataset": "labels", "axes": "zyx"}),
        ("bone_grey.zip", {"threshold": 63}),
        ("cast_iron.raw", {"shape": "100,100,100"}),
        ("discs_2d.raw", {"shape": "100,100"}),
        ("sofc.tif", {}),
    ],
)
def test_a_scan_that_fills_its_image_stays_whole(name, options):
    volume = scan(name, **options)
    assert find_sample(volume, "auto") is volume


def test_a_box_inside_a_sample_is_never_taken_for_a_cell():
    """The pore lies inside the box, so that its faces match."""
    labels = np.pad(np.zeros((6, 6), np.uint8), ((14, 20), (12, 22)), constant_values=1)
    result = voxprop.conductivity(labels, {1: 1}, mask=disc(40, 19))
    assert (result.boundary, result.to_dict()["boundary_requested"]) == ("mixed", "auto")
    again = result.with_fields()
    assert (again.K_xx, again.notes) == (result.K_xx, result.notes)
