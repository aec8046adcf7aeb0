import csv
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import voxprop
from voxprop.design import screening
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.physics.elasticity.tensors import young_modulus
from voxprop.prediction.study import StudyModel

PHASE = "--phase 1:E=70,nu=0.33"
SCREEN = f"screen cells -o out.csv {PHASE}"
SOLID = {1: voxprop.Isotropic(70, 0.33)}


@pytest.fixture
def cells(cli):
    Path("cells").mkdir()
    found = {f"{i}.npy": voxprop.generate("diamond", size=32, seed=77, index=i) for i in range(6)}
    for name, labels in found.items():
        np.save(f"cells/{name}", labels)
    return found


def table():
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def matrix(row):
    return unpack(np.array([float(row[name]) for name in COMPONENTS]))


def test_predict_names_its_source(cli, cells):
    record = cli.json(f"predict cells/0.npy {PHASE}")
    assert record["source"] == "model"
    assert record["stiffness"] == voxprop.predict(cells["0.npy"], SOLID).matrix.tolist()
    assert (np.less(record["lower"], record["stiffness"])).all()
    assert (np.greater(record["upper"], record["stiffness"])).all()
    assert "90% interval" in cli.text(f"predict cells/0.npy {PHASE}")
    assert "solver: the model knows" in cli.text("predict cells/0.npy --phase 1:E=1,nu=0.49")
    assert "cells/0.npy" in cli.refusal("predict cells/0.npy --phase 2:E=1,nu=0.3")


def test_screen_ranks_verifies_and_survives_bad_files(cli, cells):
    Path("cells/cut.npy").write_bytes(Path("cells/0.npy").read_bytes()[:500])
    np.save("cells/=1+1.npy", 2 * cells["0.npy"])
    Path("cells/Thumbs.db").write_text("stray")
    summary = cli.json(f"{SCREEN} --objective C11 --verify 2")
    rows = table()
    solved = {name: voxprop.stiffness(labels, SOLID).matrix[0, 0] for name, labels in cells.items()}
    assert [row["file"] for row in rows[:2]] == sorted(solved, key=solved.get, reverse=True)[:2]
    for row in rows[:2]:
        assert row["source"] == "solver"
        assert float(row["objective"]) == pytest.approx(solved[row["file"]], rel=1e-6)
    assert [row["rank"] for row in rows] == [*"123456", "", ""]
    assert [row["file"] for row in rows[6:]] == ["'=1+1.npy", "cut.npy"]
    assert "label 2" in rows[6]["status"]
    assert [row["status"] == "ok" for row in rows] == [True] * 6 + [False] * 2
    assert (summary["model"] + summary["solver"], summary["failed"]) == (6, 2)
    assert summary["model"] >= 1


def test_screen_takes_every_format_and_sees_changes_beside_a_header(cli, cells):
    labels, other = cells["0.npy"], cells["1.npy"]
    Path("cells/slices").mkdir()
    for z, page in enumerate(labels.T):
        Image.fromarray(page).save(f"cells/slices/{z}.png")
    cli.text("convert cells/0.npy cells/a.vti")
    header = "DimSize = 32 32 32\nElementType = MET_UCHAR\nElementDataFile = a.raw"
    Path("cells/a.mhd").write_text(header)
    for values, twin in (labels, "0.npy"), (other, "1.npy"):
        values.T.tofile("cells/a.raw")
        cli.text(f"{SCREEN} --verify 0")
        found = {row["file"]: row["C11"] for row in table()}
        assert found.keys() == {*cells, "slices", "a.vti", "a.mhd"}
        assert (found["slices"], found["a.vti"]) == (found["0.npy"],) * 2
        assert found["a.mhd"] == found[twin]


def test_screen_fails_if_every_file_does(cli, cells):
    assert "no material is given" in cli.refusal("screen cells -o out.csv --phase 2:E=1,nu=0.3")
    assert [path.name for path in Path().iterdir()] == ["cells"]


@pytest.mark.parametrize(
    ("options", "value", "sign"),
    [
        ("--objective E:1,1,0", lambda c, f: young_modulus(c, [1, 1, 0]), -1),
        ("--objective e_z --per-mass", lambda c, f: young_modulus(c, [0, 0, 1]) / f, -1),
        ("--objective C44 --per-mass --density 1:2", lambda c, f: c[3, 3] / f / 2, -1),
        ("--objective C14 --lowest", lambda c, f: c[0, 3], 1),
    ],
)
def test_objectives(cli, cells, options, value, sign):
    cli.text(f"{SCREEN} --verify 0 {options}")
    values = [value(matrix(row), cells[row["file"]].mean()) for row in table()]
    assert [float(row["objective"]) for row in table()] == pytest.approx(values, rel=1e-4)
    assert (sign * np.diff(values) > 0).all()


