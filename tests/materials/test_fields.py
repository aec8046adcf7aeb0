"""Grey values, directions and orientations, from their files to a result."""

import h5py
import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import voxprop
from voxprop import Cubic, InputError, Isotropic, PowerLaw, TransverselyIsotropic
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.properties.conductivity import CONDUCTING
from voxprop.properties.stiffness import ELASTIC

COPPER, RESIN = Cubic(168.4, 121.4, 75.4), Isotropic(3.5, 0.35)
TOW = TransverselyIsotropic(230, 15, 0.2, 0.4, 15)
GRAINS = np.kron(np.arange(1, 9).reshape(2, 2, 2), np.ones((3, 4, 5), int))


def fibres(size, radius, count, seed, edges=(1, 1, 1)):
    """Straight fibres that cross at random, and each voxel's axis."""
    rng, axes = np.random.default_rng(seed), np.zeros((size, size, size, 3))
    places = np.moveaxis(np.indices((size,) * 3), 0, 3) * edges
    for axis in Rotation.random(count, random_state=seed).apply([0, 0, 1]):
        apart = np.cross(places - rng.uniform(0, size, 3) * edges, axis)
        axes[np.linalg.norm(apart, axis=3) < radius] = axis
    return axes.any(3), axes


def degrees(found, true):
    return np.degrees(np.arccos(abs((found * true).sum(-1)).clip(0, 1)))


@pytest.mark.parametrize(("radius", "edges"), [(1.5, (1, 1, 1)), (4, (1, 1, 1)), (3, (1, 1, 1.6))])
def test_the_directions_of_straight_fibres_are_found(radius, edges):
    solid, axes = fibres(40, radius, 6, 0, edges)
    volume = voxprop.Volume(solid, edges)
    found = voxprop.volume.loading.in_memory(volume, directions="auto").directions
    assert np.median(degrees(found[solid], axes[solid])) < 3


def test_the_fibres_inside_a_tow_are_found_in_its_grey_values(tmp_path):
    """The tow is a slab, whose shape says nothing of them."""
    x, y, z = np.indices((24, 24, 24))
    texture = np.sin(1.2 * (0.8 * x - 0.6 * y)) * np.sin(1.2 * z)
    np.save(tmp_path / "a.npy", np.where(abs(z - 12) < 7, 150 + 25 * texture, 50))
    volume = voxprop.load(tmp_path / "a.npy", threshold=100, directions="auto")
    assert np.median(degrees(volume.directions[volume.labels == 1], [0.6, 0.8, 0])) < 3
    assert volume.grey is None


def test_fields_are_cropped_and_binned_with_the_image(tmp_path):
    rng = np.random.default_rng(0)
    grey, axes = rng.uniform(1, 9, (4, 5, 6)), rng.normal(size=(4, 5, 6, 3))
    signs = rng.choice([-1, 1], (8, 10, 12, 1))
    np.save(tmp_path / "a.npy", np.kron(grey, np.ones((2, 2, 2))))
    np.save(tmp_path / "d.npy", np.kron(axes, np.ones((2, 2, 2, 1))) * signs)
    options = {"grey": True, "directions": tmp_path / "d.npy", "crop": "2:8,:,4:10", "bin": 2}
    volume = voxprop.load(tmp_path / "a.npy", **options)
    assert volume.grey == pytest.approx(grey[1:, :, 2:5])
    unit = (axes / np.linalg.norm(axes, axis=3, keepdims=True))[1:, :, 2:5]
    assert degrees(volume.directions, unit).max() < 0.1
    assert volume.voxel_size == (2, 2, 2)


@pytest.mark.parametrize("reading", [{}, {"threshold": 0.5}])
def test_binning_keeps_the_axes_of_a_matrix_out_of_a_fibre(tmp_path, reading):
    solid = np.indices((8, 8, 8)).sum(0) % 8 < 5
    np.save(tmp_path / "a.npy", solid.astype(np.uint8))
    axes = np.where(solid[..., None], [1, 1, 0], [1, 0, 0])
    volume = voxprop.load(tmp_path / "a.npy", directions=axes, bin=2, **reading)
    assert degrees(volume.directions[volume.labels == 1], [0.5**0.5, 0.5**0.5, 0]).max() < 0.1


@pytest.mark.parametrize(("half", "wide", "thick"), [(16, 7, 2.5), (32, 14, 2)])
def test_the_directions_of_a_tow_keep_its_crimp_and_run_along_it(half, wide, thick):
    x, y, z = np.indices((2 * half, half, 12)) + 0.5
    height = thick * np.sin(np.pi * x / half)
    tow = np.hypot((y - half / 2) / wide, (z - 6 - height) / thick) < 1
    axes = np.stack([x * 0 + 1, x * 0, np.gradient(height, axis=0)], 3)[tow]
    found = voxprop.volume.loading.in_memory(tow, directions="auto").directions[tow]
    angles = degrees(found, axes / np.linalg.norm(axes, axis=1, keepdims=True))
    assert np.median(angles) < 4.5 and angles.max() < 30


