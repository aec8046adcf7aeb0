"""The smoke profile through make and DVC, in temporary copies. The tests share two runs,
and one MLflow server.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import voxprop
from voxprop.cli import ui
from voxprop.errors import InputError
from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.stages import track
from voxprop.pipeline.tracking import local, models, runs
from voxprop.pipeline.tracking.runs import Record
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.studies.electrode.estimates import estimate as electrode_estimate
from voxprop.training.applied import StudyModel
from voxprop.training.model import Table

REPORT = "reports/smoke/stiffness"
METHODS = ("mean", "porosity", "tpc", "fabric", "cnn", "tda_undirected", "tda", "voxprop")
TARGETS = ("uniaxial", "poisson", "shear", "offdiagonal", "full")
STIFFNESS = ("run.studies=[stiffness]",)
PARENT = Record("a/parent", {"depth": 3, "sizes": (1, 2)}, {"r2": float("nan")})
CHILDREN = [Record("child", {"fold": n}, {}, {"loss": [3, 2]}, {"a.csv": "text"}) for n in range(2)]
# Labels as usual, but with HOLD set it stops at the sixth structure, where the test kills it.
HELD_LABELLER = """
import itertools, os, pathlib, time
from voxprop.properties.stiffness import stiffness
calls = itertools.count()
def compute(volume, **options):
    if next(calls) == 5 and "HOLD" in os.environ:
        pathlib.Path(os.environ["HOLD"]).touch()
        time.sleep(600)
    return stiffness.property.label(volume, **options)
"""


def stages(output):
    return set(re.findall(r"Running stage '(\w+)", output))


def cases(copy):
    """The (dataset, method, target) that the settings ask for, and the folds of each."""
    job = store.read_json(copy.root / "data/smoke/plan/stiffness/evaluate.json")
    found = {
        (run["dataset"], run["method"], group): run["folds"] or 3
        for run in job["settings"]["runs"]
        for fit in run["fits"].values()
        for group in fit["groups"]
    }
    assert found.keys() >= set(itertools.product(["rtp"], METHODS, TARGETS))
    return found


def results(copy):
    folders = [f"data/smoke/{kind}" for kind in ("labels", "features", "tuned", "predictions")]
    folders.append("models/smoke")
    files = [file for name in folders for file in (copy.root / name / "stiffness").rglob("*.*")]
    files.append(copy.root / REPORT / "summary.csv")
    return {str(file.relative_to(copy.root)): file.read_bytes() for file in files}


def logged(copy, server=None, study="stiffness", kinds=("method", "fold")):
    from mlflow import MlflowClient

    client = MlflowClient(server or local.uri(copy.root))
    found = client.search_runs([client.get_experiment_by_name(f"{study}-smoke").experiment_id])
    assert {run.info.status for run in found} == {"FINISHED"}
    found = [run for run in found if run.data.tags["kind"] in kinds]
    parents = {r.info.run_id: r for r in found if "mlflow.parentRunId" not in r.data.tags}
    return client, parents, [run for run in found if run.info.run_id not in parents]


@pytest.fixture(scope="module")
def first(checkout):
    copy = checkout()
    output = copy.run("make", "repro", "PROFILE=smoke")
    assert re.findall(r"Running stage '(\w+)", output)[-1] == "track"
    return copy


@pytest.fixture(scope="module")
def resumed(checkout, first):
    """A copy that was killed while labelling and run again, with two workers; and its output."""
    copy = checkout(first.root)
    (copy.root / "src/voxprop/held.py").write_text(HELD_LABELLER)
    copy.edit("conf/dataset/rtp.yaml", "property.stiffness", "voxprop.held:compute")
    chosen, held = f"SET={' '.join(STIFFNESS)}", copy.root / "held"
    env = copy.env | {"HOLD": str(held)}
    copy.run("make", "params", "PROFILE=smoke", chosen)
    with subprocess.Popen(["dvc", "repro"], cwd=copy.root, env=env, start_new_session=True) as dvc:
        try:
            while not held.exists():
                assert dvc.poll() is None
                time.sleep(0.1)
        finally:
            os.killpg(dvc.pid, signal.SIGKILL)
    assert json.loads((copy.root / ".dvc/tmp/rwlock").read_text())["write"]
    return copy, copy.run("make", "repro", "PROFILE=smoke", f"{chosen} compute.workers=2")


@pytest.fixture(scope="module")
def moved(resumed):
    copy, _ = resumed
    copy.root = copy.root.rename(copy.root.with_name("moved é"))
    copy.adopt_kernels()
    return copy


@pytest.fixture(scope="module")
def clone(first, documented):
    """A colleague's clone of the first run, made as the manual says; and what that printed."""
    first.run("sh", "-ec", documented("dvc push"))
    output = first.run("sh", "-ec", documented("dvc pull"))
    copy = replace(first, root=first.root.with_name("clone"))
    shutil.copytree(first.root / ".venv", copy.root / ".venv", copy_function=shutil.copy)
    return copy, output


