from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import voxprop
from voxprop.physics.boundary import choose_boundary

GREY = np.random.default_rng(0).integers(0, 255, (7, 6, 5), np.uint8)


def test_convert_segments_and_keeps_the_voxel_size(cli):
    GREY.T.tofile("a.raw")
    cli.text("convert a.raw --shape 7,6,5 --threshold 99 --voxel-size 1,2,3um a.tif")
    cli.text("convert a.tif -o a.vti")
    assert "--voxel-size 1,2,3µm" in cli.json("convert a.vti a.npy")["notes"][0]
    assert np.array_equal(np.load("a.npy"), GREY >= 99)


def test_info_echoes_the_colours(cli):
    Image.fromarray(np.array([[[255, 0, 0], [0, 0, 0]]] * 2, np.uint8)).save("a.png")
    assert cli.json("info a.png")["colours"] == {"0": "000000", "1": "ff0000"}
    assert "label 0  0.500000  colour ff0000" in cli.text("info a.png --colours red,black")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.npy a.npy", "input file"),
        ("a.npy link.npy", "input file"),
        ("a.mhd values.vti", "input file"),
        ("slices slices/1.tif", "input file"),
        ("slices slices/all.tif", "among the slices"),
        ("a.npy a.h5", "ending in"),
        ("a.npy nowhere/a.tif", "no folder"),
        ("a.npy", "one file"),
        ("grey.npy b.npy", "--threshold"),
    ],
)
def test_convert_refuses_and_changes_nothing(cli, line, cause):
    np.save("a.npy", GREY > 99)
    np.save("grey.npy", GREY)
    Path("link.npy").hardlink_to("a.npy")
    Path("a.mhd").write_text("DimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = values.vti")
    Path("values.vti").write_bytes(bytes(4))
    Path("slices").mkdir()
    for z in range(2):
        Image.fromarray(GREY[z] > 99).save(f"slices/{z}.tif")
    assert voxprop.load("a.mhd").labels.shape == (2, 2, 1)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = contents()
    assert cause in cli.refusal(f"convert {line}")
    assert contents() == before


def test_convert_replaces_another_scan_only_when_told_to(cli):
    np.save("a.npy", GREY > 99)
    np.save("b.npy", GREY > 199)
    assert "--overwrite" in cli.refusal("convert a.npy b.npy")
    assert np.array_equal(np.load("b.npy"), GREY > 199)
    cli.text("convert a.npy b.npy --overwrite")
    assert np.array_equal(np.load("b.npy"), GREY > 99)


def test_convert_writes_chosen_labels_as_a_surface_and_reads_it_back(cli):
    np.save("a.npy", labels := GREY // 85 + 1)
    assert "--label" in cli.refusal("convert a.npy a.stl")
    assert "no label 4" in cli.refusal("convert a.npy a.stl --label 4")
    assert "in mm" in cli.text("convert a.npy a.stl --label 1 --label 3 --voxel-size 20um")
    assert "--size" in cli.refusal("convert a.stl b.npy")
    assert cli.json("convert a.stl b.npy --size 7")["voxel_size"] == pytest.approx([0.02] * 3)
    assert np.array_equal(np.load("b.npy"), labels != 2)


def test_a_cells_surface_is_a_cell_on_a_finer_grid_and_a_scans_is_not(cli):
    noise = np.random.default_rng(0).normal(size=(12, 12, 12))
    for mode, boundary in ("wrap", "periodic"), ("reflect", "mixed"):
        np.save("a.npy", ndimage.gaussian_filter(noise, 1.5, mode=mode) > 0)
        cli.text("convert a.npy a.stl --overwrite")
        assert choose_boundary(voxprop.load("a.stl", size=24).labels, "auto")[0] == boundary
