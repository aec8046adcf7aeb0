"""A folder of structures to a ranked table, with the best verified by the solver."""

import math
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.design.criteria import DENSITY, NO_DENSITY, Criteria, is_of_fractions
from voxprop.design.methods import Methods
from voxprop.design.objectives import (
    CONSTANTS,
    MODULI,
    SOLID_FRACTION,
    Objective,
    Where,
    constraints,
)
from voxprop.design.ranking import SHOWN, Entry, Progress, Ranking
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.prediction.stiffness import SHIPPED
from voxprop.properties.batch import Row, batch_for
from voxprop.properties.elastic_tensor import tensor_quantities
from voxprop.properties.phases import ALL
from voxprop.properties.units import units_cell
from voxprop.reporting.table import RESERVED, check_table, write_table
from voxprop.runtime.compute import Compute
from voxprop.volume import formats

COLUMNS = (
    *("rank", "file", "status", "objective", "source", "reason", "error"),
    *("boundary", SOLID_FRACTION),
)
MANY = 200
"""Up to so many files all go to the model, since bounds would save only seconds."""
SHORTLIST = 50
"""So many rows, or twice those that are verified, get all their values."""


@dataclass(frozen=True)
class Screening:
    """The outcome of `screen`.

    Attributes
    ----------
    model, solver, bound, failed : int
        How many rows are a model's, the solver's or a bound, and how many files failed.
    excluded : int
        How many of the first three fail a constraint, or have no value of the objective.
    best : list of dict
        The first `verify` rows of the table, or at least five, of those that have a rank.
    """

    model: int
    solver: int
    failed: int
    best: list[Row]
    bound: int = 0
    excluded: int = 0


def screen(
    folder: str | os.PathLike[str],
    phases: Mapping[int, Any] | None = None,
    output: str | os.PathLike[str] = "ranked.csv",
    *,
    objective: Objective | str | None = None,
    where: Where = (),
    property: str | None = None,
    model: str | os.PathLike[str] | None = SHIPPED,
    features: Mapping[str, float] | None = None,
    densities: Mapping[int, float] | None = None,
    verify: int = 20,
    complete: bool = False,
    reading: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    reword: Callable[[str], str] | None = None,
    **options: Any,
) -> Screening:
    """Rank every volume in `folder`, and write a CSV file with the best first.

    Each gets only the work that its place needs: a bound, a model's estimate or a solve. Finished
    results are kept by content in the folder `<output>.cache`, so a second call goes on where the
    first ended.

    Parameters
    ----------
    folder, output : path
        The volumes, and the table to write.
    phases : dict, optional
        Each label's material, for a property that takes them.
    objective : Objective or str, optional
        What to rank by. For a stiffness the default is `E_hill`.
    where : str or sequence of str
        Constraints, such as "E_z>=5" or "0.2<=solid_fraction<=0.3".
    property : str, optional
        Such as "conductivity", or your own as "module:function". The default is "stiffness" or,
        with a study's model and no `phases`, no solver at all.
    model : path or None
        A study's model by its folder, a stiffness.npz, or None for the solver alone. The default
        is the shipped model, which serves only the stiffness.
    features : dict of str to float, optional
        The inputs of a study's model that are not from the volume, the same for all.
    densities : dict of int to float, optional
        By label, for `density` and an objective per mass.
    verify : int
        The solver is run until the first so many rows are its own, and no other could reach them:
        by its bound, or if the model were wrong by three of its intervals.
    complete : bool
        Gives every row the values of a model or the solver, and none a bound.
    reading : dict, optional
        Keywords of `load`.
    workers : int, optional
        Files at a time. The default is all cores, or one on a GPU.
    scheduler : str, optional
        Sends the work to Dask: `local`, `slurm`, or a running scheduler's address or file.
    progress : callable, optional
        Is called with the task's name, the files done and their number.
    reword : callable, optional
        Changes each file's error, and each reason of a model, before it is written.
    **options
        The property's own, such as `boundary` and `tol`.

    Returns
    -------
    Screening
    """
    folder, output = Path(folder), Path(output)
    if verify < 0:
        raise InputError(f"cannot verify {verify} structures; give 0 or more")
    given = options if phases is None else {**options, "phases": phases}
    methods = Methods.chosen(property, model, features or {}, given)
    criteria = _criteria(methods, objective, where, densities)
    files = [path.name for path in formats.volumes_in(folder)]
    kind = f"screen {methods.study.card['targets'] if methods.study else methods.solver}"
    check_table(output, kind)
    if str(options.get("device")).startswith("cuda") and not scheduler:
        workers = workers or 1
    verify, shortlist = verify * bool(methods.solver), max(SHORTLIST, 2 * verify)

    with (
        batch_for(output, Compute(scheduler, workers), methods.code) as batch,
        tempfile.TemporaryFile(dir=batch.cache.folder) as store,
    ):
        bounds = not complete and len(files) > max(verify, SHOWN)
        stages = methods.stages(batch, criteria, reading or {}, bounds, len(files) > MANY)
        ranking = Ranking(folder, files, criteria, stages, store, progress)
        ranking.settle(verify, shortlist, complete)
        ranked, units = ranking.ranked(), units_cell(ranking.units)

        def row_of(rank: int, entry: Entry) -> Row:
            if entry.failed:
                return {"file": entry.file, "status": (reword or str)(entry.verdict.status)}
            row = _row(rank, entry, ranking.record(entry), criteria)
            return row | {"reason": (reword or str)(row["reason"] or "")} | units

        if ranked[0].failed:
            raise InputError(
                f"{folder}: none of the {len(ranked)} volumes could be used, the first being "
                f"{ranked[0].file}: {row_of(0, ranked[0])['status']}"
            )
        columns = [*_columns((ranking.record(entry) for entry in ranked), criteria), *units]
        rows = (row_of(*each) for each in enumerate(ranked, 1))
        write_table(output, kind, columns, rows, batch.cache.folder)
        first = enumerate(ranked[: max(verify, SHOWN)], 1)
        best = [row_of(rank, entry) for rank, entry in first if entry.verdict.meets]
    count = [entry.source for entry in ranked].count
    excluded = sum(not (entry.failed or entry.verdict.meets) for entry in ranked)
    return Screening(count("model"), count("solver"), count(""), best, count("bound"), excluded)