def test_it_ends_in_a_report(first):
    folder = first.root / REPORT
    text = (folder / "report.md").read_text()
    assert {"figures/parity_rtp.png", "figures/structures_rtp.png", "dvc.lock"} <= linked(folder)
    assert "*tda, the paper's* | *0.98* | *0.98* | *0.982* | *0.468* | *0.672*" in text
    summary = pd.read_csv(folder / "summary.csv")
    assert ",".join(summary) == "dataset,method,target,metric,mean,std,n_samples"
    assert len(summary) == 3 * len(cases(first))
    assert np.isfinite(summary["mean"]).all()
    assert np.isfinite(summary.query("n_samples == 20")["std"]).all()
    assert "*965*" in text
    assert "3.3675e-14" in (folder / "tables/wilcoxon.csv").read_text()  # the paper's 4.49e-16 × 75
    assert "**Not tested** on rtp: `densenet121` was not run." in text
    assert len(pd.read_csv(folder / "tables/scan.csv").drop(columns="r2").drop_duplicates()) == 5
    mae = summary.query("metric == 'mae' and target == 'uniaxial'").set_index("method")["mean"]
    assert mae["tpc"] < mae["mean"]
    lock = yaml.safe_load((folder / "dvc.lock").read_text())["stages"]
    assert lock["evaluate@stiffness"]["outs"][0]["path"] == "data/smoke/predictions/stiffness"
    params = yaml.safe_load((first.root / "params.yaml").read_text())
    kept = yaml.safe_load((folder / "params.yaml").read_text())
    assert kept.pop("profile") == "smoke" and [*kept["study"], *kept["dataset"]] == [
        "stiffness",
        "rtp",
    ]
    assert kept.keys() == {"study", "dataset", "descriptor", "method", "model"}
    assert all(kept[group].items() <= params[group].items() for group in kept)
    labeller = lock["label@stiffness/rtp"]["params"]["params.yaml"]["dataset.rtp.labeller"]
    assert labeller == params["dataset"]["rtp"]["labeller"]
    for name in ("report.md", "params.yaml", "dvc.lock"):
        assert str(first.root.parent) not in (folder / name).read_text()


def linked(folder):
    """The files to which a report links, all of which must be there."""
    links = set(re.findall(r"\]\(([^#].*?)\)", (folder / "report.md").read_text()))
    assert all((folder / link).stat().st_size for link in links)
    return links


def test_the_thermal_study_ends_in_a_report(first):
    folder = first.root / "reports/smoke/thermal"
    assert "figures/embedding.png" in linked(folder)
    errors = pd.read_csv(folder / "summary.csv").query("metric == 'mae'").set_index("method")
    assert errors["mean"]["voxprop"] < errors["mean"]["maxwell"]


def test_the_electrode_study_ends_in_a_report(first):
    folder = first.root / "reports/smoke/electrode"
    assert {"figures/pairs.png", "figures/parity.png", "tables/ablations.csv"} <= linked(folder)
    summary = pd.read_csv(folder / "summary.csv")
    ours = summary.query("method == 'voxprop' and metric == 'r2'").set_index("target")
    assert ours["mean"]["tpb"] > 0.9
    assert ours["n_samples"]["tau_ni"] < ours["n_samples"]["tpb"]
    assert len(list((first.root / "models/smoke/electrode/electrodes/voxprop").iterdir())) == 8


def test_the_shipped_study_gives_a_model_that_predict_takes(first):
    model = first.root / "models/smoke/shipped/mixed/voxprop/full/stiffness.npz"
    cell = voxprop.generate("spline", size=16, seed=77, index=0)
    assert voxprop.predict(cell, {1: voxprop.Isotropic(1, 0.3)}, model=model).matrix[0, 0] > 0
    trials = pd.read_csv(first.root / "reports/smoke/shipped/tables/trials.csv")
    assert set(trials.test) == {"fresh", "unseen", "left out"}
    assert "Profile `smoke`" in (first.root / "reports/smoke/shipped/card.md").read_text()


