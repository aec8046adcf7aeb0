"""Stokes flow against closed forms, a direct solve, published tensors and its own invariances."""

import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from voxprop import InputError, Volume, permeability
from voxprop.physics import transport
from voxprop.physics.flow import grid
from voxprop.physics.flow.stokes import Stokes
from voxprop.physics.flow.throat import throat_widths
from voxprop.physics.linalg import multigrid
from voxprop.runtime import memory, threads
from voxprop.runtime.threads import ThreadPool

EDGES = (1.0, 1.4, 0.8)


def solve(pore, edges=(1, 1, 1), boundary="periodic", **options):
    volume = Volume(pore.astype(np.uint8), edges, segmented=True)
    return permeability(volume, 1, boundary=boundary, **options)


def direct(pore, edges, step_friction=0.0):
    """A periodic cell's tensor, and the velocities on its lower faces, by a sparse direct solve."""
    index, size = np.arange(pore.size).reshape(pore.shape), pore.size
    identity = sparse.eye_array(size)
    up = [identity.tocsr()[np.roll(index, -1, axis).ravel()] for axis in range(3)]
    laplacian = sum((2 * identity - s - s.T) / h**2 for s, h in zip(up, edges, strict=True))
    blocks, free = [[None] * 4 for _ in range(4)], []
    for a in range(3):
        pores = pore.astype(int) + np.roll(pore, 1, a)
        drag = np.array([1, step_friction, 0])[pores]
        walls = sum(
            np.roll(drag, way, b) / edges[b] ** 2 for b in {0, 1, 2} - {a} for way in (1, -1)
        )
        blocks[a][a] = laplacian + sparse.diags_array(walls.ravel())
        blocks[a][3] = (identity - up[a].T) / edges[a]
        blocks[3][a] = blocks[a][3].T
        free.append(pores.ravel() == 2)
    blocks[3][3] = -1e-12 * identity  # fixes the pressure's level
    free = np.flatnonzero(np.concatenate([*free, pore.ravel()]))
    forces = np.kron(np.eye(4, 3), np.ones((size, 1)))
    flows = np.zeros_like(forces)
    flows[free] = spsolve(sparse.block_array(blocks).tocsr()[free][:, free], forces[free])
    return forces.T @ flows / size, flows.T.reshape(3, 4, *pore.shape)


def worst_direction(found, exact):
    """The largest relative error of n·Kn."""
    return abs(np.linalg.eigvals(np.linalg.solve(exact, found)) - 1).max()


def ball(size, fraction, dimensions):
    """The voxels nearest to the centre, as close to `fraction` of them as whole shells allow."""
    squares = sum(np.ix_(*[(np.arange(size) - (size - 1) / 2) ** 2] * dimensions))
    radii, counts = np.unique(squares, return_counts=True)
    return squares <= radii[abs(counts.cumsum() / squares.size - fraction).argmin()]


def shared(*names):
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    if not (path := Path(os.environ["VOXPROP_SCANS"]).parent.joinpath(*names)).exists():
        pytest.skip(f"{path} is missing")
    return path


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize(("walls", "mean"), [(1, 1 / 12), (2, 0.0351443)], ids=["slit", "duct"])
def test_a_slit_and_a_duct_converge_at_second_order(walls, mean, boundary):
    errors, widths = [], (8, 16, 32)
    for width in widths:
        pore = np.pad(np.ones((3, width, width), bool), [(0, 0), (1, 1), (walls - 1,) * 2])
        found = solve(pore, (0.7, 1 / width, 1 / width), boundary, axes="x", tol=1e-6)
        errors.append(found.k_xx / pore.mean() / mean - 1)
    assert np.polyfit(np.log(widths), np.log(errors), 1)[0] == pytest.approx(-2, abs=0.05)
    assert errors[-1] < 0.004


def test_closed_sides_add_no_friction_even_on_flat_voxels():
    pore = np.ones((3, 4, 2), bool)
    pore[1, 0] = False
    pore[0, 0, 0] = False
    edges = (1.0, 7.0, 0.3)
    exact = direct(np.pad(pore, [(0, n) for n in pore.shape], "symmetric"), edges)[0]
    assert solve(pore, edges, "mixed", tol=1e-6).k_xx == pytest.approx(exact[0, 0], rel=1e-6)


