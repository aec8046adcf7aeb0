import contextlib
import logging
import re
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from voxprop.errors import InputError
from voxprop.volume import load

LABELS = np.random.default_rng(0).integers(0, 2, (9, 7, 6), np.uint8)
PAGES = np.ascontiguousarray(LABELS.T)


def appended(path):
    for page in PAGES:
        tifffile.imwrite(path, page, append=True)


def page_by_page(path):
    with tifffile.TiffWriter(path) as file:
        for page in PAGES:
            file.write(page, metadata=None)


TIFFS = {
    "plain": lambda path: tifffile.imwrite(path, PAGES),
    "bare": lambda path: tifffile.imwrite(path, PAGES, metadata=None),
    "one bit": lambda path: tifffile.imwrite(path, PAGES.astype(bool)),
    "big-endian": lambda path: tifffile.imwrite(path, PAGES.astype("u2"), byteorder=">"),
    "float": lambda path: tifffile.imwrite(path, PAGES.astype("f4")),
    "lzw": lambda path: tifffile.imwrite(path, PAGES, compression="lzw"),
    "tiled": lambda path: tifffile.imwrite(path, PAGES, tile=(16, 16), compression="zlib"),
    "bigtiff": lambda path: tifffile.imwrite(path, PAGES, bigtiff=True),
    "inverted": lambda path: tifffile.imwrite(path, PAGES, photometric="miniswhite"),
    "palette": lambda path: tifffile.imwrite(path, PAGES, colormap=np.ones((3, 256), "u2")),
    "imagej": lambda path: tifffile.imwrite(path, PAGES, imagej=True),
    "imagej, one header": lambda path: tifffile.imwrite(path, PAGES, imagej=True, truncate=True),
    "big-endian, one header": lambda path: tifffile.imwrite(
        path, PAGES.astype("u2"), imagej=True, truncate=True, byteorder=">"
    ),
    "one header": lambda path: tifffile.imwrite(path, PAGES, truncate=True),
    "ome": lambda path: tifffile.imwrite(path, PAGES, ome=True, metadata={"axes": "ZYX"}),
    "appended": appended,
    "page by page": page_by_page,
}


@pytest.mark.parametrize("form", TIFFS)
def test_a_tiff_page_is_z_and_its_columns_are_x(tmp_path, form):
    TIFFS[form](tmp_path / "a.TIF")
    volume = load(tmp_path / "a.TIF")
    assert np.array_equal(volume.labels, LABELS)
    assert (volume.voxel_size, volume.unit) == ((1, 1, 1), None)


@pytest.mark.parametrize("form", TIFFS)
@pytest.mark.parametrize("logs", [True, False])
def test_a_truncated_tiff_is_never_read_short(tmp_path, monkeypatch, form, logs):
    monkeypatch.setattr(logging.getLogger("tifffile"), "disabled", not logs)
    TIFFS[form](path := tmp_path / "a.tif")
    whole = path.read_bytes()
    for length in range(1, len(whole), 13):
        path.write_bytes(whole[:length])
        with contextlib.suppress(InputError):  # a cut through padding loses nothing
            assert np.array_equal(load(path).labels, LABELS), length


@pytest.mark.parametrize("axes", ["".join(order) for order in permutations("xyz")])
def test_axes_name_the_stored_order(tmp_path, axes):
    stored = np.einsum(f"xyz->{axes}", LABELS)
    np.save(tmp_path / "a.npy", stored)
    stored.tofile(tmp_path / "a.raw")
    tifffile.imwrite(tmp_path / "a.tif", stored)
    for name, options in (("a.npy", {}), ("a.tif", {}), ("a.raw", {"shape": (9, 7, 6)})):
        assert np.array_equal(load(tmp_path / name, axes=axes, **options).labels, LABELS)


def test_x_comes_first_in_npy_and_runs_fastest_in_raw(tmp_path):
    with (tmp_path / "a.NPY").open("wb") as file:
        np.save(file, np.asfortranarray(LABELS.astype(">f4")))
    (tmp_path / "a.Raw").write_bytes(LABELS.astype(">u2").tobytes("F"))
    assert np.array_equal(load(tmp_path / "a.NPY").labels, LABELS)
    assert np.array_equal(load(tmp_path / "a.Raw", shape="9,7,6", dtype=">u2").labels, LABELS)


def test_2d_images_are_one_voxel_thick(tmp_path):
    np.save(tmp_path / "a.npy", LABELS[:, :, 0])
    tifffile.imwrite(tmp_path / "a.tif", PAGES[0])
    PAGES[0].tofile(tmp_path / "a.raw")
    for name, options in (("a.npy", {}), ("a.tif", {}), ("a.raw", {"shape": "9,7"})):
        assert np.array_equal(load(tmp_path / name, **options).labels, LABELS[:, :, :1])
    assert load(tmp_path / "a.npy", axes="zyx").labels.shape == (7, 9, 1)
    assert load(tmp_path / "a.npy", axes="xz").labels.shape == (9, 1, 7)


