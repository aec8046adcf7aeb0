"""`stiffness` and `compress` on the card, against the CPU."""

import numpy as np
import pytest

from voxprop import (
    InputError,
    Isotropic,
    PowerLaw,
    TransverselyIsotropic,
    Volume,
    compress,
    stiffness,
)
from voxprop.physics.elasticity import preconditioners
from voxprop.physics.elasticity.sparse import multigrid
from voxprop.physics.gpu.elasticity import sparse

PHASES = {1: Isotropic(10, 0.3), 2: Isotropic(4, 0.45)}
TOL = 3e-3


def sample(shape, void=0.15, seed=0, **options):
    shares = void, 0.6 * (1 - void), 0.4 * (1 - void)
    labels = np.random.default_rng(seed).choice(3, shape, p=shares).astype(np.uint8)
    return Volume(labels, (1.0, 1.3, 0.9), "mm", segmented=True, **options)


def both(measure, *arguments, **options):
    options = {"threads": 1, "tol": TOL, **options}
    return (measure(*arguments, **options, device=device) for device in ("cuda", "cpu"))


def distance(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(
    ("shape", "boundary", "load"),
    [((3, 2, 3), "periodic", "xz"), ((3, 2, 2), "mixed", None), ((4, 3, 1), "interior", "xy")],
)
def test_stiffness_by_the_fft(shape, boundary, load):
    ours, theirs = both(stiffness, sample(shape), PHASES, boundary=boundary, load=load, mask="none")
    assert (ours.device, ours.preconditioner, ours.notes) == ("cuda:0", "fft", theirs.notes)
    assert distance(ours.matrix, theirs.matrix) < TOL
    assert ours.boundary_error == pytest.approx(theirs.boundary_error, abs=TOL)
    if load:
        assert distance(ours.fields.stress, theirs.fields.stress) < 0.01


@pytest.mark.parametrize("directed", [False, True])
def test_stiffness_of_fibres_beside_a_loose_voxel(directed):
    labels = np.zeros((4, 1, 4), np.uint8)
    labels[0] = labels[..., 0] = labels[2, 0, 2] = 1
    labels[0, 0, 1], labels[1, 0, 0] = 2, 2
    directions = np.random.default_rng(0).standard_normal((4, 1, 4, 3)) if directed else None
    phases = {1: TransverselyIsotropic(20, 5, 0.3, 0.4, 3, (1, 0, 1)), 2: PHASES[2]}
    options = {"boundary": "periodic", "mask": "none", "directions": directions}
    ours, theirs = both(stiffness, labels, phases, **options)
    assert distance(ours.matrix, theirs.matrix) < TOL


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_stiffness_by_the_multigrid_with_a_loose_and_a_soft_piece(monkeypatch, boundary):
    monkeypatch.setattr(preconditioners, "_quicker", lambda *_: preconditioners.Choice("multigrid"))
    labels = np.zeros((4, 4, 4), np.uint8)
    labels[:, 0, 0] = labels[0, :, 0] = labels[0, 0, :] = labels[2, 2, 2] = 1
    labels[1, 1, 0] = 2
    phases = {1: PHASES[1], 2: Isotropic(1e-3, 0.3)}
    ours, theirs = both(stiffness, labels, phases, boundary=boundary, load="xx", mask="none")
    assert ours.preconditioner == "multigrid"
    assert distance(ours.matrix, theirs.matrix) < TOL
    assert distance(ours.fields.stress, theirs.fields.stress) < 0.02
    assert not ours.fields.strain[2, 2, 2].any()


@pytest.mark.parametrize(
    ("shape", "platens", "levels"), [((3, 3, 5), "sliding", 2), ((4, 1, 5), "bonded", 1)]
)
def test_compression(monkeypatch, shape, platens, levels):
    monkeypatch.setattr(multigrid, "DIRECT", 12 if levels > 1 else 300)
    monkeypatch.setattr(sparse, "BATCH", 16)
    mask = np.ones(shape, bool)
    mask[0, 0] = False
    options = {"unit": "MPa", "platens": platens, "fields": True}
    ours, theirs = both(compress, sample(shape, mask=mask), PHASES, **options)
    assert ours.device == "cuda:0" and ours.steps <= theirs.steps + 2
    assert ours.quantities == pytest.approx(theirs.quantities, rel=TOL)
    assert ours.load_share["top"] == pytest.approx(theirs.load_share["top"], abs=TOL)
    assert distance(ours.fields.stress, theirs.fields.stress) < 0.01
    assert distance(ours.effective_strain, theirs.effective_strain) < 0.01


def test_compression_of_a_graded_solid():
    grey = np.random.default_rng(0).uniform(-0.1, 1, (3, 2, 4)).astype(np.float32)
    volume = Volume(np.ones(grey.shape, np.uint8), (1, 1, 1), "mm", grey=grey)
    ours, theirs = both(compress, volume, PowerLaw(0, 100, 1.5, 0.3), unit="MPa", mask="none")
    assert ours.quantities == pytest.approx(theirs.quantities, rel=TOL)


def test_the_volume_goes_up_once_and_no_image_comes_back(card, monkeypatch):
    class Solving(Exception):
        pass

    def stop(*_):
        raise Solving

    monkeypatch.setattr("voxprop.physics.elasticity.homogenisation.solve", stop)
    volume, card.idle = sample((150, 150, 150), 0.05), True
    with pytest.raises(Solving):
        stiffness(volume, PHASES, boundary="mixed", mask="none", device="cuda")
    assert 1 < card.uploaded / volume.labels.size < 1.2
    assert card.downloaded < 0.5 * volume.labels.size


@pytest.mark.parametrize("room", [1e5, 1e6])
@pytest.mark.parametrize(("measure", "options"), [(stiffness, {}), (compress, {"unit": "Pa"})])
def test_what_cannot_fit_is_refused_before_it_starts(card, measure, options, room):
    card.room = card.used + room
    with pytest.raises(InputError, match=r"30 voxels need .* on cuda:0 .* enough for \d+ x"):
        measure(sample((30, 30, 30)), PHASES, **options, mask="none", device="cuda")