def test_a_wide_slit_of_unequal_voxels_keeps_its_tolerance():
    """Single precision would add friction here if the Laplacian were not summed as differences."""
    pore = np.pad(np.ones((2, 3000, 1), bool), [(0, 0), (1, 1), (0, 0)])
    found = solve(pore, (1, 1.3, 1), "mixed", axes="x", tol=1e-5)
    assert found.k_xx == pytest.approx(pore.mean() * 1.3**2 * (3000**2 + 2) / 12, rel=1e-5)


@pytest.mark.parametrize(
    ("fraction", "drag"),
    [(0.027, 2.008), (0.064, 2.810), (0.125, 4.292), (0.216, 7.442), (0.343, 15.4), (0.45, 28.1)],
)
def test_sphere_arrays_match_zick_and_homsy(fraction, drag):
    radius = 64 * (3 * fraction / (4 * np.pi)) ** (1 / 3)
    found = solve(~ball(64, fraction, 3), axes="z", tol=3e-3)
    assert found.k_zz == pytest.approx(2 * radius**2 / (9 * fraction * drag), rel=0.02)


@pytest.mark.parametrize(("fraction", "drag"), [(0.1, 24.83), (0.3, 102.90), (0.5, 532.55)])
def test_cylinder_arrays_match_sangani_and_acrivos(fraction, drag):
    found = solve(~ball(200, fraction, 2))
    assert found.matrix[:2, :2] == pytest.approx(np.eye(2) * 200**2 / drag, rel=0.02, abs=1e-3)
    assert np.isnan(found.matrix[2]).all() and np.isnan(found.matrix[:, 2]).all()


@pytest.mark.parametrize(
    ("shape", "step_friction"),
    [((8, 10, 6), 0.0), ((9, 7, 11), 0.0), ((9, 8, 3), 0.5), ((2, 13, 12), 1.0)],
)
def test_a_cell_matches_a_direct_solve(blobs, monkeypatch, shape, step_friction):
    monkeypatch.setattr(grid, "STEP_FRICTION", step_friction)
    pore = blobs(shape, 0.7, 1) > 0
    exact, flows = direct(pore, EDGES, step_friction)
    found = solve(pore, EDGES, tol=1e-6, fields="y")
    assert worst_direction(found.matrix, exact) <= found.error <= 1e-6
    centres = np.stack([(u + np.roll(u, -1, a)) / 2 for a, u in enumerate(flows[1, :3])], -1)
    assert found.fields["y"].velocity == pytest.approx(centres, abs=2e-3 * centres.max())


@pytest.mark.parametrize("shape", [(6, 5, 4), (15, 12, 1)])
def test_a_scan_equals_its_mirrored_cell(blobs, shape):
    pore = blobs(shape, 0.75, 0.8, seed=3) > 0
    exact, flows = direct(np.pad(pore, [(0, n * (n > 1)) for n in shape], "symmetric"), EDGES)
    found = solve(pore, EDGES, "mixed", tol=1e-6, fields="y")
    solved = [axis for axis in range(3) if shape[axis] > 1]
    assert found.matrix.diagonal()[solved] == pytest.approx(exact.diagonal()[solved], rel=1e-6)
    assert np.isnan(found.matrix).sum() == 9 - len(solved)

    fields, inside = found.fields["y"], tuple(map(slice, shape))
    centres = np.stack([(u + np.roll(u, -1, a)) / 2 for a, u in enumerate(flows[1, :3])], -1)
    assert fields.velocity == pytest.approx(centres[inside], abs=2e-3 * centres.max())
    fall = (shape[1] - 0.5 - np.arange(shape[1]))[:, None] * EDGES[1]
    flowing = np.isfinite(fields.pressure)
    assert flowing.mean() > 0.5 and not flowing[~pore].any()
    assert fields.pressure[flowing] == pytest.approx(
        (flows[1, 3][inside] + fall)[flowing], abs=0.03
    )


