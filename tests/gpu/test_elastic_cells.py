"""The card's elastic cells, operation by operation against the CPU's."""

from dataclasses import replace

import numpy as np
import pytest

from voxprop.physics.elasticity.backend import backend_on
from voxprop.physics.elasticity.estimates.coarse import take_steps
from voxprop.physics.elasticity.laws import ANISOTROPIC, Law
from voxprop.physics.elasticity.load_cases import MIXED_STRAINS, UNIT_STRAINS
from voxprop.physics.elasticity.medium import Constitution, Medium
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, Choice
from voxprop.physics.elasticity.sparse import coarsening, galerkin, multigrid
from voxprop.physics.elasticity.sparse.cell import Sizes
from voxprop.physics.elasticity.sparse.mesh import voxel_mesh
from voxprop.physics.gpu.device import f32, on_host, xp
from voxprop.physics.gpu.elasticity import inverses, mesh, sparse
from voxprop.physics.gpu.elasticity.multigrid import Level
from voxprop.physics.linalg.cg import Iteration
from voxprop.runtime.jit import inlined
from voxprop.runtime.threads import SERIAL

CPU, CARD = (backend_on(device, SERIAL) for device in ("cpu", "cuda:0"))
EDGES, LAME = (1, 1.3, 0.9), np.array([[0, 0.8, 0.1], [0, 1, 0.2]])


def porous(shape, void=0.2, seed=0):
    shares = void, 0.6 * (1 - void), 0.4 * (1 - void)
    phase = np.random.default_rng(seed).choice(3, shape, p=shares).astype(np.uint8)
    return Medium(phase, Constitution.isotropic(LAME), EDGES, 0.5)


def after_steps(backend, medium, cases, choice=None, steps=2):
    cell = backend.cell(medium, cases, choice or Choice(FFT))
    take_steps(cell, steps)
    return cell


@pytest.mark.parametrize(
    ("shape", "cases"),
    [
        ((5, 4, 7), UNIT_STRAINS[3:4]),  # several blocks along each axis
        ((2, 3, 4), UNIT_STRAINS[:2]),
        ((3, 1, 5), UNIT_STRAINS[4:]),
        ((3, 3, 5), UNIT_STRAINS[:1]),  # components of an odd size, transformed one by one
        ((1, 1, 4), UNIT_STRAINS[2:4]),
        ((3, 2, 4), MIXED_STRAINS[1:4]),
        ((2, 3, 3), MIXED_STRAINS[4:]),
        ((4, 1, 5), MIXED_STRAINS[2:]),
    ],
)
def test_the_full_grid_takes_the_cpus_steps(monkeypatch, shape, cases):
    monkeypatch.setattr(inverses, "TOGETHER", 30)
    monkeypatch.setattr(inverses, "ALIGNED", 2)
    medium, weights = porous(shape, 0.2 * (shape[0] > 1)), np.arange(1.0, 1 + len(cases))
    ours, theirs = (after_steps(backend, medium, cases) for backend in (CARD, CPU))
    alike = np.array([[a.boundary == b.boundary for a in cases] for b in cases])
    assert ours.energies() == pytest.approx(theirs.energies() * alike, abs=1e-5)
    moved = on_host(ours.displacement(weights))
    assert moved == pytest.approx(theirs.displacement(weights), abs=1e-4)
    window = [np.arange(1.0, 1 + n) for n in shape]
    assert ours.mean_stress(window) == pytest.approx(theirs.mean_stress(window), abs=1e-5)


def test_a_lean_cell_has_the_mutual_energies_of_a_full_one():
    medium, cases = porous((3, 2, 3)), MIXED_STRAINS[:2]
    lean = after_steps(CARD, medium, cases, Choice(FFT, lean=True)).energies()
    assert lean == pytest.approx(after_steps(CPU, medium, cases).energies(), abs=2e-4)


@inlined
def orthotropic(e, c):  # c has C11, C22, C33, C44, C55, C66, C23, C13 and C12
    xx, yy = c[0] * e[0] + c[8] * e[1] + c[7] * e[2], c[8] * e[0] + c[1] * e[1] + c[6] * e[2]
    return xx, yy, c[7] * e[0] + c[6] * e[1] + c[2] * e[2], c[3] * e[3], c[4] * e[4], c[5] * e[5]


def unseen(kind):
    """Fields alone; or a new law with a long table and a field, and the same for the CPU."""
    rng = np.random.default_rng(0)
    if kind == "graded":
        fields = rng.uniform(0.2, 1, (2, 2, 3, 3)).astype(f32)
        return [Medium.graded(fields, (1, 1), EDGES, 0.5)] * 2
    solid, general = np.arange(300) > 0, np.zeros((300, ANISOTROPIC.size))
    table = np.outer(solid, np.repeat([3, 1, 0.4], 3)) * rng.uniform(0.5, 1, (300, 9))
    general[:, [0, 6, 11, 15, 18, 20, 7, 2, 1]], lame = table, np.outer([0.5, 2], solid)
    phase, fields = rng.integers(250, 300, (2, 3, 3)), rng.uniform(2, 3, (1, 2, 3, 3)).astype(f32)
    laws = (Law(orthotropic, 9), table), (ANISOTROPIC, general)
    return [Medium(phase, Constitution(*law, lame), EDGES, 0.5, fields) for law in laws]


