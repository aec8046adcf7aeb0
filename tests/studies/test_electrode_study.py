"""Blocked phases, the seeds, the paper's scale and the two-phase search."""

import json

import numpy as np
import optuna
import pytest
from scipy import stats

from voxprop.errors import InputError
from voxprop.evaluation import scaled, splits
from voxprop.evaluation.significance import welch
from voxprop.pipeline import fitting, measuring, plan, samples, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.search import recording
from voxprop.pipeline.stages import evaluate, tune
from voxprop.properties.electrode import UNITS
from voxprop.studies.electrode import search as two_phase
from voxprop.studies.electrode.scaling import Scale

SCORED, TUNING = 60, 30
SPACE = {
    "rate": {"default": 0.5, "low": 0.0, "high": 1.0},
    "sigma": {"default": 0.5, "low": 0.0, "high": 1.0},
    "idle": {"default": 2, "low": 1, "high": 9},
    "activation": {"default": "a", "choices": ["a", "b"]},
}


class Logged(list):
    def __call__(self, experiment):
        return self

    def log(self, parent, children):
        self.extend(children)


@pytest.fixture
def logged(project, monkeypatch):
    records = Logged()
    for module in recording, evaluate:
        monkeypatch.setattr(module, "Tracker", records)
    return records


def test_the_labeller_leaves_a_gap_for_a_blocked_phase_alone(tmp_path):
    labels = np.zeros((12, 12, 12), np.uint8)
    labels[:3], labels[3:6, :6, :6] = 1, 2
    labels[:3, 6:, 6:] = 0  # so the pores join all faces
    store.write_arrays(file := tmp_path / "a.npz", labels=labels, voxel_size=[2] * 3, unit="nm")
    options = {"ni": 1, "ysz": 2, "pore": 0}
    found = samples.measurement("property.electrode", options, file)
    values = dict(zip(UNITS, found["values"], strict=True))
    assert [name for name, value in values.items() if np.isnan(value)] == ["tau_ni", "tau_ysz"]
    assert values["d_ysz"] == pytest.approx(0.002 * np.cbrt(6 / np.pi * 108))