@pytest.mark.parametrize(
    ("shape", "ends"),
    [
        ((7, 6, 5), ["periodic"] * 3),
        ((6, 6, 6), ["periodic"] * 3),
        ((6, 7, 5), ["open", "closed", "closed"]),
    ],
)
def test_the_preconditioner_is_symmetric_and_definite(blobs, shape, ends):
    with ThreadPool(1) as pool:
        cells = grid.staggered_grid(blobs(shape, 0.8, 1) > 0, np.array(EDGES), ends)
        stokes = Stokes(cells, np.array(EDGES), pool, lambda _: None)
        free = np.flatnonzero(cells.flags[:, None] >> np.arange(4) & 1)
        columns = np.zeros((len(free), stokes.size), np.float32)
        for unit, out in zip(np.eye(stokes.size, dtype=np.float32)[free], columns, strict=True):
            stokes.precondition(unit, out)
    assert not np.delete(columns, free, axis=1).any()
    matrix = columns[:, free]
    assert abs(matrix - matrix.T).max() < 1e-5 * matrix.max()
    assert np.linalg.eigvalsh(matrix)[0] > 0


def test_the_tensor_is_symmetric_and_turns_with_the_volume(blobs):
    pore = blobs((16, 15, 14), 0.6) > 0
    first = solve(pore, EDGES, tol=1e-6)
    assert (first.matrix == first.matrix.T).all() and abs(first.k_xy) > 0.01 * first.k_xx
    turned = np.roll(pore.transpose(1, 2, 0)[::-1], (3, 5, 7), (0, 1, 2))
    second = solve(turned, np.take(EDGES, [1, 2, 0]), tol=1e-6)
    rotation = np.eye(3)[[1, 2, 0]] * [[-1], [1], [1]]
    assert worst_direction(second.matrix, rotation @ first.matrix @ rotation.T) < 2e-6
    assert list(second.throats.values()) == [first.throats[axis] for axis in "yzx"]


def chambers(_):
    """Wide chambers that single voxels join, so the free flow is far above the permeability."""
    pore = np.ones((60, 24, 24), bool)
    pore[5::12] = pore[:, 0] = pore[:, :, 0] = False
    pore[5::12, 7, 9] = pore[9, 0, 5] = pore[30, 11, 0] = True
    return pore


def pierced_layers(_):
    """Oblique layers with one hole, so the lowest principal value is far below the diagonal."""
    x, y, _ = np.indices((20, 20, 6))
    pore = (x + y) % 20 >= 2
    pore[:3, 0, 2] = pore[-1, 0, 2] = True
    return pore


def serpentine(_):
    """One long, thin channel, on which multigrid does worst."""
    pore = np.ones((61, 61, 1), bool)
    pore[1::2] = False
    pore[1::4, -1] = pore[3::4, 0] = True
    return pore


def barely_connected(blobs):
    return blobs((36, 36, 36), 0.24, 1.2, seed=1) > 0


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize("make", [chambers, pierced_layers, serpentine, barely_connected])
def test_the_stated_error_bounds_the_true_one_in_every_direction(blobs, make, boundary):
    pore = make(blobs)
    exact = solve(pore, boundary=boundary, tol=1e-6).matrix
    axes = np.ix_(*[exact.diagonal() > 0] * 2)
    for tol in 0.3, 1e-2, 1e-4:
        found = solve(pore, boundary=boundary, tol=tol)
        matrices = (np.nan_to_num(matrix[axes]) for matrix in (found.matrix, exact))
        assert worst_direction(*matrices) <= found.error + 1e-6 and found.error <= tol


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_blocked_direction_is_exactly_zero(blobs, boundary):
    pore = blobs((12, 13, 14)) > 0
    pore[:, 4] = False
    found = solve(pore, boundary=boundary, fields="xyz")
    assert not np.nan_to_num(found.matrix[1]).any() and found.k_yy == 0 < found.k_xx
    assert [*found.fields] == [*found.throats] == ["x", "z"]
    assert any("does not percolate along y" in note for note in found.notes)
    pore[7] = pore[:, :, 9] = False
    assert (solve(pore, boundary=boundary).matrix.diagonal() == 0).all()


