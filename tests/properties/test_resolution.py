"""The resolution uncertainty: the coarse volume, the interval, and when it is measured."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop.cli import main
from voxprop.properties import Result, measurement
from voxprop.properties.resolution import Margin, coarsener
from voxprop.runtime.threads import SERIAL, ThreadPool

SOLID = {1: voxprop.Isotropic(1, 0.3)}
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def smooth(shape, seed=0, sigma=2.5):
    """A periodic random image, with evenly spread values from 0 to 1."""
    noise = np.random.default_rng(seed).normal(size=shape)
    field = ndimage.gaussian_filter(noise, sigma, mode="wrap")
    return field.argsort(axis=None).argsort().reshape(shape) / field.size


def diamond(size):
    """The body of that name in benchmarks/resolution.py."""
    at = (np.indices((size,) * 3) + 0.5) / size + np.reshape([0.013, 0.029, 0.041], (3, 1, 1, 1))
    (sx, sy, sz), (cx, cy, cz) = np.sin(2 * np.pi * at), np.cos(2 * np.pi * at)
    return sx * sy * sz + sx * cy * cz + cx * sy * cz + cx * cy * sz > 0.35


def coarse(volume, periodic=False, pool=SERIAL):
    volume = volume if isinstance(volume, voxprop.Volume) else voxprop.Volume(volume)
    return coarsener(volume, periodic, pool)(volume.fractions())


SOLVED = []


@measurement(resolution=Margin(2, 0.01))
def counted(volume, *, fewest=0):
    """Its value is the number of voxels along x, so D is one half."""
    SOLVED.append(volume.labels.shape)
    if len(volume.labels) < fewest:
        raise voxprop.InputError("this is too short; give a longer one")
    return Result(volume=volume, quantities={"length": len(volume.labels)})


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(32, 30, 28), (33, 27, 21), (61, 50, 1), (40, 3, 41)])
@pytest.mark.parametrize("cuts", [[0.2], [0.3, 0.8]])
def test_the_coarse_volume_keeps_the_extent_the_fractions_and_the_shapes(shape, cuts, periodic):
    grey = smooth(shape, sigma=4)
    volume = voxprop.Volume(5 * np.digitize(grey, cuts), (1, 2, 3), "um")
    found = coarse(volume, periodic)
    halved = tuple(n // 2 if n > 3 else n for n in shape)
    assert found.labels.shape == halved and found.unit == volume.unit
    assert np.multiply(found.voxel_size, halved) == pytest.approx(np.multiply((1, 2, 3), shape))
    assert found.fractions() == pytest.approx(volume.fractions(), abs=3e-3)
    sampled = ndimage.zoom(grey, np.divide(halved, shape), grid_mode=True, mode="grid-wrap")
    assert np.mean(found.labels == 5 * np.digitize(sampled, cuts)) > 0.93


def test_a_third_phase_does_not_appear_between_two_others():
    labels = (smooth((32, 32, 32)) > 0.5).astype(np.uint8)
    labels[:8] = 2
    assert not (coarse(labels).labels[4:] == 2).any()


def test_many_grains_keep_their_places_and_the_pores_their_fraction():
    grains = np.arange(1, 513).reshape(8, 8, 8).repeat(5, 0).repeat(5, 1).repeat(5, 2)
    volume = voxprop.Volume(grains * (smooth(grains.shape) > 0.1), segmented=True)
    with ThreadPool(2) as pool:
        found = coarse(volume, pool=pool)
    assert np.array_equal(found.labels, coarse(volume).labels)
    assert found.fractions()[0] == pytest.approx(0.1, abs=2e-3)
    blocks = volume.labels.reshape(20, 2, 20, 2, 20, 2)
    assert (blocks == found.labels[:, None, :, None, :, None]).any((1, 3, 5)).all()


def test_blocks_prisms_and_tilings_stay_what_they_are():
    cell = smooth((9, 8, 7)) > 0.5
    blocks = cell.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    assert np.array_equal(coarse(blocks, True).labels, cell)
    wall = np.isin(range(16), range(3, 9))[:, None, None]
    assert coarse(np.broadcast_to(wall, (16, 8, 8))[1:-1]).fractions()[1] == 3 / 7
    assert coarse(np.broadcast_to(wall, (16, 8, 8))[2:]).fractions()[1] == 3 / 7
    prism = coarse(cell[:, :1].repeat(13, 1)).labels
    assert prism.shape == (4, 6, 3) and (prism == prism[:, :1]).all()
    tiling = coarse(np.tile(cell, (2, 3, 1)), True).labels
    assert np.array_equal(tiling, np.tile(coarse(cell, True).labels, (2, 3, 1)))


def test_what_lies_outside_a_core_stays_outside():
    x, y = np.indices((31, 31)) - 15
    inside = np.hypot(x, y)[..., None] < 15
    labels = np.where(inside, smooth((31, 31, 24), sigma=2) > 0.5, 7)
    found = coarse(voxprop.Volume(labels, mask=inside))
    assert (found.mask == found.mask[..., :1]).all() and set(found.fractions()) == {0, 1}
    assert found.mask.mean() == pytest.approx(inside.mean(), abs=0.005)
    result = voxprop.tortuosity(labels, 0, mask=inside, axes="z")
    assert 0.005 < result.uncertainty["resolution"] < 0.5


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("conductivity", lambda v: voxprop.conductivity(v, {0: 1, 1: 0})),
        (
            "conductivity, stepped",
            lambda v: voxprop.conductivity(v, {0: 1, 1: 0}, surface="stepped"),
        ),
        ("moduli", lambda v: voxprop.stiffness(v, SOLID)),
        ("permeability", lambda v: voxprop.permeability(v, 0)),
    ],
)
def test_the_uncertainty_is_of_the_size_of_the_true_error(name, measure):
    limit = json.loads((BENCHMARKS / "resolution.json").read_text())["diamond"][name]
    result = measure(voxprop.Volume(diamond(32), 1 / 32))
    error = abs(1 - limit / np.array(*result.compared().values())).mean()
    assert 0.9 * error < result.uncertainty["resolution"] < 3 * error + 0.05


def test_a_new_property_gets_it_once_and_only_when_asked():
    SOLVED.clear()
    result = counted(labels := smooth((16, 14, 12)) > 0.5, mask="none")
    assert result.length == 16 and result.columns() and result.targets()
    counted.property.label(voxprop.Volume(labels))
    assert "not measured" in str(result.without_resolution()) and len(SOLVED) == 2
    assert result.uncertainty["resolution"] == result.total_uncertainty == pytest.approx(1.01)
    assert "from the resolution" in str(result) and result.with_resolution().to_dict()
    assert SOLVED[2:] == [(8, 7, 6)]


def test_sub_volumes_are_not_coarsened():
    SOLVED.clear()
    counted(smooth((24, 12, 12)) > 0.5, mask="none").with_sampling()
    assert SOLVED == [(24, 12, 12), (12, 12, 12), (12, 12, 12)]


@pytest.mark.parametrize(
    ("shape", "cause"), [((11, 11, 11), "no edge has the 12"), ((16, 14, 12), "is too short")]
)
def test_what_cannot_be_measured_is_unknown_and_says_why(shape, cause):
    result = counted(smooth(shape) > 0.5, fewest=10, mask="none")
    assert math.isnan(result.uncertainty["resolution"]) and math.isnan(result.total_uncertainty)
    assert cause in str(result) and "largest uncertainty" not in str(result)
    assert result.to_dict()["total_uncertainty"] is None


def test_a_path_that_breaks_is_said_to_and_a_blocked_axis_does_not_count():
    labels = np.zeros((24, 24, 1), np.uint8)
    labels[:10, 2:22] = labels[14:, 2:22] = 1
    labels[range(10, 14), range(10, 14)] = labels[range(10, 14), range(11, 15)] = 1
    result = voxprop.tortuosity(labels, 1, mask="none")
    assert math.isinf(result.tau_y) and result.uncertainty["resolution"] > 0.8
    assert "a path breaks" in str(result)
    assert voxprop.tortuosity(labels, 1, axes="y", mask="none").uncertainty["resolution"] is None


def test_layers_are_exact_but_a_slit_is_not():
    layers = np.broadcast_to(np.arange(16)[:, None, None] < 5, (16, 14, 12))
    for result in voxprop.conductivity(layers, {0: 1, 1: 9}), voxprop.stiffness(layers, SOLID):
        assert result.uncertainty["resolution"] == 0 and "solved exactly" in str(result)
    grey = np.broadcast_to(np.linspace(0.1, 1, 16)[:, None, None], layers.shape)
    assert voxprop.stiffness(grey, voxprop.PowerLaw(0, 1, 2, 0.3)).uncertainty["resolution"] == 0
    slit = voxprop.permeability(layers, 1, boundary="periodic")
    assert slit.k_yy / (5**3 / 12 / 16) - 1 < slit.uncertainty["resolution"]


def test_a_blurred_image_adds_the_doubt_of_its_threshold():
    solid = diamond(40).astype(float)
    cell = {"phases": {1: 1}, "boundary": "periodic"}
    sharp = voxprop.conductivity(solid, threshold=0.5, **cell)
    grey = ndimage.gaussian_filter(solid, 1, mode="wrap")
    right, high = (voxprop.conductivity(grey, threshold=t, **cell) for t in (0.47, 0.7))
    assert not sharp.resolution.threshold
    assert sharp.uncertainty["resolution"] < right.uncertainty["resolution"] < 0.25
    error = sharp.K_xx / high.K_xx - 1
    assert 0.2 < error < high.uncertainty["resolution"] < 2.5 * error
    assert "largest uncertainty is from the threshold" in str(high)


def test_the_command_leads_with_the_total_and_can_skip_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", smooth((24, 20, 18))[2:] > 0.35)

    def run(more):
        assert main(["conductivity", "a.npy", "--phase", "1:k=1", *more.split()]) == 0
        return capsys.readouterr().out

    found, skipped = json.loads(run("--json")), json.loads(run("--json --no-resolution"))
    shares = found["uncertainty"]
    total = math.hypot(shares["solver"], shares["boundary"], shares["resolution"])
    assert found["total_uncertainty"] == pytest.approx(total)
    assert skipped["uncertainty"] == shares | {"resolution": None}
    assert skipped["total_uncertainty"] is None
    assert "relative uncertainty\ntotal" in run("") and "total" not in run("--no-resolution")
    for more, cell in ("", pytest.approx(shares["resolution"])), ("--no-resolution", 0):
        run(f"-o a.csv --threads 1 {more}")
        (row,) = csv.DictReader(Path("a.csv").read_text().splitlines())
        assert float(row.get("resolution_error", 0)) == cell


def test_a_compression_and_an_electrode_have_one_for_each_quantity():
    grey = smooth((24, 22, 20))
    pressed = voxprop.compress(grey > 0.3, SOLID, unit="GPa", voxel_size="1mm", mask="none")
    cathode = voxprop.electrode(
        (3 * grey).astype(int), ni=0, ysz=1, pore=2, voxel_size="1um", mask="none"
    )
    assert [*pressed.resolution.voxels] == ["stiffness", "failure_load"]
    assert 0.02 < pressed.uncertainty["resolution"] < 0.4
    assert {"d_ni", "tau_ysz"} <= cathode.resolution.voxels.keys()
    assert cathode.uncertainty["resolution"] == max(cathode.resolution.voxels.values())


def test_the_coarse_volume_carries_grey_values_and_directions():
    grey = smooth((20, 18, 16)).astype(np.float32)
    directions = np.stack([np.sin(grey), np.cos(grey), 0 * grey], axis=-1)
    found = coarse(voxprop.Volume(grey > 0.3, grey=grey, directions=directions))
    assert np.array_equal(found.labels, found.grey > 0.3)
    assert found.directions[..., 0] == pytest.approx(np.sin(found.grey), abs=2e-3)


def test_one_label_with_grey_values_is_no_flat_layer():
    result = voxprop.stiffness(0.1 + smooth((16, 16, 16)), voxprop.PowerLaw(0, 1, 2, 0.3))
    assert 0.02 < result.uncertainty["resolution"] < 0.2
