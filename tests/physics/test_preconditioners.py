"""The stiffness by multigrid against that by FFT, and the choice between them."""

import tracemalloc

import numpy as np
import pytest

from voxprop import InputError, Isotropic, Volume, stiffness
from voxprop.physics.elasticity import preconditioners
from voxprop.physics.elasticity.preconditioners import Choice
from voxprop.runtime import memory

SOLID = {1: Isotropic(70, 0.33)}


def lattice(size, width):
    return (np.sum(np.indices((size,) * 3) < width, 0) > 1).astype(np.uint8)


@pytest.fixture
def solve_by(monkeypatch):
    def solve(name, *args, **options):
        with monkeypatch.context() as patch:
            patch.setattr(preconditioners, "_quicker", lambda *_: Choice(name))
            result = stiffness(*args, **options)
        assert result.preconditioner == name
        return result

    return solve


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior"])
@pytest.mark.parametrize("seed", range(3))
def test_both_give_the_same_tensor_and_fields(boundary, seed, blobs, solve_by):
    rng = np.random.default_rng(seed)
    shape = rng.integers(13, 19, 3)
    labels = blobs(shape, 0.7, seed=seed) * (1 + blobs(shape, 0.4, seed=seed + 9))
    volume = Volume(labels, tuple(rng.uniform(1, 3, 3)))
    phases = SOLID | {2: Isotropic(10 ** rng.uniform(0, 3), rng.uniform(0, 0.45))}
    options = {"boundary": boundary, "element": ("blended", "hex8")[seed % 2], "load": "xz"}
    exact = solve_by("fft", volume, phases, tol=1e-5, **options)
    for tol in 1e-3, 1e-6:
        found = solve_by("multigrid", volume, phases, tol=tol, **options)
        for name in "E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy", "K_hill":
            assert found.quantities[name] == pytest.approx(exact.quantities[name], rel=tol + 1e-5)
        assert np.linalg.norm(found.matrix - exact.matrix) < (tol + 1e-5) * np.linalg.norm(
            exact.matrix
        )
    difference = found.fields.stress - exact.fields.stress
    assert np.linalg.norm(difference) < 0.01 * np.linalg.norm(exact.fields.stress)


def test_a_sparse_lattice_takes_the_multigrid_and_few_steps():
    result = stiffness(lattice(32, 3), SOLID, boundary="periodic")
    assert result.preconditioner == result.to_dict()["preconditioner"] == "multigrid"
    assert "multigrid" in repr(result) and sum(result.steps) < 70


def test_dense_solids_and_images_keep_the_fft(blobs):
    assert stiffness(blobs((24, 24, 24), 0.85, 2), SOLID).preconditioner == "fft"
    assert stiffness(lattice(16, 2), SOLID | {0: Isotropic(1, 0.3)}).preconditioner == "fft"
    assert stiffness(blobs((24, 24, 1), 0.8), SOLID).preconditioner == "fft"
    assert stiffness(np.ones((4, 4, 4)), SOLID).preconditioner is None


def test_the_fft_gives_way_on_a_dense_solid_with_slender_necks(solve_by):
    labels = lattice(32, 2)
    labels[4:30, 4:30, 4:30] = labels[:5, 4, 4] = 1
    arguments = preconditioners.Moduli.of([SOLID[1]]), (1, 1, 1), True, 1e-3, 0, labels.shape
    assert preconditioners.choose_preconditioner(labels, *arguments).first == "fft"
    result = stiffness(labels, SOLID, boundary="periodic")
    direct = solve_by("multigrid", labels, SOLID, boundary="periodic")
    assert result.preconditioner == "multigrid" and np.array_equal(result.matrix, direct.matrix)


@pytest.mark.parametrize("load", [None, "zz"])
@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_sparse_volume_needs_only_the_memory_of_its_solid(boundary, load, monkeypatch, tmp_path):
    np.save(file := tmp_path / "sparse.npy", np.roll(lattice(72, 6), 30, (0, 1, 2)))

    def solve():
        return stiffness(file, SOLID, boundary=boundary, load=load, tol=0.1, threads=1)

    solve()  # loads the kernels
    tracemalloc.start()
    solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert load or peak < 40 * 72**3
    monkeypatch.setattr(memory, "free_memory", lambda: 1.6 * peak)
    assert solve().preconditioner == "multigrid"
    monkeypatch.setattr(memory, "free_memory", lambda: 0.9 * peak)
    with pytest.raises(InputError, match="GB is free"):
        solve()
