import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from voxprop.pipeline import settings, tracking

ROOT = Path(__file__).parents[2]
os.environ.update(tracking.OFFLINE)  # before any test imports MLflow


@dataclass
class Checkout:
    """A copy of the repository that runs its own source, with its own cache and databases."""

    root: Path

    @property
    def env(self):
        ours = ("DVC_", "GIT_", "MAKE", "VOXPROP_", "PROFILE", "SET")
        return {key: value for key, value in os.environ.items() if not key.startswith(ours)} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.root / "src"),
            "DVC_SITE_CACHE_DIR": str(self.root.parent / "dvc-site"),
        }

    def run(self, *command, fails=False):
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def edit(self, file, old, new):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new))


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    def make():
        root = tmp_path_factory.mktemp("checkout") / "a folder"
        (root / ".dvc").mkdir(parents=True)
        for name in ("conf", "src"):  # with times and __pycache__, so numba need not compile again
            shutil.copytree(ROOT / name, root / name)
        files = ".dvc/config .dvc/.gitignore .dvcignore .gitignore Makefile constraints.txt"
        for name in (*files.split(), "dvc.yaml", "pyproject.toml"):
            shutil.copy2(ROOT / name, root / name)
        settings.write(root=root)
        copy = Checkout(root)
        copy.run("git", "init")
        copy.run("git", "config", "user.name", "test")
        copy.run("git", "config", "user.email", "test@example.invalid")
        copy.run("git", "add", ".")
        copy.run("git", "commit", "--no-gpg-sign", "-m", "Start")
        # The environment that runs the tests stands in for the one that make would install.
        (root / ".venv").mkdir()
        (root / ".venv/installed").touch()
        (root / ".venv/bin").mkdir()
        for name, command in {"python": "", "dvc": "-m dvc"}.items():
            script = root / ".venv/bin" / name
            script.write_text(f'#!/bin/sh\nexec "{sys.executable}" {command} "$@"\n')
            script.chmod(0o755)
        return copy

    return make


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with conf/ alone, made the working directory."""
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)
    for name in ("DVC_ROOT", "VOXPROP_CACHE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path
