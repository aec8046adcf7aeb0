"""A model as a folder: the model's own files, and model.json, which says how to use them.

A folder may come from anyone, so the code that it names is not simply imported.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime.cache import project_root
from voxprop.runtime.code import resolve
from voxprop.training.model import Model

VERSION = 1
_OURS = {
    "model": r"voxprop\.(training|studies\.\w+)\.[a-z]\w*:[A-Z]\w*",
    "descriptor": r"voxprop\.(descriptors|studies\.\w+)\.[a-z]\w*:compute",
}


def write_card(folder: Path, model: str, **facts: Any) -> None:
    """Write model.json beside the files of the model whose class has the import path `model`."""
    card = {"version": VERSION, "model": model, **facts}
    (folder / "model.json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")


def load(folder: str | Path) -> tuple[Model, dict[str, Any]]:
    """The model in a folder, and its card."""
    file = Path(folder) / "model.json"
    if not file.is_file():
        raise InputError(f"{folder} holds no model.json; give a folder that the train stage wrote")
    try:
        card = json.loads(file.read_text(encoding="utf-8"))
        if card.get("version") != VERSION:
            raise InputError(
                f"{file} has format version {card.get('version')}, not {VERSION}; "
                "train the model again"
            )
        kind = named(card["model"], "model", Path(folder))
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise InputError(f"{file} names {card['model']}, which is no model; train it again")
        return kind.load(Path(folder)), card
    except InputError:
        raise
    except Exception as error:  # each model's library fails in its own way
        raise unusable(folder, error) from None


def unusable(folder: str | Path, error: Exception) -> InputError:
    if isinstance(error, ModuleNotFoundError):
        remedy = "install voxprop with its pipeline extra"
        return InputError(f"{folder}: the model needs {error.name}; {remedy}")
    cause = f"{type(error).__name__}: {error}"
    return InputError(f"{folder}: the model is damaged ({cause}); copy or train it again")


def named(path: str, kind: str, folder: Path) -> Any:
    """The `model` or `descriptor` that a card names, if it is voxprop's or the user's own.

    The user's own are those in the params.yaml of the study that the command is run in, which a
    model's folder cannot pass for.
    """
    if not re.fullmatch(_OURS[kind], path):
        root = project_root()
        if root.is_relative_to(folder.resolve()) or path not in _defined(root, kind):
            raise InputError(
                f"{folder} names {path}, which is no {kind} of voxprop or of the study in this "
                "folder; run the command in the study that defines it"
            )
        if str(root) not in sys.path:
            sys.path.append(str(root))
    return resolve(path)


def _defined(root: Path, kind: str) -> list[str]:
    if not (root / "params.yaml").is_file():
        return []
    import yaml

    entries = yaml.safe_load((root / "params.yaml").read_text(encoding="utf-8")).get(kind, {})
    return [entry["path"] for entry in entries.values()]
