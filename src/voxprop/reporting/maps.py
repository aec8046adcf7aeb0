"""A property on the tiles of a scan: the table, and what follows for the whole."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.phases import each_label
from voxprop.properties import Property
from voxprop.properties.base import Source
from voxprop.properties.batch import Row, batch_for
from voxprop.properties.display import Table, number_text
from voxprop.properties.tile_estimates import Interval, Trend, profile, trends, whole_of
from voxprop.properties.tiles import SMALLEST, Tiles, measure_tiles
from voxprop.properties.units import units_cell
from voxprop.reporting import outputs, text
from voxprop.reporting.record import plain
from voxprop.reporting.table import check_table, write_table
from voxprop.runtime.code import device_code, resolve
from voxprop.runtime.compute import Compute
from voxprop.runtime.files import check_target, replacing
from voxprop.runtime.names import property_path
from voxprop.runtime.progress import Progress
from voxprop.volume.segmentation import in_words
from voxprop.volume.tiles import boxes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = ("map", "profiles", "trend")
_WIDE = 1.4  # an interval's high end over its low end


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    """The results on tiles, and the whole scan's as estimated from them.

    Attributes
    ----------
    whole, interval, units : dict
        By quantity: the estimate; its lowest and highest value, which are NaN if they are unknown;
        and its unit. One that the tiles do not decide is NaN, and has no interval.
    fractions : dict of int to float
        Each label's volume fraction, counted in all tiles.
    tiles : dict of str to ndarray
        The `porosity` and the main quantities of each tile, shape (x, y, z).
    ends : list of three ndarray
        Where the tiles begin and end, in the file's voxels.
    profiles : dict
        By axis: the `position` of each layer of tiles, its `porosity` and its main quantities.
    trend : dict of str to Trend
        For each main quantity, the `factor`, `exponent` and `r_squared` of a power law in the
        fraction `against`, which is "porosity" or "solid fraction".
    voxel_size, unit
        Of the file's voxels.
    method : dict of str to str
        What was measured and how, in words.
    notes : tuple of str
        Sentences for whoever reads the result.
    """

    whole: dict[str, Any]
    interval: dict[str, Interval]
    units: dict[str, str]
    fractions: dict[int, float]
    tiles: dict[str, np.ndarray]
    ends: list[np.ndarray]
    profiles: dict[str, dict[str, np.ndarray]]
    trend: dict[str, Trend]
    against: str
    voxel_size: tuple[float, ...]
    unit: str | None
    method: dict[str, str]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json. The tiles' own values are in the table."""
        record = vars(self) | {"tiles": self.tiles["porosity"].size}
        record["ends"] = dict(zip("xyz", self.ends, strict=True))
        return plain(record | {"trend": {name: fit._asdict() for name, fit in self.trend.items()}})

    def plot(self, name: str = "map") -> "Figure":
        """The figure `map`, `profiles` or `trend`."""
        from voxprop.reporting.map_figures import sections

        check_figure(name)
        return sections(self)[name]().figure  # type: ignore[return-value]

    def report(self, file: str | os.PathLike[str]) -> None:
        """Write an HTML page with the tables and all figures."""
        from voxprop.reporting.map_figures import map_page

        check_target(Path(file), outputs.PAGE)
        with replacing(Path(file)) as part:
            part.write_bytes(map_page(self).encode(errors="backslashreplace"))

    def tables(self) -> list[Table]:
        """The main quantities of the whole, and their trends, as they are printed."""
        whole = [["whole scan", "estimate", "from", "to", ""]]
        for name in filter(self.interval.__contains__, self.tiles):
            shown = ("unknown" if math.isnan(v) else number_text(v) for v in self.interval[name])
            whole.append([name, number_text(self.whole[name]), *shown, self.units.get(name, "")])
        fits = [[f"a × {self.against}^b", "a", "b", "R²", "tiles"]]
        fits += [[name, *(f"{v:z.4g}" for v in fit)] for name, fit in self.trend.items()]
        return [Table(rows) for rows in (whole, fits) if len(rows) > 1]

    def __repr__(self) -> str:
        tables = map(text.table_text, self.tables())
        return text.with_notes([text.rows(self.method), *tables], self.notes)


def check_figure(name: str) -> None:
    if name not in FIGURES:
        raise InputError(f"there is no figure {name!r}; choose from {', '.join(FIGURES)}")


