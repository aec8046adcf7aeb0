"""What a screening or a design seeks: an objective, and constraints, on named quantities."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.tensors import engineering_constants, relative_error, young_modulus

MODULI = ("E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy", "K_hill", "G_hill", "E_hill")
POISSON_RATIOS = (*(f"nu_{a}{b}" for a, b in permutations("xyz", 2)), "nu_hill")
CONSTANTS = (*MODULI, *POISSON_RATIOS)
SOLID_FRACTION = "solid_fraction"
_RELATIONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_TYPESET = str.maketrans({"≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-"})


@dataclass(frozen=True)
class Quantity:
    """A number of a structure, by its name.

    Those of a stiffness follow from its matrix and solid fraction, by a call: a component (`C11`),
    an engineering constant (`E_x`, `nu_xy`, `K_hill`), Young's modulus along a direction
    (`E:1,1,0`) and `solid_fraction`. Any other is looked up in a result, with `among`.
    """

    name: str

    def __call__(self, matrix: np.ndarray, solid_fraction: float = math.nan) -> float:
        """Its value for a Voigt stiffness, shape (6, 6).

        A modulus that the structure lacks is 0, and an undefined Poisson's ratio is NaN.
        """
        if self.is_solid_fraction:
            return solid_fraction
        if component := self.component:
            return float(matrix[component])
        if constant := self.constant:
            value = engineering_constants(matrix)[constant]
            return (0.0 if constant in MODULI else math.nan) if value is None else value
        if direction := self.direction:
            return young_modulus(matrix, np.array(direction))
        raise InputError(
            f"the quantity {self.name!r} is not understood; give a component from C11 to C66, a "
            f"direction as in E:1,1,0, or one of {', '.join(CONSTANTS)}, {SOLID_FRACTION}"
        )

    def among(self, quantities: Mapping[str, Any]) -> float:
        """Its value in a result's quantities, or NaN. Case matters only if it tells two apart."""
        alike = [name for name in quantities if name.lower() == self.name.lower()]
        if self.name not in alike and len(alike) != 1:
            raise InputError(
                f"there is no quantity {self.name!r}; choose one of {', '.join(quantities)}"
            )
        value = quantities[self.name if self.name in alike else alike[0]]
        return math.nan if value is None else float(value)

    def require_elastic(self) -> None:
        """Raise `InputError` unless it follows from a stiffness and a solid fraction."""
        self(np.eye(6))

    @property
    def is_solid_fraction(self) -> bool:
        return self.name.lower() == SOLID_FRACTION

    @property
    def constant(self) -> str | None:
        """The engineering constant that it is, as `engineering_constants` spells it."""
        return {name.lower(): name for name in CONSTANTS}.get(self.name.lower())

    @property
    def rises(self) -> bool:
        """Whether it never falls when a positive semi-definite matrix is added to the stiffness.

        An upper bound on the stiffness then gives an upper bound on it. That holds for the moduli
        and the diagonal components, and not for Poisson's ratios or the other components.
        """
        if component := self.component:
            return component[0] == component[1]
        return self.constant in MODULI or self.direction is not None

    @property
    def component(self) -> tuple[int, int] | None:
        """Its row and column in a Voigt matrix, if it is a component."""
        match = re.fullmatch(r"c([1-6])([1-6])", self.name.lower())
        return (int(match[1]) - 1, int(match[2]) - 1) if match else None

    @property
    def direction(self) -> tuple[float, float, float] | None:
        """The vector in a name such as `E:1,1,0`."""
        kind, _, numbers = self.name.lower().partition(":")
        try:
            x, y, z = map(float, numbers.split(","))
        except ValueError:
            return None
        return (x, y, z) if kind == "e" and 0 < math.hypot(x, y, z) < math.inf else None