def test_make_runs_one_study(first):
    output = first.run("make", "repro", "PROFILE=smoke", "STUDY=thermal")
    named = set(re.findall(r"tage '(\w+)@(\w+)", output))
    assert len(named) == 7 and {study for _, study in named} == {"thermal"}


def test_a_second_run_does_nothing(first):
    output = first.run("make", "repro", "PROFILE=smoke")
    assert "up to date" in output
    assert not stages(output)
    assert "pip" not in output.replace("pipeline", "")


def test_dvc_reads_the_metrics_and_plots(first):
    lines = first.run("dvc", "metrics", "show").strip().splitlines()
    assert len(lines) == 5 and max(map(len, lines)) <= 120
    assert " ".join(lines[0].split()) == "Path mae method r2 rival rival_mae rival_r2"
    assert all(any(name in line for line in lines) for name in ("tda", "ninden", "code2vect"))
    plots = json.loads(first.run("dvc", "plots", "show", "--json"))
    assert "errors" not in plots
    assert {"data/smoke/scores/stiffness/r2.csv", f"{REPORT}/figures/parity_rtp.png"} <= set(
        plots["data"]
    )


def test_the_final_model_loads_and_has_learnt(first):
    saved = StudyModel.load(first.root / "models/smoke/stiffness/rtp/tda/full")
    model, card = saved.model, saved.card
    folder = first.root / "data/smoke/features/stiffness/rtp"
    features = {name: store.read_arrays(folder / f"{name}.npz") for name in card["descriptors"]}
    labels = store.read_arrays(first.root / "data/smoke/labels/stiffness/rtp/labels.npz")
    predicted = model.predict(
        {name: Table(tuple(each["names"]), each["values"]) for name, each in features.items()}
    )
    assert card["targets"] == labels["names"].tolist()
    assert np.corrcoef(predicted[:, 0], labels["values"][:, 0])[0, 1] > 0.5


def test_mlflow_holds_every_fold_once(first):
    check_every_fold(first, *logged(first))


def check_every_fold(copy, client, parents, children):
    assert len(parents) == len({case[:2] for case in cases(copy)})
    keys = ("dataset", "method", "target", "fold")
    found = sorted(tuple(run.data.params[key] for key in keys) for run in children)
    assert found == sorted((*case, str(f)) for case, n in cases(copy).items() for f in range(n))
    for child in children:
        parent = parents[child.data.tags["mlflow.parentRunId"]]
        assert parent.data.params.items() <= child.data.params.items()
        assert len(child.data.params["data_hash"]) == 16
    table = pd.read_csv(client.download_artifacts(child.info.run_id, "predictions.csv"))
    error = (table["predicted"] - table["true"]).abs().mean()
    assert child.data.metrics["mae"] == pytest.approx(error)


def test_every_search_is_in_mlflow(first):
    import optuna

    searches = [
        run.data.params["optuna_study"]
        for study in ("stiffness", "electrode", "thermal", "shipped")
        for run in logged(first, None, study, ["search"])[1].values()
    ]
    stored = optuna.get_all_study_names(local.uri(first.root).replace("mlflow.db", "optuna.db"))
    assert sorted(searches) == sorted(stored) and any("/scan " in name for name in stored)


def test_the_registry_has_each_trained_method_and_predicts_as_the_commands_do(first):
    check_registry(first, local.uri(first.root))


def check_registry(copy, uri):
    import mlflow

    root = copy.root / "models/smoke"
    trained = {"-smoke-".join([f.parts[-3], "-".join(f.parts[-2:])]) for f in root.glob("*/*/*")}
    client = mlflow.MlflowClient(uri, uri)
    assert sorted(v.name for v in client.search_model_versions()) == sorted(trained)
    solid = {1: voxprop.Isotropic(2, 0.3)}
    for method, features, command in [
        ("stiffness/rtp/tda", {}, lambda volume, f: StudyModel.load(f).predict(volume)),
        ("thermal/plates/voxprop", {}, lambda volume, f: StudyModel.load(f).predict(volume)),
        (
            "electrode/electrodes/voxprop",
            {},
            lambda volume, f: electrode_estimate(volume, model=f, ni=1, ysz=2, pore=0),
        ),
        (
            "shipped/mixed/voxprop",
            {"E": [2], "nu": [0.3]},
            lambda volume, f: voxprop.predict(volume, solid, model=f / "full/stiffness.npz"),
        ),
    ]:
        structures = copy.root / "data/smoke/structures" / Path(method).parent
        volume = samples.volume(store.read_arrays(min(structures.glob("*.npz"))))
        name = method.replace("/", "-smoke-", 1).replace("/", "-")
        with models._as_default(uri):
            model = mlflow.pyfunc.load_model(f"models:/{name}/latest", suppress_warnings=True)
        row = model.predict(pd.DataFrame({"volume": [volume], **features})).iloc[0]
        estimate = command(volume, root / method)
        np.testing.assert_array_equal(row[list(estimate.names)], estimate.values)


