from pathlib import Path

import numpy as np
import pytest

from voxprop.structures import generate


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_files_hold_the_structures_of_the_library(cli):
    record = cli.json("generate rtp -n 2 --start 3 --size 20 --seed 5 --scales 1,0.5,1 -o a/b")
    assert sorted(map(str, Path().rglob("*"))) == ["a", "a/b", *record["files"]]
    for index, file in enumerate(record["files"], 3):
        expected = generate("rtp", size=20, seed=5, index=index, scales=(1, 0.5, 1))
        assert np.array_equal(np.load(file), expected)


def test_a_longer_run_adds_to_a_shorter_one(cli):
    cli.text("generate td -n 2 --size 16 -o out")
    assert "3 written, 2 already there" in cli.text("generate td -n 5 --size 16 -o out")


def test_another_structure_is_replaced_only_on_request(cli):
    (file,) = cli.json("generate cubic --start 2 --size 16 -o out")["files"]
    before = contents()
    assert file in cli.refusal("generate cubic -n 4 --size 18 -o out")
    assert contents() == before
    cli.text("generate cubic -n 4 --size 18 -o out --overwrite")
    assert np.load(file).shape == (18, 18, 18)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("foam -o out", "tpms"),
        ("rtp -o out --size 8", "16 or more"),
        ("rtp -o out --size 100000", "memory"),
        ("rtp -o out --seed -1", "seed"),
        ("rtp -o out -n 0", "-n"),
        ("rtp -o out --cif .", "no option cif"),
        ("td -o out -n 3 --size 16 --cif nowhere", "nowhere: no such folder"),
        ("rtp -o notes/out", "notes: this is a file"),
    ],
)
def test_a_refusal_leaves_nothing_behind(cli, line, cause):
    Path("notes").write_text("mine")
    before = contents()
    assert cause in cli.refusal(f"generate {line}")
    assert contents() == before


def test_lattices_of_several_forms_and_fractions_share_a_folder(cli):
    for options in ("0.5", "0.6", "0.5 --form network"):
        made = cli.json(f"generate gyroid --size 24 -o cells --solid-fraction {options}")
        assert made["solid_fractions"] == pytest.approx([float(options[:3])], abs=0.5 / 24)
    assert made["files"] == ["cells/gyroid_network_solid0.5_seed0_00000.npy"]
    assert "only one" in cli.refusal("generate octet -n 2 --solid-fraction 0.3 -o cells")
    assert "--size of 16" in cli.refusal("generate bcc --size 16 --solid-fraction 0.01 -o cells")
