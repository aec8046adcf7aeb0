import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprop.morphology.connectivity import is_one_network, pieces


def walk(mask, corners):
    """Plain reference: the rank of each piece's windings, by a walk from voxel to voxel."""
    steps = np.argwhere(np.ones((3, 3, 3))) - 1
    steps = steps if corners else steps[abs(steps).sum(1) == 1]
    where, ranks = {}, []
    for start in map(tuple, np.argwhere(mask)):
        if start in where:
            continue
        where[start], pending, loops = np.array(start), [start], [np.zeros(3)]
        while pending:
            for there in where[pending.pop()] + steps:
                voxel = tuple(there % mask.shape)
                if voxel in where:
                    loops.append(there - where[voxel])
                elif mask[voxel]:
                    where[voxel] = there
                    pending.append(voxel)
        ranks.append(np.linalg.matrix_rank(np.array(loops)))
    return sorted(ranks)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.tuples(*[st.integers(1, 6)] * 3), st.floats(0.05, 0.6), st.booleans(), st.integers(0, 99))
def test_pieces_and_windings_equal_a_plain_walk(shape, fraction, corners, seed):
    mask = np.random.default_rng(seed).random(shape) < fraction
    found = pieces(mask, corners=corners)
    ranks = [len(found.spans.get(label, ())) for label in range(1, found.count + 1)]
    assert sorted(ranks) == walk(mask, corners)
    assert np.array_equal(found.labels > 0, mask)


def test_touching_both_faces_is_not_winding():
    mask = np.zeros((6, 8, 8), bool)
    mask[:4, 1, 1] = mask[3, 1:5, 1] = mask[3:, 4, 1] = True
    assert pieces(mask).spans == {}
    assert pieces(mask, periodic=False).spans[1].tolist() == [[1, 0, 0]]


def test_an_oblique_fibre_winds_along_itself():
    x, y, z = np.indices((8, 8, 8))
    (span,) = pieces(((x - y) % 8 < 2) & (z == 0)).spans.values()
    assert abs(span @ [1, 1, 0]) == pytest.approx([2**0.5])


def test_one_network_has_no_island():
    mask = (np.indices((6, 6, 6)) == 0).sum(0) >= 2
    assert is_one_network(mask)
    with_island = mask.copy()
    with_island[3, 3, 3] = True
    assert not is_one_network(with_island)
    assert np.array_equal(pieces(with_island).percolating(), mask)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("shape", [(1, 9, 8), (9, 1, 8), (9, 8, 1), (1, 9, 1)])
def test_a_thin_cell_has_the_pieces_of_two_copies_of_it(shape, corners):
    for seed in range(10):
        mask = np.random.default_rng(seed).random(shape) < 0.45
        thin = pieces(mask, corners=corners)
        thick = pieces(np.tile(mask, [2 if n == 1 else 1 for n in shape]), corners=corners)
        assert thin.count == thick.count
        for piece, span in thin.spans.items():
            np.testing.assert_allclose(
                span.T @ span, thick.spans[piece].T @ thick.spans[piece], atol=1e-9
            )
