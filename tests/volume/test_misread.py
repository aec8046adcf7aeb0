"""Ordinary files whose axes, spacing, calibration or palette are easy to miss."""

import tarfile
from pathlib import Path

import h5py
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from voxprop import InputError, describe, load

BAR = np.zeros((7, 6, 5), np.uint8)
BAR[1:6, 1:3, 1:4] = 1
CUBES = (1, 1, 1), None


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("misread.tar.gz")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("misread"), filter="data")
    return folder / "files"


RIGHT = {
    "axes_axistags.h5": ({}, "axes", CUBES),
    "axes_dimension_labels.h5": ({}, "axes", CUBES),
    "axes_permute_order.h5": ({}, "axes", CUBES),
    "spacing_boundingbox.tif": ({}, "spacing", ((1, 1, 4), None)),
    "spacing_json.tif": ({}, "spacing", ((1, 1, 4), "µm")),
    "spacing_lengths.h5": ({}, "spacing", ((1, 1, 4), None)),
    "imagej_signed.tif": ({"threshold": 400}, "axes", CUBES),
    "thin3.tif": ({"axes": "zyx"}, "thin3", CUBES),
    "thin4.tif": ({"axes": "zyx"}, "thin4", CUBES),
    "gzip_flagged.mhd": ({}, "axes", ((3, 3, 3), None)),
    "gzip_plain.mhd": ({}, "axes", ((3, 3, 3), None)),
    "rock.raw.gz": ({"shape": "24,24,24"}, "axes", CUBES),
    "layers.seg.nrrd": ({"layer": 0}, "axes", CUBES),
    "format.am": ({}, "axes", ((1, 1, 2), None)),
    "format.dream3d": ({}, "axes", ((1, 1, 2), None)),
    "format.mrc": ({}, "axes", ((1, 1, 2), "Å")),
    "format.nii.gz": ({}, "axes", ((1, 1, 2), "mm")),
    "format.vtk": ({}, "axes", ((1, 1, 2), None)),
    "format.zarr": ({}, "axes", CUBES),
    "format_dicom": ({}, "axes", ((1, 1, 2), "mm")),
    "bar_bmp2": ({}, "bar", CUBES),
    "bar_tifpal": ({}, "bar", CUBES),
    "bar_mixedphoto": ({}, "bar", CUBES),
    "bar_negative": ({}, "bar", CUBES),
    "bar_ilastik_zyxc.h5": ({}, "bar", ((0.02, 0.02, 0.1), "µm")),
    "bar_ij_cm_um.tif": ({}, "bar", ((2, 2, 2), "µm")),
    "bar_msb1.mhd": ({}, "bar", CUBES),
    "bar_listed.mhd": ({}, "bar", CUBES),
    "bar_skip.nrrd": ({}, "bar", CUBES),
    "bar_struct.mat": ({}, "bar", CUBES),
    "bar_sagittal.nrrd": ({"axes": "xyz"}, "bar", ((1, 1, 3), None)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_file_gives_its_true_labels_and_voxel_size(files, name):
    if library := {"format.vtk": "vtkmodules", "format.zarr": "tensorstore"}.get(name):
        pytest.importorskip(library)
    options, truth, (edges, unit) = RIGHT[name]
    volume = load(files / name, **options)
    assert np.array_equal(volume.labels, np.load(files / f"{truth}_truth.npy"))
    assert (volume.voxel_size, volume.unit) == (pytest.approx(edges), unit)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mask_was_jpeg", "grey edges.*17 values.*`threshold"),
        ("mask_resized.tif", "grey edges.*256 values.*`threshold"),
        ("jpeg_slices", "grey.*`threshold"),
        ("thin3.tif", '3 planes are marked as colours.*`axes="zyx"`'),
        ("thin4.tif", '4 planes are marked as colours.*`axes="zyx"`'),
        ("layers.seg.nrrd", "2 layers.*`layer`, from 0 to 1"),
        ("many_grains.npy", "grey.*`segmented=True`"),
    ],
)
def test_an_ambiguous_file_names_the_cause_and_the_option(files, name, message):
    with pytest.raises(InputError, match=message):
        load(files / name)


def test_the_named_option_then_gives_the_truth(files):
    for name in ("jpeg_slices", "mask_was_jpeg"):
        for threshold in (128, "otsu"):
            labels = load(files / name, threshold=threshold).labels
            assert np.array_equal(255 * labels, np.load(files / "mask_jpeg_truth.npy"))
    assert len(load(files / "many_grains.npy", segmented=True).counts()) == 6912


def test_slices_named_by_position_or_logged_by_a_bruker_scanner(files):
    truth = 255 * np.load(files / "axes_truth.npy")
    by_position, bruker = load(files / "by_position"), load(files / "bruker")
    assert np.array_equal(by_position.labels, truth) and np.array_equal(bruker.labels, truth)
    assert "z_0.00mm.png to z_5.75mm.png, 0.25 mm apart" in by_position.metadata["slices"]
    assert (bruker.voxel_size, bruker.unit) == ((10, 10, 10), "µm")


@pytest.mark.parametrize("name", ["bar_ilastik_yxc.h5", "bar_rgb16.png"])
def test_a_single_slice(files, name):
    assert np.array_equal(load(files / name).labels, np.load(files / "bar_truth.npy")[:, :, 1:2])


def test_permuted_directions_are_told(files):
    volume = load(files / "bar_sagittal.nrrd")
    assert np.array_equal(volume.labels, np.load(files / "bar_truth.npy").T)
    assert volume.voxel_size == (3, 1, 1)
    assert "x towards superior, y towards posterior, z towards left" in str(volume.metadata)
    turned = load(files / "bar_sagittal.nrrd", axes="xyz").metadata["orientation"]
    assert turned.startswith("x towards left, y towards posterior, z towards superior")


