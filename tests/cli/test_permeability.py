"""`voxprop permeability`: its units, its refusals, its fields, cores, and use as a label."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import voxprop
from voxprop.properties.base import Property

WIDTH = 6
SLIT = np.pad(np.zeros((5, WIDTH, 4), np.uint8), [(0, 0), (1, 1), (0, 0)], constant_values=1)
K = WIDTH / (WIDTH + 2) * (WIDTH**2 + 2) / 12  # the exact solution on this grid
ROCK = (gaussian_filter(np.random.default_rng(0).normal(size=(34,) * 3), 1.5) > 0)[4:30, 4:30, 4:30]


@pytest.mark.parametrize(
    ("size", "unit", "scale"),
    [
        ("1", "voxel²", 1),
        ("5,3,4", "(unit of the voxel size)²", 9),
        ("5,2,4um", "m²", 4e-12),
    ],
)
def test_the_tensor_is_in_the_unit_that_it_names(cli, size, unit, scale):
    np.save("a.npy", SLIT)
    line = f"permeability a.npy --label 0 --boundary periodic --voxel-size {size}"
    found = cli.json(line)
    assert (found["unit"], found["voxel_size_unit"]) == (unit, "µm" if unit == "m²" else None)
    assert np.divide(found["permeability"], scale) == pytest.approx(np.diag([K, 0, K]), rel=1e-3)
    assert found["throat_voxels"] == {"x": WIDTH, "z": WIDTH}
    assert f"permeability ({unit})" in (text := cli.text(line)) and "blocked" in text
    if unit == "m²":
        assert found["millidarcy"][0][0] == pytest.approx(4 * K * 1013.25, rel=1e-3)
    else:
        assert found["millidarcy"] is None


def test_a_scan_gets_the_axes_that_were_asked_for(cli):
    np.save("a.npy", ROCK)
    found = cli.json("permeability a.npy --label 0 --axis y")
    assert found["boundary"] == "mixed" and found["error"] <= 1e-3
    known = [[value is not None for value in row] for row in found["permeability"]]
    assert known == np.diag([False, True, False]).tolist()
    assert found["principal_values"] == [None] * 3


def test_several_labels_are_one_pore_space():
    labels = ROCK.astype(np.uint8)
    labels[:13][labels[:13] == 0] = 2
    merged = voxprop.permeability(ROCK, 0, axes="x")
    assert voxprop.permeability(labels, [0, 2], axes="x").k_xx == merged.k_xx


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--label 0,1", "without a solid"),
        ("--label 3", "does not occur"),
        ("--label 0 --axis z", "one voxel thick"),
        ("--label 0 --boundary interior", "invalid choice"),
    ],
)
def test_what_has_no_permeability_is_refused(cli, options, cause):
    np.save("a.npy", SLIT[:, :, 0])
    assert cause in cli.refusal(f"permeability a.npy {options}")


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize("labels", [SLIT, ROCK], ids=["slit", "rock"])
def test_the_mean_velocity_is_the_permeability(labels, boundary):
    volume = voxprop.Volume(labels, (1.5, 1, 2))
    found = voxprop.permeability(volume, 0, boundary=boundary, tol=1e-6, fields="z")
    velocity, pressure = found.fields["z"].velocity, found.fields["z"].pressure
    assert velocity.shape == (*labels.shape, 3) and not velocity[labels != 0].any()
    assert velocity[..., 2].mean(axis=(0, 1)) == pytest.approx(found.k_zz, rel=3e-3)
    if labels is SLIT:
        assert pressure[2, 3] == pytest.approx([7, 5, 3, 1], abs=1e-2)


def test_velocity_and_pressure_reach_the_page_and_paraview(cli):
    np.save("a.npy", ROCK[:, :, 5:8])
    cli.text("permeability a.npy --label 0 --axis x --report a.html --fields a.vti")
    header = Path("a.vti").read_bytes().partition(b'"raw"')[0]
    assert b'"velocity_x"' in header and b'"pressure_x"' in header
    page = Path("a.html").read_text("utf-8")
    assert "controlling throat" in page and "unit viscosity" in page


def test_a_core_is_divided_by_its_own_cross_section_and_its_outside_is_a_wall():
    x, y, _ = np.indices(ROCK.shape) - 12.5
    mask = np.hypot(x, y) < 13
    core = voxprop.permeability(np.where(mask, ROCK, 0), 0, mask=mask, fields="xz")
    sleeved = np.pad(np.where(mask, ROCK, 1), [(1, 1), (1, 1), (0, 0)], constant_values=1)
    plain = voxprop.permeability(sleeved, 0, axes="z", boundary="mixed", mask="none")
    assert core.k_zz == pytest.approx(plain.k_zz * sleeved.size / mask.sum())
    assert core.porosity == pytest.approx((ROCK[mask] == 0).mean())
    assert core.fields["z"].velocity[mask, 2].mean() == pytest.approx(core.k_zz, rel=0.03)
    assert core.k_xx > 0 and core.fields["x"].pressure.shape == ROCK.shape


def test_several_files_give_a_row_each(cli):
    np.save("a.npy", SLIT)
    np.save("b.npy", ROCK)
    cli.text("permeability a.npy b.npy --label 0 --voxel-size 1um -o k.csv --threads 1")
    slit, rock = csv.DictReader(Path("k.csv").read_text("utf-8-sig").splitlines())
    assert float(slit["k_xx"]) == pytest.approx(K * 1e-12, rel=1e-3, abs=0)
    assert (slit["k_xy"], rock["k_xy"], rock["boundary"]) == ("0", "", "mixed")


def test_cells_and_scans_give_a_study_the_same_targets():
    label = Property.of(voxprop.permeability).label
    for labels in SLIT, ROCK:
        targets = label(voxprop.Volume(labels, 2.0, "um"), label=0)
        assert targets.names == ("k_xx_mD", "k_yy_mD", "k_zz_mD")
        assert np.isfinite(targets.values).all()
    plane = label(voxprop.Volume(SLIT[:, :, 0]), label=0, boundary="periodic")
    assert plane.names == ("k_xx", "k_yy", "k_xy")
    assert plane.values == pytest.approx([K, 0, 0], rel=1e-3)
