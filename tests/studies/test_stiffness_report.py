"""The stiffness report on planted predictions: what it says must follow from them."""

import json
import re
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.pipeline import plan, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.results import Results
from voxprop.pipeline.stages import report
from voxprop.pipeline.tracking import runs
from voxprop.runtime.code import resolve
from voxprop.studies.stiffness import ablations, published

SPREAD = np.array([10.0 if c[1] == c[2] or c[2] < "4" else 1.0 for c in COMPONENTS])
STOPPED, FALLING = [3, 2, *[2.5] * 10], [3, 2, 1]  # validation losses

# R² on the diagonal groups and on the couplings, by the longest name that a method begins with.
AS_CLAIMED = {
    "": (0.9, 0.0),
    "tda": (0.96, 0.6),
    "tda_undirected": (0.8, 0.0),
    "densenet121": (0.995, 0.0),
    "cnn": (0.9, 0.9),
    "cnn_": (0.9, 0.0),
    "coarse": (0.9, 0.9),
    "voxprop": (0.99, 0.99),
    "with_tda": (0.999, 0.999),
}
OPPOSITE = {
    "": (0.97, 0.6),
    "tda": (0.7, 0.2),
    "tda_undirected": (0.9, 0.6),
    "densenet121": (0.3, 0.7),
    "cnn": (0.9, 0.0),
    "cnn_": (0.9, 0.5),
    "voxprop": (0.3, 0.0),
    "with_tda": (0.0, -1.0),
}


@cache
def report_job(profile):
    overrides = [f"profile={profile}", "run.studies=[stiffness]"]
    return plan.jobs(settings.compose(overrides, Path(__file__).parents[2]))["report", "stiffness"]


def planted(
    skill, *, profile="standard", counts=None, loss=STOPPED, solve=30.0, scan=0.01, size=80
):
    """Results in the working directory, with each method's R² about as `skill` says."""
    job = Job(profile, "report", "stiffness", deepcopy(report_job(profile)["settings"]))
    results, rng = Results(job, Path("draft")), np.random.default_rng(0)
    for name in ("figures", "tables"):
        (results.folder / name).mkdir(parents=True, exist_ok=True)
    counts = counts or published.COUNTS
    true = {d: rng.normal(size=(counts[d], 21)) * SPREAD for d in results.datasets}
    predictions, seconds = {}, {}
    for (dataset, method), run in results.runs.items():
        diagonal, coupling = skill[max(filter(method.startswith, skill), key=len)]
        noise = SPREAD * np.sqrt(1 - np.where(SPREAD > 1, diagonal, coupling))
        predicted = true[dataset] + noise * rng.normal(size=true[dataset].shape)
        folds = np.arange(counts[dataset]) % 5
        rows, records = np.flatnonzero(folds < (run["folds"] or 5)), []
        for name, fit in run["fits"].items():
            seconds[f"{dataset}/{method}/{name}"] = [0.25 if method == "cnn" else 0.001]
            for target, components in fit["groups"].items():
                columns = np.ix_(rows, [COMPONENTS.index(each) for each in components])
                predictions[dataset, method, target] = {
                    "samples": np.array([f"scored-{row:05d}" for row in rows]),
                    "folds": folds[rows],
                    "true": true[dataset][columns],
                    "predicted": predicted[columns],
                }
                records.append(runs.Record("", {"target": target}, {}, {"validation_loss": loss}))
        runs.keep(
            job.data("runs") / "evaluate", runs.Record(f"{dataset}/{method}", {}, {}), records
        )
    vars(results)["predictions"] = predictions
    times = {"seconds": seconds, "predict_seconds": seconds}
    store.write_json(job.data("seconds") / "evaluate.json", times)
    for dataset in results.datasets:
        for stage, each in ("label", {"labels": solve}), ("describe", results.params["descriptor"]):
            times = {name: [solve if stage == "label" else 0.5] for name in each}
            store.write_json(job.data("seconds") / dataset / f"{stage}.json", {"seconds": times})
        file = job.data("structures") / dataset / "scored-00000.npz"
        store.write_arrays(file, labels=np.ones((size,) * 3, np.uint8))
    trials = [{"part": "euler", "r2": r2} for r2 in (0.5, 0.5 + scan)]
    store.write_json(
        job.data("tuned") / "scan.json", {"samples": 9999, "folds": 5, "trials": trials}
    )
    return results


def section(results, name, title=None):
    (call,) = (
        each
        for each in results.job.settings["sections"]
        if each["path"] == f"section.{name}" and title in (None, each["options"].get("title"))
    )
    return resolve(call["path"])(results, **call["options"])


def verdicts(text):
    """Each claim's line in the report's opening."""
    opening = text.partition("## Methods and data")[0]
    return dict(re.findall(r"^\| (.*\.) \| (.*\.) \|$", opening, re.MULTILINE))


@pytest.fixture(autouse=True)
def few_structures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for dataset in published.COUNTS:
        monkeypatch.setitem(published.COUNTS, dataset, 400)


