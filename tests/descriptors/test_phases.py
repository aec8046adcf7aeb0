import numpy as np
import pytest

from voxprop.descriptors import phases
from voxprop.errors import InputError


def described(labels):
    found = phases.compute(labels, labels=[0, 1, 2])
    return dict(zip(found.names, found.values, strict=True))


def test_layers_have_their_closed_forms():
    found = described(np.tile([1, 1, 1, 0, 0, 2], (4, 1, 1)))
    assert len(found) == 3 * 19
    assert [found[f"1/connected/{axis}"] for axis in "xyz"] == [0.5, 0.5, 0]
    assert [found[f"0/surface/{axis}"] for axis in "xyz"] == [0, 0, 2 / 5]
    assert (found["2/fraction/all"], found["1/pairs/z2"], found["1/pairs/x8"]) == (1 / 6, 0.25, 0.5)


def test_a_mirror_changes_the_sign_of_the_skew_alone():
    stripes = (np.subtract.outer(np.arange(12), np.arange(12)) % 8 < 4)[..., None]
    found, mirrored = described(stripes), described(stripes[::-1])
    assert found["1/skew/xy"] == pytest.approx(0.5, abs=0.03)
    for name, value in found.items():
        assert mirrored[name] == pytest.approx(-value if name.endswith("skew/xy") else value)
    with pytest.raises(InputError, match="label 3"):
        described(3 * stripes)
