"""The parts of the stiffness study that the smoke run is too small to judge."""

import numpy as np
import pytest

import voxprop
from voxprop.physics.elasticity.coordinates import pack
from voxprop.properties.stiffness import stiffness
from voxprop.studies.stiffness import tda_steps

CELL = voxprop.Volume(voxprop.generate("rtp", size=16, seed=0, index=0))


@pytest.mark.parametrize(
    ("part", "size"), [("euler", "profile_grid"), ("persistence", "image_size")]
)
def test_the_scans_features_are_the_descriptors(part, size):
    filtration = {"cone_height": 4, "cone_radius": 4, "ball_radius": 2}
    names, values = tda_steps.resolutions(CELL, part=part, sizes=[3, 5], **filtration)
    for each in 3, 5:
        alone = voxprop.describe(CELL, "tda", parts=[part], **filtration, **{size: each})
        np.testing.assert_allclose(values[np.array(names) == str(each)], alone.values, 1e-6, 1e-30)


def test_a_tiling_is_labelled_as_the_solver_would():
    tiled = voxprop.Volume(np.tile(CELL.labels, (2, 1, 1)), (1, 2, 1.5))
    options = {"boundary": "periodic", "tol": 1e-5}
    found = stiffness.property.label(tiled, materials={"1": {"E": 1, "nu": 0.3}}, **options).values
    solved = voxprop.stiffness(tiled, {1: voxprop.Isotropic(1, 0.3)}, **options).matrix
    np.testing.assert_allclose(found, pack(solved), atol=2e-5)