def turned_over(medium):
    return replace(medium, fields=medium.fields[..., ::-1])


@pytest.mark.parametrize("kind", ["graded", "orthotropic"])
def test_the_full_grid_takes_any_law_and_a_change_of_medium(kind):
    found = []
    for backend, medium in zip((CARD, CPU), unseen(kind), strict=True):
        cell = after_steps(backend, medium, MIXED_STRAINS[:2], steps=1)
        cell.change_medium(turned_over(medium))
        take_steps(cell, 1)
        found.append(cell.energies())
    assert found[0] == pytest.approx(found[1], abs=1e-5)


def test_the_multigrid_takes_any_law_and_a_change_of_medium():
    """With one coarse level, which is solved exactly, it is the CPU's."""
    (new, general), cases = unseen("orthotropic"), MIXED_STRAINS[:2]
    ours = CARD.cell(turned_over(new), cases, Choice(MULTIGRID))
    ours.change_medium(new)
    take_steps(ours, 1)
    theirs = after_steps(CPU, general, cases, Choice(MULTIGRID), 1)
    assert ours.energies() == pytest.approx(theirs.energies(), abs=1e-5)
    assert ours._coarse.spring_energy() == pytest.approx(
        theirs._coarse.spring_energy(), rel=1e-3, abs=0
    )


@pytest.mark.parametrize("periodic", [False, True])
def test_coarse_levels_are_the_cpus_and_the_smoother_knows_their_spectrum(monkeypatch, periodic):
    monkeypatch.setattr(multigrid, "DIRECT", 20)
    medium = porous((4, 3, 7), 0.88, seed=3)  # in pieces, so that nodes have copies
    moments = galerkin.voxel_moments(LAME, 0.5)
    fine = voxel_mesh(medium.phase > 0, medium.edges, periodic, SERIAL)
    step, rows = coarsening.coarsen(fine, SERIAL), np.zeros(len(fine.corners), np.uint32)
    rows[: np.count_nonzero(medium.phase)] = medium.phase[medium.phase > 0]
    theirs = galerkin.assemble(step.mesh, galerkin.merged_moments(fine, step, moments, rows))
    assert len(np.unique(step.mesh.places, axis=0)) < len(step.mesh.places) > 20

    on_card = mesh.voxel_mesh(xp.asarray(medium.phase), medium.edges, periodic, moments)
    level = Level(on_card, None, xp.ones((8, 4), f32))
    pairs = np.unique([step.interpolation.parents, on_host(level._links.parents)], axis=1)
    assert pairs[0].tolist() == sorted(pairs[1]) == list(range(len(step.mesh.places)))
    moved = np.random.default_rng(0).standard_normal((3, pairs.shape[1]), f32)
    level._step[...] = xp.asarray(moved)
    level._load.fill(0)
    level._subtract()
    forces = theirs.to_scipy() @ moved[:, pairs[1]].T.ravel()
    assert -on_host(level._load)[:, pairs[1]].T.ravel() == pytest.approx(forces, abs=1e-5)

    roots = np.linalg.inv(np.linalg.cholesky(theirs.diagonal))
    blocks = theirs.to_scipy().toarray().reshape(len(roots), 3, len(roots), 3)
    scaled = np.einsum("iab,ibjc,jdc->iajd", roots, blocks, roots, optimize=True)
    largest = np.linalg.eigvalsh(scaled.reshape(moved.size, -1))[-1]
    assert 1.05 < level._largest / largest < 1.101


@pytest.mark.parametrize("first", [FFT, MULTIGRID])
@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS], ids=["periodic", "mixed"])
def test_a_step_waits_twice_and_moves_two_numbers(card, first, cases):
    cg = Iteration(CARD.cell(porous((2, 3, 3)), cases[:1], Choice(first)))
    cg.step(0)
    card.reset()
    cg.step(0)
    assert (card.waits, card.downloaded, card.uploaded) == (2, 16, 0)


@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS], ids=["periodic", "mixed"])
def test_a_large_cell_takes_at_most_100_bytes_a_voxel(card, monkeypatch, cases):
    """Kernels allocate nothing, so they are left out."""
    monkeypatch.setattr(inverses, "TOGETHER", 0)
    card.idle, before, periodic = True, card.used, cases is UNIT_STRAINS
    medium = porous(shape := (64, 64, 64))
    cell = CARD.cell(replace(medium, phase=CARD.put(medium.phase)), cases, Choice(FFT, lean=True))
    for case in cases:
        cell.select(case)
        cell.recompute_residual(), cell.precondition(), cell.update_direction(0), cell.energies()
    assert 0.8 < (card.peak - before) / CARD.fft_bytes(shape, periodic, 0, True) <= 1
    assert CARD.fft_bytes((900,) * 3, periodic, 0, True) / 900**3 <= 100


def test_the_multigrid_fits_its_estimate(card, monkeypatch):
    monkeypatch.setattr(multigrid, "DIRECT", 8)
    monkeypatch.setattr(sparse, "BATCH", 20)
    medium, before = porous((6, 6, 6), 0.4), card.used
    card.reset()
    CARD.cell(medium, MIXED_STRAINS, Choice(MULTIGRID)).mean_stress([np.ones(6)] * 3)
    assert (
        0.4 < (card.peak - before) / CARD.multigrid_bytes(Sizes.of(medium.phase > 0, EDGES), 6) <= 1
    )
