"""An own study keeps each specimen in one fold, and knows what is blocked."""

import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop.evaluation.metrics import r2
from voxprop.pipeline.own.grouping import subfolders
from voxprop.prediction.applicability import NotApplicable
from voxprop.training.applied import StudyModel
from voxprop.volume.writing import save as save_volume

CHEAP = "study.own.evaluate.0.methods=[mean,fractions,voxprop]"
INIT = "init study --volumes scans --labels table.csv --target y"
MODEL = Path("models/main/own/volumes/kernel/full")


def blobs(random, size, solid):
    field = ndimage.gaussian_filter(random.normal(size=(size,) * 3), 1.2)
    return (field < np.quantile(field, solid)).astype(np.uint8)


def save(volumes, values):
    for name, labels in volumes.items():
        Path("scans", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(Path("scans", name), labels)
    rows = (f"{name}.npy,{value}" for name, value in zip(volumes, values, strict=True))
    Path("table.csv").write_text("\n".join(["file,y", *rows]))


def overlapping_crops(scans):
    """Eight of each scan, turned, with meaningless names and a random number for each scan."""
    random, crops, values = np.random.default_rng(0), [], []
    for _ in range(scans):
        scan, value = blobs(random, 20, random.uniform(0.3, 0.7)), random.normal()
        for x, y, z in random.integers(0, 5, (8, 3)):
            crops.append(scan[x:, y:, z:][:16, :16, :16].transpose(random.permutation(3)))
            values.append(value)
    save(dict(zip(map(str, random.permutation(len(crops))), crops, strict=True)), values)


def read(file):
    with Path(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def test_a_random_number_for_each_scan_is_not_learnt_from_its_crops(cli, repro):
    overlapping_crops(6)
    found = cli.json(INIT)
    assert found["groups"].startswith("6, by shared voxels")
    assert found["overlaps"].count("share voxels") == 6
    os.chdir("study")
    repro(CHEAP)
    rows = read("reports/main/own/tables/predictions_volumes.csv")
    assert len({(row["true"], row["fold"]) for row in rows}) == 6
    report = Path("reports/main/own/report.md").read_text("utf-8")
    pairs = [[row["true"], row["predicted"]] for row in rows if row["method"] == "voxprop"]
    pooled = r2(*np.array(pairs, float).T[..., None])
    assert float(report.partition("with R² = ")[2].split()[0]) == pytest.approx(pooled, abs=1e-3)
    assert pooled < 0.2
    low, high = map(float, re.search(r"R² could be (\S+) to (\S+)\. ", report).groups())
    assert low < pooled < high and high - low > 0.3  # six groups, however many crops
    assert "not tested against `mean` and `fractions`, as that needs 7 scored groups" in report
    assert "No difference" not in report


def test_voxel_sizes_must_agree_without_a_unit_too(cli):
    Path("scans").mkdir()
    for n in range(6):
        labels = blobs(np.random.default_rng(n), 8, 0.5)
        save_volume(voxprop.Volume(labels, 1 + n // 5), f"scans/{n}.vti")
    line = "init study --volumes scans --property tortuosity --option label=0"
    assert "5.vti has voxels of 2 x 2 x 2" in cli.refusal(line)
    assert cli.json(f"{line} --voxel-size 1")["volumes"].startswith("6")


def test_crops_of_too_few_scans_are_refused(cli):
    overlapping_crops(3)
    assert "by shared voxels, the 24 volumes leave only 3 of the 6" in cli.refusal(INIT)
    assert not Path("study").exists()


def test_a_subfolder_is_a_specimen_unless_it_is_ignored(cli):
    random = np.random.default_rng(0)
    volumes = {f"s{n // 2}/{n}": blobs(random, 8, 0.5) for n in range(12)}
    save(dict(list(volumes.items())[:8]), random.normal(size=8))
    assert "--ignore-subfolders" in cli.refusal(INIT)
    assert cli.json(f"{INIT} --ignore-subfolders")["groups"].startswith("8, by file")
    save(volumes, random.normal(size=12))
    assert cli.json(INIT.replace("study", "more"))["groups"].startswith("6, by subfolder")


def test_a_folder_that_holds_one_volume_or_all_is_no_group():
    files = ["all/a/1/v.tif", "all/a/2/v.tif", "all/b/v.tif", "all/c.tif"]
    assert subfolders(files) == ["all/a", "all/a", "all/b/v.tif", "all/c.tif"]


@pytest.mark.parametrize("method", ["voxprop", "kernel"])
def test_a_blocked_volume_is_predicted_as_blocked(cli, repro, method):
    random = np.random.default_rng(0)
    volumes = {str(n): blobs(random, 14, s) for n, s in enumerate(np.linspace(0.3, 0.6, 14))}
    for name in "34":
        volumes[name][:, :, 7] = 1
    save(volumes, range(14))
    cli.text("init study --volumes scans --property tortuosity --option label=0 --option axes=xz")
    os.chdir("study")
    repro(
        *(f"study.own.{key}.0.methods=[{method}]" for key in ("evaluate", "train")), until="train"
    )
    with np.load(f"data/main/predictions/own/volumes/{method}/D_z.npz") as scored:
        assert len(scored["true"]) == 12 and scored["true"].all()

    found = StudyModel.load("models").predict("../scans/3.npy")
    assert (found.tau_z, found.D_z, found.upper["D_z"]) == (np.inf, 0, 0)
    assert 1 < found.tau_x < 5 and "blocked" in repr(found)
    assert cli.json("predict ../scans/3.npy --model models")["values"]["tau_z"] is None
    cli.text("predict ../scans/3.npy ../scans/5.npy --model models -o out.csv --threads 1")
    shut, other = read("out.csv")
    assert float(shut["D_z"]) == 0 < float(other["D_z"])

    if method == "voxprop":
        return
    mask = np.hypot(*(np.indices((20, 20, 14))[:2] - 9.5)) < 9.9
    labels = blobs(random, 20, 0.42)[..., :14]
    labels[2:-2, 2:-2, 7], labels[:2, 8:12] = 1, 0  # the only path leads around the box inside
    core = voxprop.Volume(labels, mask=mask)
    assert voxprop.tortuosity(core, 0).D_z > 0
    with pytest.raises(NotApplicable, match="around"):
        StudyModel.load("models").predict(core)

    card = json.loads((MODEL / "model.json").read_text())
    del card["labeller"]
    (MODEL / "model.json").write_text(json.dumps(card | {"version": 3}))
    note = StudyModel.load("models").predict("../scans/3.npy").notes[0]
    assert "Label 0 does not percolate along z" in note
    card["transforms"]["tau_x"]["centre"] += 30  # as if the fit had run wild
    (MODEL / "model.json").write_text(json.dumps(card))
    with pytest.raises(NotApplicable, match="tau_x would lie far beyond"):
        StudyModel.load("models").predict("../scans/5.npy")