def test_the_grey_values_are_those_that_were_thresholded(tmp_path):
    slab = np.where(np.indices((16, 16, 16))[0] < 8, 100, 1000)
    np.save(file := tmp_path / "a.npy", slab + np.random.default_rng(0).normal(0, 50, slab.shape))
    volume = voxprop.load(file, grey=True, denoise=50, threshold=550)
    assert np.std(volume.grey - slab) < 25


@pytest.mark.parametrize("field", [{"grey": True}, {"directions": "auto"}])
def test_the_memory_check_counts_the_fields(tmp_path, monkeypatch, field):
    np.save(file := tmp_path / "a.npy", np.ones((10, 10, 10), np.uint8))
    monkeypatch.setitem(voxprop.runtime.memory._granted, "limit", 12_000)
    voxprop.load(file, bytes_per_voxel=10)
    with pytest.raises(InputError, match="`crop`"):
        voxprop.load(file, bytes_per_voxel=10, **field)


def test_fields_follow_a_mask_a_core_and_sub_volumes():
    """The lower half has its fibres along z, and what is outside the core has none."""
    x, y, z = np.indices((26, 26, 24))
    inside = np.hypot(x - 14, y - 12) < 9
    axes = np.where(z[..., None] < 12, [0, 0, 1], [1, 0, 0]) * inside[..., None]
    labels = 1 + (z >= 12)
    by_labels = {1: TOW, 2: TOW.rotated(Rotation.from_rotvec([0, np.pi / 2, 0]))}
    field = voxprop.stiffness(labels, TOW, mask=inside, directions=axes, boundary="mixed")
    exact = voxprop.stiffness(labels, by_labels, mask=inside, boundary="mixed")
    assert field.E_z == pytest.approx(exact.E_z, rel=2e-3)
    (parts,) = field.with_sampling().sampling.parts
    assert sorted(parts.values["E_z"]) == pytest.approx([15, 230], rel=2e-3)


def dream3d(path, angles, phases):
    with h5py.File(path, "w") as file:
        box = file.create_group("DataContainers/Box")
        box["CellData/FeatureIds"] = GRAINS.T[..., None].astype("i4")
        box["CellData/EulerAngles"] = np.zeros((*GRAINS.T.shape, 3))
        box["Grains/AvgEulerAngles"] = np.vstack([np.zeros(3), angles]).astype("f4")
        box["Grains/Phases"] = np.array([0, *phases], "i4")[:, None]
        box["_SIMPL_GEOMETRY/SPACING"] = [1.0, 1.0, 1.0]


def test_a_dream3d_file_orients_its_grains_and_names_their_phases(tmp_path):
    turns, kinds = Rotation.random(8, random_state=0), [1, 1, 2, 1, 2, 2, 1, 1]
    dream3d(file := tmp_path / "a.dream3d", turns.as_euler("ZXZ"), kinds)
    phases = {n + 1: (COPPER, TOW)[kind - 1].rotated(turns[n]) for n, kind in enumerate(kinds)}
    exact, named = voxprop.stiffness(GRAINS, phases), {"phase 1": COPPER, "phase 2": TOW}
    found = voxprop.stiffness(file, named)
    assert relative_error(found.matrix, exact.matrix) < 1e-5
    assert relative_error(found.with_fields().matrix, exact.matrix) < 1e-5  # not turned twice
    swapped = voxprop.stiffness(voxprop.load(file, axes="zxy"), named)
    assert (swapped.E_y, swapped.E_x) == pytest.approx((exact.E_x, exact.E_y), rel=1e-3)
    assert voxprop.stiffness(file, COPPER, orientations="none").matrix == pytest.approx(
        COPPER.matrix
    )


def test_hundreds_of_grains_approach_an_isotropic_solid_between_the_bounds():
    labels = voxprop.Volume(np.arange(1, 344).reshape(7, 7, 7), segmented=True)
    turns = dict(enumerate(Rotation.random(343, random_state=1), 1))
    found = voxprop.stiffness(labels, COPPER, orientations=turns, boundary="periodic")
    assert found.K_hill == pytest.approx((168.4 + 2 * 121.4) / 3, rel=1e-4)
    assert 46 < found.G_hill < 54.6  # the bounds of Hashin and Shtrikman, and of Voigt
    assert len(str(found).splitlines()) < 70


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("label,a,b,c\n1,0,0,0", "columns label, phi1"),
        ("label,phi1,Phi,phi2\n1,10,20,30", "label 2, 3.* has no orientation"),
        ("label,phi1,Phi,phi2\n1,10,20,30\n1,0,0,0", "one row"),
        ("label,phi1,Phi,phi2\n" + "\n".join(f"{n},0.3,1.2,4" for n in range(1, 9)), "radians"),
    ],
)
def test_a_faulty_table_of_orientations_is_refused(tmp_path, table, cause):
    (tmp_path / "a.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        voxprop.stiffness(GRAINS, COPPER, orientations=tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("phases", "directions", "cause"),
    [
        (TOW, np.ones((3, 6, 8, 10)), "has shape"),
        (TOW, np.zeros((6, 8, 10, 3)), "zero or not finite in 480 voxels"),
        ({1: COPPER, "all": TOW}, np.ones((6, 8, 10, 3)), "does not orient a cubic"),
    ],
)
def test_faulty_directions_are_refused(phases, directions, cause):
    with pytest.raises(InputError, match=cause):
        voxprop.stiffness(GRAINS, phases, directions=directions)