def _criteria(
    methods: Methods,
    objective: Objective | str | None,
    where: Where,
    densities: Mapping[int, float] | None,
) -> Criteria:
    """Whatever can be refused before a volume is read, is."""
    targets = methods.study.card["targets"] if methods.study else []
    if objective is None and (methods.gives_stiffness or len(targets) == 1):
        objective = "E_hill" if methods.gives_stiffness else targets[0]
    goal = Objective.named(objective) if isinstance(objective, str) else objective
    pores, materials = methods.pores(), methods.materials()
    solids = {label: each for label, each in materials.items() if label not in pores}
    own: dict[Any, Any] = {n: getattr(each, "density", None) for n, each in materials.items()}
    own = {label: density for label, density in own.items() if density}
    crystals = {label for label in materials if isinstance(label, str)} - {ALL}
    if densities is None and solids and solids.keys() <= own.keys() and not crystals:
        densities = own
    alike = len(set(map(repr, solids.values()))) == 1 and not own
    criteria = Criteria(goal, constraints(where), pores, densities, alike, set(materials))
    if methods.gives_stiffness:
        for quantity in criteria.quantities:
            if not is_of_fractions(quantity):
                quantity.require_elastic()
    elif targets:
        criteria.judge({"source": "model", "fractions": [], "values": dict.fromkeys(targets)})

    if not pores and any(quantity.is_solid_fraction for quantity in criteria.quantities):
        raise InputError(
            f"no label is void, so every {SOLID_FRACTION} is 1; name the share of a label, such "
            f"as fraction_{max((n for n in solids if isinstance(n, int)), default=1)}"
        )
    if densities is None:
        missing = criteria.weighs and bool(solids) and not alike
    else:
        labels = (label for label in solids if isinstance(label, int))
        missing = not all(0 < densities.get(label, 0) < math.inf for label in labels)
        missing |= not all(0 <= density < math.inf for density in densities.values())
    if missing:
        raise InputError(NO_DENSITY)
    return criteria


def _row(rank: int, entry: Entry, record: Row, criteria: Criteria) -> Row:
    verdict = entry.verdict
    cells: Row = {"rank": rank} if verdict.meets else {}
    cells |= {"file": entry.file, "status": verdict.status, "objective": verdict.objective}
    cells |= {key: record.get(key) for key in ("source", "reason", "error", "boundary")}
    cells |= _fraction_cells(record, criteria) | _value_cells(record)
    if "components" in record:
        matrix = unpack(np.array(record["components"]))
        found = tensor_quantities(matrix, shape=record.get("shape", ()))["quantities"]
        shown = MODULI if entry.source == "bound" else CONSTANTS
        cells |= {name: found[name] for name in (*COMPONENTS, *shown)}
    return cells


def _fraction_cells(record: Row, criteria: Criteria) -> Row:
    shares = criteria.fractions(record) if "fractions" in record else {}
    return {key: share for key, share in shares.items() if key != DENSITY or criteria.densities}


def _value_cells(record: Row) -> Row:
    """A study's target may have any name, so one that the table has already gets an ending."""
    cells = {}
    for name, value in record.get("values", {}).items():
        taken = name in (*COLUMNS, *RESERVED, DENSITY) or name.startswith("fraction_")
        cells[f"{name}_value" if taken else name] = value
    for name, ends in record.get("ends", {}).items():
        cells |= dict(zip((f"{name}_lower", f"{name}_upper"), ends, strict=True))
    return cells


def _columns(records: Iterable[Row], criteria: Criteria) -> list[str]:
    values: Row = {}
    fractions: Row = {}
    for record in records:
        values |= _value_cells(record)
        if record.keys() & {"components", "upper"}:
            values |= dict.fromkeys((*COMPONENTS, *CONSTANTS))
        fractions |= _fraction_cells(record, criteria)
    return list(dict.fromkeys([*COLUMNS, *values, *sorted(fractions)]))
