import json

import matplotlib.image
import numpy as np
import pytest

from voxprop.cli import main
from voxprop.descriptors import DESCRIPTORS, Features, describe
from voxprop.reporting.topology import overview

SOLID = (np.random.default_rng(0).random((16, 17, 18)) < 0.6).astype(np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", SOLID)
    return tmp_path


def run(line):
    return main(["describe", *line.split()])


def assert_stored(expected):
    with np.load("out.npz", allow_pickle=False) as arrays:
        stored, source = Features.from_arrays(arrays), json.loads(arrays["source"].item())
    assert stored.names == expected.names
    np.testing.assert_array_equal(stored.values, expected.values)
    return source


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_the_file_holds_what_describe_returns(name, capsys):
    assert run(f"in.npy --descriptor {name} -o out.npz --json") == 0
    expected = describe(SOLID, name)
    assert assert_stored(expected)["descriptor"] == name
    assert json.loads(capsys.readouterr().out)["features"] == len(expected.names)


def test_options_reach_the_descriptor_and_the_record():
    assert run("in.npy -o out.npz --direction 1,-2,0.5 --part euler --profile-grid 4") == 0
    options = {"directions": [[1, -2, 0.5]], "parts": ["euler"], "profile_grid": 4}
    assert assert_stored(describe(SOLID, "tda", **options))["options"] == options


@pytest.mark.parametrize("options", ["--cone-height 3", "--descriptor tda_undirected --scale 2"])
def test_a_picture_is_written(options, folder):
    assert run(f"in.npy -o out.npz --picture out.png --image-size 5 {options}") == 0
    assert matplotlib.image.imread("out.png")[..., :3].std() > 0.1
    assert sorted(path.name for path in folder.iterdir()) == ["in.npy", "out.npz", "out.png"]


def test_the_picture_puts_birth_across_and_draws_endless_and_absent_bars():
    images = np.zeros((3, 2, 2))
    images[0, 1, 0] = 1
    diagrams = [np.array([[0.25, 0.5], [0, np.inf]]), np.empty((0, 2)), np.empty((0, 2))]
    figure = overview(SOLID, diagrams, images, births=(0, 1), lifetimes=(0, 1), title=r"$\x$")
    figure.savefig("out.png")
    assert figure.axes[1].collections[0].get_offsets().tolist() == [[0, 1.1], [0.25, 0.5]]
    assert figure.axes[5].images[0].get_array().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in.npy -o in.npy", "input file"),
        ("in.npy -o link.npz", "input file"),
        ("in.npy -o out.npz --picture ./in.npy", "input file"),
        ("in.npy -o out.npy", "ending in .npz"),
        ("in.npy -o absent/out.npz", "no folder"),
        ("in.npy -o out.npz --picture out.png --descriptor tpc", "--picture"),
        ("in.npy -o out.npz --picture out.png --part euler", "--picture"),
        ("in.npy -o out.npz --direction 1,0", "not a direction"),
        ("in.npy -o out.npz --descriptor fabric --blur 2", "no option blur"),
        ("in.npy -o out.npz --voxel-size 1,1,2", "cubic voxels"),
        ("absent.npy -o out.npz", "absent.npy"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(line, cause, folder, capsys):
    (folder / "link.npz").symlink_to("in.npy")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
