"""Upgrade a study folder of format version 1 (voxprop 0.2 and earlier) or 2 (0.3) in place.

Files are edited, not replaced, so the user's changes and comments stay. Each step can be repeated,
and the version is written last, so an upgrade that was cut short is finished by the next run.
"""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from voxprop.pipeline import project, settings, store
from voxprop.pipeline.schema import FORMAT, Options
from voxprop.prediction.saved import surface_of
from voxprop.runtime.code import resolve
from voxprop.runtime.names import from_version_1


def upgrade(overrides: Sequence[str] = (), root: Path = Path()) -> None:
    """Bring the folder to the current format, if it is older. `overrides` are the command's."""
    config, params = root / "conf/config.yaml", root / "params.yaml"
    stated = config.is_file() and re.search(r"^format: *(\d+)", config.read_text("utf-8"), re.M)
    if not config.is_file() or (version := int(stated[1]) if stated else 1) >= FORMAT:
        return
    old, by_hand = settings.unchecked(overrides, root), settings.edited(params)
    # As ever, an edit by hand is used only if conf/ and the overrides are those that it began from.
    in_use = by_hand is not None and by_hand.get("seal") == settings.seal(old, root)

    files = [*sorted(root.glob("conf/**/*.yaml")), *([params] if by_hand else [])]
    if version == 1:
        _from_version_1(root, files)
    for file in files:
        _replace(file, r"\btorch-cpu\b", "cpu")  # a device until version 3
        with store.editing(file) as document:
            _keep_stepped(document)
    for file in (*([params] if by_hand else []), config):
        with store.editing(file) as document:
            document["format"] = FORMAT
            document.setdefault("uses", "${uses:}" if file == config else {})
    if in_use:
        with store.editing(params) as document:
            document["seal"] = settings.compose(overrides, root)["seal"]
    logging.getLogger(__name__).warning(
        "this study folder is now in format version %d; `git diff` shows what changed", FORMAT
    )


def _keep_stepped(node: Any) -> None:
    """Before version 3, conduction was solved on the voxels as they are. Its labels stay so."""
    if not isinstance(node, dict):
        return
    labeller = node.get("labeller")
    if isinstance(labeller, dict) and "path" in labeller and surface_of(labeller):
        labeller.setdefault("options", {}).setdefault("surface", "stepped")
    for inner in node.values():
        _keep_stepped(inner)


def _from_version_1(root: Path, files: Sequence[Path]) -> None:
    for file in files:
        _replace(file, r"voxprop\.[\w.]+:\w+", lambda path: from_version_1(path[0]))
    resolve("migration.studies")(root, files)
    _replace(root / "Makefile", r"pipeline repro (?=\$\(if \$\(PROFILE)", rf"\g<0>{project.STUDY} ")
    with store.editing(root / "dvc.yaml") as document:
        _declare_parameters(document["stages"])


def _replace(file: Path, pattern: str, replacement: Any) -> None:
    if file.is_file():
        text = file.read_text("utf-8")
        if (new := re.sub(pattern, replacement, text)) != text:
            with store.whole(file) as draft:
                draft.write_text(new, "utf-8")


def _declare_parameters(stages: Options) -> None:
    """Give voxprop's stages today's `params` and `deps`. The user's own additions stay."""
    for name, template in store.read_yaml(project.template() / "dvc.yaml")["stages"].items():
        if name not in stages:
            continue
        stage, wanted = stages[name].get("do", stages[name]), template.get("do", template)
        if stages[name].get("foreach") == "${run.datasets}":
            stages[name]["foreach"] = template["foreach"]
            for key, value in stage.items():
                stage[key] = _by_key(value)
        added = [each for each in stage.pop("params", []) if each != {"params.yaml": None}]
        stage["params"] = wanted["params"] + [key for key in added if key not in wanted["params"]]
        if name != "plan":
            stage["deps"] += [dep for dep in wanted["deps"] if dep not in stage["deps"]]
        elif "params.yaml" not in stage["deps"]:
            stage["deps"].append("params.yaml")


def _by_key(value: Any) -> Any:
    """A dataset's stages now loop over a mapping, whose key is what the item was."""
    if isinstance(value, dict):
        return {_by_key(key): inner for key, inner in value.items()}
    if isinstance(value, list):
        return [_by_key(inner) for inner in value]
    return value.replace("${item}", "${key}") if isinstance(value, str) else value