def test_no_process_attempts_an_outside_connection(first):
    assert first.network() == []
    watched = "\n".join(first.network("watching"))
    assert all(word in watched for word in ("dvc", "pipeline label", "pipeline tune", "loky"))


def test_the_guard_would_notice_one(first, tmp_path):
    """Python's events are raised by hand, so no socket is used."""
    copy = replace(first, root=tmp_path / "empty")
    copy.root.mkdir()
    for event in "'socket.connect', None, ('192.0.2.1', 80)", "'socket.getaddrinfo', 'a.invalid'":
        assert "allow no" in copy.run("python", "-c", f"import sys; sys.audit({event})", fails=True)
    assert len(copy.network()) == 2


def test_a_clone_pulls_everything_and_computes_nothing(first, clone):
    copy, output = clone
    assert "up to date" in output and not stages(output)
    assert not (copy.root / ".cache").exists()
    for name in "data", "models", "reports":
        ours, theirs = (
            {f.relative_to(root): f.read_bytes() for f in (root / name).rglob("*") if f.is_file()}
            for root in (copy.root, first.root)
        )
        assert ours and [file for file in ours | theirs if ours.get(file) != theirs.get(file)] == []


def test_a_server_gets_cached_folds_and_finished_runs_without_a_fit(
    first, clone, server, documented
):
    copy, _ = clone
    line = documented("make repro").replace("http://127.0.0.1:5000", f"{server} compute.workers=1")
    copy.run("sh", "-ec", line.replace("make repro", "make params"))
    again = ("dvc", "repro", "--force", "--single-item", "evaluate@stiffness")
    assert " 0 computed" in copy.run("env", f"VOXPROP_CACHE={first.root / '.cache'}", *again)
    check_every_fold(copy, *logged(copy, server))

    output = copy.run("sh", "-ec", line)  # the other studies, of which this clone has no cache
    assert stages(output) == {"plan", "track"}
    searches = len(logged(first, kinds=["search"])[1])
    assert f"track stiffness: {searches} logged" in output  # its methods were there
    for study in "electrode", "shipped", "thermal":
        client, parents, children = logged(copy, server, study)
        assert (len(parents), len(children)) == tuple(map(len, logged(first, None, study)[1:]))
    assert len(pd.read_csv(client.download_artifacts(children[0].info.run_id, "predictions.csv")))
    check_registry(copy, server)
    assert not {".cache", "mlflow.db", "mlartifacts"} & {f.name for f in copy.root.iterdir()}
    assert copy.network() == []


def begin(tracker):
    """Log as far as a process has that is killed, or is still at work, on the second child."""
    finish, budget = tracker.client.set_terminated, iter([None])
    tracker.client.set_terminated = lambda run_id, **_: next(budget) or finish(run_id)
    with pytest.raises(StopIteration):
        tracker.send(PARENT, CHILDREN)


def states(tracker):
    return sorted(run.info.status for run in tracker.client.search_runs([tracker.connect()]))


def test_only_the_folder_that_began_a_run_deletes_it(become, project, server):
    become("ann", mlflow=server)
    begin(Tracker("owners"))
    shutil.copytree(project / "ann", project / "copy")
    for name in "bob", "copy":
        become(name, mlflow=server)
        assert Tracker("owners").send(PARENT, CHILDREN) == (name == "bob")
        assert states(Tracker("owners")) == ["FINISHED"] * 4 + ["RUNNING"] * 2
    (project / "ann").rename(project / "moved")
    become("moved", mlflow=server)
    assert states(Tracker("owners")) == ["FINISHED"] * 3


def test_work_outlasts_the_server_and_arrives_later(become, server, closed, caplog):
    job = Job("p", "track", "mlflow", {"subjects": ["lost"]})
    become("ann", mlflow=f"http://127.0.0.1:{closed}")
    runs.keep(runs.folder("p", "lost") / "evaluate", PARENT, CHILDREN)
    tracker = Tracker("lost-p")
    for _ in range(2):
        tracker.log(PARENT, CHILDREN)
    assert caplog.text.count("The work goes on") == 1
    assert "does not answer" in refused(track.run, job)

    become("ann", mlflow=server)
    track.run(job)
    assert not Tracker("lost-p").send(PARENT, CHILDREN)
    assert states(Tracker("lost-p")) == ["FINISHED"] * 3
    Path("dvc.yaml").touch()
    assert server in refused(ui.run, argparse.Namespace(optuna=False, port=5000))


