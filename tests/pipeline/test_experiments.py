"""A tiny study with the user's own modules, through DVC's experiments into MLflow's registry."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from voxprop.cli import main
from voxprop.errors import InputError
from voxprop.pipeline import modules, store
from voxprop.pipeline.stages import track
from voxprop.pipeline.tracking import local, models
from voxprop.pipeline.tracking.tracker import Tracker

ROOT = Path(__file__).parents[2]
NAME = "own-main-volumes-mine"
FILES = {
    "shares.py": "def solid(labels):\n    return labels.mean()\n",
    "filled.py": """
import numpy as np
import shares
from voxprop.pipeline.labels import Labels
def compute(volume):
    return Labels(("solid",), np.array([shares.solid(volume.labels)]))
""",
    "conf/descriptor/mine.yaml": "filled: {path: 'filled:compute'}\n",
}
LOAD = f"""
import sys, mlflow, pandas as pd
mlflow.set_tracking_uri(sys.argv[1])
model = mlflow.pyfunc.load_model("models:/{NAME}/latest")
print(model.predict(pd.DataFrame({{"volume": [sys.argv[2]], "Heat": [300]}})).to_csv(index=False))
"""


def blobs(seed, fraction):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(8, 8, 8)), 1)
    return (field < np.quantile(field, fraction)).astype(np.uint8)


def run(folder, *command, fails=False):
    env = {key: value for key, value in os.environ.items() if not key.startswith(("DVC", "VOX"))}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env |= {"PYTHONPATH": str(ROOT / "src"), "DVC_SITE_CACHE_DIR": str(folder.parent / "dvc-site")}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout


def committed(study, experiment):
    return set(run(study, "git", "ls-tree", "-r", "--name-only", experiment).split())


def reference(study, name):
    (found,) = run(
        study, "git", "for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{name}"
    ).split()
    return found


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The study after a refused experiment in a copy, and then one of `plan` in its folder."""
    with chdir(folder := tmp_path_factory.mktemp("experiments")):
        Path("scans").mkdir()
        rows = ["file,Heat,strength"]
        for number, fraction in enumerate(np.linspace(0.3, 0.7, 32)):
            np.save(f"scans/={number}.npy", blobs(number, fraction))
            heat = 200 + 50 * (number % 5)
            rows.append(f"={number}.npy,{heat},{100 * fraction + heat / 10}")
        Path("table.csv").write_text("\n".join(rows))
        np.save("new.npy", blobs(99, 0.5))
        line = "init study --volumes scans --labels table.csv --feature Heat"
        assert main(line.split()) == 0
    study = folder / "study"
    for name, text in FILES.items():
        (study / name).write_text(text)
    with store.editing(study / "conf/config.yaml") as config:
        next(each for each in config["defaults"] if "descriptor" in each)["descriptor"] += ["mine"]
        config["compute"] = {"workers": 1}
        config["defaults"].append(config["defaults"].pop(0))
    with store.editing(study / "conf/method/own/methods.yaml") as methods:
        search = dict(methods["voxprop"]["search"], trials=2)
        methods["mine"] = dict(methods["voxprop"], descriptors=["filled"], search=search)
    with store.editing(study / "conf/study/own.yaml") as document:
        document["own"]["evaluate"][0]["methods"] = ["mean", "mine"]
        document["own"]["train"][0]["methods"] = ["mine"]
        document["own"]["split"]["options"]["folds"] = 2
    refusal = run(study, "dvc", "exp", "run", "--temp", fails=True)
    assert "git add conf/descriptor/mine.yaml filled.py shares.py" in refusal
    run(study, "dvc", "exp", "run", "-n", "here", "plan")
    return study


@pytest.fixture(scope="module")
def finished(study):
    """The study after a whole experiment in a copy, which was then applied to its folder."""
    run(study, "dvc", "exp", "run", "--temp", "-n", "away")
    assert not (study / "models").exists()
    run(study, "dvc", "exp", "apply", "away")
    return study


@pytest.fixture
def inside(finished, monkeypatch):
    for name in "DVC_ROOT", "VOXPROP_CACHE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(finished)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield Tracker("own-main")
    for name in "filled", "shares":
        sys.modules.pop(name, None)


def test_experiments_hold_new_modules_and_leave_them_in_the_folder(study):
    run(study, "dvc", "exp", "run", "--queue", "-n", "queued", "-Sstudy.own.seed=1,2", "plan")
    run(study, "dvc", "exp", "run", "--run-all")
    for name in "here", "queued-1", "queued-2":
        assert FILES.keys() <= committed(study, reference(study, name))
    assert all((study / name).read_text() == text for name, text in FILES.items())


def test_a_new_process_predicts_what_the_command_does(finished, inside, capfd):
    assert FILES.keys() <= committed(finished, reference(finished, "away"))
    elsewhere = finished.parent / "scans"
    table = run(elsewhere, "python", "-c", LOAD, local.uri(finished), "../new.npy").split()
    assert table[0] == "strength,strength_lower,strength_upper"
    found = list(map(float, table[1].split(",")))
    line = "predict ../new.npy --model models --features Heat=300 --json"
    assert main(line.split()) == 0
    answer = json.loads(capfd.readouterr().out)
    assert found == [answer[key]["strength"] for key in ("values", "lower", "upper")]
    assert found[0] == pytest.approx(80, rel=0.1)


