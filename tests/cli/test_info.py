import os
import re
from pathlib import Path

import nibabel
import numpy as np
import pytest


@pytest.fixture
def scans():
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    return Path(os.environ["VOXPROP_SCANS"])


def test_info_applies_the_reading_options(cli):
    np.arange(24, dtype="<u2").tofile("a.raw")
    line = "info a.raw --shape 4,3,2 --dtype uint16 --threshold 15 --crop :,:,1: --voxel-size 36nm"
    assert cli.json(line) == {
        "file": "a.raw",
        "shape": {"x": 4, "y": 3, "z": 1},
        "voxel_size": [36, 36, 36],
        "unit": "nm",
        "counts": {"0": 3, "1": 9},
        "fractions": {"0": 0.25, "1": 0.75},
        "segmentation": [{"step": "threshold", "values": [15], "method": "given"}],
    }
    text = cli.text(line)
    for part in ("x 4, y 3, z 1", "z 36 nm", "label 1  0.750000  9 voxels"):
        assert part in text


@pytest.mark.parametrize(
    ("name", "options", "shape", "key", "expected"),
    [
        ("cast_iron.raw", "--shape 100,100,100", [100] * 3, "counts", {87: 113944, 182: 886056}),
        ("discs_2d.raw", "--shape 100,100", [100, 100, 1], "fractions", {255: 0.0968}),
        ("nmc_electrode.tiff", "", [256] * 3, "fractions", {0: 0.449917}),
        ("sofc.tif", "", [62] * 3, "counts", {0: 84495, 1: 81231, 2: 72602}),
        ("sofc_2d.tif", "", [1024, 1024, 1], "counts", {0: 376697, 1: 348709, 2: 323170}),
        ("one_bit.tif", "", [100] * 3, "counts", {1: 399163}),
        ("blobs.hdf5", "", [100] * 3, "counts", {1: 399553}),
        ("berea.zip", "", [400] * 3, "fractions", {0: 0.196453}),
    ],
)
def test_scans_have_their_stated_fractions(scans, cli, name, options, shape, key, expected):
    record = cli.json(f"info {options}", scans / name)
    assert list(record["shape"].values()) == shape
    found = {label: record[key][str(label)] for label in expected}
    assert found == pytest.approx(expected, abs=5e-7)


def test_info_prints_the_orientation_and_the_steps_from_grey(cli):
    grey = np.repeat([10, 20, 110, 120], 8 * 6).reshape(8, 6, 4).astype("u1")
    nibabel.Nifti1Image(grey, np.diag([-2, 2, 2, 1])).to_filename("a.nii.gz")
    line = "info a.nii.gz --threshold otsu --bin 2 --smooth 0.1 --min-size 2"
    text, record = cli.text(line), cli.json(line)
    assert re.search(r"^orientation +x towards left, y towards anterior", text, re.M)
    (value,) = record["segmentation"][2]["values"]
    assert value == pytest.approx(65, abs=0.1) and f"threshold {value:.10g} (Otsu's method)" in text
    assert [step["step"] for step in record["segmentation"]] == [
        "smooth",
        "bin",
        "threshold",
        "min_size",
    ]
    assert record["voxel_size"] == [4, 4, 4] and "orientation" in record["metadata"]
    assert cli.json("info a.nii.gz --threshold 15,115")["counts"] == {"0": 48, "1": 96, "2": 48}


def test_the_command_line_can_vouch_for_many_labels(cli):
    np.save("a.npy", np.arange(216).reshape(6, 6, 6))
    assert re.search("--threshold otsu.*--segmented", cli.refusal("info a.npy"))
    assert len(cli.json("info a.npy --segmented")["counts"]) == 216


def test_a_measurement_records_the_steps_and_its_page_shows_them(cli):
    np.save("a.npy", np.repeat([10, 20, 110, 120], 8 * 6).reshape(8, 6, 4))
    record = cli.json("tortuosity a.npy --label 0 --threshold 15,60 --report a.html")
    assert record["segmentation"] == [{"step": "threshold", "values": [15, 60], "method": "given"}]
    page = Path("a.html").read_text("utf-8")
    assert '<img alt="Segmentation"' in page and "threshold 15, 60" in page