def map_property(
    volume: Source,
    property: str,
    *,
    tile: int | Sequence[int] = 128,
    output: str | os.PathLike[str] | None = None,
    reading: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Map:
    """Measure a property on each tile of a scan, and estimate the whole from them.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        A file is read a tile at a time, if its format allows that.
    property : str
        Its name, such as "tortuosity", or your own as "module:function".
    tile : int or three ints
        The tiles' edges, in voxels after `bin`. They are changed as little as makes them fill the
        scan, and by at most an eighth upwards.
    output : path, optional
        A CSV table with a row for each tile. Results are kept in the folder `<output>.cache`, so
        the same call goes on where a killed one ended.
    reading : dict, optional
        Keywords of `load`.
    workers, scheduler
        How many tiles are measured at a time, and where, as for `screen`.
    progress : callable, optional
        Is called with the share of the work that is done.
    **options
        The property's own, such as `label` or `phases`.

    Returns
    -------
    Map
    """
    name, edges = property_path(property), _as_edges(tile)
    measured = Property.of(resolve(name))
    options = {
        k: v for k, v in measured.checked(options).items() if k not in ("threads", "progress")
    }
    if "boundary" in measured.options and options["boundary"] in ("auto", None):
        of_scans = {"mixed", "platens"} & {*(measured.options["boundary"].choices or ())}
        options["boundary"] = min(of_scans, default=options["boundary"])  # a tile is no cell
    one_gpu = options.get("device", "cpu").startswith("cuda") and not scheduler
    compute = Compute(scheduler, 1 if one_gpu and workers is None else workers)
    with ExitStack() as stack:
        if output is None:  # a cluster's workers must see it, as they see the working directory
            scratch = TemporaryDirectory(prefix=".voxprop-", dir="." if scheduler else None)
            output = Path(stack.enter_context(scratch), "tiles.csv")
        check_table(output := Path(output), kind := f"map {name}")
        modules = [measure_tiles.__module__, name, *device_code(options)]
        batch = stack.enter_context(batch_for(output, compute, modules))
        tiles = measure_tiles(volume, name, edges, options, reading or {}, batch, progress)
        solved = next((row for row in tiles.rows if "units" in row), {})
        rows = _rows(tiles, solved.get("units", {}))
        columns = sorted(dict.fromkeys(key for row in rows for key in row), key=_place)
        write_table(output, kind, columns, rows, batch.cache.folder)
    file = {"file": os.fspath(volume)} if isinstance(volume, str | os.PathLike) else {}
    pores = options.get(measured.pores or "label")
    return _map_of(tiles, file | {"property": property}, pores, solved)


def _as_edges(tile: int | Sequence[int]) -> list[int]:
    edges = list(tile) if isinstance(tile, Sequence) else [tile] * 3
    if len(edges) != 3 or not all(isinstance(n, Integral) and n >= SMALLEST for n in edges):
        raise InputError(
            f"`tile` is {tile!r}; give one edge or three, of {SMALLEST} voxels or more"
        )
    return edges


def _place(column: str) -> tuple[bool, bool, str]:
    is_fraction = column.startswith("fraction_")
    return column == "units", is_fraction, column.rjust(30) * is_fraction


def _rows(tiles: Tiles, units: Mapping[str, str]) -> list[Row]:
    labels, rows = {label for row in tiles.rows for label, _ in row["counts"]}, []
    for box, row in zip(boxes(tiles.ends_in_file), tiles.rows, strict=True):
        counts = dict(row["counts"])
        place = {axis: side.start for axis, side in zip("xyz", box, strict=True)}
        place["crop"] = ",".join(f"{side.start}:{side.stop}" for side in box)
        own = {f"fraction_{n}": counts.get(n, 0) / sum(counts.values()) for n in labels}
        own |= {"error": row.get("error")} | units_cell(units)
        taken = {*place, *own, "status", "checksum"}
        cells = {f"{k}_value" if k in taken else k: cell for k, cell in row["cells"].items()}
        rows.append(place | {"status": row["status"]} | cells | own)
    return rows


def _map_of(tiles: Tiles, method: dict[str, str], pores: Any, solved: Row) -> Map:
    """The `pores` are by default the lowest of several labels. `solved` is any such row."""
    grid, law, sample = tiles.grid, tiles.law, tiles.sample
    counts = [Counter(dict(row["counts"])) for row in tiles.rows]
    total = sum(counts, Counter[int]())
    pores = each_label((min(total) if len(total) > 1 else 0) if pores is None else pores)
    porosity = np.reshape([sum(each[n] for n in pores) for each in counts], grid.voxels.shape)
    names = solved.get("headline") or list(grid.states)
    cells = {name: [row["cells"].get(name) for row in tiles.rows] for name in names}
    main = {name: np.array(values, float).reshape(porosity.shape) for name, values in cells.items()}
    error = max(row.get("error", 0) for row in tiles.rows)
    whole, interval = whole_of(law, grid, tiles.checks, error)

    ends, voxel_size, profiles = tiles.ends_in_file, sample.file_edges, {}
    for axis, name in enumerate("xyz"):
        across = tuple({0, 1, 2} - {axis})
        profiles[name] = {
            "position": (ends[axis][1:] + ends[axis][:-1]) / 2 * voxel_size[axis],
            "porosity": porosity.sum(across) / grid.voxels.sum(across),
            **profile(law, grid, axis, names),
        }
    porosity, of_solid = porosity / grid.voxels, "phases" in law.options
    fractions = {label: total[label] / total.total() for label in sorted(total)}
    return Map(
        whole=whole,
        interval=interval,
        units={name: unit for name, unit in solved.get("units", {}).items() if name in whole},
        fractions=fractions,
        tiles={"porosity": porosity, **main},
        ends=ends,
        profiles=profiles,
        trend=trends(1 - porosity if of_solid else porosity, main),
        against="solid fraction" if of_solid else "porosity",
        voxel_size=voxel_size,
        unit=sample.overview.unit,
        method=method | _method(tiles, fractions, pores),
        notes=_notes(tiles, main, interval),
    )


def _method(tiles: Tiles, fractions: Mapping[int, float], pores: Sequence[int]) -> dict[str, str]:
    overview, grid = tiles.sample.overview, tiles.grid
    steps = in_words(overview.segmentation.steps()) if overview.segmentation else ""
    edges = zip("xyz", tiles.sample.edges, strict=True)
    sizes = " x ".join(str(np.diff(each).max()) for each in tiles.ends)
    checked = f"; cuts checked: {len(tiles.checks)}" * bool(tiles.checks)
    return {
        "box": ",".join(f"{each[0]}:{each[-1]}" for each in tiles.ends_in_file),
        "voxel size": ", ".join(f"{a} {edge:g}" for a, edge in edges)
        + f" ({overview.unit or 'no unit'})",
        **({"segmentation": steps} if steps else {}),
        "fractions": "\n".join(
            f"label {n}  {share:.6f}" + "  pore" * (n in pores) for n, share in fractions.items()
        ),
        "tiles": f"{' x '.join(map(str, grid.voxels.shape))}, of up to {sizes} voxels",
        **({"boundary": str(boundary)} if (boundary := tiles.law.options.get("boundary")) else {}),
        "whole": tiles.law.words + checked,
    }


def _notes(
    tiles: Tiles, main: Mapping[str, np.ndarray], interval: Mapping[str, Interval]
) -> tuple[str, ...]:
    notes, count, sample = [], len(tiles.rows), tiles.sample
    if tuple(side.stop - side.start for side in sample.box) != sample.shape:
        notes.append("The tiles fill the largest box inside the specimen.")
    if failed := [row["status"] for row in tiles.rows if row["status"] != "ok"]:
        notes.append(f"{len(failed)} of {count} tiles are left out of the mean: {failed[0]}.")
    if unjoined := [name for name in main if name not in interval]:
        notes.append(
            f"The whole's {', '.join(unjoined)} cannot be told from tiles, and the profiles are "
            "only their means; measure the scan in one piece, with `bin` or `crop` if it is large."
        )
    blocked = np.any([np.isinf(values) | (values == 0) for values in main.values()], axis=0)
    if not tiles.law.is_mean and blocked.any():
        notes.append(
            f"{blocked.sum()} of {count} tiles have a value of zero or infinity. Unless the scan "
            "is solid or empty there, they are too small to hold a path; give a larger `tile`."
        )
    spans = {name: interval.get(name, (0, 0)) for name in main if not tiles.law.is_mean}
    if wide := [name for name, (low, high) in spans.items() if not high <= _WIDE * low]:
        notes.append(
            f"The tiles are too small for this structure, so the estimate of {', '.join(wide)} may "
            "be far off; give a larger `tile`."
        )
    return tuple(notes)