def test_nothing_crosses_oblique_layers():
    x, y, _ = np.indices((12, 12, 1))
    found = solve((x + y) % 12 >= 3, (1, 2, 1))
    assert found.k_2 == 0 and found.k_1 == pytest.approx(found.k_xx + found.k_yy)
    assert found.matrix[:2, :2] @ [2, 1] == pytest.approx([0, 0], abs=1e-12)


def test_voxels_that_meet_at_an_edge_pass_nothing():
    assert (solve(np.eye(8, dtype=bool)).matrix[:2, :2] == 0).all()


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_threads_and_slabs_do_not_change_the_result(blobs, monkeypatch, boundary):
    pore = blobs((31, 30, 29), 0.6) > 0
    monkeypatch.setattr(multigrid, "STRIP", 16)
    one = solve(pore, boundary=boundary, fields="y", threads=1)
    for module, name in (threads, "GRAIN"), (threads, "SLAB"), (transport, "GRAIN"):
        monkeypatch.setattr(module, name, 200)
    many = solve(pore, boundary=boundary, fields="y", threads=9)
    np.testing.assert_array_equal(one.matrix, many.matrix)
    np.testing.assert_equal(one.voxel_fields(), many.voxel_fields())
    assert one.throats == many.throats


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 10, 23])
def test_the_throat_is_the_widest_opening_on_the_best_path(width, periodic):
    pore = np.ones((40, 40, 30), bool)
    pore[20:22] = False
    pore[20:22, 1 : 1 + width, 2 : 3 + width] = pore[20:22, 35, 10] = True
    assert throat_widths(pore, [0], periodic) == {0: width}


@pytest.mark.parametrize("width", [24, 31, 301])
def test_a_wide_throat_is_measured_on_larger_voxels(width):
    pore = np.pad(np.ones((5, width, 1), bool), [(0, 0), (3, 2), (0, 0)])
    assert 0.85 * width <= throat_widths(pore, [0], periodic=True)[0] <= width


def test_the_study_chooses_the_friction_of_steps():
    study = Path(__file__).parents[2] / "benchmarks/flow_refinement.csv"
    rows = np.genfromtxt(study, delimiter=",", names=True, dtype=None)
    smooth = rows[(rows["refinement"] == "smooth") & np.isfinite(rows["error"])]
    wide = smooth[smooth["throat"] >= 4]
    rms = {f: np.mean(wide["error"][wide["step_friction"] == f] ** 2) for f in (0, 0.5, 1)}
    assert min(rms, key=rms.get) == grid.STEP_FRICTION


@pytest.mark.parametrize("number", range(6))
def test_cells_match_their_lattice_boltzmann_tensors(number):
    published = json.loads(shared("flow", "permeability.json").read_text())[f"cell_{number}"]
    found = permeability(np.load(shared("flow", f"cell_{number}.npz"))["labels"], 0, tol=0.02)
    assert found.boundary == "periodic"
    assert worst_direction(found.matrix, published) < 0.05


@pytest.mark.parametrize(
    ("shape", "share", "width", "boundary", "fields"),
    [
        ((40, 41, 42), 0.8, 2, "periodic", ""),
        ((40, 41, 42), 0.8, 2, "periodic", "xyz"),
        ((60, 60, 60), 0.25, 2, "mixed", "x"),
        ((40, 40, 40), 0.35, 0, "periodic", ""),  # which only the set-up can tell
        ((250, 251, 1), 0.8, 3, "periodic", ""),
        ((250, 251, 1), 0.7, 0, "mixed", ""),
        ((3, 120, 120), 0.6, 2, "mixed", ""),
    ],
)
def test_a_solve_is_refused_if_it_would_not_fit(
    blobs, monkeypatch, shape, share, width, boundary, fields
):
    pore = blobs(shape, share, width) > 0

    def peak_within(room):
        monkeypatch.setattr(
            memory, "free_memory", lambda: room - tracemalloc.get_traced_memory()[0]
        )
        tracemalloc.start()
        try:
            solve(pore, boundary=boundary, fields=fields, tol=0.5, threads=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    solve(blobs((9, 9, 9)) > 0, fields="x")  # loads the kernels
    peak = peak_within(10**10)
    peak_within(1.6 * peak)
    with pytest.raises(InputError, match="GB is free"):
        peak_within(peak)
