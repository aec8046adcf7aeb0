import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from voxprop.cli import main
from voxprop.pipeline import __main__ as pipeline
from voxprop.pipeline import settings


class CommandLine:
    """Runs `voxprop` in a scratch folder, and checks the form of what it prints."""

    def __init__(self, capfd):
        self.capfd = capfd

    def __call__(self, line, *more):
        status = main([*line.split(), *map(str, more)])
        return status, *self.capfd.readouterr()

    def text(self, line, *more):
        status, out, err = self(line, *more)
        assert (status, err) == (0, "")
        return out

    def json(self, line, *more):
        return json.loads(self.text(line, *more, "--json"), parse_constant=pytest.fail)

    def refusal(self, line, *more):
        status, out, err = self(line, *more)
        assert (status, out, err.count("\n")) == (2, "", 1), err
        assert "; " in err, "no remedy"
        return err


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandLine(capfd)


@pytest.fixture
def repro(monkeypatch, capfd):
    """Runs the stages as `dvc exp run` would, but in this process and without MLflow."""
    for name in ("DVC_ROOT", "VOXPROP_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(
        "voxprop.runtime.executor.Executor.run", lambda _, tasks, *__: (call() for _, call in tasks)
    )
    silent = SimpleNamespace(log=lambda *_: None)
    for module in "stages.evaluate", "search.recording":
        monkeypatch.setattr(f"voxprop.pipeline.{module}.Tracker", lambda *_, **__: silent)
    monkeypatch.setattr(sys, "path", ["", *sys.path])

    def run(*overrides, until="report", compose=True):
        if compose:
            pipeline._run(SimpleNamespace(command="compose", overrides=overrides))
        Path("dvc.lock").write_text("schema: '2.0'\nstages: {}")
        pipeline._run(SimpleNamespace(command="plan"))
        chosen = settings.read()["run"]
        for stage in pipeline.STAGES[: pipeline.STAGES.index(until) + 1]:
            for subject in chosen["datasets" if stage in pipeline.STAGES[:3] else "studies"]:
                pipeline._run(SimpleNamespace(command=stage, subject=subject))
        capfd.readouterr()

    return run
