"""A model as a folder: the model's own files, and model.json, which says how to use them."""

import json
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime.code import resolve
from voxprop.training.model import Model

VERSION = 1


def write_card(folder: Path, model: str, **facts: Any) -> None:
    """Write model.json beside the files of the model whose class has the import path `model`."""
    card = {"version": VERSION, "model": model, **facts}
    (folder / "model.json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")


def load(folder: str | Path) -> tuple[Model, dict[str, Any]]:
    """The model in a folder, and its card."""
    file = Path(folder) / "model.json"
    if not file.is_file():
        raise InputError(f"{folder} holds no model.json; give a folder that the train stage wrote")
    card = json.loads(file.read_text(encoding="utf-8"))
    if card.get("version") != VERSION:
        raise InputError(
            f"{file} has format version {card.get('version')}, not {VERSION}; train the model again"
        )
    kind = resolve(card["model"])
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"{file} names {card['model']}, which is no model; train the model again")
    return kind.load(Path(folder)), card
