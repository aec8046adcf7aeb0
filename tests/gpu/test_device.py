"""Sums, graphs, labelling and the refusals of the card."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from voxprop.errors import InputError
from voxprop.morphology import connectivity
from voxprop.physics.devices import choose_device, require_room, running_on
from voxprop.physics.gpu import device
from voxprop.physics.gpu.connectivity import pieces
from voxprop.physics.gpu.device import each, f32, on_host, recorded, xp
from voxprop.physics.gpu.vectors import advance, dot, sum_into, turn


@pytest.mark.parametrize("count", [1, 7, 300])
def test_sums_are_numpys(count):
    a, b = np.random.default_rng(count).random((2, count), f32)
    assert dot(xp.asarray(a), xp.asarray(b)) == pytest.approx(a.astype(float) @ b, rel=1e-6)
    total = xp.zeros(1)
    sum_into(xp.asarray(a), total)()
    assert on_host(total)[0] == pytest.approx(a.sum(dtype=float), rel=1e-12)


def test_a_graph_repeats_its_launches():
    x, r, p, z = xp.ones((4, 11), f32)
    steps = each(turn, 11, p, z, f32(2)), each(advance, 11, x, r, p, z, f32(0.5))
    graph = recorded(lambda: [step() for step in steps])
    x.fill(0), r.fill(0), p.fill(1)
    graph(), graph()
    assert on_host(xp.stack([x, r, p])).tolist() == [[5] * 11, [-1] * 11, [7] * 11]


@pytest.mark.parametrize("shape", [(7, 6, 9), (9, 8, 1)])
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("periodic", [False, True])
def test_pieces_are_the_hosts(shape, corners, periodic):
    mask, other = np.random.default_rng(0).random((2, *shape)) < (0.15 if corners else 0.4)
    ours = pieces(xp.asarray(mask), periodic, corners)
    theirs = connectivity.pieces(mask, periodic, corners)
    assert ours.spans.keys() == theirs.spans.keys()
    np.testing.assert_array_equal(on_host(ours.labels), theirs.labels)
    np.testing.assert_array_equal(on_host(ours.percolating()), theirs.percolating())
    np.testing.assert_array_equal(ours.meeting(xp.asarray(other)), theirs.meeting(other))


def test_a_card_that_is_not_there_is_refused():
    assert choose_device("cuda") == "cuda:0"
    with pytest.raises(InputError, match="no device cuda:99; choose one of cpu, cuda:0"):
        choose_device("cuda:99")


def test_another_thread_must_wait_for_the_card():
    with running_on("cuda"), ThreadPoolExecutor(1) as other:
        assert not other.submit(device._Card.turn.acquire, blocking=False).result()


def test_a_driver_that_fails_is_one_line(monkeypatch):
    runtime = Mock(**{"getDeviceCount.side_effect": RuntimeError("cudaErrorNoDevice: none")})
    with monkeypatch.context() as patch:
        patch.setattr(device, "SIMULATED", False)
        patch.setattr(device, "xp", Mock(cuda=Mock(runtime=runtime)))
        with pytest.raises(InputError, match=r"cannot be used \(cudaErrorNoDevice: none\); check"):
            choose_device("cuda")


def test_a_refusal_names_a_size_that_fits(card):
    card.room = card.used + 10**8
    with pytest.raises(InputError, match=r"need 0\.8 GB on cuda:0.*enough for 94 x 94 x 94"):
        require_room("cuda:0", (200, 200, 200), 0, 100 * 200**3)
    require_room("cuda:0", (94, 94, 94), 0, 100 * 94**3)


def test_memory_that_runs_out_is_an_input_error(card):
    card.room = card.used + 100
    with pytest.raises(InputError, match="memory of cuda:0 ran out"), running_on("cuda:0"):
        xp.zeros(101, np.uint8)
