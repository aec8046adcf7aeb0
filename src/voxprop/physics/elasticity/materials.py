"""Elastic materials, and their assignment to the labels of a volume."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.tensors import dyad, rotate
from voxprop.physics.phases import (
    as_numbers,
    assign_materials,
    symmetric_matrix,
    unit_vector,
    within,
)

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

# Marks a fluid: the Poisson's ratio at which G is a millionth of K. No user types it.
_FLUID = (3 - 2e-6) / (6 + 2e-6)


class Constants:
    """What a label is made of: a `Material` or a `graded.PowerLaw`.

    It is a frozen dataclass that is shown, stored and compared by the fields that were given.
    """

    @property
    def constants(self) -> dict[str, Any]:
        """The keywords that make it, as plain numbers and lists. Defaults are left out."""
        declared: Any = fields(self)  # type: ignore[arg-type]
        given = ((field.name, getattr(self, field.name), field.default) for field in declared)
        plain = ((name, np.asarray(value).tolist(), default) for name, value, default in given)
        return {k: value for k, value, default in plain if not np.array_equal(value, default)}

    def __repr__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.constants.items())
        return f"{type(self).__name__}({keywords})"

    @property
    def is_void(self) -> bool:
        return False

    def _keep(self, **values: Any) -> None:
        vars(self).update(values)


class Material(Constants):
    """A linear elastic material.

    Attributes
    ----------
    matrix : ndarray, shape (6, 6)
        Its stiffness in the sample's axes, in Voigt order with engineering shear strain.
    alpha, density
        The coefficient of thermal expansion and the mass density, or None if they are not given.
    """

    matrix: np.ndarray
    alpha: Any
    density: float | None

    def __post_init__(self) -> None:
        if self.density is not None:
            within("density", self.density, 0)
        if self.alpha is not None:
            self._keep(alpha=as_numbers("alpha", self.alpha, *self._alpha_shapes))
            if np.ndim(self.alpha) == 2:
                symmetric_matrix("alpha", self.alpha, 3, definite=False)

    _alpha_shapes: tuple[tuple[int, ...], ...] = ((),)

    @property
    def expansion(self) -> np.ndarray | None:
        """The thermal strain of one degree in the sample's axes, shape (3, 3), or None."""
        if self.alpha is None:
            return None
        return np.array(self.alpha) if np.ndim(self.alpha) == 2 else np.eye(3) * self.alpha

    def rotated(self, rotation: "Rotation") -> "Material":
        """This material after `rotation` has turned its axes into the sample's."""
        turn, alpha = _as_matrix(rotation), self.alpha
        if np.ndim(alpha):
            alpha = turn @ self.expansion @ turn.T
        return Anisotropic(rotate(self.matrix, turn), alpha=alpha, density=self.density)


@dataclass(frozen=True, repr=False)
class Isotropic(Material):
    """An isotropic solid. `from_moduli` makes one from K and G, or a fluid.

    Parameters
    ----------
    E : float
        Young's modulus, in any unit. Zero is void.
    nu : float
        Poisson's ratio, above -1 and below 0.5.
    alpha : float, optional
        The linear coefficient of thermal expansion.
    density : float, optional
        The mass density.
    yield_stress : float, optional
        Von Mises's, in the unit of E. Without one the solid stays elastic.
    hardening : float
        The slope of the yield stress over the equivalent plastic strain, in the unit of E.
    """

    E: float
    nu: float
    alpha: float | None = None
    density: float | None = None
    yield_stress: float | None = None
    hardening: float = 0.0

    def __post_init__(self) -> None:
        if not (self.E == 0 or 1e-30 <= self.E <= 1e30):
            raise InputError(f"E={self.E:g} is no Young's modulus; give 0, or 1e-30 to 1e30")
        check_poisson(self.nu)
        super().__post_init__()
        within("hardening", self.hardening, 0)
        if self.yield_stress is not None:
            within("yield_stress", self.yield_stress, 1e-30)
        elif self.hardening:
            raise InputError("a solid hardens only once it yields; give its yield_stress too")

    @staticmethod
    def from_moduli(K: float, G: float, **others: Any) -> "Isotropic":
        """From the bulk and the shear modulus. G=0 is a fluid, which gets a trace of shear."""
        within("K", K, 1e-24)
        if not within("G", G, 0):
            return Isotropic(K * (3 - 6 * _FLUID), _FLUID, **others)
        return Isotropic(9 * K * G / (3 * K + G), (3 * K - 2 * G) / (6 * K + 2 * G), **others)

    @property
    def is_void(self) -> bool:
        return not self.E

    @property
    def is_fluid(self) -> bool:
        return self.nu == _FLUID and not self.is_void

    @property
    def lame(self) -> tuple[float, float]:
        """Lamé's constants, lambda and mu."""
        mu = self.E / (2 * (1 + self.nu))
        return 2 * mu * self.nu / (1 - 2 * self.nu), mu

    @property
    def spencer(self) -> tuple[float, ...]:
        return *self.lame, 0, 0, 0

    @property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        lam, mu = self.lame
        return _cubic(lam + 2.0 * mu, lam, mu)

    def rotated(self, rotation: "Rotation") -> "Isotropic":
        return self

    def __str__(self) -> str:
        if self.is_fluid:
            return f"fluid, K={self.E / (3 - 6 * self.nu):g}"
        return f"E={self.E:g}, nu={self.nu:g}" if self.E else "void"


