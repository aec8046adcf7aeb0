"""The electrode's measurements on shapes whose answers are known."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from voxprop import InputError, Volume, electrode
from voxprop.morphology.grains import grain_volumes, mean_diameter
from voxprop.morphology.triple_lines import triple_line_lengths

LABELS = {"ni": 255, "ysz": 127, "pore": 0}


def wedges(direction, turn, size=40, edges=(1, 1, 1)):
    """Three wedges of 120° around a line near the middle, as bits; and the line's length."""
    along = np.array(direction) / np.linalg.norm(direction)
    u, v = np.linalg.svd(along[None])[2][1:]
    middle = size / 2 + np.array([0.13, -0.21, 0.07])
    points = (np.moveaxis(np.indices([size // e for e in edges]), 0, -1) + 0.5) * edges - middle
    angle = (np.arctan2(points @ u, points @ v) + turn) % (2 * np.pi)
    with np.errstate(divide="ignore"):
        ends = np.sort([-middle / along, (size - middle) / along], axis=0)
    return 1 << (angle * 1.5 / np.pi).astype(np.uint8).clip(0, 2), ends[1].min() - ends[0].max()


def balls(shape, centres, radius, edges=(1, 1, 1)):
    points = np.moveaxis(np.indices(shape), 0, -1) * edges
    return np.any([np.linalg.norm(points - c, axis=-1) <= radius for c in centres], axis=0)


@pytest.fixture(scope="module")
def anode():
    fields = gaussian_filter(
        np.random.default_rng(1).standard_normal((3, 30, 32, 34)), (0, 2, 2, 2)
    )
    return np.array([255, 127, 0], np.uint8)[fields.argmax(axis=0)]


@pytest.mark.parametrize("direction", [(0, 0, 1), (1, 1, 0), (1, 1, 1)])
@pytest.mark.parametrize("turn", [0.1, 0.5, 0.9, 1.7])
def test_a_triple_line_along_a_lattice_direction(direction, turn):
    bits, length = wedges(direction, turn)
    assert triple_line_lengths(bits)[0] == pytest.approx(length, rel=0.05)


@pytest.mark.parametrize(("size", "edges"), [(40, (1, 1, 1)), (64, (1, 1, 4)), (96, (4, 1, 2))])
def test_a_triple_line_in_any_direction(size, edges):
    rng = np.random.default_rng(0)
    for direction in [(1, 2, 3), *rng.standard_normal((40, 3))]:
        bits, length = wedges(direction, rng.uniform(0, 6), size, edges)
        assert triple_line_lengths(bits, edges)[0] == pytest.approx(length, rel=0.05), direction


@pytest.mark.parametrize(("name", "edges"), [("ring", (1, 1, 1)), ("ring_coarse_z", (1, 1, 4))])
def test_a_ring_has_its_circumference(name, edges):
    labels = np.load(Path(__file__).parents[1] / "samples" / f"tpb_{name}.npy")
    found = electrode(Volume(labels, edges, "um"), ni=1, ysz=2, pore=0)
    assert found.tpb * 48**3 == pytest.approx(2 * np.pi * 14, rel=0.03)


def test_the_smoothing_equals_plain_laplacian_passes():
    bits = 1 << np.random.default_rng(0).integers(3, size=(4, 5, 6), dtype=np.uint8)
    corners = list(np.ndindex(5, 6, 7))
    points, phases = np.array(corners, float), np.zeros((len(corners),) * 2, int)
    for (i, a), (j, b) in itertools.combinations(enumerate(corners), 2):
        if abs(points[i] - points[j]).sum() == 1:
            beside = tuple(slice(max(q - 1, 0), p + 1) for p, q in zip(a, b, strict=True))
            phases[i, j] = phases[j, i] = len(np.unique(bits[beside]))
    free = ((points > 0) & (points < bits.shape)).all(axis=1)
    for joined, relaxation in (phases > 1, 0.4), (phases > 1, 0.4), (phases > 2, 0.5):
        moved = free & joined.any(axis=1)
        means = joined[moved] @ points / joined[moved].sum(axis=1, keepdims=True)
        points[moved] += relaxation * (means - points[moved])
    ends = np.nonzero(np.triu(phases > 2))
    length = np.linalg.norm((points[ends[0]] - points[ends[1]]) * 2, axis=1).sum()
    assert triple_line_lengths(bits, (2, 2, 2), passes=1) == pytest.approx((length, length))


@pytest.mark.parametrize(
    ("radius", "edges"), [(4, (1, 1, 1)), (9.5, (1, 1, 1)), (9.5, (1, 1.5, 2.5))]
)
def test_separate_spheres_give_their_diameter(radius, edges):
    centres = [(11.2, 11.7, 12.4), (34.5, 12.5, 13), (22, 33, 21.3)]
    mask = balls((48, 48, 36), centres, radius, edges)
    assert len(grain_volumes(mask, edges)) == 3
    assert mean_diameter(mask, edges) == pytest.approx(2 * radius, rel=0.03)


def test_a_neck_parts_two_grains_and_a_rod_is_one():
    volumes = grain_volumes(balls((40, 30, 24), [(11, 11, 11), (25, 17, 12)], 9))
    assert len(volumes) == 2 and volumes[0] == pytest.approx(volumes[1], rel=0.05)
    rod = balls((36, 36, 36), np.linspace((8, 8, 8), (27, 24, 20), 60), 5)
    assert len(grain_volumes(rod)) == 1


def test_each_quantity_scales_as_its_unit_says(anode):
    small = electrode(anode, **LABELS, voxel_size="36nm").quantities
    large = electrode(Volume(anode, (0.072,) * 3, "um"), **LABELS).quantities
    assert np.isfinite(list(small.values())).all()
    for name, power in zip(small, (1, 1, 1, 0, 0, 0, -2, -2), strict=True):
        assert large[name] == pytest.approx(small[name] * 2.0**power, rel=1e-6)


def test_an_island_adds_boundary_that_is_not_active():
    labels = np.zeros((30, 30, 30), np.uint8)
    labels[15:] = 127
    labels[balls(labels.shape, [(14.5, 14.5, 14.5)], 9)] = 255
    found = electrode(labels, **LABELS, voxel_size="1um")
    assert found.tpb * 30**3 == pytest.approx(2 * np.pi * 9, rel=0.08)
    assert (found.tpb_active, found.tau_ni) == (0, np.inf)
    assert found.connected == {"ni": 0, "ysz": 1, "pore": 1}
    labels[:8, 14, 14] = 255
    found = electrode(labels, **LABELS, voxel_size="1um")
    assert found.tpb_active == found.tpb > 0


def test_a_missing_phase_has_a_defined_answer(anode):
    found = electrode(np.minimum(anode, 127), **LABELS, voxel_size="1um")
    assert np.isnan(found.d_ni) and found.tau_ni == np.inf and found.tpb == found.tpb_active == 0
    assert found.fractions["ni"] == 0 and found.tau_ysz > 1 and "255" in found.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ni": 127}, "same label"), ({"ni": 1}, "label 255"), ({"voxel_size": "2"}, "no unit")],
)
def test_bad_arguments_are_refused(anode, options, message):
    with pytest.raises(InputError, match=message):
        electrode(anode, **LABELS | {"voxel_size": "1um"} | options)
