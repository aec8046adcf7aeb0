"""The minimum feature size and the connectivity of a designed solid."""

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from voxprop.design.densities import random_start
from voxprop.design.geometry import Geometry, as_network, ball, best_shift, surface
from voxprop.design.pores import Drains, closed_pores
from voxprop.design.surface import adjusted
from voxprop.morphology.connectivity import is_one_network, pieces
from voxprop.physics.elasticity.tensors import CUBE, turn_volume
from voxprop.volume import Volume, load
from voxprop.volume.region import Region
from voxprop.volume.writing import save


def footprint(diameter):
    mask = np.zeros((diameter,) * 3, bool)
    mask[*(ball(diameter) + diameter // 2).T] = True
    return mask


@pytest.mark.parametrize(("diameter", "voxels"), [(2, 8), (3, 19), (4, 32)])
def test_the_level_is_a_gaussian_filter_and_an_opening(diameter, voxels):
    assert footprint(diameter).sum() == voxels
    variables = np.random.default_rng(0).random((17,) * 3, "f4")
    geometry = Geometry(17, diameter)
    smooth, level = geometry.smoothed(variables), geometry.level(variables)
    plain = ndimage.gaussian_filter(variables, max(1, 0.43 * diameter), mode="wrap")
    assert smooth == pytest.approx(plain, abs=1e-4)
    opened = ndimage.grey_opening(smooth, footprint=footprint(diameter), mode="wrap")
    assert np.array_equal(level.opened, opened)
    assert np.array_equal(smooth.ravel()[level.source], opened.ravel())
    assert np.array_equal(geometry.solid(level.eroded >= 0.5), opened >= 0.5)


@pytest.mark.parametrize("mean", [0, 0.3, 0.4, 0.6])
def test_any_mask_becomes_one_network(mean):
    mask = random_start(np.random.default_rng(1), 16, mean) > 0.5
    assert is_one_network(Geometry(16, 2).solid(as_network(mask)))


def test_columns_are_joined_and_islands_dropped():
    columns = np.zeros((16,) * 3, bool)
    columns[1:4, 1:4], columns[9:11, 12:14] = True, True
    mask = columns.copy()
    mask[6, 7, 8] = True
    network = as_network(mask)
    assert network[columns].all() and not network[6, 7, 8]
    assert [len(span) for span in pieces(network, corners=True).spans.values()] == [3]
    assert network.sum() < columns.sum() + 3 * 16


@pytest.mark.parametrize("diameter", [2, 3])
@pytest.mark.parametrize("wanted", [-150, 150, -5000])
def test_flips_reach_their_aim_and_never_cut_the_network(diameter, wanted):
    rng, geometry = np.random.default_rng(2), Geometry(16, diameter)
    centres = as_network(geometry.level(random_start(rng, 16, 0.52)).eroded >= 0.5)
    for _ in range(1 if wanted > -1000 else 6):
        before = geometry.solid(centres)
        effects = (1 - 2 * before.reshape(1, -1)).astype("f4")
        preference = surface(before).ravel() * rng.random(16**3, "f4")
        centres = adjusted(
            centres, geometry.ball, np.array([-1.0 * wanted]), 1, effects, preference, 999
        )
    after = geometry.solid(centres)
    assert is_one_network(after) and pieces(centres, corners=True).count == 1
    if wanted > -1000:
        assert after.sum() - before.sum() == pytest.approx(wanted, abs=2)
    else:
        assert after.mean() < 0.3


def test_a_shift_puts_the_cell_in_one_piece():
    cross = np.zeros((16,) * 3, bool)
    cross[:, :4, :4] = cross[:4, :, :4] = cross[:4, :4] = True
    knob = cross.copy()
    knob[:2, -5:, 6:8] = True  # it hangs on the next cell's strut
    shift = best_shift(knob, np.zeros(3, int), None, np.random.default_rng(0))
    shifted = np.roll(knob, shift, (0, 1, 2))
    assert (ndimage.label(knob)[1], ndimage.label(shifted)[1]) == (2, 1)


@pytest.mark.parametrize("diameter", [2, 3])
@pytest.mark.parametrize("symmetry", [None, "mirror", "cubic"])
@pytest.mark.parametrize("size", [16, 17])
def test_closed_pores_are_opened_and_the_symmetry_kept(size, symmetry, diameter):
    geometry = Geometry(size, diameter, symmetry)
    noise = random_start(np.random.default_rng(16), size, 0.62, waves=4)
    centres = geometry.network(geometry.level(noise.ravel()[geometry.orbits.first]).eroded > 0.5)
    solid = geometry.solid(Drains(geometry).opened(centres))
    assert closed_pores(geometry.solid(centres)).any() and not closed_pores(solid).any()
    assert is_one_network(solid) and solid.mean() > 0.5 * geometry.solid(centres).mean()
    turns = {None: [], "mirror": CUBE[:8], "cubic": CUBE}[symmetry]
    assert all(np.array_equal(turn_volume(solid, turn), solid) for turn in turns)


@pytest.mark.parametrize("blur", [0, 1.5])
def test_a_cell_s_stl_is_watertight_and_continues_across_its_faces(blur, tmp_path):
    noise = np.random.default_rng(0).normal(size=(12, 12, 12))
    solid = ndimage.gaussian_filter(noise, blur, mode="wrap") > -0.02
    save(Volume(solid, region=Region(solid.shape, part="cell")), file := tmp_path / "cell.stl")
    mesh = trimesh.load_mesh(file)
    assert mesh.is_watertight and mesh.is_winding_consistent and mesh.area_faces.min() > 0
    assert np.array_equal(load(file, size=12).labels, solid)
    finer = np.moveaxis(load(file, size=48).labels, 1, 0)
    assert np.sum(finer[0] != finer[-1]) < np.sum(finer[1:] != finer[:-1], (1, 2)).max()
