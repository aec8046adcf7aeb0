"""`voxprop conductivity`, `tortuosity` and `electrode`."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import voxprop

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(autouse=True)
def files(cli):
    """Layers across x; and three bars along z, as a TIFF."""
    np.save("layers.npy", np.broadcast_to(np.array([1, 1, 1, 2])[:, None, None], (4, 5, 6)))
    bars = np.zeros((10, 8, 6), np.uint8)
    bars[5:, :4], bars[5:, 4:] = 255, 127
    tifffile.imwrite("bars.tif", bars.T)


def test_conductivity_of_layers(cli):
    line = "conductivity layers.npy --phase 1:k=3 --phase 2:K=1 --phase 7:void"
    found = cli.json(line)
    np.testing.assert_allclose(found["conductivity"], np.diag([2, 2.5, 2.5]), rtol=1e-3)
    assert found["boundary"] == "periodic" and found["error"] <= 1e-3
    text = cli.text(line)
    assert "chosen by auto" in text and "label 7 is named" in text
    assert ["y", "0", "2.5", "0"] in [row.split() for row in text.splitlines()]
    assert cli.json(line, "--boundary", "uniform")["conductivity"][0][0] > 2.1


def test_a_blocked_axis_has_null_tortuosity(cli):
    found = cli.json("tortuosity bars.tif --label 0")
    assert found["tortuosity"] == {"x": None, "y": pytest.approx(1), "z": pytest.approx(1)}
    assert found["formation_factor"] == {"x": None, "y": pytest.approx(2), "z": pytest.approx(2)}
    assert list(cli.json("tortuosity bars.tif --label 0 --axis z")["tortuosity"]) == ["z"]
    assert "blocked" in cli.text("tortuosity bars.tif --label 127")


@pytest.mark.parametrize("labels", ["--label 0 --label 2", "--label 2,0", "--label 0,2 --label 0"])
def test_several_labels_conduct_as_their_union(cli, labels):
    np.save("three.npy", np.load(SAMPLES / "three.npy"))
    found = cli.json(f"tortuosity three.npy {labels} --surface stepped")
    assert found["label"] == [0, 2]
    np.testing.assert_allclose(list(found["tortuosity"].values()), [2.17, 2.40, 3.64], rtol=5e-3)
    assert voxprop.tortuosity("three.npy", [2, 0], surface="stepped").factors == found["tortuosity"]


def test_one_label_stays_a_number(cli):
    assert cli.json("tortuosity bars.tif --label 0 --label 0")["label"] == 0
    assert voxprop.tortuosity("bars.tif", [np.uint8(127)]).label == 127
    assert "label 9 is named but does not occur" in cli.text("tortuosity bars.tif --label 0,9")


def test_an_electrode_in_micrometres(cli):
    line = "electrode bars.tif --ni 255 --ysz 127 --pore 0 --voxel-size 500nm"
    found = cli.json(line)
    assert found["tpb"] == found["tpb_active"] == pytest.approx(1 / (5 * 4), rel=0.01)
    assert found["d_pore"] == pytest.approx((6 / np.pi * 2.5 * 4 * 3) ** (1 / 3))
    assert found["tau_ni"] is None and found["tortuosity"]["ni"]["z"] == pytest.approx(1)
    assert found["phase_fractions"] == {"ni": 0.25, "ysz": 0.25, "pore": 0.5}
    assert "watershed" in cli.text(line)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("conductivity bars.tif --phase 255:k=3 --phase 127:k=1", "flux_y"),
        ("tortuosity bars.tif --label 0", "potential_z"),
        ("electrode turned.npy --ni 255 --ysz 127 --pore 0 --voxel-size 1um", "flux_x"),
    ],
)
def test_each_command_writes_a_page_and_its_fields(cli, line, name):
    np.save("turned.npy", tifffile.imread("bars.tif"))
    assert cli.json(line, "--report", "a.html", "--fields", "a.vti")["error"] < 1e-3
    assert name.encode() in Path("a.vti").read_bytes()
    assert "Fields" in Path("a.html").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("conductivity layers.npy --phase 1:k=3", "label 2; name every label but 0 in --phase"),
        ("conductivity layers.npy --phase 1:E=3,nu=0.3", "1:k=80"),
        ("conductivity layers.npy --phase 1:k=-3", "no conductivity"),
        ("tortuosity layers.npy --label 0", "one of 1, 2"),
        ("tortuosity layers.npy --label 0,7", "labels 0, 7 does not occur"),
        ("tortuosity layers.npy --label 1,pore", "no list of labels"),
        ("tortuosity layers.npy --label 1 --tol 2", "out of range"),
        ("electrode bars.tif --ni 255 --ysz 127 --pore 0", "--voxel-size 36nm"),
        ("electrode bars.tif --ni 255 --ysz 127 --pore 0 --crop :,:,0:1", "3D"),
    ],
)
def test_bad_input_is_one_line_that_names_the_file(cli, line, cause):
    refusal = cli.refusal(line)
    assert cause in refusal and line.split()[1] in refusal