def test_a_power_law_takes_the_files_calibration_and_checks_a_named_laws_units(tmp_path):
    image = nibabel.Nifti1Image(np.full((4, 4, 4), 900, np.int16), np.eye(4))
    image.header.set_slope_inter(2, -1000)
    image.header.set_xyzt_units("mm")
    nibabel.save(image, file := tmp_path / "a.nii")
    law = PowerLaw.named("morgan-femoral-neck", (0.001, 0))
    found = voxprop.compress(file, law, unit="MPa", platens="sliding")
    assert found.modulus == pytest.approx(6850 * 0.8**1.49, rel=1e-3)
    with pytest.raises(InputError, match="are in MPa"):
        voxprop.compress(file, law, unit="GPa")
    with pytest.raises(InputError, match="up to 800 g/cm³"):
        voxprop.compress(file, PowerLaw.named("morgan-femoral-neck", (1, 0)), unit="MPa")
    with pytest.raises(InputError, match="grey=True"):
        voxprop.compress(voxprop.load(file), law, unit="MPa")


def test_the_grey_values_of_an_aim_file_are_its_densities(tmp_path):
    library = pytest.importorskip("py_aimio")
    lines = {"Mu_Scaling": 8192, "Density: slope": 1600.0, "Density: intercept": -400.0}
    lines |= {"HU: mu water": 0.24, "Density: unit": "mg HA/ccm"}
    log = "".join(f"{name:<30}{value:>23}\n" for name, value in lines.items())
    header = {"element_size": (0.1, 0.1, 0.1), "processing_log": log}
    library.write_aim(str(file := tmp_path / "a.aim"), np.full((3, 4, 5), 4096, "i2"), header)
    assert voxprop.load(file, grey=True).grey == pytest.approx(400)


def test_one_materials_file_serves_several_properties(tmp_path):
    (file := tmp_path / "m.toml").write_text(
        '[0]\nK = 4\nG = 1.5\nk = 0.2\n["1-2,5"]\nC11 = 168.4\nC12 = 121.4\nC44 = 75.4\nk = 400\n'
        "euler = [30, 40, 50]\n[all]\nvoid = true"
    )
    copper = COPPER.rotated(Rotation.from_euler("ZXZ", [30, 40, 50], degrees=True))
    phases = ELASTIC([str(file), "7:E=1,nu=0.2,density=3"])
    assert list(phases) == [0, 1, 2, 5, "all", 7] and phases["all"].is_void
    assert phases[0] == Isotropic.from_moduli(4, 1.5) and phases[7].density == 3
    assert phases[5].matrix == pytest.approx(copper.matrix)
    assert CONDUCTING([str(file)]) == {0: 0.2, 1: 400, 2: 400, 5: 400, "all": 0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]\nE = 1\nnu = 0.3\ndensty = 2", r"\[1\]: there is no constant densty"),
        ("[1]\nk = 1", "needs constants such as E=70"),
        ("[1]\nE = 1\nnu = 0.3\nG = 2", "make no elastic material"),
        ('[1]\nE = "70 GPa"\nnu = 0.3', "plain numbers"),
        ("[iron]\nE = 1\nnu = 0.3", r"section such as \[1\]"),
        ("[1\n", "cannot be read"),
        (f"[2]\nmatrix = {np.tri(6).tolist()}", r"\[2\]: the stiffness `matrix` is not symmetric"),
    ],
)
def test_a_faulty_materials_file_is_refused_by_its_section(tmp_path, text, cause):
    (tmp_path / "m.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        ELASTIC([str(tmp_path / "m.toml")])


@pytest.mark.parametrize("material", [COPPER, TOW, PowerLaw(0, 2, 1.5, 0.3, (0.1, 0))])
def test_a_study_labels_with_a_materials_stored_constants(material):
    volume, stored = voxprop.Volume(GRAINS), {"all": material.constants}
    labelled = voxprop.stiffness.property.label(volume, materials=stored)
    assert labelled.values == pytest.approx(
        [*voxprop.stiffness(volume, material).targets().values()]
    )
