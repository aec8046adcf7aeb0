"""The curves of yielding solids, against FANS, closed forms and a plain finite element solver."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, optimize

import voxprop
from voxprop import Isotropic, Volume, strength
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, Choice
from voxprop.physics.plasticity import curve, newton

CASES = Path(__file__).parents[1] / "cases"
ALUMINIUM = Isotropic(70, 0.33, yield_stress=0.2, hardening=1.0)
SOFT = Isotropic(30, 0.25, yield_stress=0.02, hardening=2.0)
PERFECT = Isotropic(110, 0.34, yield_stress=0.15)
CERAMIC, VOID = Isotropic(400, 0.2), Isotropic(0, 0)
SWELLING = np.repeat([1.0, 0.0], 3)
DEVIATORIC = np.diag([1, 1, 1, 0.5, 0.5, 0.5]) - np.outer(SWELLING, SWELLING) / 3


def blobs(seed, fraction, shape=(12, 10, 14)):
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape), 1.2, mode="wrap"
    )
    return (field < np.quantile(field, fraction)).astype(np.uint8)


@pytest.mark.parametrize(("name", "second"), [("reinforced", CERAMIC), ("porous", VOID)])
def test_particles_and_pores_have_the_curves_of_fans(name, second):
    (labels,) = np.load(CASES / "particles.npz").values()
    result = strength(labels, {0: ALUMINIUM, 1: second})
    assert result.strain == pytest.approx(np.arange(1, 13) / 1000)
    assert result.stress == pytest.approx(
        json.loads((CASES / "strength.json").read_text())[name], 4e-3
    )
    halved = strength(labels, {0: ALUMINIUM, 1: second}, strain=0.006)
    assert halved.yield_strength == pytest.approx(result.yield_strength, 1e-3)


@pytest.mark.parametrize("solid", [ALUMINIUM, PERFECT])
@pytest.mark.parametrize(
    "options", [{"axis": "x"}, {"axis": "yz"}, {"boundary": "platens", "platens": "sliding"}]
)
def test_a_block_has_its_solids_curve(solid, options):
    result = strength(np.ones((4, 3, 5), int), {1: solid}, strain=0.05, steps=25, **options)
    modulus, factor = (solid.lame[1], 3**0.5) if options.get("axis") == "yz" else (solid.E, 1)
    first, hardening = solid.yield_stress / factor, solid.hardening / factor**2
    plastic = (modulus * result.strain - first).clip(0) / (modulus + hardening)
    assert result.stress == pytest.approx(modulus * (result.strain - plastic), 2e-4)
    assert result.modulus == pytest.approx(modulus, 1e-5)
    assert result.yield_strength == pytest.approx(first + 0.002 * hardening, 2e-4)
    assert result.plastic_strain == pytest.approx(plastic[-1] / factor, 2e-3)


def test_layers_that_are_sheared_in_series_add_their_strains():
    layers = np.array([1, 1, 2, 1, 3])[:, None, None] * np.ones((5, 2, 3), int)
    phases = {1: ALUMINIUM, 2: SOFT, 3: CERAMIC}
    result = strength(layers, phases, axis="xz", strain=0.05, steps=10)

    def plastic(solid):
        excess = 3**0.5 * result.stress - (solid.yield_stress or np.inf)
        return excess.clip(0) / (solid.hardening or 1)

    each = [
        result.stress / phases[n].lame[1] + 3**0.5 * plastic(phases[n]) for n in layers[:, 0, 0]
    ]
    assert np.mean(each, 0) == pytest.approx(result.strain, 1e-3)
    expected = [plastic(phases[n])[-1] for n in layers[:, 0, 0]]
    assert result.plastic_strain[:, 1, 2] == pytest.approx(expected, 1e-2)


def plain_curve(labels, phases, edges, strains, pressed):
    """Eight Gauss points, the energy of each step written out, and SciPy's minimiser.

    Returns the stresses along z, and the equivalent plastic strain of the solid voxels.
    """
    nodes, corners = np.add(labels.shape, pressed), np.array(list(product((0, 1), repeat=3)))
    signs, voxels = 2 * corners - 1, np.argwhere(labels)
    factors = (1 + signs[:, None] * signs / 3**0.5) / 2  # by point, corner and axis
    slopes = factors.prod(2, keepdims=True) / factors * signs / edges
    b = np.zeros((len(voxels), 8, 6, 3 * nodes.prod() + 6))
    b[..., -6:] = np.eye(6)
    for element, voxel in enumerate(voxels):
        for corner, node in enumerate(np.ravel_multi_index((voxel + corners).T, nodes, "wrap")):
            for k, (i, j) in enumerate([(0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)]):
                b[element, :, k, 3 * node + i] += slopes[:, corner, j]
                b[element, :, k, 3 * node + j] += slopes[:, corner, i] * (i != j)
    held = pressed & np.isin(np.indices(nodes)[2].ravel(), (0, nodes[2] - 1)).repeat(3)
    free = ~np.r_[held, pressed | (np.arange(6) == 2)]
    solids = [phases[label] for label in labels[labels > 0]]
    (lam, mu), stiffness = np.array([s.lame for s in solids]).T, [s.matrix for s in solids]
    first, hardening = np.array([(s.yield_stress or 1e3, s.hardening) for s in solids]).T
    bulk, plastic, hardened = lam + 2 / 3 * mu, np.zeros(b.shape[:3]), np.zeros(len(b))

    def state(unknowns, strain):
        total = b[..., free] @ unknowns * 1e-3 + b[..., -4] * strain
        swelling = (total @ SWELLING).mean(1)
        trial = total - plastic - swelling[:, None, None] * SWELLING / 3
        stress = trial @ stiffness
        mises = np.sqrt(3 * mu * (trial * stress).sum(2).mean(1)) + 1e-30
        flow = (mises - first - hardening * hardened).clip(0) / (3 * mu + hardening)
        energy = bulk * swelling**2 + mises**2 / (3 * mu) - (3 * mu + hardening) * flow**2
        lost = (3 * mu * flow / mises)[:, None, None]
        stress = (1 - lost) * stress + (bulk * swelling)[:, None, None] * SWELLING
        return energy.sum() / 2, np.einsum("epk,epkn->n", stress, b) / 8, lost * trial, flow

    def objective(unknowns, strain):
        energy, forces = state(unknowns, strain)[:2]
        return 1e6 * energy, 1e3 * forces[free]

    stresses, unknowns = [], np.zeros(free.sum())
    for strain in strains:
        unknowns = optimize.minimize(objective, unknowns, strain, "BFGS", True, tol=1e-4).x
        _, forces, added, flow = state(unknowns, strain)
        plastic, hardened = plastic + added, hardened + flow
        stresses.append(forces[-4] / labels.size)
    return stresses, hardened


@pytest.mark.parametrize("boundary", ["periodic", "platens"])
@pytest.mark.parametrize("layered", [False, True])
def test_both_traversals_agree_with_a_plain_solver(boundary, layered):
    labels = np.random.default_rng(3).choice(4, (3, 2, 3), p=[0.15, 0.3, 0.4, 0.15])
    labels = np.array([1, 2, 3])[:, None, None] * np.ones((3, 2, 2), int) if layered else labels
    phases, edges = {1: PERFECT, 2: SOFT, 3: CERAMIC}, (1.0, 1.5, 0.8)
    options = {"boundary": boundary, "element": "hex8", "strain": 0.003, "steps": 3, "tol": 1e-5}
    result = strength(Volume(labels, edges), phases, mask="none", **options)
    stress, plastic = plain_curve(labels, phases, edges, result.strain, boundary == "platens")
    assert result.stress == pytest.approx(stress, 1e-4)
    assert result.plastic_strain[labels > 0] == pytest.approx(plastic, abs=5e-3 * plastic.max())
    assert plastic.max() > 1e-3 and not result.plastic_strain[np.isin(labels, (0, 3))].any()


def test_bent_walls_yield_and_approach_their_plastic_hinges():
    """An element that locked, or whose hourglass modes stayed elastic, would harden for ever."""
    phases, ratios = {1: Isotropic(70, 0.33, yield_stress=0.01), 2: CERAMIC}, []
    for thickness in 1, 2, 4:
        labels = np.zeros((2 * thickness, 1, 18 * thickness), int)
        labels[:thickness], labels[..., : 2 * thickness] = 1, 2
        stress = strength(labels, phases, axis="xz", strain=0.02, boundary="periodic").stress
        assert stress[-1] == pytest.approx(stress[-4], 2e-3)
        ratios.append(stress[-1] / (0.01 / 3**0.5 / 32))
    assert 0.9 < ratios[0] < 1.3 and 1 < ratios[2] < min(ratios[1], 1.16)


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_is_within_tol_and_turns_with_the_volume(seed):
    rng = np.random.default_rng(seed)
    labels, edges = blobs(seed, rng.uniform(0.4, 0.8)), rng.uniform(1, 1.5, 3)
    phases = {0: (VOID, CERAMIC, SOFT)[seed], 1: PERFECT}
    options = {"boundary": "periodic", "strain": 0.01, "steps": 5}
    result = strength(Volume(labels, tuple(edges)), phases, axis="x", **options)
    turned = Volume(np.tile(labels, (1, 2, 1)).transpose(1, 2, 0), tuple(edges[[1, 2, 0]]))
    tight = strength(turned, phases, axis="z", tol=3e-5, **options)
    assert abs(result.stress / tight.stress - 1).max() <= result.error <= 1e-3
    difference = tight.plastic_strain[:10].transpose(2, 0, 1) - result.plastic_strain
    assert np.linalg.norm(difference) < 0.03 * np.linalg.norm(result.plastic_strain)
    assert (np.diff(result.stress, 2) < 1e-3 * result.final_stress).all()


def test_the_preconditioner_changes_no_curve(monkeypatch):
    curves = []
    for choice in Choice(FFT), Choice(MULTIGRID), Choice(FFT, most_steps=1):
        monkeypatch.setattr(curve, "choose_preconditioner", lambda *_, choice=choice: choice)
        curves.append(strength(blobs(4, 0.5), {1: PERFECT}, axis="xy", boundary="periodic").stress)
    assert curves[0] == pytest.approx(curves[1], 1e-3) and (curves[0] != curves[1]).any()
    assert (curves[1] == curves[2]).all()


@pytest.mark.parametrize("nu", [0.3, 0.48])
def test_the_first_slope_is_the_linear_solvers_modulus(nu):
    labels, phases = blobs(5, 0.6), {1: Isotropic(70, nu, yield_stress=0.2)}
    cell = strength(labels, phases, boundary="periodic", strain=1e-5, steps=1)
    expected = voxprop.stiffness(labels, phases, boundary="periodic").E_z
    assert [cell.modulus, cell.stress[0] / 1e-5] == pytest.approx([expected] * 2, 1e-3)
    mask = np.broadcast_to(np.hypot(*np.ogrid[-5.5:6, -4.5:5])[..., None] < 5, labels.shape)
    core = Volume(labels, 1, "mm", mask=mask)
    for platens in "bonded", "sliding":
        pressed = strength(core, phases, platens=platens, strain=1e-5, steps=1)
        expected = voxprop.compress(core, phases, platens=platens, unit="GPa").modulus
        assert [pressed.modulus, pressed.stress[0] / 1e-5] == pytest.approx([expected] * 2, 1e-3)


def test_few_steps_give_the_yield_strength_of_many():
    found = [strength(blobs(6, 0.6), {1: ALUMINIUM}, strain=0.04, steps=n) for n in (1, 80)]
    assert found[0].yield_strength == pytest.approx(found[1].yield_strength, 1e-3)


def test_a_step_that_fails_is_cut_and_then_raises(monkeypatch):
    call = blobs(7, 0.6), {1: ALUMINIUM}
    expected, balance, sizes = strength(*call), newton.Loading.balance, []

    def failing_on_long_steps(self, tol):
        sizes.append(self._size)
        found = balance(self, tol)
        return found if self._size < 6e-4 else None

    monkeypatch.setattr(newton.Loading, "balance", failing_on_long_steps)
    assert strength(*call).stress == pytest.approx(expected.stress, 2e-3)
    assert sizes == pytest.approx([1e-3, 5e-4, 5e-4] * 12)
    monkeypatch.setattr(newton, "MOST_CORRECTIONS", 0)
    with pytest.raises(voxprop.StepLimitError, match="halved 5 times"):
        strength(*call)
