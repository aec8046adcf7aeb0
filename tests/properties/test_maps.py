"""Maps: the grid's solves, tiles against the whole, and what is decided once for a scan."""

import csv
import json
from concurrent.futures import Future

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import voxprop
from voxprop.cli import main
from voxprop.physics.upscaling import between_plates, periodic_stiffness
from voxprop.properties import tiles as tiles_module
from voxprop.properties.tile_estimates import Check, Grid, whole_of
from voxprop.properties.tile_laws import LAWS
from voxprop.runtime import memory
from voxprop.runtime.executor import Executor
from voxprop.volume import tiles

WHOLE = {"mask": "none"}


@pytest.fixture
def here(monkeypatch, tmp_path):
    """Tasks run in this process. The list has the tiles that were solved."""

    def finished(_, tasks, ordered):
        for name, call in tasks:
            (outcome := Future()).set_result(call())
            yield name, outcome

    solved, row = [], tiles_module._row
    monkeypatch.setattr(Executor, "finished", finished)
    monkeypatch.setattr("voxprop.properties.batch.fingerprint", lambda _: {})
    monkeypatch.setattr(tiles_module, "CHECKED", (2, 3))
    monkeypatch.setattr(tiles_module, "_row", lambda *a: solved.append(a[2]) or row(*a))
    monkeypatch.chdir(tmp_path)
    return solved


