"""Study folders of earlier releases."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from voxprop.errors import InputError
from voxprop.pipeline import migration, plan, settings, store
from voxprop.prediction.saved import surface_of

ROOT = Path(__file__).parents[2]


@pytest.fixture
def unpacked(tmp_path, monkeypatch):
    def unpack(archive, folder):
        with tarfile.open(ROOT / "tests" / archive) as files:
            files.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path / folder)

    for name in "DVC_ROOT", "VOXPROP_CACHE", "MAKEFLAGS", "MAKELEVEL":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    return unpack


@pytest.fixture
def built_in(unpacked):
    """What `voxprop init study --profile smoke` made, without its .git."""
    unpacked("pipeline/init-0.2.0.tar.gz", "study")


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new, 1))


def upgraded(*overrides):
    migration.upgrade(overrides)
    settings.write(overrides)
    return settings.read()


def test_an_own_study_runs_to_the_same_labels_and_no_worse_a_model(unpacked):
    unpacked("release-0.2.0.tar.gz", "study")
    summary = pd.read_csv("reports/main/own/summary.csv")
    labels = store.read_arrays(file := Path("data/main/labels/own/volumes/labels.npz"))
    with pytest.raises(InputError, match=r"^[^\n]*run `make params`[^\n]*$"):
        settings.read()  # as under a plain `dvc repro`
    status, output = run("make", "repro", "SET=compute.workers=1")
    assert status == 0, output
    # A tilted sample takes a step more, since `tol` holds for each principal value.
    moved = np.linalg.norm(store.read_arrays(file)["values"] - labels["values"], axis=1)
    assert (moved < 1e-4 * np.linalg.norm(labels["values"], axis=1)).all()
    keys = ["dataset", "method", "target", "metric"]
    both = summary.merge(pd.read_csv("reports/main/own/summary.csv"), on=keys, suffixes=("_0", ""))
    assert len(both) == len(summary) and both["n_samples"].equals(both["n_samples_0"])
    # Positive targets are now learnt on their own scale, so only the others' baselines stay.
    errors = both.query("metric == 'relative_error'")
    kept = errors.query("target in ['K12', 'K13', 'K23'] and method in ['mean', 'fractions']")
    np.testing.assert_allclose(kept["mean"], kept["mean_0"], rtol=1e-2)
    saved = errors.query("target in ['K11', 'K22', 'K33'] and method == 'voxprop'")
    assert (len(kept), len(saved)) == (6, 3) and (saved["mean"] <= 1.01 * saved["mean_0"]).all()
    assert "--study own" in run("make", "--dry-run", "repro", "STUDY=own")[1]


@pytest.mark.parametrize("profile", ["smoke", "quick", "standard", "paper"])
def test_the_built_in_studies_get_the_jobs_of_a_new_folder(built_in, profile, tmp_path):
    """The archive has the settings of 0.2.0 as written in format 2. Today's settings differ."""

    def settings_of(params):
        jobs = plan.jobs(params)
        return {key: job["settings"] for key, job in jobs.items() if key[0] != "report"}

    old = upgraded(f"profile={profile}")
    with tarfile.open(ROOT / "tests/pipeline/conf-format-2.tar.gz") as files:
        files.extractall(same := tmp_path / "same", filter="data")
    for name in "descriptor/any_solid", "study/shipped", "method/shipped/voxprop":  # 0.2.0 had none
        shutil.copy(ROOT / f"conf/{name}.yaml", same / f"conf/{name}.yaml")
    migration.upgrade(root=same)
    assert settings_of(old) == settings_of(settings.compose([f"profile={profile}"], same))
    assert not any(re.search(r"voxprop\.[\w.]+:", f.read_text()) for f in Path().rglob("*.yaml"))
    ours, new = (store.read_yaml(root / "dvc.yaml")["stages"] for root in (Path(), ROOT))
    for stages in ours, new:
        stages["report"]["do"]["deps"].sort()
    assert ours.pop("plan")["params"] == new.pop("plan")["params"] and ours == new


