"""Several files to one table, for any measuring command."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import voxprop

LINE = "tortuosity --label 0 --threads 1 -o out.csv"


def table():
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def entries():
    return {file: file.stat().st_mtime_ns for file in Path("out.csv.cache").rglob("*.npz")}


@pytest.fixture
def files(cli):
    names = ["b.npy", "=1+1.npy", "a.npy"]
    for seed, name in enumerate(names):
        np.save(name, np.random.default_rng(seed).random((8, 7, 6)) < 0.3)
    return names


def test_each_file_gets_a_row_in_its_place_and_is_measured_once(cli, files):
    np.save("solid.npy", np.ones((4, 4, 4)))
    np.save("many.npy", np.random.default_rng(0).random((20, 20, 20)))
    given = [*files, "solid.npy", "missing.npy", "many.npy"]
    assert cli.json(LINE, *given)["measured"] == 3
    rows = table()
    assert [row["file"] for row in rows] == ["b.npy", "'=1+1.npy", *given[2:]]
    assert list(rows[0])[:3] == ["file", "status", "tau_x"]
    for name, row in zip(files, rows, strict=False):
        alone = voxprop.tortuosity(name, 0)
        assert row["status"] == "ok"
        assert float(row["tau_z"]) == pytest.approx(alone.tau_z, rel=1e-6)
        assert float(row["fraction_0"]) == pytest.approx(alone.fraction, rel=1e-6)
    assert rows[3]["status"].startswith("label 0 does not occur") and not rows[3]["tau_x"]
    assert "no plain file" in rows[4]["status"] and "--threshold" in rows[5]["status"]

    before = entries()
    np.save("a.npy", np.zeros((3, 3, 3)))
    assert "3 measured, 0 failed" in cli.text(LINE, *files)
    assert before.items() < entries().items() and len(entries()) == 4
    assert float(table()[2]["tau_x"]) == pytest.approx(1)
    cli.text(f"{LINE} --axis y", *files)
    assert list(table()[0])[2:4] == ["tau_y", "D_y"]


def test_a_finished_table_starts_no_worker(cli, files, monkeypatch):
    cli.text(LINE, *files)
    before = table()
    monkeypatch.setattr("voxprop.runtime.executor.Executor._started", None)
    cli.text(LINE, *files)
    assert table() == before


def test_a_quantity_cannot_take_a_column_of_the_table(cli, files, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("clashing.py").write_text(
        "from voxprop.properties import Result, measurement\n"
        "@measurement()\n"
        "def clash(volume):\n"
        "    return Result(volume=volume, quantities={'status': 3, 'error': 4})\n"
    )
    cli.text("measure clashing:clash a.npy -o out.csv --threads 1")
    (row,) = table()
    assert [row[k] for k in ("status", "status_value", "error_value")] == ["ok", "3", "4"]


def test_a_stiffness_table_has_the_constants_and_the_components(cli, files):
    cli.text("stiffness --phase 0:E=70,nu=0.3 --phase 1:void -o out.csv --threads 1 a.npy")
    (row,) = table()
    alone = voxprop.stiffness("a.npy", {0: voxprop.Isotropic(70, 0.3), 1: voxprop.Isotropic(0, 0)})
    assert {name: float(row[name]) for name in alone.quantities} == pytest.approx(
        alone.quantities, abs=1e-4
    )
    assert row["boundary"] == alone.boundary


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.npy b.npy --label 0", "-o OUT.csv"),
        ("a.npy b.npy --label 0 -o mine.csv", "exists"),
        ("a.npy b.npy --label 0 -o out.csv --report a.html", "for one file"),
        ("a.npy b.npy --label 0 -o out.csv --tol 7", "out of range"),
        ("a.npy --label 0 --scheduler local", "-o OUT.csv"),
        ("a.npy --label 5 -o out.csv --threads 1", "no file could be measured"),
    ],
)
def test_a_refusal_leaves_nothing_behind(cli, files, line, cause):
    Path("mine.csv").write_text("file,strength\na.npy,3")
    before = set(Path().iterdir())
    assert cause in cli.refusal(f"tortuosity {line}")
    assert set(Path().iterdir()) == before and "strength" in Path("mine.csv").read_text()


def test_results_print_under_a_windows_code_page(cli):
    np.save("a.npy", np.random.default_rng(0).integers(0, 3, (6, 6, 6)))
    line = "-m voxprop electrode a.npy --ni 0 --ysz 1 --pore 2 --voxel-size 1um"
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, env=env)
    assert done.returncode == 0 and "1 µm" in done.stdout.decode("cp1252")
