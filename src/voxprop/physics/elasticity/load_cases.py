"""The loads under which a volume is solved."""

from dataclasses import dataclass

import numpy as np

from voxprop.physics.elasticity.tensors import VOIGT


@dataclass(frozen=True, eq=False)
class LoadCase:
    """The displacement is that of a uniform strain, plus a fluctuation that is solved for.

    Attributes
    ----------
    strain : ndarray, shape (6,)
        In Voigt order, with engineering shear.
    held : ndarray of bool, shape (3, 3), optional
        Dirichlet conditions: where `held[axis, component]` is set, that component of the
        fluctuation is zero on both faces across the axis. Elsewhere the faces are free of
        traction. Without it the fluctuation is periodic.
    """

    name: str
    strain: np.ndarray
    held: np.ndarray | None = None


def _mixed(name: str, strain: np.ndarray) -> LoadCase:
    """Faces hold their normal displacement, but those of a shear hold their tangential ones."""
    sheared = [name[0] != name[1] and axis in name for axis in "xyz"]
    return LoadCase(name, strain, np.eye(3, dtype=bool) ^ np.array(sheared)[:, None])


UNIT_STRAINS = tuple(map(LoadCase, VOIGT, np.eye(6, dtype=np.float32)))
# Mixed uniform conditions (Pahr and Zysset 2008, doi:10.1007/s10237-007-0109-7).
MIXED_STRAINS = tuple(_mixed(case.name, case.strain) for case in UNIT_STRAINS)


def carried_cases(carried: np.ndarray, periodic: bool) -> list[LoadCase]:
    """The fewest cases that span the projector `carried`. Other strains cost no energy."""
    if np.isin(carried.diagonal(), (0, 1)).all():  # as in every scan
        cases = UNIT_STRAINS if periodic else MIXED_STRAINS
        return [case for case, share in zip(cases, carried.diagonal(), strict=True) if share]
    values, vectors = np.linalg.eigh(carried)
    strains = vectors.T[values > 0.5].astype(np.float32)
    return [LoadCase(f"oblique {n}", strain) for n, strain in enumerate(strains, 1)]
