"""A designed cell, with its stiffness from the solver and the verdict on its goal."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from voxprop.design.delivery import MARGIN, Delivered
from voxprop.design.goal import Goal
from voxprop.morphology.connectivity import pieces
from voxprop.properties.display import Picture, Table, number_text
from voxprop.properties.elastic_tensor import matrix_table
from voxprop.properties.resolution import Resolution
from voxprop.properties.stiffness import Stiffness
from voxprop.runtime.progress import Progress


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Design(Stiffness):
    """The `Stiffness` of a designed cell's surface. `solid_fraction` is a quantity too.

    `volume` has the cell's voxels, from which `save` writes that surface as an STL file.

    Attributes
    ----------
    missed : tuple of str
        `target` if that is not met, each constraint that does not hold, and `closed_pores` if
        forbidden ones are left. Empty on success.
    target : ndarray of shape (6, 6), or None
    target_error : float or None
        The distance to the target over the target's size, in the Frobenius norm.
    within : float or None
        The largest `target_error` that counts as met.
    objective : dict or None
        Its `name`, whether the `lowest` is best, and the cell's `value`.
    constraints : dict of str to float
        The cell's value of each constraint's quantity.
    search : dict
        The settings of the search, such as `min_feature` and `seed`.
    """

    missed: tuple[str, ...]
    target: np.ndarray | None
    target_error: float | None
    within: float | None
    objective: dict[str, Any] | None
    constraints: dict[str, float]
    search: dict[str, Any]

    def title(self) -> str:
        return "Designed cell" + ", which misses its goal" * bool(self.missed)

    def method(self) -> dict[str, str]:
        settings = {name.replace("_", " "): _in_words(value) for name, value in self.search.items()}
        solved = {"solved as": "the surface of its STL file, at twice the resolution"}
        return settings | solved | super().method()

    def tables(self) -> list[Table]:
        rows = []
        if self.target_error is not None:
            aim = f"target within {100 * (self.within or 0):g}%"
            rows.append([aim, f"{100 * self.target_error:.3g}%", self._verdict("target")])
        if self.objective:
            aim = f"{'lowest' if self.objective['lowest'] else 'highest'} {self.objective['name']}"
            rows.append([aim, number_text(self.objective["value"]), ""])
        rows += [[c, number_text(value), self._verdict(c)] for c, value in self.constraints.items()]
        target = [] if self.target is None else [matrix_table(self.target, "target")]
        return [Table(rows, header=False, title="goal"), *target, *super().tables()]

    def details(self) -> dict[str, Any]:
        own = (field.name for field in fields(self)[len(fields(Stiffness)) :])
        added = {name: getattr(self, name) for name in ("solid_fraction", *own)}
        return super().details() | added | {"met": not self.missed}

    def headline(self) -> dict[str, float]:
        aim = {} if self.target_error is None else {"target_error": self.target_error}
        if self.objective:
            aim[self.objective["name"]] = self.objective["value"]
        return aim | {"solid_fraction": self.solid_fraction} | super().headline()

    def pictures(self) -> list[Picture]:
        return self._solved().pictures()

    def with_fields(self) -> "Design":
        solved: Any = self._solved().with_fields()
        return replace(self, load=solved.load, fields=solved.fields)

    def with_sampling(self, progress: Progress | None = None) -> "Design":
        """The cell repeats exactly, so it has no sampling uncertainty."""
        return self

    def _solved(self) -> Stiffness:
        return Stiffness(**{field.name: getattr(self, field.name) for field in fields(Stiffness)})

    def _verdict(self, aim: str) -> str:
        return "missed" if aim in self.missed else "met"


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name} {_in_words(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return number_text(value) if isinstance(value, float) else str(value)


def judged(
    goal: Goal, cell: Delivered, search: dict[str, Any], may_have_pores: bool = True
) -> Design:
    from voxprop.design.pores import closed_pores  # loads numba

    state, solved, volume = cell.state, cell.surface, cell.voxels.volume
    values, missed, objective = goal.values(state).tolist(), goal.missed(state), None
    if goal.objective:
        name = goal.objective.quantity.name if goal.objective.quantity else "objective"
        name += " per mass" * goal.objective.per_mass
        objective = {"name": name, "lowest": goal.objective.lowest, "value": values[-1]}
    closed = float(closed_pores(volume.labels != 0).mean())
    missed += ("closed_pores",) * bool(closed and not may_have_pores)
    notes = _cell_notes(cell, closed) + solved.notes
    if missed:
        aims = " and ".join("the target" if aim == "target" else aim for aim in missed)
        notes = (f"This is the best cell that was found, and it misses {aims}.", *notes)
    own: dict[str, Any] = {
        "volume": volume,
        "quantities": {**solved.quantities, "solid_fraction": cell.solid_fraction},
        "fractions": {0: 1 - cell.solid_fraction, goal.label: cell.solid_fraction},
        "notes": notes,
        "known_resolution": Resolution(
            MARGIN.shares({"tensor": cell.distance}),
            remedy="A cell of more voxels, with wider features, would reduce it.",
        ),
    }
    return Design(
        **vars(solved) | own,
        missed=missed,
        target=goal.target,
        target_error=goal.target_error(state),
        within=None if goal.target is None else goal.within,
        objective=objective,
        constraints=dict(zip(map(str, goal.constraints), values, strict=False)),
        search=search,
    )


def _cell_notes(cell: Delivered, closed: float) -> tuple[str, ...]:
    """What matters to whoever prints it. `closed` is the fraction of closed pores."""
    solid = cell.voxels.volume.labels != 0
    notes = [
        f"The values hold for the cell's STL file. Its voxels, as other formats have them, are "
        f"{solid.mean():.1%} solid, and their tensor is {cell.distance:.1%} from this one."
    ]
    if closed:
        notes.append(
            f"Closed pores take up {100 * closed:.2g}% of the cell, and would trap a "
            "printer's powder or resin; `closed_pores=False` forbids them."
        )
    if (parts := pieces(solid, periodic=False).count) > 1:
        notes.append(
            f"The solid is one network when the cell is repeated, but one cell has {parts} pieces."
        )
    return tuple(notes)
