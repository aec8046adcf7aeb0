"""The built-in studies' part in the upgrade of a study folder from format version 1.

There the scan named no code, and the shipped model had a stage and a group `ship` of its own.
"""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import OmegaConf

from voxprop.errors import InputError
from voxprop.pipeline import project, store
from voxprop.pipeline.schema import Options

_STUDY = ("study/shipped", "dataset/mixed", "descriptor/any_solid", "model/shipped")
_SUBJECT = "shipped/mixed"


def upgrade(root: Path, files: Sequence[Path]) -> None:
    """Edit `files`, which are those of conf/ and perhaps params.yaml."""
    config, ship = root / "conf/config.yaml", root / "conf/ship/shipped.yaml"
    base = store.read_yaml(config)["run"]
    if ship.is_file() and "shipped" in (values := store.read_yaml(ship)):
        with store.whole(ship) as draft:
            text = OmegaConf.to_yaml(OmegaConf.merge(_template(), _as_study(values)))
            draft.write_text(f"# @package _global_\n# The study `shipped`.\n{text}", "utf-8")
    with store.editing(root / "dvc.yaml") as document:
        document["stages"].pop("ship", None)
    for model in root.glob("models/*/shipped/stiffness.npz"):  # or the train stage would delete it
        model.parent.rename(model.parent.with_name("shipped-0.2"))
    for file in sorted(files, key=lambda file: file == config):  # the profiles inherit from it
        with store.editing(file) as document:
            document, whole = document or {}, file.name == "params.yaml"
            studies = document if file.parent.name == "study" else document.get("study", {})
            for study in studies.values():
                if "filtrations" in (study.get("scan") or {}) and "method" in study["scan"]:
                    study["scan"]["path"] = "scan.tda"
            if values := document.pop("ship", None):
                _merge(document, _template() if whole else {})
                _merge(document, _as_study(values))
            if "ship" in base and "run" in document:
                run = {key: list(names) for key, names in (base | dict(document["run"])).items()}
                if run["ship"] and "shipped" not in run["studies"]:
                    run["studies"].append("shipped")
                if run["ship"] and _SUBJECT not in run["datasets"]:
                    run["datasets"].append(_SUBJECT)
                document["run"].update(studies=run["studies"], datasets=run["datasets"])
                if file == config or "ship" in document["run"]:
                    del document["run"]["ship"]


def _template() -> Options:
    """Today's study, without the parts of its dataset."""
    conf = project.template() / "conf"
    study = {name.partition("/")[0]: store.read_yaml(conf / f"{name}.yaml") for name in _STUDY}
    del study["dataset"]["mixed"]["parts"], study["model"]["shipped"]["settings"]
    return study | {"method": {"shipped": store.read_yaml(conf / "method/shipped/voxprop.yaml")}}


def _as_study(ship: Options) -> Options:
    """Some or all settings of the group `ship`, in their new places."""
    if others := set(ship) - {"shipped"}:
        raise InputError(f"only ship.shipped can be upgraded; remove ship.{others.pop()} for now")
    places = {
        "datasets": ["dataset.mixed.parts"],
        "nu": ["dataset.mixed.labeller.options.nu", "descriptor.any_solid.options.nu"],
        "tol": ["dataset.mixed.labeller.options.tol"],
        "calibration": ["study.shipped.split.options.validation"],
        "settings": ["model.shipped.settings"],
    }
    for part in ship["shipped"].get("datasets", {}).values():
        if part.get("role") == "known":
            part["role"] = "scored"
    study: Options = {}
    for key, value in ship["shipped"].items():
        for place in places[key]:
            *groups, name = place.split(".")
            node = study
            for group in groups:
                node = node.setdefault(group, {})
            node[name] = value
    return study


def _merge(document: Options, more: Options) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            _merge(document[key], value)
        else:
            document[key] = value