@pytest.mark.parametrize(
    "names",
    [
        "slice-1 slice-2 slice-3 slice-4 slice-5",
        "z-001 z-002 z-003 z-004 z-005",
        "z-0 z-1 z-2 z-3 z-4",
        "s_-5 s_-4 s_-3 s_-2 s_-1",
        "s-2 s-1 s0 s1 s2",
        "at_-0.5 at_-0.25 at_0 at_0.25 at_0.5",
        "0.0um 0.33um 0.67um 1.0um 1.33um",
        "v1.8 v1.9 v1.10 v1.11 v1.12",
        "a_1.5um_8 a_1.5um_9 a_1.5um_10 a_1.5um_11 a_1.5um_12",
    ],
)
def test_slices_are_ordered_by_what_their_numbers_mean(tmp_path, names):
    for z, name in enumerate(names.split()):
        Image.new("L", (2, 2), z).save(tmp_path / f"{name}.png")
    assert load(tmp_path).labels[0, 0].tolist() == [0, 1, 2, 3, 4]


def test_the_pages_of_one_tiff_may_differ_in_their_palettes(tmp_path):
    shown = np.zeros((3, 256), np.uint16)
    shown[0, 1] = 65535
    with tifffile.TiffWriter(tmp_path / "a.tif") as a, tifffile.TiffWriter(tmp_path / "b.tif") as b:
        for z, page in enumerate(BAR.T):
            odd = z == 2
            a.write(page ^ odd, colormap=shown[:, [1, 0, *range(2, 256)]] if odd else shown)
            b.write((page > 0) ^ odd, photometric=int(not odd), metadata=None)
    for name in ("a.tif", "b.tif"):
        assert np.array_equal(load(tmp_path / name).labels, BAR)
    assert "stored values count" in load(tmp_path / "a.tif").metadata["palette"]
    assert np.array_equal(load(tmp_path / "a.tif", colours="red,black").labels, 1 - BAR)


def test_a_calibration_makes_labels_only_if_they_stay_whole(tmp_path):
    def loaded(values, c0, c1, **options):
        metadata = {"axes": "ZYX", "cf": 0, "c0": c0, "c1": c1}
        tifffile.imwrite(tmp_path / "a.tif", values.T, imagej=True, metadata=metadata)
        return load(tmp_path / "a.tif", **options)

    assert np.array_equal(loaded(BAR.astype("u2") + 32768, -32768, 1).labels, BAR)
    inherited = loaded(255 * BAR, 0.3, 0.011)
    assert np.array_equal(inherited.labels, 255 * BAR)
    assert "stored values, not 0.011 x" in inherited.metadata["calibration"]
    assert np.array_equal(loaded(255 * BAR, 9, -0.011, threshold=8).labels, 1 - BAR)


def test_a_tiff_states_its_axes_channels_orientation_and_resolution(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, BAR, metadata={"axes": "XYZ"})
    assert np.array_equal(load(path).labels, BAR)
    metadata = {"axes": "ZCYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite(path, np.stack([1 - BAR.T, BAR.T], 1), imagej=True, metadata=metadata)
    assert np.array_equal(load(path, layer=1).labels, BAR)
    assert load(path, layer=1).voxel_size == (1, 1, 3)
    turned = [(274, "H", 1, 6, False)]
    tifffile.imwrite(path, BAR.T, resolution=(5000, 5000), resolutionunit=3, extratags=turned)
    assert load(path).metadata["resolution"].startswith("2 um a pixel")
    assert load(path).metadata["orientation"].startswith("x towards +Y, y towards -X")
    with pytest.raises(InputError, match="one layer"):
        load(path, layer=1)


def test_a_voxel_size_in_no_known_order_is_used_only_if_cubic(tmp_path):
    def write(edges):
        np.savez(tmp_path / "a.npz", image=BAR, spacing=edges)
        savemat(tmp_path / "a.mat", {"scan": {"image": BAR, "voxelSize": edges}})
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("image", data=BAR.T).attrs["voxel_size"] = edges
        return list(tmp_path.iterdir())

    for path in write([2, 2, 2]):
        assert load(path).voxel_size == (2, 2, 2)
    for path in write([4, 1, 1]):
        with pytest.raises(InputError, match=r"which dimension has which edge.*`voxel_size`"):
            load(path)
        assert np.array_equal(load(path, voxel_size="1,1,4").labels, BAR)


def test_sheared_voxels_are_refused_and_tilted_ones_told(tmp_path):
    path, cos, sin = tmp_path / "a.nrrd", np.cos(np.pi / 18), np.sin(np.pi / 18)
    nrrd.write(str(path), BAR, {"space directions": [[1, 0, 0], [0, 1, 0], [0, sin, cos]]})
    with pytest.raises(InputError, match=r"sheared by 10\.0 degrees"):
        load(path)
    nrrd.write(str(path), BAR, {"space directions": [[1, 0, 0], [0, cos, -sin], [0, sin, cos]]})
    assert "tilted by up to 10.0 degrees" in load(path).metadata["orientation"]


def test_labels_1_and_2_are_not_described_as_a_full_block(files):
    with pytest.raises(InputError, match=r"only 1, 2; which is solid.*`threshold=2`"):
        describe(files / "labels_1_2.tif", "porosity")
    found = describe(load(files / "labels_1_2.tif", threshold=2), "fabric")
    assert np.array_equal(found.values, describe(files / "labels_1_2_truth.npy", "fabric").values)
