"""A trained method as MLflow's `pyfunc` loads it. Logged models name this module, so it stays here.

The model's data is `method/`, a copy of the method's folder in models/, and `code/`, with any
modules of the user's that it needs.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pandas as pd

from voxprop.prediction import saved
from voxprop.prediction.study import StudyModel
from voxprop.runtime.code import resolve

VOLUME, METHOD, CODE = "volume", "method", "code"
_IMPORTING = threading.RLock()


class Interface(NamedTuple):
    """A method's inputs beside the volume, and how it predicts.

    `predict(volume, features)` gives the cells of a row, as `Estimate.columns` does.
    """

    features: list[str]
    predict: Callable[[Any, Mapping[str, Any]], dict[str, Any]]


class Method:
    """The saved models in a method's folder, one for each target group, as one model."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        found = {}
        for file in sorted(folder.glob(f"*/{saved.CARD}")):
            with saved.opening(file.parent):
                found[file.parent] = saved.read_card(file.parent)
        self.cards: dict[Path, saved.Card] = {}
        self.targets: list[str] = []
        # Where groups overlap, the largest answers.
        for place, card in sorted(found.items(), key=lambda item: -len(item[1]["targets"])):
            if new := [name for name in card["targets"] if name not in self.targets]:
                self.cards[place] = card
                self.targets += new
        self.card = next(iter(self.cards.values()))
        self.interface = resolve("pyfunc.studies")(folder, self.card) or self._interface()

    @property
    def outputs(self) -> list[str]:
        """Each target, and then the ends of each interval."""
        ends = [f"{name}_{end}" for name in self.targets for end in ("lower", "upper")]
        return [*self.targets, *ends]

    @property
    def paths(self) -> list[str]:
        """The stable names or import paths of its model, descriptors and measurement."""
        descriptors = (each["path"] for each in self.card["descriptors"].values())
        return [self.card["model"], *descriptors, *sorted(saved.labellers(self.card))]

    def _interface(self) -> Interface:
        load = cache(StudyModel.load)

        def predict(volume: Any, features: Mapping[str, Any]) -> dict[str, Any]:
            cells: dict[str, Any] = {}
            for place in self.cards:
                cells = load(place).predict(volume, features).columns() | cells
            return cells

        return Interface(self.card["features"], predict)


class _Loaded:
    def __init__(self, data: Path) -> None:
        self.method, self.code = Method(data / METHOD), data / CODE
        self.modules: dict[str, ModuleType] = {}

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row of `outputs` for each row of the table, whose `volume` is a path or an array."""
        if table.columns.size == 1 and [type(cell) for cell in table[VOLUME]] == [list]:
            table = table.explode(
                VOLUME, ignore_index=True
            )  # MLflow makes one row of a dict's list
        with self._own_modules(), saved.trusting(self.method.paths):
            rows = [
                self.method.interface.predict(row.pop(VOLUME), row)
                for row in table.to_dict("records")
            ]
        return pd.DataFrame(rows, index=table.index, columns=self.method.outputs).astype(float)

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Use the logged modules, also if the process or another model has their names."""
        names = {entry.stem for entry in self.code.glob("*")}

        def taken_out() -> dict[str, ModuleType]:
            ours = [name for name in sys.modules if name.partition(".")[0] in names]
            return {name: sys.modules.pop(name) for name in ours}

        with _IMPORTING:
            others = taken_out()
            sys.modules.update(self.modules)
            sys.path.insert(0, str(self.code))
            try:
                yield
            finally:
                sys.path.remove(str(self.code))
                self.modules = taken_out()
                sys.modules.update(others)


def _load_pyfunc(data: str) -> _Loaded:
    """What MLflow calls."""
    return _Loaded(Path(data).resolve())
