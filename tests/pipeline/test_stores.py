"""The Optuna and MLflow stores, through reruns, kills and moves."""

import argparse
import json
import os
import shutil
import socket
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import optuna
import pytest

from voxprop.cli import ui
from voxprop.errors import InputError
from voxprop.pipeline import store
from voxprop.pipeline.search import dashboard, database
from voxprop.pipeline.search import trials as search
from voxprop.pipeline.tracking import local, view
from voxprop.pipeline.tracking.tracker import Record, Tracker

SPACE = {
    "x": {"default": 2.0, "low": 0.1, "high": 10, "log": True},
    "n": {"default": 3, "low": 1, "high": 5},
    "kind": {"default": "b", "choices": ["a", "b"]},
}
PARENT = Record("parent", {"depth": 3}, {"r2": 0.5})
CHILDREN = [Record("child", {"fold": n}, {}, {"loss": [3, 2]}, {"a.csv": "text"}) for n in range(3)]


def tried(name, count, calls, stop=None):
    def objective(drawn):
        if len(calls) == stop:
            raise KeyboardInterrupt
        calls.append(drawn)
        return (drawn["x"] - 1) ** 2 + drawn["n"]

    options = {"count": count, "maximise": False, "random_trials": 3, "seed": 0}
    options["planned"] = [{name: span["default"] for name, span in SPACE.items()}]
    return [trial.params for trial in search.trials(name, SPACE, objective, **options)]


def test_a_killed_search_goes_on_as_if_it_had_not_been(project):
    whole = tried("whole", 8, [])
    assert whole[0] == {"x": 2.0, "n": 3, "kind": "b"}
    assert len({drawn["x"] for drawn in whole}) == 8
    with pytest.raises(KeyboardInterrupt):
        tried("killed", 8, [], stop=5)
    study = optuna.load_study(study_name="killed", storage="sqlite:///optuna.db")
    assert {trial.state for trial in study.trials} == {optuna.trial.TrialState.COMPLETE}
    (live := study.ask()).suggest_float("x", 0.1, 10, log=True)  # someone else's, still running
    calls = []
    assert tried("killed", 8, calls) == whole
    assert calls == whole[5:]
    running = study.get_trials(states=[optuna.trial.TrialState.RUNNING])
    assert [trial.number for trial in running] == [live.number]
    assert tried("killed", 2, calls) == whole[:2]


def test_runs_are_logged_once_through_kills_reruns_and_a_move(project, monkeypatch):
    def runs(tracker, view=1):
        return tracker.client.search_runs([tracker.experiment], run_view_type=view)

    monkeypatch.setenv("DVC_ROOT", str(project / "old"))
    (project / "old").mkdir()
    killed = Tracker("study")
    finish, budget = killed.client.set_terminated, iter([None])
    killed.client.set_terminated = lambda run_id, **_: next(budget) or finish(run_id)
    with pytest.raises(StopIteration):
        killed.log(PARENT, CHILDREN)
    assert sorted(run.info.status for run in runs(killed)) == ["FINISHED", "RUNNING", "RUNNING"]

    tracker = Tracker("study")
    for _ in range(2):
        tracker.log(PARENT, CHILDREN)
    assert [run.info.status for run in runs(tracker)] == 4 * ["FINISHED"]
    assert "RUNNING" not in {run.info.status for run in runs(tracker, view=3)}

    monkeypatch.setenv("DVC_ROOT", str(shutil.move(project / "old", project / "new")))
    moved = Tracker("study")
    child = next(run for run in runs(moved) if run.info.run_name == "child")
    assert Path(moved.client.download_artifacts(child.info.run_id, "a.csv")).read_text() == "text"


