"""`predict` and `--model` on several files, and their results in Python."""

import csv
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop.prediction.stiffness import SHIPPED
from voxprop.training.applied import StudyModel

PHASE, SOLID = "--phase 1:E=70,nu=0.33", {1: voxprop.Isotropic(70, 0.33)}
OWN = Path("study/models/main/own/volumes/voxprop/full")


@pytest.fixture(autouse=True)
def release(cli):
    """The volumes and models that release 0.2.0 stored, in the command's folder."""
    with tarfile.open(Path(__file__).parents[1] / "release-0.2.0.tar.gz") as archive:
        archive.extractall(filter="data")


def table(cli, line):
    cli.text(f"{line} -o out.csv --threads 1")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def change_card(folder, **changes):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | changes))


def test_predict_takes_a_path_and_gives_what_the_command_prints(cli):
    np.save("cell.npy", voxprop.generate("spline", size=32, seed=77, index=0))
    result = voxprop.predict("cell.npy", SOLID)
    assert result.to_dict() == cli.json(f"predict cell.npy {PHASE}")
    assert f"{result}\n" == cli.text(f"predict cell.npy {PHASE}")
    assert (result.source, result.coverage, result.C33) == ("model", 0.9, result.matrix[2, 2])
    assert result.E_z == voxprop.engineering_constants(result.matrix)["E_z"]


def test_a_study_model_takes_a_path_and_gives_what_the_command_prints(cli):
    result = StudyModel.load("study").predict("cell16.npy")
    assert result.to_dict() == cli.json("predict cell16.npy --model study")
    assert f"{result}\n" == cli.text("predict cell16.npy --model study")
    assert result.upper["K11"] == result.K11 + result.margins[0]
    result.report("page.html")
    assert "28.961 ± 10" in Path("page.html").read_text("utf-8")


def test_predict_writes_a_row_for_each_file(cli):
    np.save("cell.npy", voxprop.generate("spline", size=32, seed=77, index=0))
    np.save("crop.npy", np.load("cell.npy")[:14, :16, :18])
    model, solver, missing = table(cli, f"predict cell.npy crop.npy missing.npy {PHASE}")
    assert list(model)[:3] == ["file", "status", "source"]
    result = voxprop.predict("cell.npy", SOLID)
    found = [float(model[column]) for column in ("C13_lower", "C13", "C13_upper")]
    assert found == pytest.approx([m[0, 2] for m in (result.lower, result.matrix, result.upper)])
    assert (model["source"], model["interval_coverage"]) == ("model", "0.9")
    assert (solver["source"], solver["interval_coverage"]) == ("solver", "")
    assert (solver["status"], missing["C13"]) == ("ok", "") and missing["status"] != "ok"


def test_a_study_model_s_table_refuses_by_row_and_follows_the_model(cli):
    line = "predict cell16.npy cell40.npy --model study"
    known, unlike = table(cli, line)
    assert float(known["K11"]) == pytest.approx(28.960681846310884)
    assert "learnt from 16 x 16 x 16" in unlike["status"] and "--crop" in unlike["status"]
    change_card(OWN, margins={"K11": 1.0})
    known = table(cli, line)[0]
    assert float(known["K11_upper"]) - float(known["K11"]) == pytest.approx(1)
    assert known["K22_upper"] == ""


def test_each_file_of_a_table_is_read_as_the_study_read_its_kind(cli):
    np.save("grey.npy", np.load("cell16.npy") * 100.5 + np.linspace(0, 9, 16))
    cli.text("convert cell16.npy labels.vti")
    change_card(OWN, reading={"threshold": 50.0})
    rows = table(cli, "predict grey.npy labels.vti --model study")
    assert [float(row["K11"]) for row in rows] == pytest.approx(2 * [28.960681846310884])


def test_the_plate_model_writes_a_table(cli):
    np.save("turned.npy", np.load("plate.npy").swapaxes(0, 1))
    line = "conductivity plate.npy turned.npy --phase 1:k=80 --model models/thermal"
    plain, turned = table(cli, line)
    assert float(plain["K_xx"]) == float(turned["K_yy"]) == pytest.approx(23.029400061124456)


def test_a_model_of_the_shipped_kind_needs_the_material(cli):
    shutil.copy(SHIPPED, OWN)
    change_card(OWN, model="model.shipped")
    assert "--phase" in cli.refusal("predict cell40.npy --model study")
    found = cli.json(f"predict cell40.npy --model study {PHASE}")
    assert found == cli.json(f"predict cell40.npy {PHASE}")
    with pytest.raises(voxprop.InputError, match="needs a material"):
        StudyModel.load("study").predict("cell16.npy")


def test_a_user_s_own_model_runs_in_its_study_and_its_edits_reach_a_table(cli, monkeypatch):
    def run(factor):
        Path("scaled.py").write_text(
            "from voxprop.training.kernel import Kernel\n"
            "class Scaled(Kernel):\n"
            f"    def predict(self, features): return {factor} * super().predict(features)\n"
        )
        line = "predict cell16.npy --model study -o out.csv --threads 1"
        subprocess.run([sys.executable, "-m", "voxprop", *line.split()], check=True)
        with Path("out.csv").open(newline="", encoding="utf-8") as file:
            return float(next(csv.DictReader(file))["K11"])

    monkeypatch.delenv("DVC_ROOT", raising=False)
    change_card(OWN, model="scaled:Scaled")
    assert "no model of voxprop" in cli.refusal("predict cell16.npy --model study")
    Path("params.yaml").write_text("model: {scaled: {path: 'scaled:Scaled'}}")
    assert run(2) == pytest.approx(run(20) / 10)
