"""How good a candidate is and can be, from whatever is known of it so far."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from voxprop.design.objectives import SOLID_FRACTION, Constraint, Objective, Quantity
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import unpack
from voxprop.physics.elasticity.engineering import constants_of_many
from voxprop.properties.batch import Row
from voxprop.properties.elastic_tensor import tensor_quantities
from voxprop.properties.phases import ALL, Key

DENSITY = "density"
NO_DENSITY = "each solid needs a density above 0; give them by label in `densities`"
_STEP = 0.01  # of a margin, in a finite difference
# A candidate is solved if it could win with a model that is wrong by so many of its intervals. They
# hold nine values in ten, and fewer for a structure unlike those that the model learnt from.
_INTERVALS = 3


class Span(NamedTuple):
    """A quantity's value, and the range in which the solver's lies. A bound is its own value."""

    low: float
    value: float
    high: float

    def widened(self, times: float) -> "Span":
        """With ends so many times as far: above, by a factor if it is skewed as logarithms are."""
        if not math.isfinite(self.value):
            return self
        below, above = self.value - self.low, self.high - self.value
        high = self.value + times * above
        if 0 <= self.low < self.value and above > 1.001 * below:
            high = self.value * (self.high / self.value) ** times
        return Span(self.value - times * below, self.value, high)


UNKNOWN = Span(-math.inf, math.nan, math.inf)


class Verdict(NamedTuple):
    """Of a candidate. In `order` and `hope` the lowest is the best, and so is what is unknown.

    `order` is where it stands by its `objective`, and `hope` where it could at best. It `meets` the
    constraints as far as is known, and is `possible` unless that is ruled out. For `hope` and
    `possible`, a model's intervals count `_INTERVALS` times as wide.
    """

    objective: float
    order: float
    hope: float
    meets: bool
    possible: bool
    status: str


def is_of_fractions(quantity: Quantity | None) -> bool:
    """Whether it follows from the labels' fractions, and so needs neither model nor solver."""
    name = quantity.name.lower() if quantity else ""
    return name in (SOLID_FRACTION, DENSITY) or name.removeprefix("fraction_").isdecimal()


