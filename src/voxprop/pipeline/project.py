"""A new study folder, made from the files that come with the package."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from dulwich import porcelain

from voxprop.errors import InputError
from voxprop.pipeline import settings, store
from voxprop.pipeline.schema import Options, known

_COPIED = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", "dvc.yaml")
_MADE = (".dvc", ".dvcignore", ".gitignore", "Makefile", "conf", "dvc.yaml", "params.yaml")
STUDY = "$(if $(STUDY),--study $(STUDY))"
_MAKEFILE = f"""\
# make repro [PROFILE=...] [STUDY=...] [SET='key=value ...']   compose params.yaml, and run
# make params [PROFILE=...] [SET=...]                          only compose it, from conf/
# Both need the environment that voxprop is installed in to be active.
.PHONY: repro params

repro:
\t@python -m voxprop.pipeline repro {STUDY} $(if $(PROFILE),profile=$(PROFILE)) $(SET)

params:
\t@python -m voxprop.pipeline compose $(if $(PROFILE),profile=$(PROFILE)) $(SET)
"""
# What an own study takes from the built-in conf/, beside the files in own/conf/.
_SHARED = ("descriptor/tda", "model/mean", "model/catboost", "model/tensor")


def template() -> Path:
    """The folder with conf/ and dvc.yaml: inside a wheel, or at the root of a checkout."""
    packaged = Path(__file__).with_name("template")
    return packaged if packaged.is_dir() else Path(__file__).parents[3]


def check_vacant(folder: Path) -> None:
    if taken := [name for name in _MADE if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists; give a new folder, or one without a study")
    if not next(path for path in (folder, *folder.parents) if path.exists()).is_dir():
        raise InputError(f"{folder} is a file, or lies in one; give a new folder")


def create(
    folder: Path, profile: str | None = None, own: Mapping[str, Options] | None = None
) -> None:
    """A folder of the built-in studies, or of an own study with these files in its conf/.

    DVC needs Git, and its experiments a commit, so a folder that is no repository becomes one.
    """
    check_vacant(folder)
    source = template()
    with TemporaryDirectory(prefix="voxprop-") as scratch:
        root = Path(scratch)
        names = [f"conf/{name}.yaml" for name in _SHARED]
        for pattern in ("conf/**/*.py", "conf/compute/*.yaml") if own else ("conf/**/*.*[ly]",):
            names += [file.relative_to(source).as_posix() for file in source.glob(pattern)]
        texts = {name: (source / name).read_text("utf-8") for name in (*_COPIED, *names)}
        if own:
            fixed = Path(__file__).with_name("own")
            found = fixed.glob("conf/**/*.yaml")
            texts |= {f.relative_to(fixed).as_posix(): f.read_text("utf-8") for f in found}
            texts |= {f"conf/{name}.yaml": _dumped(values) for name, values in own.items()}
        texts["Makefile"] = _MAKEFILE
        if profile:
            known(profile, [file.stem for file in source.glob("conf/profile/*.yaml")], "profile")
            chosen = texts["conf/config.yaml"].replace("profile: quick", f"profile: {profile}")
            texts["conf/config.yaml"] = chosen
        for name, text in texts.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, "utf-8")
        with store.editing(root / "dvc.yaml") as document:
            # An installed package and the user's volumes are no files of DVC's.
            document["stages"]["plan"] |= {"deps": ["conf", "params.yaml"], "always_changed": True}
        settings.write(root=root)
        folder.mkdir(parents=True, exist_ok=True)
        for name in _MADE:
            shutil.move(root / name, folder / name)
    if not (folder / ".git").exists():
        start_repository(folder)


def start_repository(folder: Path) -> None:
    """Make a study's folder a Git repository, with its settings as the first commit."""
    files = [folder / name for name in (*_COPIED, "Makefile", "params.yaml")]
    files += folder.glob("conf/**/*.*[ly]")
    with porcelain.init(folder) as repository:
        porcelain.add(repository, [file.resolve() for file in files if file.is_file()])
        porcelain.commit(repository, message="Start a voxprop study", sign=False)


def _dumped(values: Options) -> str:
    unshared = json.loads(json.dumps(values))  # or YAML would write anchors
    return yaml.safe_dump(unshared, sort_keys=False, default_flow_style=None, allow_unicode=True)