def test_a_methods_run_says_where_it_came_from(inside):
    runs = {run.info.run_name: run for run in inside.client.search_runs([inside.experiment])}
    mine, mean, search = (runs[f"volumes/{name}"] for name in ("mine", "mean", "mine/search"))
    assert len({run.inputs.dataset_inputs[0].dataset.digest for run in (mine, mean, search)}) == 1
    assert mine.data.params["data_hash"] != mean.data.params["data_hash"]
    assert mine.data.tags["dvc.experiment"] == "away"
    head = run(Path.cwd(), "git", "rev-parse", "HEAD").strip()
    assert mine.data.tags["mlflow.source.git.commit"] == head

    summary = pd.read_csv("reports/main/own/summary.csv").query("method == 'mine'")
    r2 = summary.set_index("metric").loc["r2"]
    history = inside.client.get_metric_history(mine.info.run_id, "by_fold/r2_strength")
    folds = [runs[f"volumes/mine/strength/fold-{n}"] for n in range(2)]
    assert [m.value for m in history] == [fold.data.metrics["r2"] for fold in folds]
    assert mine.data.metrics["r2_strength_std"] == pytest.approx(r2["std"], rel=1e-5)
    times = store.read_json(Path("data/main/seconds/own/evaluate.json"))["seconds"]
    assert mine.data.metrics["fit_seconds"] == sum(times["volumes/mine/full"])
    assert mine.info.end_time - mine.info.start_time == round(1e3 * sum(times["volumes/mine/full"]))

    figure = inside.client.download_artifacts(mine.info.run_id, "figures/parity_volumes.png")
    drawn = Path("reports/main/own/figures/parity_volumes.png")
    assert Path(figure).read_bytes() == drawn.read_bytes()
    table = pd.read_csv(inside.client.download_artifacts(folds[0].info.run_id, "predictions.csv"))
    measured = pd.read_csv("../table.csv", index_col="file")["strength"]
    assert table["true"].tolist() == pytest.approx([measured[name[1:]] for name in table["file"]])
    assert all(name.startswith("'=") for name in table["file"])


def test_a_search_is_named_and_described_in_both_stores(inside):
    import optuna

    (search,) = inside.client.search_runs([inside.experiment], "tags.kind = 'search'")
    name = search.data.params["optuna_study"]
    study = optuna.load_study(study_name=name, storage="sqlite:///optuna.db")
    assert name.startswith("own-main volumes/mine/search (")
    assert study.metric_names == [search.data.params["objective"]] == ["mae of full"]
    assert study.user_attrs["dataset_digest"] == search.inputs.dataset_inputs[0].dataset.digest
    assert study.best_value == search.data.metrics["objective"] and len(study.trials) == 2


def test_versions_follow_the_model_through_reruns_kills_and_a_move(finished, project, monkeypatch):
    import mlflow

    def versions():
        found = Tracker("own-main").client.search_model_versions(f"name = '{NAME}'")
        return [each.source for each in sorted(found, key=lambda each: int(each.version))]

    def predicted(version):
        with models._as_default(local.uri(copy)):
            model = mlflow.pyfunc.load_model(f"models:/{NAME}/{version}", suppress_warnings=True)
        cells = pd.DataFrame({"volume": [np.load(finished.parent / "new.npy")], "Heat": [300.0]})
        return model.predict(cells)["strength"].item()

    monkeypatch.chdir(copy := shutil.copytree(finished, project / "moved"))
    track.send("main", "own")
    (first,) = versions()
    location = Tracker("own-main").client.get_model_version_download_uri(NAME, "1")
    assert location.startswith(copy.as_uri())

    Path("shares.py").write_text(FILES["shares.py"].replace("mean()", "mean() + 0.1"))
    for step in "finalize_logged_model", "create_model_version":
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(mlflow.MlflowClient, step, lambda *_, **__: 1 / 0)
            track.send("main", "own")
    track.send("main", "own")
    assert predicted("latest") == pytest.approx(predicted(1) + 10, rel=0.05)  # each its own module
    assert "shares" not in sys.modules

    Path("shares.py").write_text(FILES["shares.py"])
    track.send("main", "own")
    assert [source == first for source in versions()] == [True, False, True]
    tracker = Tracker("own-main")
    assert len(tracker.client.search_logged_models([tracker.experiment])) == 2


def test_a_model_holds_no_pickle_and_asks_no_index_for_voxprop(finished, monkeypatch):
    (folder,) = (file.parent for file in finished.glob("mlartifacts/*/models/*/*/MLmodel"))
    files = [file for file in folder.rglob("*.*") if "__pycache__" not in file.parts]
    assert {file.suffix for file in files} == {".json", ".npz", ".py", ".txt", ".yaml"}
    lines = (folder / "requirements.txt").read_text().splitlines()
    assert f"numpy=={np.__version__}" in lines
    assert all(line.startswith("voxprop @ ") for line in lines if "voxprop" in line)
    monkeypatch.setattr(models, "_place", lambda _: None)
    assert models.requirements({"voxprop", "numpy"}) == [f"numpy=={np.__version__}"]


def test_only_needed_files_that_git_does_not_ignore_count(tmp_path):
    run(tmp_path, "git", "init", "-q")
    for name in "lab/__init__.py", "lab/a.py", "lab/other.py", "secret.py", "unused.py":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("import secret, numpy" * (name == "lab/a.py"))
    (tmp_path / ".gitignore").write_text("secret.py")
    params = {"report": [{"path": "lab.a:section"}], "title": "no:module", "model": "model.mean"}
    with pytest.raises(InputError, match=r"`git add lab/__init__.py lab/a.py`"):
        modules.require_in_git(params, tmp_path)
    modules.add_to_git(params, tmp_path)
    modules.require_in_git(params, tmp_path)
