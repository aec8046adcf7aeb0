"""Conduction and flow on the card, against the CPU."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from voxprop import InputError, Volume, conductivity, electrode, permeability, tortuosity
from voxprop.physics.gpu import conduction, network_cycle
from voxprop.physics.gpu.aggregation import Nodes, coarsened
from voxprop.physics.gpu.device import on_host, xp
from voxprop.physics.linalg import aggregation
from voxprop.runtime.threads import SERIAL

EDGES = 1.0, 1.5, 0.8


@pytest.fixture(autouse=True)
def _several_levels_and_slabs(monkeypatch):
    monkeypatch.setattr(network_cycle, "DENSE", 6)
    monkeypatch.setattr(conduction.Conductors, "SLAB", 40)


def phases(shape, *shares, seed=0):
    """Label n fills up to `shares[n]` of the volume."""
    field = gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 0.7, mode="wrap")
    return np.digitize(field, np.quantile(field, shares)).astype(np.uint8)


def both(measure, *arguments, **options):
    options = {"threads": 1, "mask": "none", **options}
    return (measure(*arguments, **options, device=device) for device in ("cuda", "cpu"))


def assert_same_fields(ours, theirs, tolerance):
    assert ours.fields.keys() == theirs.fields.keys() != set()
    for axis, fields in theirs.fields.items():
        for name, expected in vars(fields).items():
            found, size = getattr(ours.fields[axis], name), np.nanmax(abs(expected))
            if name == "potential" and getattr(ours, "boundary", "") == "periodic":
                found = found - np.nanmean(found - expected)  # a cell's has no level
            np.testing.assert_allclose(found, expected, atol=tolerance * size)


@pytest.mark.parametrize(
    ("shape", "boundary", "surface", "poor"),
    [
        ((5, 3, 4), "periodic", "smooth", 0.1),
        ((3, 5, 2), "periodic", "stepped", 1e-7),
        ((4, 5, 3), "mixed", "smooth", 1e-4),
        ((8, 9, 1), "interior", "smooth", 0.3),
        ((1, 5, 7), "uniform", "smooth", 0.3),
    ],
)
def test_conductivity(shape, boundary, surface, poor):
    volume, k = Volume(phases(shape, 0.2, 0.5), EDGES), {1: 7 * poor, 2: 7}
    options = {"boundary": boundary, "surface": surface, "tol": 1e-5, "fields": "y"}
    ours, theirs = both(conductivity, volume, k, **options)
    assert ours.device == "cuda:0" and ours.percolates == theirs.percolates
    np.testing.assert_allclose(ours.matrix, theirs.matrix, atol=1e-5 * theirs.K_1)
    assert sum(ours.steps) <= 2 * sum(theirs.steps)
    assert_same_fields(ours, theirs, 0.02)


def test_a_volume_without_insulators_or_without_a_path():
    labels = phases((3, 4, 2), 0.5)
    ours, theirs = both(conductivity, labels, {0: 1, 1: 5}, boundary="mixed")
    np.testing.assert_allclose(ours.matrix, theirs.matrix, atol=1e-3 * theirs.K_1)
    labels = np.pad(np.ones((1, 2, 1), np.uint8), 1)
    assert not conductivity(labels, {1: 1}, device="cuda", mask="none").matrix.any()


@pytest.mark.parametrize("partial", [None, {1: 0.1}])
def test_tortuosity(partial):
    volume = Volume(phases((4, 7, 3), 0.2, 0.35), EDGES)
    ours, theirs = both(tortuosity, volume, 2, partial=partial, axes="xy", fields="y", tol=1e-5)
    assert ours.factors == pytest.approx(theirs.factors, rel=1e-5)
    assert ours.percolating == theirs.percolating
    assert_same_fields(ours, theirs, 0.02)


@pytest.mark.parametrize(("measure", "name"), [(tortuosity, "D_z"), (permeability, "k_zz")])
def test_a_masked_core(measure, name):
    x, y, _ = np.indices((5, 5, 3))
    volume = Volume(phases((5, 5, 3), 0.7), mask=np.hypot(x - 2, y - 2) < 2.5)
    ours, theirs = (measure(volume, 0, axes="z", device=device) for device in ("cuda", "cpu"))
    assert ours.quantities[name] == pytest.approx(theirs.quantities[name], rel=1e-3)
    assert ours.volume.mask is not None and ours.quantities[name] > 0


def test_electrode():
    labels = np.indices((4, 3, 3)).sum(axis=0) // 2 % 3
    options = {"ni": 0, "ysz": 1, "pore": 2, "voxel_size": "1um", "collector": "z+"}
    ours, theirs = both(electrode, labels, **options)
    assert ours.quantities == pytest.approx(theirs.quantities, rel=1e-3)
    assert ours.connected == theirs.connected
    for name, expected in theirs.tortuosity.items():
        assert ours.tortuosity[name].factors == pytest.approx(expected.factors, rel=1e-3)
    assert np.isfinite([[*each.factors.values()] for each in ours.tortuosity.values()]).any()


@pytest.mark.parametrize(
    ("shape", "boundary", "axes"),
    [((3, 3, 4), "periodic", "xy"), ((3, 5, 4), "mixed", "y"), ((5, 1, 6), "periodic", "xz")],
)
def test_permeability(shape, boundary, axes):
    volume = Volume(phases(shape, 0.8), EDGES)
    options = {"boundary": boundary, "axes": axes, "fields": axes[-1], "tol": 1e-4}
    ours, theirs = both(permeability, volume, 0, **options)
    assert ours.device == "cuda:0"
    assert np.nanmax(theirs.matrix) > 0 and ours.throats == theirs.throats
    np.testing.assert_allclose(ours.matrix, theirs.matrix, atol=1e-4 * np.nanmax(theirs.matrix))
    assert_same_fields(ours, theirs, 0.05)


def test_the_groups_and_their_links_are_the_hosts():
    shape, rng = (6, 5, 3), np.random.default_rng(0)
    cells = np.arange(np.prod(shape), dtype=np.int32)
    near = np.array([np.roll(cells.reshape(shape), way, a) for a in range(3) for way in (1, -1)])
    columns, k = near.reshape(6, -1).T.ravel(), rng.choice([0, 1e-3, 0.05, 1], len(cells))
    weights = np.minimum(k.repeat(6), k[columns]) * (1 + (cells.repeat(6) + columns) / 999)
    starts, ground = 6 * np.arange(len(cells) + 1, dtype=np.int32), np.float32(k)
    graph = aggregation.Graph(starts, columns, np.float32(weights), ground)
    block, _ = aggregation.blocks_of(cells, shape, np.array([2, 2, 2]), SERIAL)
    group, blocks = aggregation.merge(graph, block, np.array([[0, len(cells)]]), SERIAL)
    coarse = aggregation.contract(graph, group, aggregation.members_of(group, len(blocks)), SERIAL)

    on_card = aggregation.Graph(*map(xp.asarray, (starts.astype(np.int64), *graph[1:4])))
    groups, nodes = coarsened(Nodes(on_card, xp.asarray(cells), shape, np.ones(3)))
    ours = on_host(groups.of_node)
    assert len({*zip(ours, group, strict=True)}) == len({*ours}) == len({*group})
    same = np.empty(len(blocks), int)
    same[group[group >= 0]] = ours[group >= 0]

    def dense(starts, columns, weights, ground):
        matrix = np.diag(ground)
        rows = np.repeat(range(len(ground)), np.diff(starts))
        matrix[rows, columns[: len(rows)]] = weights[: len(rows)]
        return matrix

    found = dense(*map(on_host, nodes.graph[:4]))[np.ix_(same, same)]
    np.testing.assert_allclose(found, dense(*coarse[:4]), rtol=1e-6)


@pytest.mark.parametrize(
    "solve",
    [
        lambda v, **o: conductivity(v, {0: 1e-3, 1: 1}, boundary="periodic", **o),
        lambda v, **o: tortuosity(v, 0, axes="x", **o),
        lambda v, **o: permeability(v, 0, axes="x", boundary="mixed", **o),
    ],
)
def test_a_solve_that_would_not_fit_is_refused(card, solve):
    labels, options = phases((6, 5, 5), 0.7), {"tol": 0.5, "device": "cuda", "mask": "none"}
    before = card.used
    solve(labels, **options)
    assert card.used == before  # all is freed at once, with no wait for the garbage collector
    room, _ = card.peak, card.reset()
    card.room = room
    with pytest.raises(InputError, match=r"is free there, enough for"):
        solve(labels, **options)
    assert card.peak - before < 0.1 * (room - before)