def test_the_users_edits_and_results_stay(built_in):
    edit("conf/ship/shipped.yaml", "tol: 0.01", "tol: 0.02")
    edit("conf/profile/smoke.yaml", "    calibration: 0.4", "    calibration: 0.3")
    edit("conf/profile/smoke.yaml", "rtp: {samples: 20,", "# mine\n  rtp: {samples: 21,")
    edit("conf/descriptor/tpc.yaml", "voxprop.descriptors.tpc:compute", "mine:compute")
    edit("dvc.yaml", "stages:\n", "stages:\n  mine:\n    cmd: echo\n")
    edit("dvc.yaml", "/label.json\n", "/label.json\n      - notes/${item}\n")
    (model := Path("models/smoke/shipped/stiffness.npz")).parent.mkdir(parents=True)
    model.write_text("weights")
    params = upgraded()
    assert params["dataset"]["mixed"]["labeller"]["options"]["tol"] == 0.02
    assert params["study"]["shipped"]["split"]["options"]["validation"] == 0.3
    assert params["dataset"]["rtp"]["samples"] == 21
    assert params["descriptor"]["tpc"]["path"] == "mine:compute"
    assert "# mine" in Path("conf/profile/smoke.yaml").read_text()
    stages = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]
    assert stages["mine"] == {"cmd": "echo"} and "notes/${key}" in stages["label"]["do"]["deps"]
    assert Path("models/smoke/shipped-0.2/stiffness.npz").read_text() == "weights"


def test_an_edit_to_params_stays_in_use(built_in):
    edit("params.yaml", "folds: 3", "folds: 4")
    edit("params.yaml", "calibration: 0.4", "calibration: 0.3")
    params = upgraded()
    assert params["study"]["stiffness"]["split"]["options"]["folds"] == 4
    assert params["study"]["shipped"]["split"]["options"]["validation"] == 0.3
    assert ("train", "shipped") in plan.jobs(params)
    with pytest.raises(InputError, match="edited by hand"):
        settings.write(["profile=quick"])


def test_an_upgrade_that_was_cut_short_is_finished(built_in, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "_declare_parameters", interrupt)
        migration.upgrade()
    assert upgraded()["run"] == settings.compose(["profile=smoke"], ROOT)["run"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_folder_of_format_2_keeps_its_stepped_labels(project, by_hand):
    for name in "electrodes", "plates", "plates_even":
        edit(f"conf/dataset/{name}.yaml", ", surface: stepped", "")
    edit("conf/dataset/plates_even.yaml", "    options: {boundary: uniform}\n", "")
    edit("conf/dataset/plates_varied.yaml", "stepped", "smooth, device: torch-cpu")
    settings.write()
    for file in "conf/config.yaml", "params.yaml":
        edit(file, "format: 3", "format: 2")
    with store.editing(Path("params.yaml")) as document:
        document["seal"] = settings.seal(store.read_yaml(Path("params.yaml")), Path())
        if by_hand:
            document["dataset"]["plates"]["samples"] = 77
    with pytest.raises(InputError, match="run `make params`"):
        settings.read()
    params = upgraded()
    assert (params["dataset"]["plates"]["samples"] == 77) == by_hand
    assert params["dataset"]["plates_varied"]["labeller"]["options"]["device"] == "cpu"
    found = {
        n: d["labeller"].get("options", {}).get("surface") for n, d in params["dataset"].items()
    }
    assert {name: surface for name, surface in found.items() if surface} == {
        **dict.fromkeys(["electrodes", "plates", "plates_even"], "stepped"),
        "plates_varied": "smooth",
    }
    runs = plan.jobs(params)["train", "electrode"]["settings"]["runs"]
    assert {run["surface"] for run in runs} == {"stepped"}
    assert surface_of({"path": "property.tortuosity", "options": {"label": 0}}) == "smooth"


def test_a_later_format_is_refused(project):
    edit("conf/config.yaml", "format: 3", "format: 4")
    with pytest.raises(InputError, match="format version 4, not 3; upgrade voxprop"):
        upgraded()