def test_opposite_results_turn_every_verdict_and_the_prose():
    results = planted(AS_CLAIMED, profile="paper")
    first, tests = section(results, "stiffness.verdicts"), section(results, "signed_ranks")
    assert len(verdicts(first)) == 15
    assert {c: v for c, v in verdicts(first).items() if not re.fullmatch(r"Holds[^.]*.", v)} == {}
    assert "`tda` errs less than `tda_undirected` (corrected p = " in first
    assert "Of the 75 that ran, 63 favour the first method significantly" in tests

    results = planted(OPPOSITE, profile="paper", solve=1.0, scan=0.3)
    second, tests = section(results, "stiffness.verdicts"), section(results, "signed_ranks")
    assert verdicts(second).keys() == verdicts(first).keys()
    assert {c: v for c, v in verdicts(second).items() if not re.fullmatch(r"Does[^.]*.", v)} == {}
    assert "`tda` errs less than `tda_undirected`" not in second
    assert "`tda` errs more than `tda_undirected` (two-sided, corrected p = " in second
    assert "Two-sided, it is favoured in 12, and the second method in 63" in tests


def test_a_cnn_that_was_still_learning_or_not_run_is_not_tested():
    claim = "DenseNet-121 fails on the couplings."
    text = section(planted(AS_CLAIMED), "stiffness.verdicts")
    assert verdicts(text)[claim] == "Not tested on rtp, td and attd."
    assert "`densenet121` was not run" in text and "only `cnn_authors` was repeated" in text
    text = section(planted(AS_CLAIMED, profile="paper", loss=FALLING), "stiffness.verdicts")
    assert verdicts(text)[claim] == "Not tested on rtp, td and attd."
    assert "lowest validation loss at epoch 3 of 3" in text
    results = planted(AS_CLAIMED, profile="paper")
    text = section(results, "stiffness.verdicts")
    assert verdicts(text)[claim] == "Holds on rtp, td and attd."
    for (_, method, group), table in results.predictions.items():
        if method.startswith(("densenet121", "cnn_")) and group in ("uniaxial", "poisson"):
            table["predicted"][:] = 0
    assert "Its training failed" in section(results, "stiffness.verdicts")
    text = section(planted(AS_CLAIMED, profile="quick"), "stiffness.verdicts")
    about_cnns = [v for c, v in verdicts(text).items() if "CNN" in c or "DenseNet" in c]
    assert len(about_cnns) == 5 and all(re.fullmatch(r"Not tested[^.]*\.", v) for v in about_cnns)


def test_every_training_of_the_densenet_counts_and_its_settings_must_vary():
    def verdict(results):
        found = verdicts(section(results, "stiffness.verdicts"))
        return found["No seed or learning rate lets DenseNet-121 predict the couplings."]

    first_succeeds = AS_CLAIMED | {"densenet121": (0.995, 0.5)}
    assert verdict(planted(first_succeeds, profile="thorough")) == "Does not hold on rtp."
    results = planted(AS_CLAIMED, profile="paper")
    del results.runs["rtp", "cnn_slow"], results.runs["rtp", "cnn_fast"]
    assert verdict(results) == "Not tested on rtp."


@pytest.mark.parametrize(
    ("first", "later", "verdict"), [(0.3, -0.1, "Holds"), (-0.1, 0.3, "Does not hold")]
)
def test_the_densenet_is_judged_by_all_its_trainings_and_not_the_first(first, later, verdict):
    skill = dict.fromkeys(["densenet121_full", "cnn_"], (0.995, later))
    results = planted(AS_CLAIMED | skill | {"densenet121": (0.995, first)}, profile="thorough")
    results.predictions["rtp", "densenet121_couplings", "offdiagonal"] = results.predictions[
        "rtp", "densenet121", "offdiagonal"
    ]  # one fit under two names
    text = section(results, "stiffness.verdicts")
    assert verdicts(text)["DenseNet-121 fails on the couplings."].startswith(f"{verdict} on rtp")
    assert "the median of the 4 trainings is" in text


def test_a_win_over_a_rival_that_is_worse_than_the_papers_says_so():
    def text(tpc):
        skill = {"": (0.99, 0.3), "tpc": (tpc, 0.0), "tda": (0.985, 0.6)}
        return section(planted(skill, profile="thorough"), "stiffness.verdicts")

    assert "partly because" not in text(0.981)
    said = r"`tpc` on shear is partly because `tpc` is worse than .* R² 0\.97\d against \*0\.981\*"
    assert re.search(said, text(0.974))


def test_a_solve_at_full_resolution_is_not_scored_as_coarse():
    claim = "What `voxprop` learns improves on the coarse solve that it starts from."
    text = section(planted(AS_CLAIMED, profile="quick", size=40), "stiffness.verdicts")
    assert verdicts(text)[claim] == "Holds on rtp."

    results = planted(AS_CLAIMED)  # of 80³ voxels, which repeat as ATTD's do
    del results.params["descriptor"]["tensors"]["options"]["least_edge"]
    text = section(results, "stiffness.verdicts")
    assert verdicts(text)[claim] == "Not tested on rtp, td and attd."
    assert re.search(r"\| rtp \| 400 \|.* \| – \| – \| \*0.468\* \|", text)