def test_a_target_finds_its_own_structure(cli, cells):
    record = cli.json(f"stiffness cells/3.npy {PHASE}")
    Path("target.json").write_text(json.dumps(record))
    lines = "\r\n".join(",".join(map(str, row)) for row in record["stiffness"])
    Path("target.CSV").write_text(lines, encoding="utf-8-sig")
    for name in ("target.json", "target.CSV"):
        best = cli.json(f"{SCREEN} --verify 1 --target {name}")["best"][0]
        assert (best["file"], best["objective"]) == ("3.npy", pytest.approx(0, abs=1e-6))


def test_an_interrupted_screening_goes_on_and_serves_nothing_stale(cli, cells):
    def interrupt(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    def entries():
        return {file: file.stat().st_mtime_ns for file in Path("out.csv.cache").rglob("*.npz")}

    with pytest.raises(KeyboardInterrupt):
        voxprop.screen("cells", SOLID, "out.csv", workers=1, progress=interrupt)  # 0.npy is first
    before = entries()
    assert len(before) >= 3
    assert not Path("out.csv").exists()
    shutil.copy("cells/4.npy", "cells/0.npy")
    voxprop.screen("cells", SOLID, "out.csv", verify=0)
    assert before.items() <= entries().items()
    assert len(entries()) == 6
    first = {row["file"]: float(row["C11"]) for row in table()}
    assert first["0.npy"] == first["4.npy"]
    cli.text("screen cells -o out.csv --verify 0 --phase 1:E=7,nu=0.33")
    assert {row["file"]: 10 * float(row["C11"]) for row in table()} == pytest.approx(first, 1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"screen nowhere -o out.csv {PHASE}", "no folder"),
        (f"screen . -o out.csv {PHASE}", "no volume"),
        (f"screen cells -o cells/0.npy {PHASE}", ".csv"),
        (f"screen cells -o mine.csv {PHASE}", "exists"),
        (f"{SCREEN} --objective C77", "not understood"),
        (f"{SCREEN} --objective E:0,0,0", "not understood"),
        (f"{SCREEN} --where E_z", "in quotes"),
        (f"{SCREEN} --where E>5", "one of E_x"),
        (f"{SCREEN} --property toughness", "choose one of"),
        (f"{SCREEN} --property tortuosity", "unrecognized arguments: --phase"),
        ("screen cells -o out.csv", "--phase is missing"),
        (f"{SCREEN} --target mine.csv", "no matrix"),
        (f"{SCREEN} --per-mass --phase 2:E=1,nu=0.3", "--density"),
        (f"{SCREEN} --phase 0:E=1,nu=0.3 --where solid_fraction<0.3", "as fraction_1"),
        (f"{SCREEN} --model cells/0.npy", "is no model"),
    ],
)
def test_screen_refuses_before_it_writes(cli, cells, line, cause):
    Path("mine.csv").write_text("my;data\n")
    assert cause in cli.refusal(line)
    assert sorted(path.name for path in Path().iterdir()) == ["cells", "mine.csv"]
    assert Path("mine.csv").read_text() == "my;data\n"


def test_screen_ranks_a_scan_by_the_modulus_that_stiffness_prints(cli):
    Path("scans").mkdir()
    x, y, _ = np.indices((14, 12, 10))
    np.save("scans/tilted.npy", 1 + ((x + 2 * y) % 29 < 12))
    np.save("scans/grey.npy", np.random.default_rng(0).random((20, 20, 20)))
    options = "--phase 1:E=70,nu=0.3 --phase 2:E=7,nu=0.3 --boundary mixed --threads 1"
    printed = cli.json(f"stiffness scans/tilted.npy {options}")
    (best,) = cli.json(f"screen scans {options} --objective E_x -o out.csv")["best"]
    assert best["objective"] == pytest.approx(printed["engineering_constants"]["E_x"])
    whole = voxprop.engineering_constants(np.array(printed["stiffness"]))["E_x"]
    assert whole == pytest.approx(best["objective"])
    assert "--threshold" in Path("out.csv").read_text("utf-8")