@dataclass(frozen=True, repr=False)
class Cubic(Material):
    """A cubic crystal whose axes are x, y and z. `alpha` and `density` are as for `Isotropic`.

    Parameters
    ----------
    C11, C12, C44 : float
        Its Voigt stiffnesses, in any one unit.
    """

    C11: float
    C12: float
    C44: float
    alpha: float | None = None
    density: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        symmetric_matrix(f"the stiffness of {self!r}", self.matrix, 6)

    @property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        return _cubic(self.C11, self.C12, self.C44)

    def __str__(self) -> str:
        return f"cubic, C11={self.C11:g}, C12={self.C12:g}, C44={self.C44:g}"


@dataclass(frozen=True, repr=False)
class TransverselyIsotropic(Material):
    """A fibre, a tow or a hexagonal crystal: isotropic about one axis.

    Parameters
    ----------
    E_axial, E_transverse : float
        Young's moduli along the axis and across it, in any one unit.
    nu_axial : float
        The contraction across the axis under a pull along it.
    nu_transverse : float
        Poisson's ratio in the plane across the axis.
    G_axial : float
        The shear modulus in a plane that holds the axis.
    axis : three floats
        Its direction, of any length. A field of `directions` takes its place.
    alpha : float or two floats, optional
        The coefficients of thermal expansion along the axis and across it.
    density : float, optional
        The mass density.
    """

    E_axial: float
    E_transverse: float
    nu_axial: float
    nu_transverse: float
    G_axial: float
    axis: tuple[float, float, float] = (0, 0, 1)
    alpha: float | tuple[float, float] | None = None
    density: float | None = None

    _alpha_shapes = (), (2,)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(axis=as_numbers("axis", self.axis, (3,)))
        unit_vector("axis", self.axis)
        for name in "E_axial", "E_transverse", "G_axial":
            within(name, getattr(self, name), 1e-30)
        if not (self.nu_transverse > -1 and self._determinant > 0):
            raise InputError(
                f"the stiffness of {self!r} is not positive definite; give a nu_transverse above "
                "-1 and below 1 - 2 nu_axial² E_transverse / E_axial"
            )

    @property
    def _determinant(self) -> float:
        return 1 - self.nu_transverse - 2 * self.nu_axial**2 * self.E_transverse / self.E_axial

    @property
    def spencer(self) -> tuple[float, float, float, float, float]:
        """Spencer's lambda, mu_T, alpha, beta and 2 (mu_L - mu_T), which `laws.fibre` defines."""
        plane_bulk = self.E_transverse / (2 * self._determinant)
        mu = self.E_transverse / (2 * (1 + self.nu_transverse))
        lam, coupling = plane_bulk - mu, 2 * self.nu_axial * plane_bulk
        axial = self.E_axial + 2 * self.nu_axial * coupling
        beta = axial + lam - 2 * coupling + 2 * mu - 4 * self.G_axial
        return lam, mu, coupling - lam, beta, 2 * (self.G_axial - mu)

    @property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        (lam, mu, alpha, beta, shear), n = self.spencer, unit_vector("axis", self.axis)
        along, sheared = dyad(n, n), dyad(n, np.eye(3))
        coupling = alpha * np.outer(along, [1, 1, 1, 0, 0, 0])
        fibres = beta * np.outer(along, along) + 2 * shear * sheared.T @ sheared
        return _cubic(lam + 2 * mu, lam, mu) + coupling + coupling.T + fibres

    @property
    def expansion(self) -> np.ndarray | None:
        if self.alpha is None:
            return None
        (along, across), n = np.broadcast_to(self.alpha, 2), unit_vector("axis", self.axis)
        return across * np.eye(3) + (along - across) * np.outer(n, n)

    def rotated(self, rotation: "Rotation") -> "TransverselyIsotropic":
        return replace(self, axis=_as_matrix(rotation) @ self.axis)

    def __str__(self) -> str:
        return f"transversely isotropic, E={self.E_axial:g} along, {self.E_transverse:g} across"