def test_a_kill_while_the_database_is_made_leaves_none(project, monkeypatch):
    def kill(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("alembic.command.upgrade", kill)
    with pytest.raises(KeyboardInterrupt):
        Tracker("study")
    assert not (project / "mlflow.db").exists()


def test_a_folder_that_moves_before_its_first_artifact_keeps_them_itself(project, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(project / "old"))
    (project / "old").mkdir()
    Tracker("study")
    monkeypatch.setenv("DVC_ROOT", str(shutil.move(project / "old", project / "new")))
    Tracker("study").log(PARENT, CHILDREN[:1])
    assert [file.parents[4].name for file in project.rglob("a.csv")] == ["new"]


def test_a_folder_whose_path_looks_like_a_url_keeps_its_own_stores(project, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(project / "old"))
    (project / "old").mkdir()
    Tracker("study").log(PARENT, CHILDREN[:1])
    odd = shutil.move(project / "old", project / "a%20b?c")
    monkeypatch.setenv("DVC_ROOT", str(odd))
    tried("odd", 1, [])
    (tracker := Tracker("study")).log(PARENT, CHILDREN[1:2])
    assert {path.name for path in project.iterdir()} == {"conf", odd.name}
    assert (odd / "optuna.db").stat().st_size and len(list(odd.rglob("a.csv"))) == 2
    for run in tracker.client.search_runs([tracker.experiment], "run_name = 'child'"):
        file = tracker.client.download_artifacts(run.info.run_id, "a.csv")
        assert Path(file).read_text() == "text"


def test_the_ui_listens_on_loopback_without_telemetry(project, monkeypatch):
    with pytest.raises(InputError, match=r"no mlflow\.db"):
        ui.run(argparse.Namespace(optuna=False, port=5000))
    (project / "mlflow.db").touch()
    monkeypatch.chdir(project / "conf")
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    started = []
    monkeypatch.setattr(os, "execve", lambda *call: started.extend(call))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="taken"):
        ui.run(argparse.Namespace(optuna=False, port=(port := taken.getsockname()[1])))
    ui.run(argparse.Namespace(optuna=False, port=port))
    program, command, env = started
    assert program == sys.executable
    assert f"sqlite:///{project}/mlflow.db --host 127.0.0.1 --port {port}" in " ".join(command)
    assert (env["MLFLOW_DISABLE_TELEMETRY"], env["DOCKER_HOST"]) == ("true", "none://")


def test_the_uis_link_opens_the_table_of_methods(project):
    (tracker := Tracker("old")).log(PARENT, [])
    address = f"S/#/experiments/{tracker.experiment}/runs?workflowType=machine_learning"
    assert local.links(project, "S") == {"old": address}
    method = Record("a/b", {}, dict.fromkeys(["mae_k", "mae_k_std", "r2_k", "r2_physical_k"], 0))
    tracker.client.set_experiment_tag(tracker.experiment, view.TAG, state := view.state([method]))
    assert local.links(project, "S") == {"old": f"{address}&viewStateShareKey=methods"}
    shown = [name for name in json.loads(state)["selectedColumns"] if name.startswith("metrics")]
    assert shown == ["metrics.`r2_k`"]


def test_the_dashboard_answers_on_loopback_and_only_by_that_name(project):
    with pytest.raises(InputError, match=r"no optuna\.db"):
        ui.run(argparse.Namespace(optuna=True, port=None))
    tried("quick/stiffness/rtp/tda/3fa9c1d2e4b5", 2, [])  # as release 0.2.0 named a study
    with dashboard.server(database.connect(None), 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        replies = []
        for host in "localhost", "elsewhere.invalid":
            with closing(HTTPConnection(*server.server_address)) as connection:
                connection.request("GET", "/api/studies", headers={"Host": host})
                replies.append(((reply := connection.getresponse()).status, reply.read()))
        server.shutdown()
    assert server.server_address[0] == "127.0.0.1"
    assert [(status, b"rtp/tda" in text) for status, text in replies] == [(200, True), (403, False)]


def test_a_file_of_another_format_version_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="format version 2, not 1"):
        store.read_json(tmp_path / "a.json")