def test_screen_gives_a_2d_image_only_what_stiffness_prints(cli):
    Path("cells").mkdir()
    np.save("cells/flat.npy", np.random.default_rng(0).random((12, 12)) < 0.85)
    assert "a 2D image has no E_hill" in cli.refusal(f"{SCREEN} --threads 1")
    (best,) = cli.json(f"{SCREEN} --threads 1 --objective E_x")["best"]
    printed = voxprop.stiffness("cells/flat.npy", SOLID, threads=1).quantities
    assert {name: best[name] for name in printed} == pytest.approx(printed)


def test_the_lightest_that_is_stiff_enough_by_bounds_alone(cli, cells, monkeypatch):
    monkeypatch.setattr(screening, "MANY", 0)
    monkeypatch.setattr(screening, "SHORTLIST", 0)
    for index in range(6, 14):
        cells[f"{index}.npy"] = voxprop.generate("cubic", size=16, seed=0, index=index)
        np.save(f"cells/{index}.npy", cells[f"{index}.npy"])
    solved = {name: voxprop.stiffness(labels, SOLID, threads=1) for name, labels in cells.items()}
    by_mass = sorted(cells, key=lambda name: cells[name].mean())
    limit = sorted(result.E_z for result in solved.values())[4] * 1.002
    options = f"--objective solid_fraction --lowest --where E_z>{limit} --verify 1 --threads 1"
    summary = cli.json(f"{SCREEN} {options} --model none --tol 1e-4")
    first, *others = table()
    assert first["file"] == next(name for name in by_mass if solved[name].E_z > limit)
    assert (first["source"], first["status"], first["rank"]) == ("solver", "ok", "1")
    assert float(first["error"]) <= 1e-4
    for name in ("E_z", "nu_xy"):
        assert float(first[name]) == pytest.approx(solved[first["file"]].quantities[name], rel=2e-3)
    failing = [row for row in others if row["status"].startswith("fails E_z>")]
    assert len(failing) == summary["excluded"] > 0
    assert all(not row["rank"] and solved[row["file"]].E_z < limit for row in failing)
    assert summary["bound"] > 0 == summary["model"]


def test_screen_ranks_by_another_property_with_its_own_options(cli, cells):
    options = "--label 0 --axis z --objective tau_z --lowest --where solid_fraction>0.1 --threads 1"
    cli.text(f"screen cells -o out.csv --property tortuosity {options}")
    dense = {name: labels for name, labels in cells.items() if labels.mean() > 0.1}
    solved = {name: voxprop.tortuosity(labels, 0, axes="z").tau_z for name, labels in dense.items()}
    rows = [row for row in table() if row["rank"]]
    assert [row["file"] for row in rows] == sorted(solved, key=solved.get)
    assert [float(row["tau_z"]) for row in rows] == pytest.approx(sorted(solved.values()), 1e-6)
    assert len(rows) < len(cells)


def test_screen_ranks_by_a_study_s_model(cli):
    with tarfile.open(Path(__file__).parents[1] / "release-0.2.0.tar.gz") as archive:
        archive.extractall(filter="data")
    Path("cells").mkdir()
    np.save("cells/moved.npy", np.roll(np.load("cell16.npy"), 3, 0))
    for name in ("cell16.npy", "cell40.npy"):
        shutil.copy(name, "cells")
    line = "screen cells -o out.csv --model study --threads 1 --objective"
    assert "choose one of K11" in cli.refusal(f"{line} E_x")
    assert "--tol is for the solver" in cli.refusal(f"{line} K11 --tol 0.01")
    cli.text(f"{line} K11")
    rows = {row["file"]: row for row in table()}
    estimate = StudyModel.load("study").predict("cell16.npy")
    found = [float(rows["cell16.npy"][column]) for column in ("objective", "K11_upper")]
    assert found == pytest.approx([estimate.K11, estimate.upper["K11"]])
    assert (rows["moved.npy"]["source"], rows["cell40.npy"]["rank"]) == ("model", "")
    assert "40" in rows["cell40.npy"]["status"]

    line += " K11 --property conductivity"
    assert "other materials" in cli.refusal(f"{line} --phase 1:k=3")
    assert cli.json(line)["solver"] == 3
    rows = {row["file"]: row for row in table()}
    solved = voxprop.conductivity("cell16.npy", {1: 80.0}, surface="stepped")  # as it learnt
    assert float(rows["cell16.npy"]["objective"]) == pytest.approx(solved.K_xx, rel=1e-6)
    assert (rows["cell16.npy"]["reason"], rows["cell40.npy"]["status"]) == ("verified", "ok")
