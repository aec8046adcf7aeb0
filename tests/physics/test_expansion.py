"""Thermal expansion, against closed forms and invariances."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxprop
from voxprop import Isotropic
from voxprop.physics.elasticity.tensors import CUBE, rotate, turn_volume

ROW, COLUMN = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])
TWICE = 1 + (ROW != COLUMN)
RESIN, GLASS = Isotropic(3.5, 0.35, alpha=60e-6), Isotropic(72, 0.22, alpha=5e-6)
RUBBER = Isotropic(0.3, 0.499, alpha=200e-6)
TOW = voxprop.TransverselyIsotropic(230, 15, 0.2, 0.4, 15, alpha=(-0.5e-6, 10e-6))


def blobs(shape, seed, cuts):
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape), 1.5, mode="wrap"
    )
    return np.digitize(field, np.quantile(field, cuts))


def crystal(seed):
    rng = np.random.default_rng(seed)
    root, alpha = rng.normal(size=(6, 6)), rng.normal(size=(3, 3))
    return voxprop.Anisotropic(root @ root.T + 3 * np.eye(6), alpha=1e-5 * (alpha + alpha.T))


def distance(matrix, reference):
    return np.linalg.norm(matrix - reference) / np.linalg.norm(reference)


def levin(stiffness, first, second):
    """Under the one pressure at which both phases swell alike, the strain is uniform."""
    a, b = (np.linalg.inv(m.matrix)[:3, :3].sum() / 3 for m in (first, second))
    swelling = np.linalg.inv(stiffness)[:3].sum(0) / TWICE
    tensor = swelling[[[0, 5, 4], [5, 1, 3], [4, 3, 2]]] - a * np.eye(3)
    return first.alpha * np.eye(3) + (second.alpha - first.alpha) / (b - a) * tensor


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("pair", [(RESIN, GLASS), (RUBBER, GLASS), (GLASS, RESIN)])
@pytest.mark.parametrize("shape", [(16, 13, 18), (24, 20)])
def test_two_phases_obey_levins_formula_within_tol(tol, pair, shape):
    volume, phases = voxprop.Volume(blobs(shape, 0, [0.7]), (1, 1.3, 2)), dict(enumerate(pair))
    exact = levin(voxprop.stiffness(volume, phases, tol=1e-5).matrix, *pair)
    result = voxprop.expansion(volume, phases, tol=tol)
    assert distance(result.matrix, exact) < tol >= result.error


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_triclinic_layers_expand_as_their_closed_form(boundary):
    layers, phases = [1, 2, 2, 3, 2], {n: crystal(n) for n in (1, 2, 3)}
    result = voxprop.expansion(np.tile(layers, (2, 3, 1)), phases, boundary=boundary, tol=1e-5)
    # No layer has stress across the stack, and all have one strain in their plane.
    plane, s = [0, 1, 5], np.linalg.inv([phases[n].matrix for n in layers])
    free = np.array([phases[n].expansion[ROW, COLUMN] * TWICE for n in layers])
    q = np.linalg.inv(s[:, plane][:, :, plane])
    common = np.linalg.solve(q.sum(0), np.einsum("nij,nj->i", q, free[:, plane]))
    strains = free + np.einsum("nij,njk,nk->ni", s[:, :, plane], q, common - free[:, plane])
    assert result.matrix[ROW, COLUMN] * TWICE == pytest.approx(strains.mean(0), abs=1e-9)


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior"])
def test_turning_volume_and_materials_together_turns_the_tensor(boundary):
    labels, edges, turn = blobs((13, 12, 17), 1, [0.1, 0.6]), np.array([1, 1.5, 2]), CUBE[29]

    def turned(q):
        solid = crystal(0)
        solid = voxprop.Anisotropic(rotate(solid.matrix, q), alpha=q @ solid.expansion @ q.T)
        volume = voxprop.Volume(turn_volume(labels, q), abs(q) @ edges)
        return voxprop.expansion(volume, {1: solid, 2: RESIN}, boundary=boundary).matrix

    assert distance(turned(turn), turn @ turned(np.eye(3)) @ turn.T) < 2e-3


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior"])
def test_pores_do_not_change_the_expansion_of_one_solid(boundary):
    solid = TOW.rotated(Rotation.random(rng=0))
    result = voxprop.expansion(blobs((14, 12, 12), 2, [0.3]), {1: solid}, boundary=boundary)
    assert distance(result.matrix, solid.expansion) < 1e-6


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_true_voids_are_the_limit_of_a_soft_phase(boundary):
    labels, phases = blobs((20, 18, 16), 3, [0.55, 0.8]), {1: RESIN, 2: GLASS}
    soft = {0: Isotropic(1e-4, 0.3, alpha=0), **phases}
    porous, filled = (voxprop.expansion(labels, each, boundary=boundary) for each in (phases, soft))
    assert distance(porous.matrix, filled.matrix) < 5e-3


def test_a_scan_is_near_the_cell_that_it_was_cut_from():
    x, y, _ = np.indices((10, 10, 1))
    cell, phases = (x + y) % 10 < 5, {0: RESIN, 1: GLASS}
    truth = voxprop.expansion(cell, phases).matrix
    crop = np.tile(cell, (9, 9, 1))[:83, :77]
    for boundary, within in ("mixed", 0.06), ("interior", 0.01):
        result = voxprop.expansion(crop, phases, boundary=boundary)
        assert distance(result.matrix, truth) < within and 0 < result.boundary_error < 0.1
    assert abs(truth[0, 1]) > 0.3 * truth[0, 0]


def test_a_field_of_directions_equals_a_label_for_each():
    labels, axes = blobs((12, 14, 10), 4, [0.3, 0.6]), np.array([[0, 0, 1], [1, 2, 0], [3, 0, -1]])
    tows = {n: voxprop.TransverselyIsotropic(**TOW.constants, axis=axes[n]) for n in (1, 2)}
    by_label = voxprop.expansion(labels, {0: RESIN, **tows})
    by_field = voxprop.expansion(labels > 0, {0: RESIN, 1: TOW}, directions=axes[labels])
    assert distance(by_field.matrix, by_label.matrix) < 1e-3


def test_separate_plates_have_no_expansion_across_them():
    result = voxprop.expansion(np.tile([0, 1, 2, 0], (2, 2, 1)), {1: RESIN, 2: GLASS})
    biaxial = [m.E / (1 - m.nu) for m in (RESIN, GLASS)]
    assert result.alpha_xx == pytest.approx(np.average([60e-6, 5e-6], weights=biaxial), rel=1e-3)
    assert np.isnan([result.alpha_zz, result.alpha_xz, result.alpha_volume]).all()


def test_a_solid_without_alpha_is_refused():
    with pytest.raises(voxprop.InputError, match="label 2 has no alpha"):
        voxprop.expansion(np.tile([1, 2], (2, 2, 1)), {1: RESIN, 2: Isotropic(70, 0.3)})
