"""The conduction solver against closed forms, a direct solve and other people's figures."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import voxprop
from voxprop import ConvergenceError, InputError, Volume, conductivity, tortuosity
from voxprop.physics.linalg import cg, multigrid


def scan(name, **options):
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    return voxprop.load(Path(os.environ["VOXPROP_SCANS"], name), **options)


def blobs(shape, share=0.5, seed=0, width=1.5):
    field = gaussian_filter(np.random.default_rng(seed).standard_normal(shape), width, mode="wrap")
    return (field < np.quantile(field, share)).astype(np.uint8)


def distance(matrix, exact):
    return np.linalg.norm(matrix - exact) / np.linalg.norm(exact)


def given_back(k, ends):
    """What the step rule adds to each link, [axis, x, y, z], handed out from each step in turn."""
    modes = ["wrap" if end == "periodic" else "symmetric" for end in ends]
    sources = [np.pad(np.arange(n), 4, mode) for n, mode in zip(k.shape, modes, strict=True)]
    wide, added = k[np.ix_(*sources)], np.zeros((3, *np.add(k.shape, 8)))
    for axis, along in enumerate(np.eye(3, dtype=int)):
        sides = [way * step for step in np.eye(3, dtype=int) if not step[axis] for way in (1, -1)]
        for start in np.argwhere(np.pad(np.ones(np.add(k.shape, 2)), 3)):
            poor, good = sorted([start, start + along], key=lambda at: wide[*at])
            if (low := wide[*poor]) == (high := wide[*good]):
                continue
            rises = [np.clip(min(wide[*good + s], wide[*poor + s]), low, high) - low for s in sides]
            lacking, behind = (high + low) / 2 - 2 * high * low / (high + low), 2 * poor - good
            for side, rise in zip(sides, rises, strict=True):
                if rise:
                    jumps = [wide[*good - side] - wide[*poor - side]]
                    jumps += [wide[*behind + side] - wide[*behind]]
                    right_angle = np.clip(np.divide(jumps, rise), 0, 1).prod()
                    share = (1 - right_angle) * rise / max(sum(rises), high - low)
                    added[axis, *start + side] += 1.2 * lacking * share
    return added[:, 4:-4, 4:-4, 4:-4]


def direct(k, edges, ends, surface="stepped"):
    """The mutual energies of the three load cases, by dense least squares over all links."""
    added = given_back(k, ends) if surface == "smooth" else np.zeros((3, *k.shape))
    number, rows, drops, weights = np.arange(k.size).reshape(k.shape), [], [], []
    for here in np.ndindex(k.shape):
        for axis, step in enumerate(np.eye(3, dtype=int)):
            conductance = k[here] / edges[axis] ** 2
            there = tuple((here + step) % k.shape)
            last = here[axis] == k.shape[axis] - 1
            if k[here] and k[there] and (ends[axis] == "periodic" or not last):
                rows.append(np.zeros(k.size))
                rows[-1][number[there]] += 1
                rows[-1][number[here]] -= 1
                drops.append(step * edges)
                weights.append(2 * conductance * k[there] / (k[here] + k[there]))
                weights[-1] += added[axis, *here] / edges[axis] ** 2
            for way, on_face in (1, here[axis] == 0), (-1, last):
                if on_face and ends[axis] == "fixed":
                    rows.append(way * (np.arange(k.size) == number[here]))
                    drops.append(step * edges / 2)
                    weights.append(2 * conductance)
    if not rows:
        return np.zeros((3, 3))
    root = np.sqrt(weights)[:, None]
    links, applied = root * np.array(rows), root * np.array(drops)
    left = applied - links @ np.linalg.lstsq(links, applied)[0]
    return left.T @ left / k.size


def measured(shape):
    return [axis for axis in range(3) if shape[axis] > 1 or max(shape) == 1]


def plates(axis):
    return ["fixed" if other == axis else "closed" for other in range(3)]


small = {
    "shape": st.tuples(*[st.integers(1, 6)] * 3),
    "edges": st.tuples(*[st.sampled_from([1.0, 1.5, 7.0])] * 3),
    "seed": st.integers(0, 10**6),
    "surface": st.sampled_from(["smooth", "stepped"]),
}


@pytest.mark.parametrize("boundary", ["periodic", "uniform"])
@settings(derandomize=True, deadline=None, max_examples=80)
@given(**small, poor=st.sampled_from([0.0, 1e-6, 0.3]))
def test_it_equals_a_direct_solve(boundary, shape, edges, seed, surface, poor):
    labels, table = np.random.default_rng(seed).choice([0, 1, 2, 2], shape), [poor, 1.0, 40.0]
    ends = ["fixed" if boundary == "uniform" and n > 1 else "periodic" for n in shape]
    exact = direct(np.array(table)[labels], np.array(edges), ends, surface)
    options = {"boundary": boundary, "surface": surface, "tol": 1e-6}
    found = conductivity(Volume(labels, edges), dict(enumerate(table)), **options)
    values, vectors = np.linalg.eigh(exact)
    exact = vectors * values.clip(None, np.take(table, labels).mean()) @ vectors.T  # Wiener's bound
    off = (found.matrix - exact)[np.ix_(measured(shape), measured(shape))]
    assert np.linalg.norm(off) <= 2e-6 * np.linalg.norm(exact) + 1e-12


@settings(derandomize=True, deadline=None, max_examples=80)
@given(**small, poor=st.sampled_from([0.0, 1e-6, 0.3]))
def test_mixed_equals_a_direct_solve_between_plates(shape, edges, seed, surface, poor):
    labels, table = np.random.default_rng(seed).choice([0, 1, 2, 2], shape), [poor, 1.0, 40.0]
    options = {"boundary": "mixed", "surface": surface, "tol": 1e-6}
    found = conductivity(Volume(labels, edges), dict(enumerate(table)), **options)
    for axis in measured(shape):
        exact = direct(np.array(table)[labels], np.array(edges), plates(axis), surface)[axis, axis]
        assert found.between_plates[axis] == pytest.approx(exact, rel=2e-6, abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(**small)
def test_tortuosity_equals_a_direct_solve_or_is_infinite(shape, edges, seed, surface):
    mask = np.random.default_rng(seed).random(shape) < 0.55
    mask.flat[0] = True
    found = tortuosity(Volume(mask, edges), 1, surface=surface, tol=1e-6)
    assert [*found.factors] == ["xyz"[axis] for axis in measured(shape)]
    for axis in measured(shape):
        exact = direct(mask * 1.0, np.array(edges), plates(axis), surface)[axis, axis]
        assert found.factors["xyz"[axis]] == pytest.approx(
            max(mask.mean() / exact, 1) if exact > 1e-12 else np.inf, rel=2e-6
        )


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("boundary", ["auto", "periodic", "mixed"])
def test_layers_conduct_in_series_and_in_parallel(axis, boundary):
    labels = np.moveaxis(np.broadcast_to([1, 1, 2, 2, 2, 1, 1], (4, 5, 7)), 2, axis)
    expected = np.full(3, (4 * 2 + 3 * 50) / 7)
    expected[axis] = 7 / (4 / 2 + 3 / 50)
    found = conductivity(Volume(labels, (1, 2, 3)), {1: 2, 2: 50}, boundary=boundary)
    np.testing.assert_allclose(found.matrix, np.diag(expected), rtol=1e-3)


@pytest.mark.parametrize("ratio", [0, 0.01, 100])
def test_a_square_inclusion_follows_obnosov(ratio):
    labels = np.ones((256, 256), np.uint8)
    labels[64:192, 64:192] = 2
    found = conductivity(labels, {1: 1, 2: ratio}).matrix[:2, :2]
    exact = np.sqrt((1 + 3 * ratio) / (3 + ratio))
    np.testing.assert_allclose(found, np.diag([exact, exact]), 2e-3, 1e-4)


def test_cast_iron_matches_chfem():
    iron = scan("cast_iron.raw", shape="100,100,100")
    found = conductivity(iron, {87: 129, 182: 80.4}, boundary="periodic", surface="stepped")
    assert found.matrix[0, 0] == pytest.approx(85.249, rel=2e-3)


@pytest.mark.parametrize(
    ("label", "theirs"),
    [(0, (5.436, 5.105, 3.819)), (1, (9.474, 9.808, 9.748)), (2, (9.205, 8.343, 7.761))],
)
def test_a_fuel_cell_matches_taufactor(label, theirs):
    found = tortuosity(scan("sofc.tif"), label, surface="stepped")
    np.testing.assert_allclose(list(found.factors.values()), theirs, rtol=2e-3)


def test_a_battery_cathode_matches_taufactor():
    found = tortuosity(scan("nmc_electrode.tiff"), 0, axes="z", surface="stepped")
    assert found.factors == {"z": pytest.approx(2.0772, rel=2e-3)}


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior", "uniform"])
@pytest.mark.parametrize(("share", "poor"), [(0.25, 0), (0.6, 0), (0.1, 1e-9), (0.3, 1e-3)])
def test_the_tolerance_bounds_the_error(boundary, share, poor):
    labels, phases = blobs((31, 36, 33), share), {0: poor, 1: 1.0}
    exact = conductivity(labels, phases, boundary=boundary, tol=1e-6).matrix
    for tol in 0.1, 1e-3:
        found = conductivity(labels, phases, boundary=boundary, tol=tol)
        assert distance(found.matrix, exact) <= found.error <= tol


@pytest.mark.parametrize("poor", [0, 0.05])
def test_the_interior_of_a_crop_has_the_tensor_of_its_material(poor):
    cell = blobs((12, 12, 12), 0.55, width=(1.0, 1.0, 2.0))
    cell = np.array([np.roll(plane, x, axis=1) for x, plane in enumerate(cell)])
    exact = conductivity(cell, {0: poor, 1: 1}, boundary="periodic").matrix
    crop = np.tile(cell, (5, 5, 5))[:53, 2:56, 1:56]
    found = conductivity(crop, {0: poor, 1: 1}, boundary="interior")
    assert abs(exact[0, 2]) > 0.05 * exact[0, 0]
    assert distance(found.matrix, exact) < 0.02


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior"])
def test_nothing_crosses_a_crack(boundary):
    labels = blobs((24, 24, 24), 0.8)
    labels[:, 11] = 0
    found = conductivity(labels, {1: 3}, boundary=boundary)
    assert found.percolates == (True, False, True)
    assert not found.matrix[1].any() and found.matrix[0, 0] > 1
    assert "along y" in found.notes[0]


def test_oblique_stripes_conduct_only_along_themselves():
    x, y = np.indices((40, 40))
    found = conductivity((x + y) % 40 > 3, {1: 1}, boundary="periodic")
    np.testing.assert_allclose(found.matrix[:2, :2] @ [1, 1], 0, atol=1e-9)
    assert found.matrix[0, 0] > 0.3 and "oblique" in found.notes[0]


def test_a_dead_end_adds_volume_and_no_flow():
    labels = np.zeros((20, 9, 9), np.uint8)
    labels[:, 4, 4] = 1
    assert tortuosity(labels, 1).factors == {"x": pytest.approx(1), "y": np.inf, "z": np.inf}
    labels[7, 5:8, 4] = labels[2, 1, 1] = 1
    found = tortuosity(labels, 1, axes="x")
    assert found.factors["x"] == pytest.approx(24 / 20, rel=1e-3)
    assert found.percolating["x"] == 23 / 24


@pytest.mark.parametrize("shape", [(9, 14, 11), (12, 15, 1)])
def test_the_fields_carry_the_result(shape):
    volume = Volume(blobs(shape, 0.8), (2, 3, 5))
    found = conductivity(volume, {1: 7}, boundary="periodic", tol=1e-6, fields="xyz")
    axes = measured(shape)
    for axis, fields in zip(axes, found.fields.values(), strict=True):
        means = fields.flux.mean(axis=(1, 2, 3))
        np.testing.assert_allclose(means[axes], found.matrix[axis, axes], atol=5e-3)
        assert np.isnan(fields.potential[volume.labels == 0]).all()
    through = tortuosity(volume, 1, tol=1e-6, fields="y")
    fields, length = through.fields["y"], 3 * shape[1]
    np.testing.assert_allclose(fields.flux[1].mean((0, 2)) * length, through.diffusivity["y"], 5e-3)
    first, last = np.nanmean(fields.potential[:, [0, -1]], axis=(0, 2))
    assert 0 < last < 0.1 and 0.9 < first < 1


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_threads_change_nothing(boundary):
    volume = Volume(blobs((96, 72, 64), width=3))
    one = conductivity(volume, {0: 1, 1: 9}, boundary=boundary, tol=0.1, threads=1)
    three = conductivity(volume, {0: 1, 1: 9}, boundary=boundary, tol=0.1, threads=3)
    assert np.array_equal(one.matrix, three.matrix)


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_coarse_grid_swept_in_strips_converges_as_in_one_piece(monkeypatch, boundary):
    labels, phases = blobs((101, 64, 64), width=2), {0: 0.01, 1: 1}
    one, three = (conductivity(labels, phases, boundary=boundary, threads=n) for n in (1, 3))
    monkeypatch.setattr(multigrid, "STRIP", 10**9)
    whole = conductivity(labels, phases, boundary=boundary, threads=1)
    assert np.array_equal(one.matrix, three.matrix)
    assert 0 < distance(one.matrix, whole.matrix) < 1e-3
    assert sum(one.steps) <= sum(whole.steps) + 3


def test_it_raises_rather_than_stop_short(monkeypatch):
    monkeypatch.setattr(cg, "MAX_STEPS", 2)
    with pytest.raises(ConvergenceError):
        tortuosity(blobs((20, 20, 20)), 1)


@pytest.mark.parametrize(
    ("phases", "options", "message"),
    [
        ({2: 1}, {}, "label 1"),
        ({1: -1}, {}, "no conductivity"),
        ({1: np.nan}, {}, "no conductivity"),
        ({0: 1e-10, 1: 1}, {}, "insulator"),
        ({1: 1}, {"tol": 0}, "out of range"),
        ({1: 1}, {"boundary": "open"}, "uniform"),
        ({1: 1}, {"surface": "round"}, "smooth, stepped"),
        ({1: 1}, {"fields": True}, "letters"),
    ],
)
def test_bad_arguments_are_refused(phases, options, message):
    with pytest.raises(InputError, match=message):
        conductivity(blobs((8, 8, 8)), phases, **options)