@pytest.mark.parametrize("skill", [0.5, 0.95])
def test_the_report_opens_with_the_score_without_a_solve(skill):
    results = planted(AS_CLAIMED | {"no_coarse": (0.9, skill)})
    r2 = results.scores("rtp", "no_coarse", "offdiagonal").r2.mean()
    first = section(results, "stiffness.verdicts").split("\n\n")[1]
    assert "no solve" in first and f"R² {r2:.2f} on the couplings of rtp" in first
    assert "couplings of td" in first and "attd" not in first  # where it did not run


def test_dvc_metrics_has_the_papers_method_on_the_same_cases():
    def metrics(results):
        report._for_dvc(results, Path("scores"))
        return json.loads(Path("scores/metrics.json").read_text())

    found = metrics(results := planted(AS_CLAIMED))
    tda = results.summary.query("method == 'tda' and target == 'full' and metric == 'r2'")
    assert (found["method"], found["rival"]) == ("voxprop", "tda")
    assert found["rival_r2"] == pytest.approx(tda["mean"].mean(), abs=1e-4)
    del (results := planted(AS_CLAIMED)).predictions["td", "tda", "full"]
    assert metrics(results)["rival_r2"] is None


def test_a_long_table_is_a_file_with_the_papers_figures():
    text = section(planted(AS_CLAIMED), "tables", "Mean absolute error in GPa")
    assert "(tables/mae.csv)" in text and "|" not in text
    table = pd.read_csv("draft/tables/mae.csv").set_index(["dataset", "method", "target"])
    assert table.paper["rtp", "tda", "offdiagonal"] == 0.36


def test_too_few_structures_refute_no_gain_and_confirm_no_failure():
    wins, needs, *_ = verdicts(
        section(planted(AS_CLAIMED, profile="quick", counts={"rtp": 300}), "stiffness.verdicts")
    ).values()
    assert wins.startswith("Holds on rtp") and needs.startswith("Not tested on rtp")
    wins, needs, *_ = verdicts(
        section(planted(OPPOSITE, profile="quick", counts={"rtp": 300}), "stiffness.verdicts")
    ).values()
    assert wins.startswith("Not tested on rtp") and needs.startswith("Does not hold on rtp")


def test_a_verdict_uses_the_tables_corrected_p():
    results = planted(AS_CLAIMED | {"fabric": (0.9, 0.6)}, profile="quick")
    tda, fabric = (results.predictions["rtp", m, "offdiagonal"] for m in ("tda", "fabric"))
    larger = np.where(np.arange(400) % 25 < 15, 1.02, 0.98)[:, None]  # on three structures in five
    larger[:8] = 0.98
    fabric["predicted"] = tda["true"] + larger * (tda["predicted"] - tda["true"])
    text = section(results, "stiffness.verdicts")
    assert "(tables/wilcoxon.csv)" in section(results, "signed_ranks")
    tests = pd.read_csv("draft/tables/wilcoxon.csv").set_index(["method", "against", "target"])
    test = tests.loc["tda", "fabric", "offdiagonal"]
    assert test.p < 0.05 < test.p_corrected == pytest.approx(75 * test.p, rel=1e-4)
    assert f"`tda` is not shown to err less than `fabric` (corrected p = {75 * test.p:.2g})" in text
    assert next(iter(verdicts(text).values())).startswith("Does not hold on rtp")
    assert test.paper_p_corrected == pytest.approx(75 * 6.39e-45, rel=1e-4, abs=0)
    ours = tests.family.str.contains("own")
    assert set(tests.family[ours]) == {f"{ours.sum()} tests of voxprop's own comparisons"}


def test_a_variant_on_one_fold_is_set_beside_that_fold():
    results = planted(AS_CLAIMED)
    before = [
        section(results, "variants", "What `tda` needs"),
        section(results, "stiffness.ablations"),
    ]
    for (dataset, method, _), table in results.predictions.items():
        if method in ("tda", "voxprop") and dataset != "attd":  # which has no variant on one fold
            table["predicted"][table["folds"] > 0] = 0
    after = [
        section(results, "variants", "What `tda` needs"),
        section(results, "stiffness.ablations"),
    ]
    assert after == before
    assert all("from the first fold" in text and "| `" in text for text in after)
    assert "| rtp | 269 |" in section(results, "stiffness.learning_curve")  # 400 × 0.8 × 0.84


def test_a_methods_cost_counts_its_model(monkeypatch):
    monkeypatch.setattr(ablations, "_stopped_early", lambda *_: (np.zeros((1, 6, 6)), 1.0))
    section(planted(AS_CLAIMED), "stiffness.error_and_cost")
    costs = pd.read_csv("draft/tables/error_and_cost.csv").query("dataset == 'rtp'")
    assert costs.set_index("method").seconds[["cnn", "fabric"]].tolist() == [0.75, 0.501]
