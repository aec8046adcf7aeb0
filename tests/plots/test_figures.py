import numpy as np
import pytest

from voxprop.reporting.parity import parity
from voxprop.reporting.structures import render


def test_parity_puts_true_values_on_x_and_shares_a_columns_scale():
    true = np.array([[1.0, 2.0]])
    panels = {("a", "t"): (true, true + 10), ("b", "t"): (true, true), ("b", "u"): (true, true)}
    top, missing, bottom, _ = parity(panels, "GPa").axes
    assert top.collections[0].get_offsets().tolist() == [[1, 11], [2, 12]]
    assert top.get_xlim() == top.get_ylim() == bottom.get_xlim()
    assert not missing.collections


def test_a_ball_is_drawn_as_a_disc_of_its_size():
    ball = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0) < 15
    voxels_across = np.linalg.norm([44, 44, 44])
    covered = render(ball.astype(np.uint8), pixels=150)[..., 3].mean()
    # The staircase of voxels adds up to half a voxel to the radius: 7% of the area.
    assert covered == pytest.approx(np.pi * 15**2 / voxels_across**2, rel=0.07)


def test_z_points_up():
    labels = np.zeros((20, 20, 20), np.uint8)
    labels[8:12, 8:12, 16:] = 1
    opaque = render(labels, pixels=60)[..., 3]
    assert opaque[:30].any()
    assert not opaque[30:].any()
