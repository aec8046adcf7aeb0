import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import voxprop
from voxprop import InputError, Isotropic
from voxprop.descriptors.tensors import Blocks
from voxprop.morphology.sections import by_slice, euler_number, narrow_gaps, smallest_cell
from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.coordinates import from_coordinates, pack, to_coordinates, unpack
from voxprop.physics.elasticity.estimates.coarse import mixed, take_steps
from voxprop.physics.elasticity.estimates.spectrum import direction_moments, willis
from voxprop.physics.elasticity.tensors import CUBE, dyad, relative_error, rotate, turn_volume
from voxprop.runtime.threads import ThreadPool

SOLID, SOFT = Isotropic(70, 0.33), Isotropic(0.7, 0.2)
seeded = settings(derandomize=True, deadline=None, max_examples=15)


def blobs(shape, seed=0):
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape), 1.5, mode="wrap"
    )
    return field < np.quantile(field, 0.55)


def blocks(mask, kind="isotropic"):
    return Blocks.of(voxprop.describe(mask, "tensors", blocks=kind).values[None])


def test_moments_equal_a_plain_sum_over_waves():
    field = blobs((9, 15, 7)).astype(np.float32)
    waves = np.stack(np.meshgrid(*map(np.fft.fftfreq, field.shape), indexing="ij"), -1)
    waves, power = waves.reshape(-1, 3)[1:], abs(np.fft.fftn(field)).ravel()[1:] ** 2
    pairs = dyad(waves, waves) / (waves**2).sum(1, keepdims=True)
    expected = np.einsum("k,ki,kj", power / power.sum(), pairs, pairs)
    assert direction_moments(field).sum(0) == pytest.approx(expected, abs=1e-6)


def test_the_willis_estimate_is_exact_for_an_oblique_laminate():
    x, y, _ = np.indices((15, 15, 3))
    moments = direction_moments(((x + y) % 15 < 6).astype(np.float32)).sum(0)
    layers = voxprop.stiffness(np.indices((15, 2, 2))[0] < 6, {0: SOFT, 1: SOLID}, tol=1e-6).matrix
    turn = np.array([[1, -1, 0], [1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
    assert relative_error(willis(moments, 0.4, SOLID, SOFT), rotate(layers, turn)) < 1e-5


def test_a_solve_stopped_early_falls_towards_the_solution():
    mask = blobs((12, 12, 12))
    exact = voxprop.stiffness(
        mask, {0: SOFT, 1: SOLID}, element="hex8", boundary="periodic", tol=1e-6
    )
    found = []
    for steps in 1, 4, 40:
        take_steps(cell := Cell(mixed(mask * 1.0, SOLID, SOFT, (1, 1, 1), 1), ThreadPool(1)), steps)
        found.append(cell.energies() * SOLID.lame[1])
    errors = relative_error(np.array(found), exact.matrix)
    assert errors[0] > errors[1] > 1e-3 > 1e-5 > errors[2]


@seeded
@given(st.integers(0, 47), st.tuples(*[st.integers(0, 30)] * 3), st.integers(0, 9))
def test_features_turn_with_the_structure_and_ignore_shifts(operation, shift, seed):
    mask, turn = blobs((24, 21, 26), seed), CUBE[operation]
    before, after = blocks(mask), blocks(np.roll(turn_volume(mask, turn), shift, (0, 1, 2)))
    assert after.tensors == pytest.approx(pack(rotate(unpack(before.tensors), turn)), abs=1e-4)
    assert after.scalars == pytest.approx(before.scalars)


@pytest.mark.parametrize("operation", [9, 29, 46])
def test_so_do_those_of_layered_blocks(operation):
    mask, turn = blobs((48, 18, 26), operation), CUBE[operation]
    moved = np.roll(turn_volume(mask, turn), (3, 10, 7), (0, 1, 2))
    before, after = blocks(mask, "layered"), blocks(moved, "layered")
    assert before.names[-1] == "fine_concentration"
    assert after.tensors == pytest.approx(pack(rotate(unpack(before.tensors), turn)), abs=1e-4)


# Layered blocks take more steps on slender struts, in which single-precision rounding grows.
@pytest.mark.parametrize(("kind", "rounding"), [("isotropic", 1e-4), ("layered", 5e-3)])
@pytest.mark.parametrize("width", [4, 16])
def test_a_lattice_whose_phases_cancel_ignores_shifts_too(width, kind, rounding):
    lattice = (np.indices((32, 32, 32)) < width).sum(0) >= 2
    moved = blocks(np.roll(lattice, (1, 2, 3), (0, 1, 2)), kind)
    assert moved.tensors == pytest.approx(blocks(lattice, kind).tensors, abs=rounding)


def test_tiling_changes_no_feature():
    mask = blobs((14, 15, 16))
    assert np.array_equal(smallest_cell(np.tile(mask, (2, 1, 3))), mask)
    assert np.array_equal(blocks(np.tile(mask, (2, 1, 3))).tensors, blocks(mask).tensors)


def test_counts_of_known_shapes():
    lattice = (np.indices((8, 8, 8)) < 2).sum(0) >= 2
    assert euler_number(lattice) == -2  # one piece, three loops around the cell
    assert by_slice(lattice, 1).tolist() == [28, 28] + [4] * 6
    assert by_slice(np.ones((300, 300, 2), bool), 2).tolist() == [90_000] * 2
    assert not narrow_gaps(lattice).any()
    lattice[4] = False
    assert narrow_gaps(lattice).sum() == 2 * 4
    lattice[5] = False
    assert narrow_gaps(lattice).sum((1, 2)).tolist() == [0, 0, 0, 0, 4, 4, 0, 0]


@seeded
@given(st.integers(0, 99), st.floats(0.1, 30))
def test_any_coordinates_lie_between_zero_and_the_bound(seed, size):
    coordinates, bound = size * np.random.default_rng(seed).normal(size=21), 0.4 * SOLID.matrix
    matrix = from_coordinates(coordinates, bound)
    assert min(np.linalg.eigvalsh([matrix, bound - matrix]).ravel()) > -1e-12
    assert relative_error(from_coordinates(to_coordinates(matrix, bound), bound), matrix) < 1e-4


def test_an_unknown_kind_of_block_is_refused():
    with pytest.raises(InputError, match="isotropic, layered"):
        blocks(blobs((8, 8, 8)), "round")


def test_a_uniform_volume_is_refused():
    with pytest.raises(InputError, match="porous"):
        blocks(np.ones((16, 16, 16), bool))


def test_blocks_of_two_voxels_solve_a_small_cell_as_its_half_sized_copy():
    small = blobs((12, 10, 14))
    doubled = small.repeat(2, 0).repeat(2, 1).repeat(2, 2)

    def solved(mask, **options):
        found = Blocks.of(
            voxprop.describe(mask, "tensors", blocks="layered", **options).values[None]
        )
        return from_coordinates(found.tensors[0, found.names.index("fine")], unpack(found.bound[0]))

    assert relative_error(solved(doubled, least_edge=2), solved(small)) < 1e-4
    assert relative_error(solved(doubled), solved(small)) > 0.01
