"""Own studies from `init` to `predict --model`."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from dulwich import porcelain
from scipy import ndimage

import voxprop
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity.tensors import VOIGT
from voxprop.pipeline import fits, plan, settings, store
from voxprop.volume.writing import save

ROOT = Path(__file__).parents[2]
MODEL = "models/main/own/volumes/voxprop/full"
CHEAP = "study.own.evaluate.0.methods=[mean,fractions,voxprop]"


def blobs(seed, fraction, shape=(14, 12, 10), blur=1.0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return (field < np.quantile(field, fraction)).astype(np.uint8)


def strength(fraction):
    return 100 * fraction**2


def specimens(count, crops):
    """Crops saved as 0/255 TIFF stacks, and a table as a German spreadsheet saves it."""
    Path("scans").mkdir()
    lines = ["Versuch 3;;", "File;Specimen;=<b>σ</b> ${max} (MPa)"]
    for specimen, fraction in enumerate(np.linspace(0.3, 0.7, count)):
        for crop in range(crops):
            name = f"={specimen}<i>{crop}"
            labels = 255 * blobs([specimen, crop], fraction)
            save(voxprop.Volume(labels, 2, "um"), f"scans/{name}.tif")
            lines.append(f"{name};S{specimen};{strength(fraction):.2f}".replace(".", ","))
    Path("table.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")


def table(file):
    with Path(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def test_a_table_of_measured_values_becomes_a_model(cli, repro, monkeypatch):
    specimens(24, 2)
    shutil.copy("scans/=3<i>0.tif", "scans/=4<i>1.tif")
    shutil.copy("scans/=3<i>0.tif", "scans/<script>.tif")
    assert "'<script>.tif' has no row" in cli.refusal(
        "init study --volumes scans --labels table.csv"
    )
    assert not Path("study").exists()
    found = cli.json("init study --volumes scans --labels table.csv --skip-unmatched")
    assert found["targets"] == "b_sigma_b_max_MPa, from the table"
    os.chdir("study")
    repro(CHEAP)

    rows = table("reports/main/own/tables/samples_volumes.csv")
    assert len(rows) == 48 and all(row["file"].startswith("'=") for row in rows)
    parts = {row["file"]: row["part"] for row in rows}
    scored = table("reports/main/own/tables/predictions_volumes.csv")
    folds = {row["file"]: row["fold"] for row in scored}
    assert {file for file in parts if parts[file] == "scored"} == folds.keys() != parts.keys()
    places = [{folds.get(f"'={s}<i>{crop}.tif") for crop in range(2)} for s in range(24)]
    assert all(len(place) == 1 for place in places) and places[3] == places[4]
    for row in scored:
        fraction = np.linspace(0.3, 0.7, 24)[int(row["file"][2:].partition("<")[0])]
        assert float(row["true"]) == pytest.approx(strength(fraction), abs=0.01)
    report = Path("reports/main/own/report.md").read_text("utf-8")
    assert "is a copy of" in report and "script" in report
    assert not re.search("<(i|b|script)>", report)

    save(voxprop.Volume(blobs(99, 0.5), 2000, "nm"), "new.vti")
    answer = cli.json("predict new.vti --model models")
    (low,), (value,), (high,) = (answer[key].values() for key in ("lower", "values", "upper"))
    assert low < strength(0.5) < high < 1.2 * value
    assert "90% interval" in cli.text(f"predict new.vti --model {MODEL}")
    for labels, size, cause in [
        (2 * blobs(99, 0.5), "2um", "label 2 is new"),
        (blobs(99, 0.5, (30, 12, 10)), "2um", "learnt from 14 x 12 x 10"),
        (blobs(99, 0.5), "3um", "voxels are 3"),
        (blobs(99, 0.5), "2", "no unit"),
        (blobs(99, 0.9), "2um", "learnt from 30% to 70%"),
        (blobs(99, 0.5, blur=(9, 0, 0)), "2um", "unlike"),
    ]:
        np.save("odd.npy", labels)
        assert cause in cli.refusal(f"predict odd.npy --model models --voxel-size {size}")
    assert "--phase" in cli.refusal("predict new.vti --model models --phase 1:E=1,nu=0.3")

    card = json.loads(Path(MODEL, "model.json").read_text())
    card["reading"]["voxel_size"] = "2um"  # as if the study had been given one
    Path(MODEL, "model.json").write_text(json.dumps(card))
    save(voxprop.Volume(blobs(99, 0.5), 50, "um"), "coarse.tif")
    assert "voxels are 50" in cli.refusal("predict coarse.tif --model models")

    seen, fold = set(), fits.fold

    def watched(**arguments):
        for part in "train", "validation":  # label 1's fraction tells the specimen
            seen.update(arguments[part].features["phases"].columns(["1/fraction/all"]).values.flat)
        return fold(**arguments)

    watched.__module__ = fold.__module__
    monkeypatch.setattr(fits, "fold", watched)
    repro(CHEAP, "study.own.seed=1", until="tune")
    specimens_seen = {round((fraction - 0.3) / 0.4 * 23) for fraction in seen}
    assert seen and not specimens_seen & {int(file[2:].partition("<")[0]) for file in folds}


def test_a_few_specimens_are_all_scored_and_changes_reach_their_stages(cli, repro):
    specimens(7, 3)
    assert "too few" in cli.json("init study --volumes scans --labels table.csv")["groups"]
    os.chdir("study")
    repro(CHEAP, until="train")
    assert json.loads(Path(MODEL, "model.json").read_text())["settings"]["width"] == 2
    assert set(store.read_json(Path("data/main/structures/own/volumes/index.json"))["parts"]) == {
        "scored"
    }

    def changed(edit):
        before = plan.jobs(settings.read())
        edit()
        return {key[0] for key, job in plan.jobs(settings.read()).items() if job != before[key]}

    sheet = Path("../table.csv")
    assert changed(lambda: sheet.write_bytes(sheet.read_bytes() + b"1")) == {"label"}
    assert changed(lambda: save(blobs(9, 0.5), "../scans/=0<i>0.tif")) == {"generate"}
    with pytest.raises(voxprop.InputError, match="has voxels of"):
        repro(CHEAP, until="generate")


def test_the_stiffness_papers_layout_works_as_it_is(cli, repro):
    Path("structures/rtp").mkdir(parents=True)
    titles = [f"C_{a}_{b}" for i, a in enumerate(VOIGT) for b in VOIGT[i:]]
    lines = [",".join(["path", "elapsed_s", "E_x", *titles, "converged"])]
    root = np.random.default_rng(0).normal(size=(6, 6))
    for index, fraction in enumerate(np.linspace(0.4, 0.7, 12)):
        np.save(path := f"structures/rtp/{index}_axis-z.npy", blobs(index, fraction) * 1.0)
        values = ",".join(map(str, pack(fraction * root @ root.T)))
        lines.append(f"{path},1632.0,52.3,{values},True")
    Path("structures/stiffness_rtp.csv").write_text("\n".join(lines))
    line = "--volumes structures/rtp --labels structures/stiffness_rtp.csv"
    assert cli.json(f"init a {line} --phase 1:E=81.5,nu=0.39")["model"] == "tensor"
    tensors = yaml.safe_load(Path("a/params.yaml").read_text())["descriptor"]["tensors"]
    assert tensors["options"] == {"blocks": "layered"}  # as fine as the shipped model's solve
    assert cli.json(f"init b {line}")["targets"] == "C11 to C66, from the table"
    os.chdir("b")
    repro(CHEAP, until="train")
    answer = cli.json("predict ../structures/rtp/11_axis-z.npy --model .")
    assert tuple(answer["values"]) == COMPONENTS
    assert np.array(answer["stiffness"]) == pytest.approx(0.7 * root @ root.T, rel=0.03)
    groups = yaml.safe_load(Path("params.yaml").read_text())["study"]["own"]["targets"]
    built_in = yaml.safe_load((ROOT / "conf/study/stiffness.yaml").read_text())
    assert groups == built_in["stiffness"]["targets"]

    card = json.loads(Path(MODEL, "model.json").read_text())
    Path(MODEL, "planted.py").write_text("raise SystemExit('imported')")
    Path("planted.py").write_text("raise SystemExit('imported')")
    foreign = {"path": "planted:compute", "options": {}}
    for change, cause in [
        ({"model": "planted:Model"}, "no model of voxprop"),
        ({"model": "voxprop.__main__:main"}, "no model of voxprop"),
        ({"descriptors": {"phases": foreign}}, "no descriptor of voxprop"),
        ({"descriptors": None}, "damaged"),
    ]:
        Path(MODEL, "model.json").write_text(json.dumps(card | change))
        assert cause in cli.refusal(f"predict a.npy --model {MODEL}")
    Path(MODEL, "model.json").write_text(json.dumps(card | {"model": "planted:Model"}))
    Path(MODEL, "params.yaml").write_text("model: {a: {path: 'planted:Model'}}")
    os.chdir(MODEL)
    assert "no model of voxprop" in cli.refusal("predict a.npy --model .")


def test_init_makes_a_committed_study_that_plans(cli):
    cli.text("init a/b --profile smoke")
    assert "exists" in cli.refusal("init a/b")
    assert "no profile" in cli.refusal("init c --profile fast")
    assert "among the volumes" in cli.refusal("init . --volumes data")
    assert "--volumes" in cli.refusal("init c --labels a.csv")
    assert [path.name for path in Path().iterdir()] == ["a"]
    status = porcelain.status("a/b")
    assert not (status.untracked or status.unstaged or status.staged["add"])
    params = settings.read(Path("a/b"))
    assert params["profile"] == "smoke"
    assert {"rtp", "plates"} <= params["dataset"].keys()
    stage = yaml.safe_load(Path("a/b/dvc.yaml").read_text())["stages"]["plan"]
    assert stage["always_changed"] and all(Path("a/b", dep).exists() for dep in stage["deps"])


def test_a_study_s_labels_have_one_unit(cli, repro):
    Path("scans").mkdir()
    solids = np.random.default_rng(0).random((6, 8, 8, 8)) < 0.5
    for number, solid in enumerate(solids):
        size = (0.002, "mm") if number % 2 else (2, "um")
        save(voxprop.Volume(solid, *size), Path(f"scans/{number}.tif"))
    cli.text("init study --volumes scans --property morphometry --option label=1")
    os.chdir("study")
    repro(compose=False, until="label")
    with np.load("data/main/labels/own/volumes/labels.npz") as labels:
        alone = voxprop.morphometry(voxprop.Volume(solids[1], 2, "um"), 1)
        assert labels["values"][1] == pytest.approx([*alone.targets().values()])


def test_a_study_measures_and_describes_the_sample_and_not_its_air(cli, repro):
    Path("scans").mkdir()
    core = np.hypot(*(np.indices((16, 16, 10))[:2] - 7.5)) < 7.4
    solids = [np.random.default_rng(seed).random(core.shape) < 0.4 for seed in range(6)]
    for number, solid in enumerate(solids):
        np.save(f"scans/{number}.npy", np.where(core, solid, 2))
    line = "init study --volumes scans --property tortuosity --option label=0 --outside 2"
    assert "tau_z, D_z, from" in cli.text(f"{line} --option axes=z --option tol=1e-4")
    os.chdir("study")
    repro(compose=False, until="describe")
    with np.load("data/main/labels/own/volumes/labels.npz") as labels:
        alone = voxprop.tortuosity(voxprop.Volume(solids[0], mask=core), 0, axes="z", tol=1e-4)
        assert labels["values"][0] == pytest.approx([alone.tau_z, alone.D_z])
    with np.load("data/main/features/own/volumes/phases.npz") as features:
        assert not [name for name in features["names"] if "/2" in name or name.startswith("2")]
        assert features["values"][0, 0] == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--property tortuosity", "label` is missing"),
        ("--property tortuosity --option label=0 --option lable=1", "no option lable"),
        ("--property tortuosity --option label=0 --option tol=fine", "no value of tol"),
        ("--property porosity", "one of property.co"),
        ("--phase 1:k=1 --mask scans/0.npy", "one mask"),
    ],
)
def test_a_property_and_its_options_are_checked_before_a_study_is_made(cli, options, cause):
    assert cause in cli.refusal(f"init study --volumes scans {options}")
    assert not Path("study").exists()
