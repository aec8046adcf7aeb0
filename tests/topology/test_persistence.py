import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from voxprop.descriptors import tda
from voxprop.errors import InputError
from voxprop.topology import morse, pairing
from voxprop.topology.distance import signed_distance
from voxprop.topology.persistence import persistence
from voxprop.topology.reference import gudhi_persistence

INF = np.inf
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
}


def assert_equal_to_gudhi(values, periodic):
    ours = [bars.tolist() for bars in persistence(values, periodic)]
    # gudhi also lists (inf, inf) for what voxels that never enter would have added.
    theirs = [sorted(b[b[:, 0] < INF].tolist()) for b in gudhi_persistence(values, periodic)]
    assert ours == theirs[: len(ours)]
    assert not any(theirs[len(ours) :])


def blobs(shape, width):
    noise = np.random.default_rng(0).standard_normal(shape)
    return gaussian_filter(noise, width, mode="wrap") > 0


@pytest.mark.parametrize(
    "periodic", [flags for n in (2, 3) for flags in itertools.product((False, True), repeat=n)]
)
@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 20)),
    levels=st.sampled_from([1, 2, 3, 10, 250, 10**6]),
    dtype=st.sampled_from(["f8", "f4", "i4", "u1"]),
    layout=st.sampled_from(list(LAYOUTS)),
    absent=st.sampled_from([0, 0, 0.3]),
    seed=st.integers(0, 2**32),
)
def test_diagrams_equal_gudhis(periodic, shape, levels, dtype, layout, absent, seed):
    rng = np.random.default_rng(seed)
    values = (rng.integers(0, levels, shape[-len(periodic) :]) - levels // 2).astype(dtype)
    if absent:
        values = np.where(rng.random(values.shape) < absent, INF, values)
    assert_equal_to_gudhi(LAYOUTS[layout](values), periodic)


def test_a_full_size_cone_filtration_equals_gudhis():
    assert_equal_to_gudhi(tda.filtration(blobs((80, 80, 80), 2), (1, 1, 1)), tda.PERIODIC)


@pytest.mark.parametrize("periodic", [(False, False, False), (True, True, True)])
def test_a_signed_distance_equals_gudhis(periodic):
    assert_equal_to_gudhi(signed_distance(blobs((30, 33, 36), 2)), periodic)


def test_noise_equals_gudhis():
    assert_equal_to_gudhi(np.random.default_rng(0).random((30, 30, 30)), (True, False, True))


def test_long_flows_outgrow_the_pool_and_resume(monkeypatch):
    """One wide membrane in a ring: few critical cells, so a small pool, and a deep search."""
    calls = []
    kernel = morse._boundaries
    monkeypatch.setattr(morse, "_boundaries", lambda *a: calls.append(1) or kernel(*a))
    values = np.ones((60, 3, 60))
    values[1:-1, 1, 1:-1] = 0
    values[0] = values[-1] = values[:, :, 0] = values[:, :, -1] = 2
    assert_equal_to_gudhi(-values, (False, False, False))
    assert_equal_to_gudhi(values, (False, False, False))
    assert len(calls) > 2


def test_reduction_equals_plain_elimination_when_it_outgrows_its_pool():
    matrix = np.random.default_rng(0).random((150, 140)) < 0.03
    reduced, expected = {}, []
    for column in matrix:
        entries = set(np.flatnonzero(column).tolist())
        while entries and max(entries) in reduced:
            entries ^= reduced[max(entries)]
        expected.append(max(entries, default=-1))
        reduced[expected[-1]] = entries
    columns = [[column.sum(), *np.flatnonzero(column)] for column in matrix]
    starts = np.cumsum([1] + [len(column) for column in columns[:-1]]).astype(np.int32)
    pool = np.concatenate([[0], *columns]).astype(np.int32)
    assert pairing.reduce(pool, starts, 140).tolist() == expected


@pytest.mark.parametrize(
    ("periodic", "betti"),
    [
        (False, [1, 0, 0]),
        ((False, False, True), [1, 1, 0]),
        ((True, False, True), [1, 2, 1]),
        (True, [1, 3, 3, 1]),
    ],
)
def test_a_constant_image_has_the_betti_numbers_of_its_box(periodic, betti):
    diagrams = persistence(np.full((3, 4, 5), 7), periodic)
    assert [bars.tolist() for bars in diagrams] == [[[7, INF]] * n for n in betti]


def test_a_shell_encloses_a_cavity_until_it_fills():
    values = np.ones((3, 3, 3))
    values[1, 1, 1] = 5
    assert [bars.tolist() for bars in persistence(values)] == [[[1, INF]], [], [[1, 5]]]


def test_the_periodic_flags_follow_the_axes():
    stripe = np.ones((4, 5))
    stripe[0] = 0
    assert persistence(stripe, (False, True))[1].tolist() == [[0, INF]]
    assert persistence(stripe, (True, False))[1].tolist() == [[1, INF]]


def test_corners_join_voxels_but_not_vertices():
    assert persistence(np.eye(2))[0].tolist() == [[0, INF]]
    assert persistence(np.eye(2), construction="vertices")[0].tolist() == [[0, 1], [0, INF]]


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.zeros(4), {}, "2D or 3D"),
        (np.zeros((0, 3)), {}, "2D or 3D"),
        (np.zeros((2, 2), complex), {}, "real"),
        (np.array([[0, np.nan]]), {}, "NaN"),
        (np.zeros((2, 2)), {"periodic": (True, True, True)}, "each of the 2 axes"),
        (np.zeros((2, 2)), {"periodic": "xy"}, "each of the 2 axes"),
        (np.zeros((2, 2)), {"construction": "edges"}, "construction"),
        (np.broadcast_to(0, (1000, 1000, 1000)), {}, "crop"),
    ],
)
def test_bad_input_is_refused(values, options, cause):
    with pytest.raises(InputError, match=cause):
        persistence(values, **options)


def test_only_the_vertex_construction_needs_gudhi():
    script = """import sys; sys.modules["gudhi"] = None
import voxprop, voxprop.descriptors.alpha
cell = voxprop.generate("rtp", size=16, seed=0, index=0)
voxprop.describe(cell, "tda_undirected")
try: voxprop.persistence(cell, construction="vertices")
except voxprop.InputError as error: print(error)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count("\n") == 1 and "[topology]" in done.stdout, done.stderr
