"""The parts of the stiffness study that the smoke run is too small to judge."""

import numpy as np
import pytest

import voxprop
from voxprop.physics.elasticity.coordinates import pack
from voxprop.pipeline import plan, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.results import Results
from voxprop.properties.stiffness import stiffness
from voxprop.studies import comparison
from voxprop.studies.stiffness import conclusions, tda_steps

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


def planted(skill):
    """Results in which each method's R² is as `skill` says, and otherwise 0."""
    overrides = ["profile=standard", "run.datasets=[stiffness/rtp]", "study.stiffness.scan=null"]
    job = plan.jobs(settings.compose([*overrides, "run.studies=[stiffness]"]))[
        "report", "stiffness"
    ]
    results = Results(Job("standard", "report", "stiffness", job["settings"]))
    true = np.resize([1.0, -1.0], (100, 1))
    for (dataset, method), run in results.runs.items():
        rows = slice(20 * (run["folds"] or 5))
        for target in (group for fit in run["fits"].values() for group in fit["groups"]):
            store.write_arrays(
                results.job.data("predictions") / dataset / method / f"{target}.npz",
                samples=np.arange(100).astype(str)[rows],
                folds=np.arange(100)[rows] // 20,
                true=true[rows],
                predicted=(1 - np.sqrt(1 - skill.get(method, 0))) * true[rows],
            )
    store.write_arrays(results.job.data("structures") / "rtp/0.npz", labels=CELL.labels)
    return results


def test_the_verdicts_follow_the_scores(project):
    text = conclusions.verdicts(planted({"tda": 0.5, "fabric": 0.3, "cnn": 0.7}))
    assert "**Holds** on rtp: coupling R² 0.500 against 0.300 for `fabric`" in text
    assert "**Does not hold** on rtp: coupling R² 0.700, against 0.500 for `tda`" in text
    text = conclusions.verdicts(planted({"tda": 0.2, "fabric": 0.3}))
    assert "**Does not hold** on rtp: coupling R² 0.200 against 0.300" in text
    assert "**Holds** on rtp: coupling R² 0.000, against 0.200 for `tda`" in text


def test_a_variant_on_one_fold_is_set_beside_that_fold(project):
    results = planted({"tda": 0.5, "tda_slow": 0.4})
    results.predictions["rtp", "tda", "full"]["predicted"][20:] = 0
    options = {"title": "", "text": "", "base": "tda", "variants": {"tda_slow": "slow"}}
    assert comparison.variants(results, **options).endswith(
        "| `tda` | 0.500 | 0.500 | 0.500 | 0.500 | 0.500 |\n"
        "| slow | 0.400 | 0.400 | 0.400 | 0.400 | 0.400 |"
    )
