"""Each format keeps the axes and the voxel size, and an unclear file says what would settle it."""

import shutil
import struct
import zipfile
import zlib
from functools import partial
from pathlib import Path

import h5py
import nrrd
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy.io import savemat

from voxprop.errors import InputError
from voxprop.volume import Volume, load
from voxprop.volume.writing import save

BY_VTK = Path(__file__).with_name("by_vtk")
MARKED = np.zeros((7, 6, 5), np.uint8)
MARKED[5, 1, 2] = 1
EDGES = (0.5, 0.25, 3)
CUBES = ((1, 1, 1), None)
LONG = np.random.default_rng(0).integers(0, 3, (7, 6, 12), np.uint8)
COLOURS = np.array([[0, 0, 0], [0, 0, 255], [255, 0, 0]], np.uint8)


def hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in (datasets or {"a/b": MARKED.T[..., None]}).items():
            file.create_dataset(name, data=values, compression="gzip")
            file[name].attrs["element_size_um"] = np.float32(EDGES[::-1])
        file["date"], file["angles"] = "today", np.arange(9)


def mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["A"] = MARKED.T.astype(float)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def with_nrrd(path, **header):
    nrrd.write(str(path), MARKED.astype(">i2"), header)
    path.write_bytes(path.read_bytes().replace(b'"um"', '"µm"'.encode()))


def mhd(path, skip=0):
    path.with_name("a.raw").write_bytes(b"header" + MARKED.T.astype(">i8").tobytes())
    keys = (
        "NDims = 3\r\nDimSize = 7 6 5\r\nElementSpacing = 0.5 0.25 3\r\nElementByteOrderMSB = True"
    )
    path.write_text(
        f"{keys}\r\nHeaderSize = {skip}\r\nElementType = MET_LONG_LONG\r\nElementDataFile = a.raw"
    )


def slices(folder, suffix=".png", pages=MARKED.T):
    folder.mkdir(exist_ok=True)
    for number, page in enumerate(pages, 8):
        Image.fromarray(page).save(folder / f"scan2_{number}{suffix}")
    for stray in ("Thumbs.db", ".DS_Store", f"._scan2_1{suffix}", "notes.txt"):
        (folder / stray).write_text("stray")
    return folder


def zipped(path, write):
    (folder := path.with_name("inner")).mkdir()
    write(folder)
    shutil.move(shutil.make_archive(str(folder), "zip", folder.parent, "inner"), path)


DIRECTIONS = {"space directions": np.diag(EDGES) * -1, "space units": ["um"] * 3}
FORMATS = {
    "a.npz": (lambda p: np.savez_compressed(p, a=np.asfortranarray(MARKED), note="x"), CUBES),
    "a.H5": (hdf5, (EDGES, "µm")),
    "a.mat": (
        lambda p: savemat(p, {"A": MARKED > 0, "n": 3, "s": "x"}, do_compression=True),
        CUBES,
    ),
    "v73.MAT": (mat73, CUBES),
    "a.nrrd": (partial(with_nrrd, **DIRECTIONS), (EDGES, "µm")),
    "a.nhdr": (partial(with_nrrd, spacings=EDGES, encoding="raw"), (EDGES, None)),
    "text.nrrd": (partial(with_nrrd, encoding="ascii"), CUBES),
    "a.mhd": (partial(mhd, skip=6), (EDGES, None)),
    "b.mhd": (partial(mhd, skip=-1), (EDGES, None)),
    "png": (slices, CUBES),
    "bmp": (partial(slices, suffix=".BMP", pages=MARKED.T > 0), CUBES),
    "tif": (partial(slices, suffix=".tif", pages=MARKED.T.astype("u2")), CUBES),
    "slices.zip": (partial(zipped, write=slices), CUBES),
    "one.ZIP": (partial(zipped, write=lambda f: mhd(f / "a.mhd", 6)), (EDGES, None)),
    "saved.npy": (partial(save, Volume(MARKED, EDGES, "nm")), CUBES),
    "saved.tif": (partial(save, Volume(MARKED, EDGES, "um")), (EDGES, "µm")),
    "saved.VTI": (partial(save, Volume(MARKED, EDGES, "nm")), (EDGES, "nm")),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_marked_voxel_keeps_its_place_and_size(tmp_path, name):
    write, spacing = FORMATS[name]
    write(tmp_path / name)
    volume = load(tmp_path / name)
    assert np.array_equal(volume.labels, MARKED)
    assert (volume.voxel_size, volume.unit) == spacing
    part = load(tmp_path / name, crop="3:,:4,1:4", voxel_size="2mm")
    assert np.array_equal(part.labels, MARKED[3:, :4, 1:4])
    assert (part.voxel_size, part.unit) == ((2, 2, 2), "mm")


@pytest.mark.parametrize("file", sorted(BY_VTK.glob("*.[vm]??")), ids=lambda file: file.name)
def test_what_vtk_writes_is_read(file):
    volume = load(file, dataset="phase")
    assert np.array_equal(volume.labels, MARKED)
    assert volume.voxel_size == EDGES


@pytest.mark.parametrize("name", ["a.npz", "a.H5", "a.mat", "a.nrrd", "slices.zip", "saved.VTI"])
def test_a_truncated_file_is_never_read_short(tmp_path, name):
    FORMATS[name][0](path := tmp_path / name)
    whole = path.read_bytes()
    for length in range(1, len(whole) - 30, len(whole) // 20):
        path.write_bytes(whole[:length])
        try:
            assert np.array_equal(load(path).labels, MARKED), length
        except InputError as error:
            assert "; " in str(error)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["u1", "i1", "u2"]).flatmap(
        lambda kind: arrays(kind, array_shapes(min_dims=3, max_dims=3, max_side=3))
    ),
    st.tuples(*[st.floats(1e-3, 1e3)] * 3),
    st.sampled_from([None, "Å", "µm", "m"]),
)
def test_what_is_saved_is_loaded(tmp_path_factory, labels, edges, unit):
    for name in ("a.tif", "a.vti"):
        save(Volume(labels, edges, unit), path := tmp_path_factory.getbasetemp() / name)
        volume = load(path)
        assert np.array_equal(volume.labels, labels)
        assert (volume.voxel_size, volume.unit) == (pytest.approx(edges, rel=1e-6), unit)


