"""A table of measured values, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.physics.elasticity.tensors import VOIGT
from voxprop.volume.stored import listed

FILE_COLUMNS = ("path", "file", "filename", "file_name", "volume", "image", "name", "sample")
_GROUP = re.compile("(group|specimen)(_?(id|no|nr|number|name))?", re.IGNORECASE)
_DECIMAL_MARKS = {",": ".", ";": ",", "\t": "."}  # the usual one beside each delimiter
_BY_AXES = dict(
    zip((f"c_{a}_{b}" for a, b in combinations_with_replacement(VOIGT, 2)), COMPONENTS, strict=True)
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TITLE_ROWS = 20


def plain_name(title: str) -> str:
    """A column's title as a name that is safe in settings, paths, Markdown and CSV.

    "σ max (MPa)" gives sigma_max_MPa, and the stiffness component C_xx_yz gives C14.
    """
    letters = (
        f"_{unicodedata.name(c).split()[-1].lower()}_" if c.isalpha() and not c.isascii() else c
        for c in unicodedata.normalize("NFKD", title)
        if not unicodedata.combining(c)
    )
    name = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))[:60]
    return _BY_AXES.get(name.lower(), name)


@dataclass(frozen=True)
class Sheet:
    """`rows` maps line numbers to cells. Blank rows, and those above the header, are not there."""

    names: list[str]
    rows: dict[int, list[str]]
    file_column: int
    usual_mark: str

    @classmethod
    def read(cls, file: Path, file_column: str | None = None) -> "Sheet":
        """The header is the first row that names the column of files, and something else."""
        try:
            text = file.read_text(encoding="utf-8-sig")
            readings = {mark: _rows(text, mark) for mark in _DECIMAL_MARKS}
        except OSError as error:
            raise InputError(f"{error.strerror}; check the path and its permissions") from None
        except (UnicodeDecodeError, csv.Error):
            raise InputError('this is no CSV text in UTF-8; save it as "CSV UTF-8"') from None
        wanted = [plain_name(file_column).lower()] if file_column else FILE_COLUMNS
        headers = [
            (min(found), -len(names), line, delimiter)
            for delimiter, rows in readings.items()
            for line, cells in islice(rows.items(), _TITLE_ROWS)
            if sum(map(bool, names := [plain_name(cell).lower() for cell in cells])) > 1
            if (found := [wanted.index(name) for name in names if name in wanted])
        ]
        if not headers:
            raise InputError(
                f"no column is called {listed(wanted)}; name the column that holds the files' "
                "names with --file-column"
            )
        best, _, start, delimiter = min(headers)
        names = [plain_name(cell) for cell in readings[delimiter][start]]
        rows = {line: cells for line, cells in readings[delimiter].items() if line > start}
        for line, cells in rows.items():
            if any(cells[len(names) :]):
                raise InputError(
                    f"line {line} has more cells than the header; with decimal commas, separate "
                    "the cells by semicolons"
                )
            cells += [""] * (len(names) - len(cells))
        column = [name.lower() for name in names].index(wanted[best])
        return cls(names, rows, column, _DECIMAL_MARKS[delimiter])

    def column(self, title: str) -> int:
        """Letter case counts only where it must, as between K and k."""
        name = plain_name(title)
        exact = [i for i, other in enumerate(self.names) if other == name]
        found = exact or [i for i, other in enumerate(self.names) if other.lower() == name.lower()]
        if not found:
            raise InputError(f"there is no column {name}; choose from {listed(self.names, 40)}")
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name}; give each its own name")
        return found[0]

    def group_column(self, title: str | None) -> int | None:
        """The one named, or else one called group or specimen."""
        present = (name for name in sorted(self.names, key=str.lower) if _GROUP.fullmatch(name))
        title = title or next(present, None)
        return None if title is None else self.column(title)

    def measured(self, group_column: int | None) -> list[str]:
        """The columns to learn if none is named: a whole stiffness, or else all with numbers."""
        if {name.upper() for name in self.names} >= set(COMPONENTS):
            return list(COMPONENTS)
        return [
            name
            for i, name in enumerate(self.names)
            if name and i not in (self.file_column, group_column)
            if any(_NUMBER.fullmatch(cells[i]) for cells in self.rows.values())
        ]

    def numbers(self, titles: Sequence[str], lines: Sequence[int], mark: str | None) -> np.ndarray:
        """Shape (lines, titles). `mark` is the decimal one; without it, the cells must tell."""
        columns = [self.column(title) for title in titles]
        cells = [
            (f"line {line}, column {self.names[i]}, has", self.rows[line][i].replace("−", "-"))
            for line in lines
            for i in columns
        ]
        telling = (m for _, t in cells for m in ".," if m in t and not _THOUSANDS.fullmatch(t))
        shown = mark or next(telling, None)
        for place, text in cells:
            if not _NUMBER.fullmatch(text) or not np.isfinite(float(text.replace(",", "."))):
                raise InputError(f"{place} {text!r}; give a plain number, or remove the row")
            if set(text) & {".", ","} - {shown or self.usual_mark}:
                raise InputError(
                    f"{place} {text!r}, whose mark may separate thousands; write all numbers with "
                    "one decimal mark and no other, and name it with --decimal"
                )
        values = [float(text.replace(",", ".")) for _, text in cells]
        return np.reshape(values, (len(lines), len(columns)))


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    stripped = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return {line: cells for line, cells in stripped if any(cells)}
