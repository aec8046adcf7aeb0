"""The cell of a 2D image against the full one, and the transforms against a library's FFT."""

from unittest.mock import patch

import numpy as np
import pytest

import voxprop
from voxprop import Isotropic
from voxprop.physics.elasticity import cell as cells
from voxprop.physics.elasticity import grid
from voxprop.physics.elasticity.estimates.coarse import take_steps
from voxprop.physics.elasticity.load_cases import MIXED_STRAINS, UNIT_STRAINS
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.linalg import standing_waves
from voxprop.runtime.threads import ThreadPool


def after_three_steps(shape, cases, plane=False, threads=1):
    lame = np.random.default_rng(0).uniform(0.1, 1, (2, *shape)).astype(np.float32)
    with ThreadPool(threads) as pool, patch.object(cells, "fits_plane", return_value=plane):
        cell = cells.Cell(Medium.graded(lame, (1.2, 1), (1, 1.3, 0.8), 0.5), pool, cases)
        take_steps(cell, 3)
        return cell.energies(), cell.displacement(np.arange(1.0, 7))


def assert_alike(found, expected):
    for ours, plain in zip(found, expected, strict=True):
        assert ours == pytest.approx(plain, abs=2e-5 * float(abs(plain).max()))


@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS])
@pytest.mark.parametrize("shape", [(2, 1, 2), (9, 1, 15), (16, 1, 16), (21, 1, 46)])
def test_a_plane_cell_takes_the_steps_of_a_full_one(shape, cases):
    found = after_three_steps(shape, cases, plane=True)
    assert_alike(found, after_three_steps(shape, cases))
    assert np.array_equal(found[1], after_three_steps(shape, cases, plane=True, threads=3)[1])


@pytest.mark.parametrize(
    "shape", [(17, 4, 19), (6, 23, 34), (17, 1, 3), (1, 1, 31), (68, 2, 85), (3, 76, 172)]
)
@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS])
def test_sines_and_cosines_take_the_steps_of_an_fft(shape, cases, monkeypatch):
    found = after_three_steps(shape, cases)
    monkeypatch.setattr(standing_waves, "LONGEST_PRODUCT", 2)
    monkeypatch.setattr(grid, "axis_of", standing_waves.Axis)
    assert_alike(found, after_three_steps(shape, cases))


@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS])
def test_the_number_of_registers_changes_no_bit(cases, monkeypatch):
    found = []
    for halves in 1, 2:
        monkeypatch.setattr(standing_waves, "_HALVES", halves)
        found.append(after_three_steps((7, 36, 37), cases)[1])
    assert found[0].any() and np.array_equal(*found)


@pytest.mark.parametrize("cases", [UNIT_STRAINS, MIXED_STRAINS])
def test_strips_slabs_and_threads_change_no_displacement(cases, monkeypatch):
    whole = after_three_steps((7, 70, 18), cases)
    monkeypatch.setattr(grid, "STRIP", 150)
    monkeypatch.setattr(grid, "SLAB_BYTES", 9000)
    assert_alike(found := after_three_steps((7, 70, 18), cases), whole)
    assert np.array_equal(found[1], after_three_steps((7, 70, 18), cases, threads=3)[1])


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_prism_of_one_solid_needs_no_solve_along_its_length(blobs, boundary):
    image = blobs((20, 24, 1), 0.9)
    found = voxprop.stiffness(image, {1: Isotropic(70, 0.3)}, boundary=boundary)
    assert found.steps[2] == 1
    along = 1 / np.linalg.inv(found.matrix[:3, :3])[2, 2]
    assert along == pytest.approx(70 * image.mean(), rel=1e-5)