def test_a_volume_does_not_follow_its_file(tmp_path):
    np.save(tmp_path / "a.npy", LABELS)
    volume = load(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", 1 - LABELS)
    assert np.array_equal(volume.labels, LABELS)


def test_voxel_size_comes_from_the_file_unless_given(tmp_path):
    metadata = {"axes": "ZYX", "spacing": 3, "unit": "\\u00B5m"}
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PAGES, imagej=True, resolution=(2, 4), metadata=metadata)
    assert (load(path).voxel_size, load(path).unit) == ((0.5, 0.25, 3), "µm")
    assert load(path, axes="xzy").voxel_size == (3, 0.5, 0.25)
    given = load(path, axes="xzy", voxel_size="1,2,3nm")
    assert (given.voxel_size, given.unit) == ((1, 2, 3), "nm")

    tifffile.imwrite(path, PAGES[0], imagej=True, resolution=(2, 4), metadata={"unit": "mm"})
    assert load(path).voxel_size == (0.5, 0.25, 0.5)

    sizes = {"PhysicalSizeX": 2, "PhysicalSizeY": 3, "PhysicalSizeZ": 50, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(path, PAGES, ome=True, metadata={"axes": "ZYX", **sizes})
    assert load(path).voxel_size == pytest.approx((2, 3, 0.05))


def test_a_print_resolution_is_no_voxel_size(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, resolution=(72, 72), resolutionunit="inch")
    assert load(tmp_path / "a.tif").voxel_size == (1, 1, 1)


def test_a_stack_without_its_slice_distance_asks_for_it(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PAGES, imagej=True, resolution=(20, 20), metadata={"unit": "um"})
    with pytest.raises(InputError, match="`voxel_size`"):
        load(path)
    assert load(path, voxel_size=2).voxel_size == (2, 2, 2)


def test_threshold_and_crop(tmp_path):
    grey = np.arange(LABELS.size, dtype=float).reshape(LABELS.shape)
    grey[0] = np.nan
    tifffile.imwrite(path := tmp_path / "a.tif", grey.T)
    for crop in ("1:8,:,2:", [(1, 8), (None, None), (2, None)]):
        volume = load(path, threshold=grey[3, 3, 3], crop=crop)
        assert np.array_equal(volume.labels, grey[1:8, :, 2:] >= grey[3, 3, 3])
    with pytest.raises(InputError, match="NaN"):
        load(path, threshold=5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("missing.npy", {}, "No such file"),
        (".", {}, "`dataset`"),
        ("empty.tif", {}, "empty"),
        ("text.npy", {}, "no .npy"),
        ("text.tif", {}, "no .tif file"),
        ("text.png", {}, "no .png file"),
        ("text.jpg", {}, "no .jpg file"),
        ("text.xyz", {}, "the extension .xyz is not known; [^`]*$"),
        ("objects.npy", {}, "no .npy array of numbers"),
        ("two.npy", {}, "one array a file"),
        ("colour.tif", {}, "colour"),
        ("channels.tif", {}, "colour"),
        ("movie.tif", {}, "2 or 3 dimensions"),
        ("uneven.tif", {}, "one size"),
        ("a.raw", {}, "`shape`"),
        ("a.raw", {"shape": "9,7,5"}, "378 bytes.*take 315"),
        ("a.raw", {"shape": "9,7,3"}, "16 bits"),
        ("a.raw", {"shape": "9,-7,6"}, "shape"),
        ("a.raw", {"shape": "9,7,6", "dtype": "O"}, "`dtype`"),
        ("a.raw", {"shape": "9,7,6", "axes": "xy"}, "all three"),
        ("a.npy", {"shape": "9,7,6"}, "own shape"),
        ("a.npy", {"axes": "xxz"}, "`axes"),
        ("a.npy", {"axes": "xy"}, "all three"),
        ("a.npy", {"crop": "0:10,:,:"}, "within 0:9"),
        ("a.npy", {"crop": ":,3:3,:"}, "empty"),
        ("a.npy", {"crop": "0:5,0:5"}, "`crop"),
        ("a.npy", {"threshold": np.nan}, "finite"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, name, options, message):
    np.save(tmp_path / "a.npy", LABELS)
    np.save(tmp_path / "objects.npy", LABELS.astype(object))
    (tmp_path / "two.npy").write_bytes(2 * (tmp_path / "a.npy").read_bytes())
    PAGES.tofile(tmp_path / "a.raw")
    (tmp_path / "empty.tif").touch()
    for text in ("text.npy", "text.tif", "text.png", "text.jpg", "text.xyz"):
        (tmp_path / text).write_text("not an image")
    tifffile.imwrite(tmp_path / "colour.tif", PAGES[..., :3], photometric="rgb")
    tifffile.imwrite(tmp_path / "channels.tif", PAGES[:3], imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(tmp_path / "movie.tif", np.stack([PAGES, PAGES]))
    appended(tmp_path / "uneven.tif")
    tifffile.imwrite(tmp_path / "uneven.tif", PAGES[0, :5], append=True)
    with pytest.raises(InputError) as raised:
        load(tmp_path / name, **options)
    file, _, rest = str(raised.value).partition(": ")
    assert file == str(tmp_path / name)
    assert re.search(message, rest)


def test_a_header_that_claims_a_petabyte_is_refused(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**5,) * 3}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path / "a.npy")

    tifffile.imwrite(tmp_path / "a.tif", PAGES[0], compression="zlib", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(2**25, dtype="I")
    with pytest.raises(InputError, match="GB of memory"):
        load(tmp_path / "a.tif")


def test_a_crop_of_a_file_too_large_for_memory_is_read(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", LABELS)
    for form in ("lzw", "imagej, one header"):
        TIFFS[form](tmp_path / f"{form}.tif")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"memory.*`crop`"):
            load(path)
        assert np.array_equal(load(path, crop=":2,:3,:4").labels, LABELS[:2, :3, :4])
