import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from voxprop.errors import InputError
from voxprop.volume import Volume, as_volume
from voxprop.volume.labels import count_labels
from voxprop.volume.spacing import parse_voxel_size

RNG = np.random.default_rng(0)
SOLID = RNG.integers(0, 2, (4, 5, 6), np.uint8)
GREY = RNG.integers(0, 256, (12, 12, 12))


@pytest.mark.parametrize("dtype", [bool, "i1", "i8", ">u2", ">i4", "u8", "f2", "f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_every_form_of_an_image_gives_the_same_bytes(dtype, order):
    labels = as_volume(SOLID.astype(dtype, order=order)).labels
    assert (labels.dtype, labels.flags.c_contiguous) == (np.uint8, True)
    assert np.array_equal(labels, SOLID)


def test_a_2d_image_is_one_voxel_thick():
    assert as_volume([[0, 1, 1], [1, 0, 0]]).labels.shape == (2, 3, 1)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([1, 7, 8, 127, 128, 255, 256, 2**16, 2**31, 2**52]).flatmap(
        lambda top: arrays.arrays(
            np.int64, (2, 3, 4), elements=st.integers(0, top) | st.integers(-top, top)
        )
    )
)
def test_labels_and_counts_are_exact(values):
    volume = Volume(values)
    labels, counts = np.unique(values, return_counts=True)
    assert np.array_equal(volume.labels, values)
    assert list(volume.counts().items()) == list(zip(labels, counts, strict=True))
    assert sum(volume.fractions().values()) == pytest.approx(1)


def test_counting_many_blocks_is_flat_in_memory():
    labels = np.zeros((256, 256, 256), np.uint8)
    labels[:, 0], labels[-1, -1, -1] = 255, 3
    tracemalloc.start()
    counts = Volume(labels).counts()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == {0: 256**3 - 256**2 - 1, 3: 1, 255: 256**2}
    assert peak < labels.nbytes / 4


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.where(SOLID, np.nan, 0), "NaN.*`threshold"),
        (np.where(SOLID, -np.inf, 0), "infinite.*`threshold"),
        (SOLID / 2, r"not whole, such as 0\.5.*`threshold"),
        (SOLID * 1e30, "too large.*`threshold"),
        (GREY, "grey.*`threshold"),
        (np.pad(GREY, 20), "grey.*`threshold"),
        (np.zeros((3, 0, 3)), "empty"),
        (np.zeros((2, 2, 2, 2)), "2 or 3 dimensions"),
        (np.zeros(8), "2 or 3 dimensions"),
        (SOLID + 0j, "complex"),
        (SOLID.astype(str), "type"),
        (np.ma.masked_equal(SOLID, 0), "masked"),
    ],
)
def test_what_is_no_label_image_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        as_volume(values)


def test_many_labels_pass_as_grains_or_when_vouched_for():
    grains = np.kron(np.arange(343).reshape(7, 7, 7), np.ones((4, 4, 4), int))
    assert len(Volume(grains).counts()) == 343
    assert np.array_equal(Volume(GREY, segmented=True).labels, GREY)


@pytest.mark.parametrize("size", [0, -1, (1, 2), (1, np.nan, 1), (1, 1, np.inf), "a", None])
def test_a_bad_voxel_size_is_refused(size):
    with pytest.raises(InputError, match="voxel size"):
        Volume(SOLID, size)


@pytest.mark.parametrize(
    ("text", "edges", "unit"),
    [
        ("36nm", (36, 36, 36), "nm"),
        ("1,1.5,2.5", (1, 1.5, 2.5), None),
        ("1, 1, 2.5 um", (1, 1, 2.5), "µm"),
        ("500nm,.5\N{GREEK SMALL LETTER MU}m,2\N{MICRO SIGN}m", (0.5, 0.5, 2), "µm"),
        ("3e-6m", (3e-6, 3e-6, 3e-6), "m"),
    ],
)
def test_voxel_sizes_are_parsed(text, edges, unit):
    assert parse_voxel_size(text) == (pytest.approx(edges), unit)


@pytest.mark.parametrize("text", ["", "1,5um", "nan", "-1", "1e999", "3 parsec", "1nm,1,1"])
def test_unclear_voxel_sizes_are_refused(text):
    with pytest.raises(InputError):
        parse_voxel_size(text)


def test_counts_are_exact_past_two_billion_voxels():
    row = np.zeros(2**20, np.uint8)
    row[-1] = 1
    rows = 2**11 + 1
    counts = count_labels(np.broadcast_to(row, (rows, 1, len(row))))
    assert counts == {0: rows * (2**20 - 1), 1: rows}
    assert counts[0] > 2**31
