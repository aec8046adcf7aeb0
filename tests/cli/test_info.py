import os
from pathlib import Path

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
