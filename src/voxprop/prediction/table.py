"""A table with a row for each volume, as spreadsheets save it: CSV or .xlsx."""

import csv
import io
import os
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.physics.elasticity.tensors import VOIGT
from voxprop.properties.base import naming
from voxprop.volume.stored import listed

FEATURES = "table"
"""The name under which a model gets the table's features, beside the descriptors."""

FILE_COLUMNS = ("path", "file", "filename", "file_name", "volume", "image", "name", "sample")
_GROUP = re.compile("(group|specimen)(_?(id|no|nr|number|name))?", re.IGNORECASE)
_DECIMAL_MARKS = {",": ".", ";": ",", "\t": "."}  # the usual one beside each delimiter
_BY_AXES = dict(
    zip((f"c_{a}_{b}" for a, b in combinations_with_replacement(VOIGT, 2)), COMPONENTS, strict=True)
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "n.a.", "nan", "nd", "n.d.", "null", "none"}
_TITLE_ROWS = 20
Rows = dict[int, list[str]]


class _Stored(str):
    """A number that a workbook stores as one, so that its point is a decimal point."""


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("−", "-")))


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


def named(title: str, names: Sequence[str], what: str) -> int:
    """The place of a title among plain names. Letter case counts only as between K and k."""
    name = plain_name(title)
    exact = [i for i, other in enumerate(names) if other == name]
    found = exact or [i for i, other in enumerate(names) if other.lower() == name.lower()]
    if not found:
        raise InputError(f"there is no {what} {name}; choose from {listed(names, 40)}")
    if len(found) > 1:
        raise InputError(f"{len(found)} {what}s are called {name}; give each its own name")
    return found[0]


@dataclass(frozen=True)
class Sheet:
    """`rows` maps line numbers to cells. Blank rows, and those above the header, are not there."""

    file: Path
    names: list[str]
    rows: Rows
    file_column: int
    usual_mark: str

    @classmethod
    def read(cls, file: Path, file_column: str | None = None, sheet: str | None = None) -> "Sheet":
        """The header is the first row that names the column of files, and something else.

        `sheet` chooses among the sheets of a workbook that have such a row.
        """
        with naming(file):
            return cls._read(file, file_column, sheet)

    @classmethod
    def _read(cls, file: Path, file_column: str | None, sheet: str | None) -> "Sheet":
        workbook = file.suffix.lower() in (".xlsx", ".xlsm")
        try:
            readings = _by_sheet(file, sheet) if workbook else _by_delimiter(file)
        except OSError as error:
            raise InputError(f"{error.strerror}; check the path and its permissions") from None
        wanted = [plain_name(file_column).lower()] if file_column else FILE_COLUMNS
        headers = [
            (min(found), -len(names), line, key)
            for key, rows in readings.items()
            for line, cells in islice(rows.items(), _TITLE_ROWS)
            if sum(map(bool, names := [plain_name(cell).lower() for cell in cells])) > 1
            if (found := [wanted.index(name) for name in names if name in wanted])
        ]
        if not headers:
            raise InputError(
                f"no column is called {listed(wanted)}; name the column that holds the files' "
                "names with `file_column`"
            )
        best, _, start, key = min(headers)
        if workbook and len(alike := sorted({h[3] for h in headers if h[0] == best})) > 1:
            raise InputError(f"the sheets {listed(alike)} list files; choose one with `sheet`")
        names = [plain_name(cell) for cell in readings[key][start]]
        rows = {line: cells for line, cells in readings[key].items() if line > start}
        for line, cells in rows.items():
            if any(cells[len(names) :]):
                raise InputError(
                    f"line {line} has more cells than the header; with decimal commas, separate "
                    "the cells by semicolons"
                )
            cells += [""] * (len(names) - len(cells))
        column = [name.lower() for name in names].index(wanted[best])
        return cls(file, names, rows, column, "." if workbook else _DECIMAL_MARKS[key])

    def column(self, title: str) -> int:
        return named(title, self.names, "column")

    def group_column(self, title: str | None) -> int | None:
        """The one named, or else one called group or specimen."""
        present = (name for name in sorted(self.names, key=str.lower) if _GROUP.fullmatch(name))
        title = title or next(present, None)
        return None if title is None else self.column(title)

    def numbers(
        self, titles: Sequence[str], lines: Sequence[int], mark: str | None, blanks: bool = False
    ) -> np.ndarray:
        """Shape (lines, titles). `mark` is the decimal one; without it, the cells must tell.

        With `blanks`, a cell that is empty or says so, as "n/a" does, gives NaN.
        """
        columns = [self.column(title) for title in titles]
        chosen = (self.rows[line][i] for line in lines for i in columns)
        cells = (t.replace("−", "-") for t in chosen if is_number(t) and not isinstance(t, _Stored))
        telling = (m for t in cells for m in ".," if m in t and not _THOUSANDS.fullmatch(t))
        mark = mark or next(telling, self.usual_mark)
        values = [self._number(line, i, mark, blanks) for line in lines for i in columns]
        return np.reshape(values, (len(lines), len(columns)))

    def _number(self, line: int, column: int, mark: str, blanks: bool) -> float:
        text = self.rows[line][column]
        if blanks and is_blank(text):
            return np.nan
        place = f"line {line}, column {self.names[column]}, has {text!r}"
        value = float(text.replace("−", "-").replace(",", ".")) if is_number(text) else np.nan
        if not np.isfinite(value):
            remedy = "leave the cell empty" if blanks else "remove the row"
            raise InputError(f"{place}; give a plain number, or {remedy}")
        if set(text) & {".", ","} - {mark} and not isinstance(text, _Stored):
            raise InputError(
                f"{place}, whose mark may separate thousands; write all numbers with one decimal "
                "mark and no other, and name it with `decimal`"
            )
        return value