def field(shape, sigma=1.5, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return values / values.std()


def table(file):
    with open(file, encoding="utf-8") as stream:  # noqa: PTH123
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("axis", range(3))
def test_layers_of_blocks_act_in_series_and_in_parallel(axis):
    values = np.broadcast_to(np.array([1.0, 4, 0.5]), (3, 2, 4, 3))
    expected = 3 / (1 + 1 / 4 + 2) if axis == 2 else 5.5 / 3
    assert between_plates(values, (1, 2, 3), axis) == pytest.approx(expected)
    assert between_plates(values * [1, 0, 1], (1, 2, 3), axis) == pytest.approx(0.5 * (axis < 2))


def test_the_grids_stiffness_is_that_of_the_solver_on_one_voxel_a_block():
    labels = np.random.default_rng(0).integers(0, 3, (4, 3, 5))
    phases = {1: voxprop.Isotropic(1, 0.3), 2: voxprop.Isotropic(5, 0.1)}
    matrices = np.array([np.zeros((6, 6)), phases[1].matrix, phases[2].matrix])[labels]
    options = {"boundary": "periodic", "element": "hex8", "tol": 1e-6, "voxel_size": (1, 2, 1.5)}
    solved = voxprop.stiffness(labels, phases, **options)
    np.testing.assert_allclose(periodic_stiffness(matrices, (1, 2, 1.5)), solved.matrix, atol=1e-4)


def test_tiles_fill_any_size_and_are_at_most_an_eighth_longer_than_asked():
    for size in range(1, 700):
        (ends,) = tiles.cuts([slice(5, 5 + size)], [32])
        lengths = np.diff(ends)
        assert (ends[0], ends[-1]) == (5, 5 + size) and np.ptp(lengths) <= 1
        assert lengths.max() <= 36 and (size % 32 or lengths.min() == 32)


def test_a_row_is_the_measurement_of_its_crop_and_the_whole_lies_in_the_interval(here):
    np.save("a.npy", field((52, 48, 50)) > np.repeat([0.6, 0], 25))
    reading = {"crop": "2:,:,:", "voxel_size": "2um"}
    found = voxprop.map_property(
        "a.npy", "tortuosity", label=0, tile=24, output="a.csv", reading=reading
    )
    *_, last = rows = table("a.csv")
    assert len(rows) == 8 and [last[axis] for axis in "xyz"] == ["27", "24", "25"]
    own = voxprop.tortuosity("a.npy", 0, crop=last["crop"], mask="none")
    assert float(last["tau_y"]) == pytest.approx(own.tau_y, rel=1e-6)
    direct = voxprop.tortuosity("a.npy", 0, **reading)
    assert found.fractions == pytest.approx(direct.volume.fractions())
    for name in "tau_x", "tau_z", "F_z":
        low, high = found.interval[name]
        assert low < direct.quantities[name] < high
        assert found.whole[name] == pytest.approx(direct.quantities[name], rel=0.08)
    assert found.profiles["z"]["position"].tolist() == [25, 75]
    assert found.profiles["z"]["porosity"] == pytest.approx([0.73, 0.5], abs=0.04)
    assert found.trend["tau_z"].exponent < -0.5 and found.trend["tau_z"].r_squared > 0.7


def test_tiles_without_pores_or_without_solid_take_part(here):
    labels = np.ones((32, 16, 32), np.uint8)
    labels[:16, 4:12] = 0  # a slit, which opens into a tile without solid
    found = voxprop.map_property(labels, "tortuosity", label=0, tile=16, reading=WHOLE)
    assert [found.whole[f"tau_{axis}"] for axis in "xyz"] == [np.inf, np.inf, pytest.approx(1)]
    labels[:16, :, 16:] = 0
    options = {"label": 0, "axes": "z", "reading": WHOLE, "tile": 16}
    flow = voxprop.map_property(labels, "permeability", **options)
    slit, vug = flow.tiles["k_zz"][0, 0]
    assert vug == np.inf and slit / 2 < flow.whole["k_zz"] < slit
    solid = {1: voxprop.Isotropic(2, 0)}
    slab = np.repeat([1, 0], 8)[:, None, None] * np.ones((16, 8, 8), np.uint8)
    elastic = voxprop.map_property(slab, "stiffness", phases=solid, tile=8, reading=WHOLE)
    assert (elastic.whole["E_z"], elastic.whole["C11"]) == (pytest.approx(1, rel=1e-3), 0)
    with pytest.raises(voxprop.InputError, match="label 7 does not occur"):
        voxprop.map_property(labels, "tortuosity", label=7, reading=WHOLE)


def test_a_2d_laminate_has_its_closed_form_and_a_mean_leaves_out_what_fails(here):
    labels = np.repeat([1, 2], 16)[:, None] * np.ones((32, 32), np.uint8)
    phases = {1: 1.0, 2: 9.0}
    found = voxprop.map_property(labels, "conductivity", phases=phases, tile=16, reading=WHOLE)
    assert found.whole == pytest.approx({"K_xx": 1.8, "K_yy": 5})
    assert found.interval["K_xx"] == pytest.approx((1.8, 1.8), rel=1e-3)
    labels[4:10, 2:14] = labels[4:12, 18:30] = 0
    found = voxprop.map_property(labels, "drainage", label=0, axis="x", tile=16, reading=WHOLE)
    assert "2 of 4 tiles are left out" in found.notes[0]


def test_a_second_run_solves_only_what_has_changed(here):
    np.save("a.npy", labels := field((48, 24, 24)) > 0)
    run = {"label": 0, "axes": "z", "tile": 24, "output": "a.csv"}
    first = voxprop.map_property("a.npy", "tortuosity", **run)
    here.clear()
    assert voxprop.map_property("a.npy", "tortuosity", **run).whole == first.whole and not here
    labels[30:34] = 0
    np.save("a.npy", labels)
    assert voxprop.map_property("a.npy", "tortuosity", **run).whole != first.whole
    assert len(here) == 2  # a tile, and the pair


GREY = [
    {"threshold": "otsu", "smooth": 1, "bin": 2, "min_size": 6, "crop": "1:,:45,:"},
    {"threshold": "otsu", "denoise": "auto", "cupping": True},
    {"threshold": "otsu:3"},
]


@pytest.mark.parametrize("reading", GREY)
def test_tiles_of_a_grey_file_have_the_labels_of_the_whole(here, reading):
    solid = field(shape := (48, 46, 32), 2.5) > -0.3
    truth = solid * (1 + (field(shape, 4, 1) > 0) * (reading["threshold"] == "otsu:3"))
    truth[:17, :17, :17] = 0  # a tile of one phase
    grey = ndimage.gaussian_filter(60.0 * truth, 0.7) + 40 + 5 * field(shape, 0, 2)
    np.save("a.npy", grey.astype(np.float32))
    whole = voxprop.load("a.npy", **reading)
    found = voxprop.map_property(
        "a.npy", "conductivity", phases={1: 1, 2: 1}, tile=16, reading=reading | WHOLE, tol=0.1
    )
    ends = [(each - each[0]) // reading.get("bin", 1) for each in found.ends]
    for box, tile in zip(tiles.boxes(ends), here, strict=False):
        np.testing.assert_array_equal(tile.labels, whole.labels[box])
    assert f"threshold {whole.segmentation.thresholds[0]:.10g}" in found.method["segmentation"]


def test_the_outline_is_found_once_on_a_thinned_image(here, monkeypatch):
    monkeypatch.setattr(tiles, "OVERVIEW", 64)
    x, y, _ = np.indices(shape := (120, 120, 24))
    np.save("a.npy", (field(shape, 1.2) > -0.3) & (np.hypot(x - 60, y - 58) < 50))
    for reading in {}, {"cylinder": "60,58,50"}, {"outside": 0}:
        run = {"label": 0, "axes": "z", "tol": 0.1, "tile": 40, "reading": reading}
        found = voxprop.map_property("a.npy", "tortuosity", **run)
        (left, *_, right), (low, *_, high), _ = found.ends
        corners = np.hypot(*np.ix_([left - 60, right - 61], [low - 58, high - 59]))
        assert 42 < corners.max() <= 50 and found.fractions[0] == pytest.approx(0.38, abs=0.03)


def test_only_a_tile_need_fit_in_memory_and_a_refusal_says_so(here, monkeypatch, tmp_path):
    monkeypatch.setattr(tiles, "_PROBE", 16)
    labels = (field((96, 96, 96)) > 0).astype(np.uint8)
    (tmp_path / "slices").mkdir()
    for z in range(96):
        Image.fromarray(labels[..., z].T).save(f"slices/{z:02}.png")
    np.savez("a.npz", labels)
    monkeypatch.setitem(memory._granted, "limit", 6e6)
    monkeypatch.setattr(tiles_module, "_SURVEYED", 48)
    with pytest.raises(voxprop.InputError, match="in tiles with `voxprop map`"):
        voxprop.tortuosity("slices", 0)
    run = {"label": 0, "axes": "z", "tol": 0.1}
    with pytest.raises(voxprop.InputError, match="give a smaller `tile`"):
        voxprop.map_property("slices", "tortuosity", tile=90, **run)
    found = voxprop.map_property("slices", "tortuosity", tile=32, **run)
    assert found.tiles["porosity"][2, 0, 1] == np.mean(labels[64:, :32, 32:64] == 0)
    monkeypatch.setitem(memory._granted, "limit", 1e6)
    with pytest.raises(voxprop.InputError, match="decoded whole, so save it as Zarr"):
        voxprop.map_property("a.npz", "tortuosity", tile=16, **run)


def test_the_command_runs_on_the_pool_and_keeps_a_users_table(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (field((32, 32, 16)) > 0).T.tofile("a.raw")
    line = "map a.raw --shape 32,32,16 --property tortuosity --label 0 --axis z --tile 16 -o a.csv"
    assert main([*line.split(), "--threads", "1", "--json", "--report", "a.html"]) == 0
    found = json.loads(capfd.readouterr().out)
    assert found["interval"]["tau_z"][0] < found["whole"]["tau_z"] < found["interval"]["tau_z"][1]
    assert len(table("a.csv")) == found["tiles"] == 4
    assert (tmp_path / "a.html").read_text("utf-8").count("<img") == 3
    (tmp_path / "a.csv").write_text("mine")
    assert main(line.split()) == 2 and (tmp_path / "a.csv").read_text() == "mine"


def test_the_interval_of_a_stiffness_reaches_that_of_struts_that_the_cuts_hold(here):
    struts = field((32, 32, 32), 1.5, 1) > 0.5
    options = {"phases": {1: voxprop.Isotropic(1, 0.3)}, "tol": 0.02}
    direct = voxprop.stiffness(struts, **options, boundary="mixed", mask="none").E_hill
    found = voxprop.map_property(struts, "stiffness", tile=16, reading=WHOLE, **options)
    assert found.interval["E_hill"][0] < direct < 0.8 * found.whole["E_hill"]
    assert "The tiles are too small" in found.notes[-1]


def test_a_tile_may_hold_binder_and_no_pore(here):
    labels = np.repeat([0, 2, 3, 2], [8, 4, 4, 8]) * np.ones((8, 8, 1), np.uint8)
    run = {"label": 0, "partial": {2: 0.5, 3: 0.1}, "axes": "z", "tile": 8, "reading": WHOLE}
    found = voxprop.map_property(labels, "tortuosity", **run, output="a.csv")
    series, fraction = 24 / (8 + 12 / 0.5 + 4 / 0.1), (8 + 12 * 0.5 + 4 * 0.1) / 24
    assert found.whole["D_z"] == pytest.approx(series, rel=2e-3)
    assert found.whole["exponent_z"] == pytest.approx(np.log(series) / np.log(fraction), rel=2e-3)
    assert float(table("a.csv")[-1]["exponent_z"]) == pytest.approx(1, rel=2e-3)


def test_the_mean_of_open_tiles_is_no_breakthrough_of_a_sealed_rock(here):
    labels = np.ones((8, 8, 24), np.uint8)
    labels[2:6, 2:6, :20] = 0
    found = voxprop.map_property(labels, "drainage", label=0, tile=8, reading=WHOLE)
    assert np.isfinite(found.tiles["breakthrough_pressure"][0, 0, :2]).all()
    assert found.to_dict()["whole"]["breakthrough_pressure"] is None and not found.interval
    assert "cannot be told from tiles" in str(found)


def test_the_interval_widens_with_the_effect_of_the_cuts():
    """Four layers whose fibres lie at ±45°: each has K_yy = 5.5, and any even number 20 / 11."""
    law = LAWS["property.conductivity"]({"axes": "y"}, (32, 8, 8), None)
    grid = Grid({"K_yy": np.full((4, 1, 1), 5.5)}, np.ones((4, 1, 1)), (1, 1, 1))
    pair = Check.of(law, grid, grid.joined(law), np.s_[:2, :, :], {"K_yy": 20 / 11})
    low, high = whole_of(law, grid, [pair] * 3, 0)[1]["K_yy"]
    assert low < 20 / 11 < high


def test_a_graded_solid_is_no_pore(here):
    grey = np.repeat([0.5, 0], 8) * np.ones((8, 8, 1))
    run = {"phases": voxprop.PowerLaw(0, 1, 2, 0), "tile": 8, "reading": WHOLE}
    assert voxprop.map_property(grey, "stiffness", **run).tiles["porosity"].tolist() == [[[0, 1]]]
    assert not voxprop.map_property(grey[..., :8], "stiffness", **run).tiles["porosity"].any()


def test_a_tile_is_pressed_between_platens_although_its_faces_match(here):
    run = {"phases": {1: voxprop.Isotropic(70, 0, yield_stress=0.2)}, "steps": 2, "reading": WHOLE}
    found = voxprop.map_property(np.ones((4, 4, 16), np.uint8), "strength", tile=8, **run)
    assert found.method["boundary"] == "platens" and "cannot be told" in str(found)
    assert found.tiles["modulus"] == pytest.approx(70, rel=0.01)
