"""What each fit is shown: never a test fold's targets, and in tuning never a scored structure."""

import numpy as np
import pytest

from voxprop.errors import InputError
from voxprop.pipeline import plan, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.search import recording
from voxprop.pipeline.stages import evaluate, train, tune

SCORED, TUNING = 40, 20
COPIES = {30: 3, 31: 3, 32: 7, 50: 11}  # row: the row that it is a copy of
SOURCE = np.array([COPIES.get(row, row) for row in range(SCORED + TUNING)])
COMPONENTS = [f"C{i}{j}" for i in range(1, 7) for j in range(i, 7)]


class Silent:
    def __init__(self, *_):
        pass

    def log(self, *_):
        pass


@pytest.fixture
def run_stage(project, monkeypatch):
    """Runs a stage on planted data whose one feature names the structure, and returns its fits.

    The fits are replaced by an oracle, which answers each component with feature + its number.
    """
    index = {
        "samples": [f"s{row}" for row in range(len(SOURCE))],
        "parts": ["scored"] * SCORED + ["tuning"] * TUNING,
        "groups": [f"g{row}" for row in SOURCE],
    }
    data, column = project / "data/quick", SOURCE[:, None].astype(float)
    labels = {"names": COMPONENTS, "values": column + 100 * np.arange(21)}
    store.write_arrays(data / "labels/stiffness/rtp/labels.npz", **labels, **index)
    store.write_arrays(data / "features/stiffness/rtp/tpc.npz", names=["x"], values=column, **index)
    store.write_json(data / "structures/stiffness/rtp/survey.json", {"survey": {}})
    for module in evaluate, recording:
        monkeypatch.setattr(module, "Tracker", Silent)

    def run(stage, *overrides):
        seen = []

        def oracle(self, function, tasks, total):
            for task in tasks:
                seen.append(task.arguments)
                if "test" not in task.arguments:
                    yield {}
                    continue
                offsets = [100 * COMPONENTS.index(c) for c in task.arguments["train"].targets.names]
                predicted = task.arguments["test"]["tpc"].values + offsets
                seconds = {"seconds": 0, "predict_seconds": 0}
                yield {"predicted": predicted, "curves": np.array(b"{}"), **seconds}

        monkeypatch.setattr(Job, "map", oracle)
        blocks = [f"study.stiffness.{key}=[{{methods: [tpc]}}]" for key in ("evaluate", "train")]
        blocks.append("study.stiffness.scan=null")
        job = plan.jobs(settings.compose([*blocks, *overrides]))[stage, "stiffness"]
        module = {"tune": tune, "evaluate": evaluate, "train": train}[stage]
        module.run(Job("quick", stage, "stiffness", job["settings"]))
        return seen

    return run


def structures(fit, part):
    features = fit[part] if part == "test" else fit[part].features
    return features["tpc"].values.ravel().tolist()


def test_tuning_sees_no_scored_structure_nor_a_copy_of_one(run_stage):
    fits = run_stage("tune")
    seen = {
        s for fit in fits for part in ("train", "validation", "test") for s in structures(fit, part)
    }
    assert seen == set(range(SCORED, SCORED + TUNING)) - {50}


def test_no_fit_sees_its_test_fold_or_a_tuning_structure(run_stage):
    run_stage("tune")
    fits = run_stage("evaluate")
    assert len(fits) == 25
    for fit in fits:
        parts = [structures(fit, part) for part in ("train", "validation", "test")]
        assert sorted(s for part in parts for s in part) == sorted(SOURCE[:SCORED])
        assert sum(len(set(part)) for part in parts) == len(set(SOURCE[:SCORED]))
        assert set(fit["test"]) == {"tpc"}


def test_with_tuning_every_fold_learns_from_the_tuning_part_and_scores_the_same(run_stage):
    untuned = "method.stiffness.tpc.search=null", "+method.stiffness.tpc.fit_on=full"
    plain = run_stage("evaluate", *untuned)
    joined = run_stage("evaluate", *untuned, "+study.stiffness.split.options.with_tuning=true")
    tuning = sorted(set(range(SCORED, SCORED + TUNING)) - {50})  # 50 is a copy of a scored one
    for before, after in zip(plain, joined, strict=True):
        assert structures(after, "train") == structures(before, "train") + tuning
        assert all(structures(after, p) == structures(before, p) for p in ("validation", "test"))


def test_tuned_settings_reach_the_folds_and_the_final_model(run_stage, project):
    best = {"depth": 9, "learning_rate": 0.5, "l2_leaf_reg": 7}
    file = project / "data/quick/tuned/stiffness/best.json"
    store.write_json(file, {"searches": {"rtp/tpc": {"settings": best}}, "skipped": []})
    for stage in ("evaluate", "train"):
        assert all(best.items() <= fit["settings"].items() for fit in run_stage(stage))


def test_one_fit_a_fold_can_serve_every_target_group(run_stage, project):
    overrides = ["+method.stiffness.tpc.fit_on=full", "method.stiffness.tpc.search=null"]
    assert len(run_stage("evaluate", *overrides)) == 5
    files = list((project / "data/quick/predictions/stiffness/rtp/tpc").iterdir())
    assert len(files) == 5
    for table in map(store.read_arrays, files):
        assert len(table["samples"]) == SCORED
        assert np.array_equal(table["predicted"], table["true"])


def test_an_unknown_component_is_named(run_stage):
    with pytest.raises(InputError, match="no target C77"):
        run_stage("tune", "study.stiffness.targets.full=[C77]")


def test_a_variant_can_select_features_and_use_one_fold_of_another_partition(run_stage, project):
    file = project / "data/quick/features/stiffness/rtp/tpc.npz"
    arrays = store.read_arrays(file)
    arrays |= {"names": ["w", "x", "y"], "values": arrays["values"] * [-1, 1, -1]}
    tags = {"column_parts": ["a", "a", "b"], "column_directions": np.eye(3)[[0, 1, 1]]}
    store.write_arrays(file, **arrays, **tags)
    lone = arrays | {"names": ["solid_fraction"], "values": arrays["values"][:, :1]}
    store.write_arrays(file.with_stem("solid_fraction"), **lone)
    common = [
        "method.stiffness.tpc.descriptors=[tpc, solid_fraction]",
        "method.stiffness.tpc.search=null",
        "+method.stiffness.tpc.select={parts: [a], directions: [[0, 1, 0]]}",
        "study.stiffness.evaluate=[{methods: [tpc], targets: [shear], folds: 1}]",
    ]
    (usual,) = run_stage("evaluate", *common)
    (other,) = run_stage("evaluate", *common, "+method.stiffness.tpc.split.seed=2")
    assert usual["train"].features["tpc"].names == ("x",)
    assert usual["train"].features["solid_fraction"].names == ("solid_fraction",)
    assert set(structures(usual, "test")) < set(SOURCE)
    assert structures(usual, "test") != structures(other, "test")


@pytest.mark.parametrize(
    ("depth", "rate", "ends"),
    [(3, 0.01, []), (2, 0.0015, ["depth"]), (5, 0.0011, ["rate"]), (6, 0.9, ["depth", "rate"])],
)
def test_a_best_value_at_an_end_of_its_range_is_named(depth, rate, ends):
    space = {
        "depth": {"default": 4, "low": 2, "high": 6},
        "rate": {"default": 0.1, "low": 0.001, "high": 1.0, "log": True},
        "width": {"default": 8, "choices": [8, 16]},
        "seed": {"default": 1, "low": 1, "high": 1},
    }
    assert tune.at_ends(space, {"depth": depth, "rate": rate, "width": 8, "seed": 1}) == ends
