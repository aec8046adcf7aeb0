"""An own study of a laboratory's table: decades, a zero, blanks, and a test temperature."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import ndimage

import voxprop
from voxprop.evaluation.metrics import r2
from voxprop.reporting import parity
from voxprop.training.applied import StudyModel

CHEAP = "study.own.evaluate.0.methods=[mean,voxprop]"
INIT = "init study --volumes scans --labels table.csv"
MODEL = Path("models/main/own/volumes/voxprop/full")
HEADER = ["Sample No", "file", "Temperature (C)", "Permeability", "Strength (MPa)", "Hardness"]


def laboratory(folder, count, seed):
    """Volumes, and their rows. The permeability runs from 1e-15 to 1e-11, with 10% of noise."""
    Path(folder).mkdir()
    random, rows = np.random.default_rng(seed), []
    for number, solid in enumerate(random.permutation(np.linspace(0.35, 0.75, count))):
        field = ndimage.gaussian_filter(random.normal(size=(14, 14, 14)), random.uniform(0.8, 1.6))
        np.save(f"{folder}/{number}.npy", (field < np.quantile(field, solid)).astype(np.uint8))
        temperature = round(random.uniform(20, 600))
        permeability = 10 ** (-7.5 - 10 * solid) * np.exp(0.1 * random.normal())
        strength = 100 * solid**1.5 * (1 - temperature / 1000) * (1 + 0.02 * random.normal())
        rows.append([number + 1, f"{number}.npy", temperature, permeability, strength, ""])
    return rows


def write(file, rows, header=HEADER):
    with Path(file).open("w", newline="", encoding="utf-8") as text:
        csv.writer(text).writerows([header, *rows])


def read(file):
    with Path(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def on_new_volumes(cli, rows):
    """For each target: the true values, and the predictions with their intervals' ends."""
    cli.text("predict ../new --model models --features ../new.csv -o out.csv --threads 1")
    found = {Path(row["file"]).name: row for row in read("out.csv")}
    assert len(found) == len(rows) and {row["status"] for row in found.values()} == {"ok"}
    ends = ("", "_lower", "_upper")
    return {
        name: np.array([[r[i], *(float(found[r[1]][name + e]) for e in ends)] for r in rows]).T
        for i, name in ((3, "Permeability"), (4, "Strength_MPa"))
    }


@pytest.mark.parametrize("seed", [0, 1])
def test_a_zero_and_a_temperature_do_no_harm(cli, repro, seed):
    rows, new = laboratory("scans", 60, [seed, 0]), laboratory("new", 90, [seed, 1])
    write("table.csv", rows)
    write("new.csv", new)
    cli.text(f"{INIT} --feature temperature_c")
    os.chdir("study")
    repro(CHEAP, until="train")
    true, clean, *_ = on_new_volumes(cli, new)["Permeability"]
    min(rows, key=lambda row: row[3])[3] = 0
    write("../table.csv", rows)
    repro(CHEAP, until="train")

    found = on_new_volumes(cli, new)
    _, predicted, lower, upper = found["Permeability"]
    errors = [np.mean(abs(values / true - 1)) for values in (clean, predicted)]
    thirds = np.array_split(((lower <= true) & (true <= upper))[np.argsort(true)], 3)
    strength = r2(*found["Strength_MPa"][:2, :, None])
    assert errors[1] < 1.5 * errors[0] < 0.25
    assert predicted.min() > 0 and lower.min() >= 0
    # A margin from 45 errors holds 90% ± 4.5%, so ± 5.5% of 90 volumes, and ± 7% of a third.
    assert np.mean(thirds) >= 0.9 - 2 * 0.055
    assert min(thirds[0].mean(), thirds[2].mean()) >= 0.9 - 3 * 0.07
    assert strength >= 0.95


