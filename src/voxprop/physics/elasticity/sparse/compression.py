"""A compression test between two rigid platens, with free sides."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from voxprop.physics.devices import CPU, require_room
from voxprop.physics.elasticity.contacts import joined_pieces
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.solids import ELEMENTS, Moduli, solid_phases, too_soft
from voxprop.physics.elasticity.sparse.cell import Sizes, SparseCell
from voxprop.physics.linalg.cg import Spectrum, conjugate_gradients
from voxprop.runtime.progress import Progress, converged_share
from voxprop.runtime.threads import ThreadPool
from voxprop.volume import Volume

# Below this share of the softest phase's energy under a uniform strain, the solid is a mechanism.
MECHANISM = 1e-9
FIELD_BYTES = 52  # a voxel: the stress, the strain and the effective strain


@dataclass(frozen=True, eq=False)
class Compressed:
    """The response to a unit compressive strain along the axis.

    Attributes
    ----------
    modulus : float
        The force over the box's cross-section, in the unit of E.
    effective_strains : ndarray, shape (n,)
        sqrt(2 U / E) from the strain energy density U at the centre of each `loaded` voxel.
    loaded : ndarray of bool, shape (x, y, z)
        The pieces of solid that join the platens.
    """

    modulus: float
    error: float
    steps: int
    effective_strains: np.ndarray
    loaded: np.ndarray
    fields: ElasticFields | None


def platen_case(axis: int, bonded: bool) -> LoadCase:
    """Sliding platens hold the displacement along the axis, and bonded ones all three."""
    held = np.zeros((3, 3), bool)
    held[axis] = bonded or np.arange(3) == axis
    return LoadCase("xyz"[axis], -np.eye(6, dtype=np.float32)[axis], held)


def between_platens(
    volume: Volume,
    materials: Mapping[int, Isotropic],
    axis: int,
    bonded: bool,
    element: str,
    tol: float,
    threads: int,
    fields: bool,
    progress: Progress,
) -> Compressed:
    """`materials` has each label of the sample. The rest is as for `compress`."""
    labels, mask = volume.labels, volume.mask
    if mask is not None:
        labels = np.where(mask, labels, labels[mask][0])
    phase, solids = solid_phases(labels, materials)
    del labels
    if mask is not None:
        phase *= mask
    loaded = _joining(phase > 0, axis)
    if not loaded.any():
        return Compressed(0.0, 0.0, 0, np.zeros(0), loaded, None)
    phase *= loaded
    needed = Sizes.of(loaded, volume.voxel_size).bytes_needed(1) + 4 * phase.size
    require_room(CPU, phase.shape, max(needed, fields * (needed / 4 + FIELD_BYTES * phase.size)), 0)

    moduli = Moduli.of(solids)
    if not moduli.firm[1:].all() and not _joining(moduli.firm[phase], axis).any():
        raise too_soft()
    floor, unit = moduli.softest, moduli.unit

    with ThreadPool(threads) as pool:
        case = platen_case(axis, bonded)
        cell = SparseCell(phase, moduli.lame, volume.voxel_size, ELEMENTS[element], pool, [case])
        least = MECHANISM * floor * np.count_nonzero(loaded) / loaded.size
        energy, excess, steps = _solve(cell, Spectrum(floor, voids=True), least, tol, progress)
        strain = cell.strains()
        del cell
    progress(1.0)
    if energy <= least:
        return Compressed(0.0, 0.0, steps, np.zeros(0), loaded, None)

    phases, (lam, mu) = phase[loaded], moduli.lame * np.float32(unit)
    stress = strain * mu[phases]
    stress[:3] *= 2
    stress[:3] += lam[phases] * strain[:3].sum(0)
    young = np.array([0, *(solid.E for solid in solids)], np.float32)[phases]
    effective = np.sqrt(np.maximum(np.einsum("kn,kn->n", stress, strain), 0) / young)
    kept = ElasticFields(in_box(stress.T, loaded), in_box(strain.T, loaded)) if fields else None
    return Compressed(energy * unit, excess / (energy - excess), steps, effective, loaded, kept)


def _solve(
    cell: SparseCell, spectrum: Spectrum, least: float, tol: float, progress: Progress
) -> tuple[float, float, int]:
    """The energy, its excess and the steps. An energy under `least` counts as converged."""
    steps = 0
    while True:
        for running, excess in conjugate_gradients(cell, spectrum):
            steps += 1
            if running <= least or excess <= tol * (running - excess):
                break
            progress(converged_share(excess / running, tol))
        # The running energy is a difference, which rounding swamps if the solid is very compliant.
        energy = float(cell.energies()[0, 0])
        if energy <= least or (running > least and abs(energy - running) <= energy / 2):
            return energy, excess, steps


def in_box(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The values of the voxels `where`, with zeros in the others."""
    field = np.zeros(where.shape + values.shape[1:], np.float32)
    field[where] = values
    return field


def _joining(solid: np.ndarray, axis: int) -> np.ndarray:
    """The pieces that touch both platens. The others only move along."""
    found = joined_pieces(solid, periodic=False)
    keep = np.zeros(found.count + 1, bool)
    keep[[piece for piece, span in found.spans.items() if span[:, axis].any()]] = True
    return keep[found.labels]