def test_artifacts_never_land_on_the_clients_disk(become, project, server):
    become("ann", mlflow=server)
    tracker = Tracker("by-path")
    tracker.client.create_experiment("by-path", str(project / "of the server"))
    assert "--artifacts-destination" in refused(tracker.send, PARENT, CHILDREN)
    assert not (project / "of the server").exists()


def refused(function, *arguments):
    with pytest.raises(InputError, match=r"^[^\n]*; [^\n]*$") as caught:
        function(*arguments)
    return str(caught.value)


def test_a_run_killed_while_labelling_resumes_to_the_same_results(first, resumed):
    copy, output = resumed
    assert "generate" not in stages(output)
    assert "label stiffness/rtp: 25 computed, 5 cached" in output
    ours, theirs = results(copy), results(first)
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


def test_a_moved_folder_computes_nothing_and_its_ui_serves_old_artifacts(moved):
    assert "up to date" in moved.run("dvc", "status")
    file = next((moved.root / "mlartifacts").rglob("predictions.csv"))
    with moved.serving("python -m voxprop ui --port 5000") as url:
        served = moved.get(f"{url}/get-artifact?path={file.name}&run_id={file.parents[1].name}")
    assert served == file.read_text()
    assert moved.network() == []


def test_dvc_status_names_a_labellers_setting(moved):
    before = (moved.root / "params.yaml").read_text()
    (moved.root / "params.yaml").write_text(before.replace("boundary: periodic", "tol: 0.01", 1))
    try:
        status = json.loads(moved.run("dvc", "status", "--json"))
    finally:
        (moved.root / "params.yaml").write_text(before)
    assert status.keys() == {"plan", "label@stiffness/rtp"}
    assert status["label@stiffness/rtp"] == [
        {"changed deps": {"params.yaml": {"dataset.rtp.labeller": "modified"}}}
    ]


def test_a_hyperparameter_wording_and_gpu_code_recompute_no_label_or_descriptor(moved):
    copy = moved
    before, earlier = results(copy), len(logged(copy)[1])
    copy.edit("src/voxprop/training/mean.py", "import numpy", "# a comment\nimport numpy")
    copy.edit("src/voxprop/physics/elasticity/materials.py", 'InputError(f"', 'InputError(f"oh, ')
    copy.edit("src/voxprop/physics/elasticity/materials.py", '    """', '    """ ')
    copy.edit("src/voxprop/physics/gpu/vectors.py", "import numpy", "import os\nimport numpy")
    changes = ["profile=smoke", *STIFFNESS, "+method.stiffness.tda.settings.depth=2"]
    output = copy.run("dvc", "exp", "run", *(f"-S{change}" for change in changes))
    assert stages(output) == {"plan", "tune", "evaluate", "train", "report", "track"}
    assert "evaluate stiffness: 17 computed" in output
    changed = {name for name, content in results(copy).items() if content != before[name]}
    assert "data/smoke/predictions/stiffness/rtp/tda/full.npz" in changed
    parents = logged(copy)[1].values()
    assert len(parents) == earlier + 3  # with its two variants
    assert max(parents, key=lambda run: run.info.start_time).data.params["model.depth"] == "2"
    assert not copy.root.with_name("a folder").exists()  # no artifact went to the old place
    name = re.search(r"Ran experiment\(s\): (\S+)", output)[1]
    compared = json.loads(copy.run("dvc", "metrics", "diff", "--all", "--json", name))
    r2 = compared["data/smoke/scores/stiffness/metrics.json"]["r2"]
    assert r2["old"] == r2["new"]


def test_dvc_ignores_no_edit_to_the_settings(checkout):
    copy = checkout()
    secret = "-Sstores.optuna=postgresql://ann:hunter2@127.0.0.1/optuna"
    output = copy.run("dvc", "exp", "run", secret, fails=True)
    assert "PGPASSWORD" in output
    assert "hunter2" not in output + (copy.root / "params.yaml").read_text()
    copy.edit("conf/study/stiffness.yaml", "folds: 5", "folds: 4")
    assert "conf/ has changed" in copy.run("dvc", "repro", fails=True)
    copy.edit("params.yaml", "folds: 5", "folds: 3")
    assert "edited by hand" in copy.run("dvc", "exp", "run", fails=True)
    assert "folds: 3" in (copy.root / "params.yaml").read_text()