@dataclass(frozen=True)
class Criteria:
    """An objective and constraints. `densities` are by label, and `pores` have none.

    Without `densities` the solid has a density of 1, and has several labels only if they are known
    to be `one_material`. Without a `goal`, judging a record fails with the names to choose from.
    `ALL` stands for each label but 0 that is not `named` in the materials.
    """

    goal: Objective | None
    limits: tuple[Constraint, ...]
    pores: Collection[Key]
    densities: Mapping[Any, float] | None
    one_material: bool = False
    named: Collection[Key] = ()

    @cached_property
    def quantities(self) -> list[Quantity]:
        """All that are named."""
        own = [self.goal.quantity] if self.goal and self.goal.quantity else []
        return own + [limit.quantity for limit in self.limits]

    @cached_property
    def bounded(self) -> list[Quantity]:
        """Those of which an upper bound can rule a candidate out."""
        own = self.goal.quantity if self.goal and not self.goal.lowest else None
        named = [own, *(limit.quantity for limit in self.limits if limit.is_lower_limit)]
        return list(dict.fromkeys(quantity for quantity in named if quantity and quantity.rises))

    @property
    def weighs(self) -> bool:
        """Whether it needs the density."""
        named = any(quantity.name.lower() == DENSITY for quantity in self.quantities)
        return named or bool(self.goal and self.goal.per_mass)

    def fractions(self, record: Row) -> dict[str, float]:
        """`solid_fraction`, `density`, and `fraction_1` and so on for the labels that occur."""
        shares = dict(record["fractions"])
        keys = {n: ALL if n and ALL in self.named and n not in self.named else n for n in shares}
        solids = {n: share for n, share in shares.items() if keys[n] not in self.pores}
        if len(solids) > 1 and self.weighs and not (self.densities or self.one_material):
            raise InputError(NO_DENSITY)
        given = self.densities or dict.fromkeys(solids, 1.0)
        densities = {n: given[key] for n in shares for key in (keys[n], n) if key in given}
        if unnamed := solids.keys() - densities.keys():
            raise InputError(f"label {min(unnamed)} has no density; give it one in `densities`")
        return {
            SOLID_FRACTION: float(sum(solids.values())),
            DENSITY: float(sum(share * densities.get(n, 0) for n, share in shares.items())),
            **{f"fraction_{label}": share for label, share in shares.items()},
        }

    def judge(self, record: Row) -> Verdict:
        """`record` is from a function of `candidates`."""
        if not (goal := self.goal):
            names = ", ".join([*record.get("values", ()), SOLID_FRACTION])
            raise InputError(f"`objective` is missing; choose one of {names}")
        span = self._span(goal, record).widened(_INTERVALS)
        order, hope = (span.value, span.low) if goal.lowest else (-span.value, -span.high)
        fails, doubts, possible = [], [], True
        for limit in self.limits:
            found = self._span(Objective.named(limit.quantity.name), record)
            ends = limit.holds(found.low), limit.holds(found.high)
            wide = found.widened(_INTERVALS)
            possible &= limit.holds(wide.low) or limit.holds(wide.high)
            if not any(ends) or (math.isfinite(found.low) and not limit.holds(found.value)):
                fails.append(str(limit))
            elif not all(ends):
                doubts.append(str(limit))
        status = f"may fail {' and '.join(doubts)}" if doubts else "ok"
        if fails:
            status = f"fails {' and '.join(fails)}"
        elif math.isnan(hope):
            status = "the objective is undefined"
        if math.isnan(hope):
            return Verdict(math.nan, math.inf, math.inf, False, False, status)
        if hope == -math.inf:
            order = hope if possible else math.inf
        return Verdict(span.value, order, hope, not fails, possible, status)

    def _span(self, measure: Objective, record: Row) -> Span:
        if "source" not in record:
            return UNKNOWN
        quantity, shares = measure.quantity, self.fractions(record)
        values = record.get("values", {})
        if quantity and is_of_fractions(quantity) and quantity.name not in values:
            span = Span(*[shares.get(quantity.name.lower(), 0.0)] * 3)
        elif "components" in record:
            return _of_stiffness(measure, record, shares[SOLID_FRACTION], shares[DENSITY])
        elif "upper" in record:
            bound = record["upper"].get(quantity.name) if quantity else None
            span = UNKNOWN if bound is None else Span(-math.inf, bound, bound)
        elif quantity:
            value, ends = quantity.among(values), record.get("ends")
            low, high = (
                quantity.among({k: v[side] for k, v in ends.items()}) if ends else value
                for side in (0, 1)
            )
            span = Span(low, value, high) if low <= high else Span(value, value, value)
        else:
            raise InputError("this objective needs a stiffness; name a quantity in `objective`")
        mass = shares[DENSITY] if measure.per_mass else 1
        return Span(*(end / (mass or 1) for end in span))


def _of_stiffness(measure: Objective, record: Row, solid_fraction: float, density: float) -> Span:
    matrix, quantity = unpack(np.array(record["components"])), measure.quantity
    if quantity and 1 in (shape := record.get("shape", ())):
        _require_in_plane(quantity, shape)
    if record["source"] == "bound":
        if not (quantity and quantity.rises):
            return UNKNOWN
        bound = measure(matrix, solid_fraction, density)
        return Span(-math.inf, bound, bound)
    value, spread = measure(matrix, solid_fraction, density), 0.0
    if "margins" in record:
        # The components' intervals are carried through to first order, and added in quadrature.
        moved = matrix + _STEP * unpack(np.diag(record["margins"]))
        if quantity and quantity.constant and np.linalg.eigvalsh(moved).min() > 0:
            mass = (density or 1) if measure.per_mass else 1
            others = constants_of_many(moved / mass)[quantity.constant]
        else:
            others = np.array([measure(each, solid_fraction, density) for each in moved])
        spread = float(np.linalg.norm(np.nan_to_num(others - value))) / _STEP
    return Span(value - spread, value, value + spread)


def _require_in_plane(quantity: Quantity, shape: Sequence[int]) -> None:
    """The rest of a 2D image's tensor is only that of a prism."""
    every = tensor_quantities(np.eye(6), shape=shape)["quantities"]
    pair = sorted(quantity.component or ())
    name = f"C{pair[0] + 1}{pair[1] + 1}" if pair else quantity.constant
    across = any(np.equal(shape, 1) & np.not_equal(quantity.direction or 0, 0))
    if across or (name and every[name] is None):
        known = ", ".join(name for name, value in every.items() if value is not None)
        raise InputError(f"a 2D image has no {quantity.name}; choose one of {known}")