def _by_delimiter(file: Path) -> dict[str, Rows]:
    def rows(delimiter: str) -> Rows:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        stripped = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        return {line: cells for line, cells in stripped if any(cells)}

    try:
        text = file.read_text(encoding="utf-8-sig")
        return {delimiter: rows(delimiter) for delimiter in _DECIMAL_MARKS}
    except (UnicodeDecodeError, csv.Error):
        raise InputError('this is no CSV text in UTF-8; save it as "CSV UTF-8" or .xlsx') from None


def _by_sheet(file: Path, chosen: str | None) -> dict[str, Rows]:
    """A formula counts as the value that the spreadsheet last computed."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            sheets = openpyxl.load_workbook(file, data_only=True).worksheets
    except OSError:
        raise
    except Exception:  # a zip file or its XML can fail in many ways
        raise InputError("this is no readable .xlsx workbook; save it again, unencrypted") from None
    if chosen and chosen not in (titles := [sheet.title for sheet in sheets]):
        raise InputError(f"there is no sheet {chosen!r}; choose from {listed(titles, 40)}")
    found = {}
    for sheet in (sheet for sheet in sheets if chosen in (None, sheet.title)):
        rows = [list(map(_text, cells)) for cells in sheet.iter_rows(values_only=True)]
        for area in sheet.merged_cells.ranges:  # a cell that spans rows belongs to each of them
            for cells in rows[area.min_row : area.max_row]:
                cells[area.min_col - 1] = rows[area.min_row - 1][area.min_col - 1]
        found[sheet.title] = {line: cells for line, cells in enumerate(rows, 1) if any(cells)}
    return found


def _text(value: object) -> str:
    if isinstance(value, int | float):
        return _Stored(repr(value).removesuffix(".0"))
    return "" if value is None else str(value).strip()


def matched(sheet: Sheet, files: list[str], folder: Path) -> tuple[dict[str, list[int]], list[str]]:
    """The lines of each of a folder's `files`, and what has no partner.

    A row may give its file without the extension, or with more folders.
    """
    near, above = (folder, sheet.file.parent, sheet.file.parent / ".."), folder.resolve().parents
    by_name: dict[str, list[str]] = {}
    for file in files:
        for name in {_parts(file)[-1], _parts(Path(file).stem)[-1]}:
            by_name.setdefault(name, []).append(file)
    lines: dict[str, list[int]] = {}
    folders: dict[int, list[str]] = {}  # the innermost first
    unmatched = []
    for line, cells in sheet.rows.items():
        text = cells[sheet.file_column].replace("\\", "/").rstrip("/")
        folders[line] = [part for part in _parts(text)[-2::-1] if part not in ("", ".", "..")]
        starts = (*near, *above) if folders[line] else near
        # Path.is_file would raise on a remark too long to be a name.
        paths = list(filter(os.path.isfile, (start / text for start in starts)))
        found = [
            file
            for file in by_name.get(_parts(text)[-1], [])
            if _agree(_parts(file)[-2::-1], folders[line])
            # A path that leads to another file does not mean this one of the same name.
            if not paths or (folder / file).resolve() in map(Path.resolve, paths)
        ]
        if len(found) > 1:
            raise InputError(f"line {line} fits {listed(found)}; give the file's whole name")
        if not found:
            unmatched.append(f"line {line} ({text!r}) has no file")
            continue
        earlier = lines.setdefault(found[0], [])
        if others := [other for other in earlier if not _agree(folders[other], folders[line])]:
            raise InputError(
                f"lines {others[0]} and {line} name different folders, and both fit {found[0]!r}; "
                "give the folder that holds both, or name the file alike"
            )
        earlier.append(line)
    return lines, unmatched + [f"{file!r} has no row" for file in files if file not in lines]


def _agree(folders: list[str], others: list[str]) -> bool:
    return all(a == b for a, b in zip(folders, others, strict=False))


def _parts(name: str) -> list[str]:
    return folded(name).split("/")


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