@dataclass(frozen=True)
class Objective:
    """A number of which the highest, or the `lowest`, is best.

    Attributes
    ----------
    value : callable
        From a Voigt stiffness, shape (6, 6), to the number. A `Quantity` serves any property.
    lowest : bool
        The lowest value is the best.
    per_mass : bool
        The stiffness, or another property's quantity, is divided by the structure's density.
    """

    value: Callable[[np.ndarray], float]
    lowest: bool = False
    per_mass: bool = False

    @classmethod
    def named(cls, name: str, *, lowest: bool = False, per_mass: bool = False) -> "Objective":
        """A `Quantity`, such as `C11`, `E_x`, `E:1,1,0`, `nu_xy`, `solid_fraction` or `K_xx`."""
        quantity = Quantity(name.strip())
        if per_mass and (quantity.is_solid_fraction or quantity.constant in POISSON_RATIOS):
            raise InputError(f"{quantity.name} has no value per unit mass; leave out `per_mass`")
        return cls(quantity, lowest, per_mass)

    @classmethod
    def closest_to(cls, target: np.ndarray) -> "Objective":
        """The relative Frobenius distance to a Voigt matrix."""
        if np.shape(target) != (6, 6) or not 0 < np.linalg.norm(target) < math.inf:
            raise InputError("the target is no stiffness; give six rows of six numbers, not all 0")
        if relative_error(target.T, target) > 1e-3:
            raise InputError("the target is not symmetric; give the whole Voigt matrix")
        return cls(lambda matrix: float(relative_error(matrix, target)), lowest=True)

    @property
    def quantity(self) -> Quantity | None:
        """What it names, unless it is a function."""
        return self.value if isinstance(self.value, Quantity) else None

    def __call__(
        self, matrix: np.ndarray, solid_fraction: float, density: float | None = None
    ) -> float:
        """Its value for a Voigt stiffness. The `density` defaults to the solid fraction."""
        if self.per_mass:
            matrix = matrix / ((solid_fraction if density is None else density) or 1)
        return self.quantity(matrix, solid_fraction) if self.quantity else self.value(matrix)


@dataclass(frozen=True)
class Constraint:
    """A limit on a quantity. The `relation` is one of <, <=, > and >=."""

    quantity: Quantity
    relation: str
    limit: float

    @property
    def is_lower_limit(self) -> bool:
        return self.relation.startswith(">")

    def holds(self, value: float) -> bool:
        """Whether this value of the quantity meets it. NaN meets none."""
        return bool(_RELATIONS[self.relation](value, self.limit))

    def opposes(self, other: "Constraint") -> bool:
        """Whether the two limit one quantity from opposite sides."""
        same = self.quantity.name.lower() == other.quantity.name.lower()
        return same and self.is_lower_limit != other.is_lower_limit

    def slack(self, value: float) -> float:
        """How far inside the limit the value lies, in the quantity's unit; negative outside."""
        return value - self.limit if self.is_lower_limit else self.limit - value

    def __str__(self) -> str:
        return f"{self.quantity.name}{self.relation}{self.limit:.12g}"


Where = str | Constraint | Iterable[str | Constraint]


def constraints(where: Where) -> tuple[Constraint, ...]:
    """Parse limits such as `E_z>=5`, `0.3>solid_fraction` or `-0.32<=nu_xy<=-0.28`.

    A range gives two constraints. The text is never evaluated as code.
    """
    if isinstance(where, Constraint):
        return (where,)
    if not isinstance(where, str):
        return tuple(found for each in where for found in constraints(each))
    parts = [part.strip() for part in re.split("([<>]=?)", where.translate(_TYPESET))]
    terms, relations = parts[::2], parts[1::2]
    numbers = [_number(term) for term in terms]
    shape = ["name" if number is None else "number" for number in numbers]
    understood = (["name", "number"], ["number", "name"], ["number", "name", "number"])
    if shape not in understood or not all(terms) or "=" in "".join(terms):
        raise InputError(
            f"the constraint {where!r} is not understood; write a quantity, <, <=, > or >= and a "
            "number, in quotes, as in 'E_z>=5', or a range, as in '0.2<=solid_fraction<=0.3'"
        )
    at = shape.index("name")
    quantity, found = Quantity(terms[at]), []
    for place, number in enumerate(numbers):
        if number is not None and place < at:
            mirrored = relations[place].translate(str.maketrans("<>", "><"))
            found.append(Constraint(quantity, mirrored, number))
        elif number is not None:
            found.append(Constraint(quantity, relations[at], number))
    if len(found) == 2 and not all(a.holds((found[0].limit + found[1].limit) / 2) for a in found):
        raise InputError(f"the range {where!r} holds no value; write it as in '0.2<=name<=0.3'")
    return tuple(found)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def read_target(file: Path) -> np.ndarray:
    """A matrix from .npy, from JSON as `voxprop stiffness --json` prints it, or from text."""
    try:
        if file.suffix.lower() == ".npy":
            return np.load(file).astype(float)
        if file.suffix.lower() == ".json":
            values = json.loads(file.read_bytes())
            return np.array(values["stiffness"] if isinstance(values, dict) else values, float)
        delimiter = "," if file.suffix.lower() == ".csv" else None
        return np.loadtxt(file, delimiter=delimiter, encoding="utf-8-sig")
    except (EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{file} holds no matrix; give the output of `voxprop stiffness --json`, or six rows "
            "of six numbers with decimal points, between spaces or, in a .csv file, commas"
        ) from None