def test_rows_blanks_and_any_regressor_reach_the_report_and_the_model(cli, repro, monkeypatch):
    rows = laboratory("scans", 24, 2)
    rows += [
        [n + 24, file, t + 100, "n/a", s * (0.9 - t / 1000) / (1 - t / 1000), ""]
        for n, file, t, _, s, _ in rows
    ]
    rows[5][3] *= 100  # a slip of the exponent
    write("table.csv", rows)
    assert "--feature Temperature_C" in cli.refusal(INIT)
    found = cli.json(f"{INIT} --feature Temperature_C")
    assert found["targets"] == "Permeability, Strength_MPa, from the table"
    assert found["not used"] == "Sample_No: it is an identifier\nHardness: it is empty"
    assert found["blank cells"] == "24 in Permeability"
    os.chdir("study")
    with Path("conf/method/own/methods.yaml").open("a") as methods:
        methods.write("bayes: {descriptors: [phases], model: sklearn.linear_model.BayesianRidge}\n")
    study = yaml.safe_load(Path("conf/study/own.yaml").read_text())
    del study["own"]["scale"]  # as in a folder of an earlier release
    Path("conf/study/own.yaml").write_text(yaml.safe_dump(study))
    draw, logarithmic = parity.parity, []
    monkeypatch.setattr(
        parity, "parity", lambda *given: logarithmic.extend(given[2]) or draw(*given)
    )
    repro("study.own.evaluate.0.methods=[mean,bayes,voxprop]")
    assert "Permeability" in logarithmic

    scored = read("reports/main/own/tables/predictions_volumes.csv")
    assert len({(row["file"], row["fold"]) for row in scored}) == 18
    counts = [sum(row["target"] == n for row in scored) for n in ("Permeability", "Strength_MPa")]
    assert counts == [3 * 18, 3 * 36]
    report = Path("reports/main/own/report.md").read_text("utf-8")
    assert report.split("\n## ")[1].startswith("What was found")
    assert "sklearn.linear_model.BayesianRidge" in report and "logarithmic" in report
    assert "| predicted |\n| --- | --- | --- | --- | --- |\n| `Permeability` | 5.npy |" in report
    assert "- `Strength_MPa`: Temperature_C (" in report
    assert "- `Permeability`: phases: " in report

    card = json.loads((MODEL / "model.json").read_text())
    assert card["parts"] == [["Permeability"], ["Strength_MPa"]]
    model, (_, file, temperature, _, strength, _) = StudyModel.load("models"), rows[0]
    assert model.feature_names == ("Temperature_C",)
    estimate = model.predict(f"../scans/{file}", {"Temperature (C)": temperature})
    assert estimate.Strength_MPa == pytest.approx(strength, rel=0.1)
    line = f"predict ../scans/{file} --model models"
    assert estimate.to_dict() == cli.json(f"{line} --features temperature_c={temperature}")
    assert "needs Temperature_C too; give it a number in --features" in cli.refusal(line)
    assert "learnt from" in cli.refusal(f"{line} --features Temperature_C=1500")
    assert "2 rows" in cli.refusal(f"{line} --features ../table.csv")
    with pytest.raises(voxprop.InputError, match="needs Temperature_C"):
        model.predict(f"../scans/{file}")

    among = "predict ../scans --model models --features Temperature_C=300 -o ../scans/out.csv"
    assert cli.json(f"{among} --threads 1") == cli.json(f"{among} --threads 1")
    write("lab.csv", [[file, "tested", 20]], ["file", "status", "Temperature_C"])
    assert "input file" in cli.refusal(f"{line} --features lab.csv -o lab.csv")

    line = "screen ../scans -o best.csv --model models --objective Strength_MPa --threads 1"
    line += f" --features temperature_c={temperature}"
    assert "no feature Pressure" in cli.refusal(f"{line} --features Pressure=3")
    cli.text(line)
    ranked = {row["file"]: float(row["objective"]) for row in read("best.csv")}
    assert ranked[file] == pytest.approx(estimate.Strength_MPa)

    write("few.csv", [rows[0], rows[24], [*rows[1][:2], "", 1, 1, 1]])
    cli.text("predict ../scans --model models --features few.csv -o out.csv --threads 1")
    cold, hot, blank, *others = read("out.csv")
    assert float(cold["Strength_MPa"]) == pytest.approx(estimate.Strength_MPa)
    assert float(cold["Permeability_upper"]) == pytest.approx(
        estimate.upper["Permeability"], rel=1e-6, abs=0
    )
    assert hot["file"] == cold["file"] and float(hot["Strength_MPa"]) < estimate.Strength_MPa
    assert "needs Temperature_C" in blank["status"]
    assert len(others) == 22 and all("no row" in row["status"] for row in others)


def test_constant_components_of_2d_images_are_no_targets(cli):
    Path("scans").mkdir()
    for seed in range(6):
        np.save(f"scans/{seed}.npy", np.random.default_rng(seed).random((12, 12)) < 0.8)
    found = cli.json("init study --volumes scans --phase 1:k=80")
    assert found["targets"].startswith("K11, K12, K22, K33, from")
    assert "K13: it is constant" in found["not used"]