def test_several_datasets_ask_for_one(tmp_path):
    hdf5(tmp_path / "a.h5", phase=MARKED.T, other=1 - MARKED.T)
    np.savez(tmp_path / "a.npz", phase=MARKED, other=1 - MARKED)
    savemat(tmp_path / "a.mat", {"phase": MARKED, "other": 1 - MARKED})
    for path in (*tmp_path.iterdir(), BY_VTK / "two_arrays.vti"):
        with pytest.raises(InputError, match=r"2 images; choose with `dataset` from .*other"):
            load(path)
        with pytest.raises(InputError, match="no image 'third'"):
            load(path, dataset="third")
        assert np.array_equal(load(path, dataset="other").labels, 1 - MARKED)


def test_slices_that_do_not_make_one_stack_name_the_cause(tmp_path):
    folder = slices(tmp_path / "a", pages=LONG.T)
    Image.new("RGB", (30, 20)).save(folder / "preview.png")
    assert np.array_equal(load(folder).labels, LONG)

    Image.fromarray(LONG.T[0]).save(folder / "mask.png")
    with pytest.raises(InputError, match=r"`dataset` from mask.png, .*scan#_#.png"):
        load(folder)
    for pattern in ("scan#_#.png", "SCAN*"):
        assert np.array_equal(load(folder, dataset=pattern).labels, LONG)
    (folder / "mask.png").rename(folder / "scan2_09.png")
    with pytest.raises(InputError, match="same slice number"):
        load(folder)
    (folder / "scan2_09.png").unlink()

    Image.fromarray(LONG.T[0, :5]).save(folder / "scan2_11.png")
    with pytest.raises(InputError, match=r"scan2_11.png has 7 x 5 .* 7 x 6"):
        load(folder)
    (folder / "scan2_11.png").write_text("damaged")
    with pytest.raises(InputError, match=r"scan2_11.png: .*damaged"):
        load(folder)
    (folder / "scan2_11.png").unlink()
    with pytest.raises(InputError, match=r"between scan2_10.png and scan2_12.png.*`allow_gaps"):
        load(folder)
    assert np.array_equal(load(folder, allow_gaps=True).labels, np.delete(LONG, 3, 2))


def test_slices_that_were_compressed_each_its_own_way_mean_the_same(tmp_path):
    folder = slices(tmp_path / "a", pages=255 * MARKED.T)
    Image.fromarray(MARKED.T[0] > 0).save(folder / "scan2_8.png")
    inverted = Image.fromarray(1 - MARKED.T[2])
    inverted.putpalette([255] * 3 + [0] * 3)
    inverted.save(folder / "scan2_10.png")
    assert np.array_equal(load(folder).labels, 255 * MARKED)