def test_the_holdout_is_one_split_of_65_15_20_with_ten_seeds():
    found = splits.holdout(np.arange(400) // 2)
    assert [split.repeat for split in found] == list(range(10))
    for split in found:
        assert split.sizes == {"train": 260, "validation": 60, "test": 80}
        assert np.array_equal(split.test, found[0].test)
        assert (
            sum(len(set(rows // 2)) for rows in (split.train, split.validation, split.test)) == 200
        )


def test_five_metrics_on_both_scales():
    true, noise = np.random.default_rng(0).lognormal(size=(2, 50, 1))
    predicted = true + noise
    found = scaled.score(true, predicted, np.log(np.hstack([true, predicted])))
    assert found["mse"] == pytest.approx(np.mean(np.log(predicted / true) ** 2))
    assert found["mae_physical"] == pytest.approx(noise.mean())
    assert found["pearson_physical"] == pytest.approx(stats.pearsonr(true, predicted)[0].item())
    assert found["spearman"] == pytest.approx(stats.spearmanr(true, predicted)[0])


def test_welch_by_its_formula_with_the_sign_of_the_change():
    variant, base = np.array([1.0, 2, 3]), np.array([3.0, 7, 11])
    error, freedom = np.sqrt(17 / 3), 2 * 17**2 / (1 + 16**2)
    half = stats.t.ppf(0.975, freedom) * error
    expected = {"difference": -5, "low": -5 - half, "high": -5 + half, "d": -5 / np.sqrt(8.5)}
    assert welch(variant, base) == pytest.approx(
        expected | {"p": 2 * stats.t.sf(5 / error, freedom)}
    )
    assert np.isnan(welch(variant[:1], base)["p"])


def search(name, calls, stop=None):
    def objective(drawn):
        if len(calls) == stop:
            raise KeyboardInterrupt
        calls.append(drawn)
        return drawn["rate"] - 3 * (drawn["sigma"] - 0.7) ** 2 + (drawn["activation"] == "b")

    options = {"once": ["sigma"], "later": ["activation"], "refined": 1, "seed": 0}
    sizes = {"count": 20, "random_trials": 14, "maximise": True}
    return two_phase.run(f"p/s/{name}", SPACE, objective, lambda: None, **options, **sizes)


def test_the_second_phase_refines_what_matters_and_a_killed_search_resumes(project):
    found = search("whole", calls := [])
    first, second = calls[:14], calls[14:]
    assert list(found["importances"]) == ["sigma", "rate", "idle"]
    assert set(found["refined"]) == {"rate", "activation"}
    assert {drawn["activation"] for drawn in first} == {"a"}
    best = max(found["trials"][:14], key=lambda trial: trial["value"])["settings"]
    assert second[0] == best
    assert {(drawn["sigma"], drawn["idle"]) for drawn in second} == {(best["sigma"], best["idle"])}
    rate = found["refined"]["rate"]
    assert rate["high"] - rate["low"] < 0.7
    assert all(rate["low"] <= drawn["rate"] <= rate["high"] for drawn in second)

    with pytest.raises(KeyboardInterrupt):
        search("killed", again := [], stop=16)
    assert search("killed", again) == found
    assert again == calls
    assert len(optuna.get_all_study_names("sqlite:///optuna.db")) == 4


@pytest.fixture
def run_stage(project, logged, monkeypatch):
    """Runs a stage on planted data whose feature is the row. The fits answer with 1 + row."""
    rows = np.arange(SCORED + TUNING)
    names, parts = [f"s{row}" for row in rows], ["scored"] * SCORED + ["tuning"] * TUNING
    index, data = {"samples": names, "groups": names, "parts": parts}, project / "data/quick"
    values = np.tile(rows[:, None] + 2.0, 8)
    values[::3, 3] = values[3:, 4] = np.nan
    file = data / "labels/electrode/electrodes/labels.npz"
    store.write_arrays(file, names=list(UNITS), values=values, **index)
    for name in "diagrams", "morphology":
        file = data / f"features/electrode/electrodes/{name}.npz"
        store.write_arrays(file, names=["row"], values=rows[:, None], **index)

    def run(stage, targets):
        seen = []

        def oracle(self, function, tasks, total):
            for task in tasks:
                seen.append(task.arguments)
                shift = task.arguments["settings"]["sigma"]
                curves = np.array(
                    json.dumps({"validation_loss": [2, 1 - shift, 3 + shift]}).encode()
                )
                predicted = task.arguments["test"]["diagrams"].values + 1 + shift
                seconds = {"seconds": 0, "predict_seconds": 0}
                yield {"predicted": predicted, "curves": curves, **seconds}

        monkeypatch.setattr(Job, "map", oracle)
        overrides = [
            f"study.electrode.evaluate=[{{methods: [ninden], targets: {targets}}}]",
            "method.electrode.ninden.search={trials: 4, random_trials: 2}",
            "run={studies: [electrode], datasets: [electrode/electrodes]}",
        ]
        job = plan.jobs(settings.compose(overrides))[stage, "electrode"]
        {"tune": tune, "evaluate": evaluate}[stage].run(
            Job("quick", stage, "electrode", job["settings"])
        )
        return seen

    return run


def rows_of(fit):
    tables = fit["train"].features, fit["validation"].features, fit["test"]
    return sorted(row for features in tables for row in features["diagrams"].values.ravel())


def test_the_search_feeds_fits_that_leave_out_a_blocked_phase_for_its_target_alone(
    run_stage, project, logged
):
    trials = run_stage("tune", "[tpb]")
    for record, fit in zip(logged, trials, strict=True):  # of both phases, with the fixed settings
        assert record.params["model.sigma"] == fit["settings"]["sigma"]
    assert [rows_of(fit) for fit in trials] == [list(range(SCORED, SCORED + TUNING))] * 4
    best = max((fit["settings"] for fit in trials), key=lambda drawn: drawn["sigma"])

    fits = run_stage("evaluate", "[tau_ni, tpb]")
    assert [fit["settings"]["seed"] for fit in fits] == [0, 1, 2] * 2
    assert {fit["settings"]["sigma"] for fit in fits} == {best["sigma"]}
    assert rows_of(fits[0]) == [row for row in range(SCORED) if row % 3]
    assert rows_of(fits[3]) == list(range(SCORED))
    table = store.read_arrays(
        project / "data/quick/predictions/electrode/electrodes/ninden/tau_ni.npz"
    )
    assert table["samples"].tolist() == [f"s{true - 2:.0f}" for true in table["true"].ravel()]
    scale = Scale.fit(fits[0]["train"].targets.values)
    assert table["scaled"] == pytest.approx(scale.apply(np.c_[table["true"], table["predicted"]]))
    with pytest.raises(InputError, match="part has tau_ysz"):
        run_stage("evaluate", "[tau_ysz]")


def test_a_long_scored_diagram_does_not_restart_the_search(project, monkeypatch):
    index = {"samples": ["a", "b"], "groups": ["a", "b"], "parts": ["scored", "tuning"]}
    store.write_json(project / "data/p/structures/s/d/index.json", index)
    store.write_arrays(
        project / "data/p/labels/s/d/labels.npz", names=["y"], values=[[1], [2]], **index
    )
    run = {"dataset": "d", "descriptors": ["bars"], "select": {}, "fits": {}}
    hashes = set()
    for lengths in (2, 2), (1, 2), (5, 2):
        columns = np.array(b'{"names": ["x"]}')
        results = [{"columns": columns, "values": np.ones((n, 1)), "seconds": 0} for n in lengths]
        monkeypatch.setattr(Job, "map", lambda *_, results=results: iter(results))
        job = Job("p", "describe", "s/d", {})
        measuring.measure(job, {"bars": {"path": "", "options": {}}}, job.data("features"))
        hashes.add(fitting.Data.read(Job("p", "tune", "s", {}), run, "tuning").hash)
    assert len(hashes) == 1