@dataclass(frozen=True, repr=False, eq=False)
class Anisotropic(Material):
    """Any linear elastic solid.

    Parameters
    ----------
    matrix : array, shape (6, 6)
        Its stiffness in Voigt order xx, yy, zz, yz, xz, xy, with engineering shear strain. It
        must be symmetric and positive definite.
    alpha : float, three floats or array of shape (3, 3), optional
        The thermal expansion: the same in all directions, along x, y and z, or the tensor.
    density : float, optional
        The mass density.
    """

    matrix: np.ndarray
    alpha: Any = None
    density: float | None = None

    _alpha_shapes = (), (3,), (3, 3)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(matrix=symmetric_matrix("the stiffness `matrix`", self.matrix, 6))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Anisotropic) and self.constants == other.constants

    def __hash__(self) -> int:
        return hash((self.matrix + 0.0).tobytes())

    def __str__(self) -> str:
        return "anisotropic"


def _cubic(c11: float, c12: float, c44: float) -> np.ndarray:
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = c12
    np.fill_diagonal(matrix, [c11] * 3 + [c44] * 3)
    return matrix


def check_poisson(nu: float) -> None:
    if not -1 < nu < 0.5:
        raise InputError(
            f"nu={nu:g} is no Poisson's ratio of a compressible solid; give a nu above -1 and "
            "below 0.5, such as 0.4999 for rubber, or K and G=0 for a fluid"
        )


def _as_matrix(rotation: "Rotation") -> np.ndarray:
    """A rotation's matrix is taken too."""
    turn = np.asarray(rotation.as_matrix() if hasattr(rotation, "as_matrix") else rotation)
    if turn.shape != (3, 3) or abs(turn @ turn.T - np.eye(3)).max() > 1e-5:
        raise InputError("this is no single rotation; give one scipy.spatial.transform.Rotation")
    return turn


VOID = Isotropic(E=0.0, nu=0.0)
Phases = Mapping[Any, Constants] | Constants


def has_fibres(materials: Iterable[Any]) -> bool:
    """Whether a field of directions would turn any of them."""
    return any(isinstance(material, TransverselyIsotropic) for material in materials)


def are_plain(phases: Any) -> bool:
    """Whether each label is named, and is an isotropic solid or void. Estimates need that."""
    return isinstance(phases, Mapping) and all(
        isinstance(material, Isotropic) and not (material.is_fluid or isinstance(label, str))
        for label, material in phases.items()
    )


def assign(labels: Iterable[int], phases: Phases) -> dict[int, Any]:
    """The material of each label. Label 0, if not named, is void; any other must be named."""
    assert isinstance(phases, Mapping), "a measurement gets its materials by label"
    for label, material in phases.items():
        if not isinstance(material, Constants):
            raise InputError(
                f"label {label} has {material!r}, which is no material; give one as "
                "voxprop.Isotropic(E=70, nu=0.33)"
            )
    return assign_materials(labels, phases, VOID)