def test_colours_become_labels(tmp_path):
    pages = COLOURS[LONG.T]
    tifffile.imwrite(tmp_path / "a.tif", pages)
    tifffile.imwrite(tmp_path / "b.tif", np.moveaxis(pages, 3, 1), photometric=2, planarconfig=2)
    for path in (tmp_path / "a.tif", tmp_path / "b.tif", slices(tmp_path / "c", pages=pages)):
        volume = load(path)
        assert np.array_equal(volume.labels, LONG)
        assert volume.colours == {0: "000000", 1: "0000ff", 2: "ff0000"}
        assert np.array_equal(load(path, colours="red,#00f,000000").labels, 2 - LONG)
        assert np.array_equal(load(path, threshold=50).labels, LONG == 2)
        with pytest.raises(InputError, match="colour 0000ff; add it to `colours`"):
            load(path, colours="black,red")


def test_2d_pictures(tmp_path):
    def loaded(pixels, palette=None):
        image = Image.fromarray(pixels)
        if palette is not None:
            image.putpalette(palette)
        image.save(tmp_path / "a.png")
        return load(tmp_path / "a.png").labels

    page, expected = LONG.T[0], LONG[:, :, :1]
    assert np.array_equal(loaded(page, COLOURS[::-1].tobytes()), expected)
    assert np.array_equal(loaded(page.astype("u2") * 300), expected.astype(int) * 300)
    assert np.array_equal(loaded(np.dstack([100 * page] * 3)), 100 * expected)
    assert np.array_equal(loaded(COLOURS[page] | 64), expected + 1), "only black is void"
    with pytest.raises(InputError, match=r"colours.*`threshold"):
        loaded(np.random.default_rng(0).integers(0, 255, (9, 9, 3), np.uint8))
    with pytest.raises(InputError, match="transparent"):
        loaded(np.dstack([COLOURS[page], 100 * page]))


def petabytes(folder):
    side = 10**5
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("image", (side,) * 3, "u1", chunks=(64,) * 3)
    with zipfile.ZipFile(folder / "a.npz", "w") as archive, archive.open("a.npy", "w") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (side,) * 3}
        np.lib.format.write_array_header_1_0(file, header)
    sizes = f"{side} {side} {side}"
    (folder / "a.nrrd").write_text(
        f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {sizes}\nencoding: gzip\n\n"
    )
    for name, old, new in ("attached.mha", "7 6 5", sizes), ("default.vti", "0 6 0 5 0 4", ""):
        content = (BY_VTK / name).read_bytes()
        (folder / name).write_bytes(
            content.replace(old.encode(), (new or f"0 {side} " * 3).encode())
        )
    Image.new("L", (1, 1)).save(folder / "a.png")
    png = (folder / "a.png").read_bytes()
    chunk = b"IHDR" + struct.pack(">II", 2**25, 2**25) + png[24:29]
    (folder / "a.png").write_bytes(png[:12] + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:])
    savemat(folder / "a.mat", {"A": MARKED})
    content = (folder / "a.mat").read_bytes()
    huge = struct.pack("<3i", side, side, side)
    (folder / "a.mat").write_bytes(content.replace(struct.pack("<3i", 7, 6, 5), huge))


def test_a_header_that_claims_a_petabyte_is_refused_with_the_size_that_fits(tmp_path):
    petabytes(tmp_path)
    files = list(tmp_path.iterdir())
    assert len(files) == 7
    for file in files:
        with pytest.raises(InputError, match=r"GB of memory .* enough for \d+ x \d+"):
            load(file)
    assert load(tmp_path / "a.h5", crop=":2,:3,:4").labels.shape == (2, 3, 4)


def test_a_zip_is_judged_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("voxprop.volume.readers.folders.ANY_ZIP", 10**6)
    monkeypatch.setattr(zipfile.ZipFile, "extract", pytest.fail)
    for method, cause in (zipfile.ZIP_DEFLATED, "would expand"), (zipfile.ZIP_BZIP2, "rare"):
        with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
            archive.writestr("a.tif", bytes(2 * 10**6))
        with pytest.raises(InputError, match=cause):
            load(tmp_path / "a.zip")


def test_work_that_cannot_fit_is_refused_before_decoding(tmp_path, monkeypatch):
    folder = slices(tmp_path / "a")
    monkeypatch.setattr(Image.Image, "tobytes", pytest.fail)
    with pytest.raises(InputError, match=r"7 x 6 x 5 voxels need .*`crop`"):
        load(folder, bytes_per_voxel=1e13)
