"""An own study whose labels come from a measurement, and its test set."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop.training.applied import StudyModel

MODEL = Path("models/main/own/volumes/voxprop/full")
PORES = "--volumes scans --property tortuosity --option label=0"
WALLS = """
import numpy as np
from voxprop.properties import Result, measurement

@measurement()
def walls(volume):
    edges = dict(zip("xyz", volume.voxel_size))
    crossed = {a: np.diff(volume.labels != 0, axis=n).mean() for n, a in enumerate(edges)}
    return Result(volume=volume, quantities={f"walls_{a}": crossed[a] / edges[a] for a in edges})
"""


def blobs(folder, count, seed, blur=1.3, shape=(16, 16, 16)):
    Path(folder).mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    for number, solid in enumerate(np.linspace(0.3, 0.55, count)):
        field = ndimage.gaussian_filter(random.normal(size=shape), blur)
        np.save(f"{folder}/{number}.npy", (field < np.quantile(field, solid)).astype(np.uint8))


def read(file):
    with Path(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def test_a_test_set_is_scored_apart_and_changes_no_model(cli, repro):
    blobs("scans", 16, 0)
    blobs("other", 4, 1, blur=2)
    narrow = np.load("scans/3.npy")
    narrow[:, :, 5:11] = 1
    narrow[5:11, 5:11, :5] = narrow[5:11, 5:11, 11:] = narrow[7, 7] = 0
    np.save("scans/3.npy", narrow)
    found = cli.json(f"init study {PORES} --test-volumes other")
    assert (found["model"], found["test set"][:9]) == ("corrected", "4 volumes")
    os.chdir("study")
    methods = "study.own.evaluate.0.methods=[classical,coarse,voxprop]"
    repro(methods)

    tables = Path("reports/main/own/tables")
    scored, tested = (read(tables / f"{name}_volumes.csv") for name in ("predictions", "test"))
    assert {row["file"] for row in tested} == {f"../other/{n}.npy" for n in range(4)}
    assert len({row["file"] for row in scored}) == 16
    assert {row["method"] for row in scored if row["file"] == "3.npy"} == {"classical"}
    report = Path("reports/main/own/report.md").read_text("utf-8")
    assert "1 of the 16 samples" in report and "Bruggeman" in report
    sizes = [float(row["samples"]) for row in read(tables / "learning_curve_volumes.csv")]
    assert len(sizes) > 1 and sizes[-1] == pytest.approx(16 * 4 / 5)

    model = StudyModel.load("models")
    estimate = model.predict("../scans/3.npy")
    assert estimate.tau_z == estimate.upper["tau_z"] and "itself was solved" in estimate.notes[0]
    assert estimate.tau_z == pytest.approx(voxprop.tortuosity(narrow, 0).tau_z)

    before = {file: file.read_bytes() for file in MODEL.iterdir()}
    blobs("../other", 6, 2, blur=(0, 0, 4), shape=(16, 16, 24))
    repro(methods)
    assert {file: file.read_bytes() for file in MODEL.iterdir()} == before
    assert "decline 6 of them" in Path("reports/main/own/report.md").read_text("utf-8")


def test_a_score_that_includes_exact_values_says_so(cli, repro):
    blobs("scans", 6, 0)
    blobs("other", 1, 1)
    shutil.copy("other/0.npy", "other/copy.npy")
    shut = np.load("scans/1.npy")
    shut[:, :, 7] = 1
    np.save("scans/1.npy", shut)
    assert "overlaps" not in cli.json(f"init study {PORES} --option axes=z --test-volumes other")
    os.chdir("study")
    repro("study.own.evaluate.0.methods=[voxprop]")
    lines = Path("reports/main/own/report.md").read_text("utf-8").splitlines()
    finding = next(line for line in lines if line.startswith("- **`D_z`"))
    assert "(6 samples" in finding and "includes exact values" in finding


def test_a_test_set_that_is_not_apart_is_refused(cli):
    blobs("scans", 6, 0)
    blobs("scans/inner", 1, 1)
    assert "share a folder" in cli.refusal(f"init study {PORES} --test-volumes scans/inner")
    shutil.move("scans/inner", "other")
    Path("table.csv").write_text("\n".join(["file,y", *(f"{n}.npy,{n}.5" for n in range(6))]))
    line = "init study --volumes scans --labels table.csv --test-volumes other"
    assert "--test-labels" in cli.refusal(line)
    np.save("other/0.npy", np.load("scans/2.npy")[::-1])
    assert "shares voxels" in cli.refusal(f"init study {PORES} --test-volumes other")


def test_a_measurement_of_the_user_s_is_corrected_in_the_study_s_unit(cli, repro, monkeypatch):
    blobs("scans", 12, 0, blur=(0.8, 1.3, 1.8))
    Path("walls.py").write_text(WALLS)
    cli.text("init study --volumes scans --property walls:walls --voxel-size 2um")
    os.chdir("study")
    repro("study.own.evaluate.0.methods=[voxprop]", until="train")
    blobs("../new", 3, 1, blur=(1.8, 0.8, 1.3))  # which the study has seen only turned
    labels = np.load("../new/1.npy")
    true = sys.modules["walls"].walls(voxprop.Volume(labels, 2, "um"), mask="none").quantities
    found = cli.json("predict ../new/1.npy --model models --voxel-size 2000nm")["values"]
    assert found == pytest.approx(true, rel=0.1)
    turned, seen = (
        StudyModel.load("models").predict(voxprop.Volume(each, 2, "um")).ends
        for each in (labels, labels.transpose(1, 2, 0))
    )
    np.testing.assert_allclose(turned[:, [1, 2, 0]], seen)

    job = Path("data/main/plan/own/volumes/describe.json")
    assert any(name.startswith("walls") for name in json.loads(job.read_text())["code"])
    shutil.copytree(MODEL, "../copy")
    os.chdir("..")
    assert "no property of voxprop" in cli.refusal("predict new/1.npy --model copy")
    monkeypatch.delitem(sys.modules, "walls")


def test_what_larger_voxels_lose_in_most_volumes_gets_no_coarse_solve(cli):
    Path("scans").mkdir()
    for number in range(6):
        labels = np.ones((16, 16, 16), np.uint8)
        labels[:, :, :6] = labels[:, :, 10:] = labels[2 + number, 7] = 0
        np.save(f"scans/{number}.npy", labels)
    assert cli.json(f"init study {PORES} --mask none")["model"].startswith("kernel, as larger")
