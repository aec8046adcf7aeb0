"""From grey values to labels, and telling the two apart."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from voxprop import InputError, Volume, load
from voxprop.volume import filters

RNG = np.random.default_rng(0)
FIELD = ndimage.gaussian_filter(RNG.normal(size=(40, 36, 32)), 3, mode="wrap")
THREE = np.digitize(FIELD, np.quantile(FIELD, [0.3, 0.7])).astype(np.uint8)
MASK = 255 * (FIELD > 0).astype(np.uint8)
seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)
small = arrays(
    np.int8, array_shapes(min_dims=3, max_dims=3, max_side=6), elements=st.integers(-1, 1)
)


@pytest.fixture
def loaded(tmp_path):
    def through_a_file(values, **options):
        np.save(tmp_path / "a.npy", values)
        return load(tmp_path / "a.npy", **options)

    return through_a_file


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_otsu_parts_the_phases_and_its_values_repeat_the_result(loaded, dtype):
    scale = {"u1": 1, "i2": 100, "f4": 1e-5}[dtype]
    grey = (scale * (50 + 70.0 * THREE + RNG.normal(0, 5, THREE.shape))).astype(dtype)
    volume = loaded(grey, threshold="otsu:3")
    assert np.array_equal(volume.labels, THREE)
    assert volume.segmentation.thresholds == pytest.approx([85 * scale, 155 * scale], rel=0.1)
    typed = ",".join(f"{value:.10g}" for value in volume.segmentation.thresholds)
    assert np.array_equal(loaded(grey, threshold=typed).labels, THREE)
    assert volume.segmentation.histogram[0].sum() == grey.size


def test_otsu_agrees_with_scikit_image_where_the_phases_overlap(loaded):
    grey = (80 + MASK / 4 + RNG.normal(0, 20, MASK.shape)).clip(0).astype("u1")
    assert np.array_equal(loaded(grey, threshold="Otsu").labels, grey > threshold_otsu(grey))


def test_the_steps_run_in_their_order_and_are_recorded(loaded):
    grey = MASK + RNG.normal(0, 120, MASK.shape)
    options = {"smooth": 1, "bin": 2, "threshold": 128, "voxel_size": "1.5um", "crop": "1:,:,:"}
    volume = loaded(grey, **options)
    smooth = ndimage.gaussian_filter(grey[1:], 1, mode="nearest")[:38]
    assert np.array_equal(volume.labels, smooth.reshape(19, 2, 18, 2, 16, 2).mean((1, 3, 5)) >= 128)
    assert (volume.voxel_size, volume.unit) == ((3, 3, 3), "µm")
    cleaned = loaded(grey, **options, min_size=9)
    changed = np.count_nonzero(cleaned.labels != volume.labels)
    assert changed and cleaned.segmentation.steps() == [
        {"step": "smooth", "sigma": 1},
        {"step": "bin", "factor": 2},
        {"step": "threshold", "values": [128], "method": "given"},
        {"step": "min_size", "voxels": 9, "relabelled": changed},
    ]


def test_smoothing_is_round_in_space():
    point = np.zeros((31, 31, 31))
    point[15, 15, 15] = 1
    spread, squares = filters.smoothed(point, 3, (1, 1, 2)), (np.arange(31) - 15) ** 2
    variances = spread.sum((1, 2)) @ squares, spread.sum((0, 1)) @ squares
    assert variances == pytest.approx((9, 9 / 4), rel=0.01)


def test_binned_labels_keep_their_fractions_and_a_2d_image_its_cubes(loaded):
    for labels in (MASK, 255 - MASK):
        assert loaded(labels, bin=2).labels.mean() == pytest.approx(labels.mean(), rel=0.01)
    flat = loaded(MASK[..., 0], bin=3)
    assert (flat.labels.shape, flat.voxel_size) == ((13, 12, 1), (3, 3, 3))


@seeded
@given(small)
def test_a_block_gets_one_of_its_commonest_labels(labels):
    for place, label in np.ndenumerate(filters.block_majorities(labels, 2)):
        block = labels[tuple(slice(2 * i, 2 * i + 2) for i in place)]
        assert np.sum(block == label) == np.unique(block, return_counts=True)[1].max()


@seeded
@given(small, st.integers(2, 5))
def test_no_small_piece_is_left_and_no_large_one_changed(labels, least):
    def in_small_pieces(image):
        found = np.zeros(image.shape, bool)
        for label in np.unique(image):
            pieces = ndimage.label(image == label)[0]
            found |= (np.bincount(pieces.ravel()) < least)[pieces] & (pieces > 0)
        return found

    kept = ~in_small_pieces(labels)
    if not kept.any() or len(np.unique(labels[kept])) == 1 < len(np.unique(labels)):
        with pytest.raises(InputError, match="smaller `min_size`"):
            filters.without_small_pieces(labels, least)
        return
    cleaned, _ = filters.without_small_pieces(labels, least)
    assert not in_small_pieces(cleaned).any()
    assert np.array_equal(cleaned[kept], labels[kept])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 256}, "leaves one phase, as the values run from 0 to 255"),
        ({"threshold": 0}, "leaves one phase"),
        ({"threshold": "otsu:3"}, "too few values for 3 phases"),
        ({"threshold": "9,8"}, "ascending"),
        ({"threshold": "li"}, "not understood"),
        ({"smooth": 1}, "`threshold` too"),
        ({"smooth": -1, "threshold": 1}, "`smooth` is -1"),
        ({"bin": 1.5}, "whole number"),
        ({"bin": 33}, "smaller `bin`"),
        ({"size": 9}, "for a mesh"),
    ],
)
def test_steps_that_make_no_sense_are_refused(loaded, options, message):
    with pytest.raises(InputError, match=message):
        loaded(MASK, **options)


def jpeg(image, quality):
    Image.fromarray(image.reshape(len(image), -1)).save(
        file := io.BytesIO(), "JPEG", quality=quality
    )
    return np.asarray(Image.open(file)).reshape(image.shape)


SMOOTHED = {
    "averaged": lambda: MASK.reshape(20, 2, 18, 2, 16, 2).mean((1, 3, 5)).astype("u1"),
    "averaged in 2D": lambda: np.tile(MASK[..., 0], (4, 4)).reshape(80, 2, 72, 2).mean((1, 3)) // 1,
    "enlarged": lambda: ndimage.zoom(MASK, 2, order=1),
    "enlarged along z": lambda: ndimage.zoom(MASK, (1, 1, 3), order=1),
    "three phases": lambda: ndimage.zoom(127 * THREE, 1.5, order=1),
    "sparse": lambda: ndimage.gaussian_filter(np.uint8(255) * (THREE == 0), 0.5),
    "finest JPEG": lambda: jpeg(MASK, 100),
    "JPEG": lambda: jpeg(MASK, 75),
    "JPEG of three phases": lambda: jpeg(127 * THREE, 95),
}


@pytest.mark.parametrize("name", SMOOTHED)
def test_a_mask_with_smoothed_edges_is_refused(loaded, name):
    with pytest.raises(InputError, match=r"grey.*`threshold"):
        loaded(SMOOTHED[name]())
    with pytest.raises(InputError, match="grey"):
        loaded(SMOOTHED[name](), bin=2)


def coated():
    depth = ndimage.distance_transform_cdt(MASK, "taxicab")
    return np.minimum(depth, 3)


def grains():
    seeds = np.zeros(MASK.shape, int)
    seeds.ravel()[RNG.choice(seeds.size, 200, replace=False)] = np.arange(1, 201)
    return seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1])]


def fibres():
    return np.pad(np.arange(1, 101).reshape(10, 1, 10, 1), [(0, 0), (1, 2)] * 2).reshape(40, 40, 1)


LABELLED = {
    "two coatings": lambda: 85 * coated(),
    "coatings and a far label": lambda: np.pad(coated(), 2, constant_values=255),
    "grains": grains,
    "grains with pores": lambda: grains() * (THREE > 0),
    "numbered fibres": lambda: fibres().repeat(20, axis=2),
    "numbered pieces": lambda: ndimage.label((MASK > 0) ^ (RNG.random(MASK.shape) < 0.02))[0],
    "noise": lambda: 50 * RNG.integers(0, 6, MASK.shape),
}


@pytest.mark.parametrize("name", LABELLED)
def test_thin_or_many_labels_are_not_taken_for_smoothed_edges(name):
    labels = LABELLED[name]()
    assert np.array_equal(Volume(labels).labels, labels)


@pytest.mark.skipif("VOXPROP_SCANS" not in os.environ, reason="VOXPROP_SCANS is not set")
def test_a_grey_bone_is_segmented_as_published():
    path = Path(os.environ["VOXPROP_SCANS"], "bone_grey.zip")
    volume = load(path, smooth=1, bin=2, threshold=63, voxel_size="19.5um")
    assert (volume.labels.shape, volume.voxel_size) == ((100, 100, 100), (39, 39, 39))
    largest = np.bincount(ndimage.label(volume.labels)[0].ravel())[1:].max()
    assert largest == pytest.approx(235_077, rel=0.002)


def test_a_mask_is_cropped_and_binned_with_its_image(loaded, tmp_path):
    np.save(tmp_path / "mask.npy", inside := np.indices(MASK.shape)[0] >= 10)
    volume = loaded(MASK, threshold=128, bin=2, crop="2:,:,:", mask=tmp_path / "mask.npy")
    assert np.array_equal(volume.mask, inside[2::2, ::2, ::2])


def test_a_threshold_is_of_the_sample_inside_a_mask(tmp_path):
    """The air is much darker than the filled pores."""
    disc = np.hypot(*np.indices((40, 36)) - 17.5) <= 16
    grey = np.where(disc[..., None], np.where(MASK, 200, 140), 0) + RNG.normal(0, 5, MASK.shape)
    np.save(image := tmp_path / "grey.npy", grey)
    np.save(tmp_path / "disc.npy", disc)
    for mask in disc, tmp_path / "disc.npy":
        volume = load(image, threshold="otsu", mask=mask)
        assert np.array_equal(volume.labels[disc], MASK[disc] > 0)
        assert volume.segmentation.histogram[0].sum() == 32 * disc.sum()
    with pytest.raises(InputError, match="leaves one phase"):
        load(image, threshold=70, mask=disc)


def test_a_mask_of_one_slice_holds_for_a_crop_along_the_stack(tmp_path):
    np.save(tmp_path / "image.npy", MASK)
    np.save(tmp_path / "slice.npy", THREE[..., 0] > 0)
    volume = load(tmp_path / "image.npy", mask=tmp_path / "slice.npy", crop="2:30,:,5:20")
    assert np.array_equal(volume.mask, np.repeat(THREE[2:30, :, :1] > 0, 15, 2))
