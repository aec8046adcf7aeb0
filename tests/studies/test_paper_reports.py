"""The electrode and thermal reports, given planted results: their verdicts and prose follow."""

import re

import numpy as np
import pandas as pd
import pytest

from voxprop.pipeline import plan, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.findings import Verdict
from voxprop.pipeline.report.results import Results
from voxprop.pipeline.tracking import runs
from voxprop.runtime.code import resolve
from voxprop.studies.electrode import claims as electrode
from voxprop.studies.thermal import claims as thermal

# The size of each method's errors: as the claims have it, and the reverse. Others have 0.1.
ELECTRODE = {"voxprop": 0.01, "ninden": 0.04, "without_ni": 0.2}
ELECTRODE_REVERSED = {"voxprop": 0.6, "ninden": 0.3, "without_ni": 0.02}
THERMAL = {"code2vect": 0.005, "code2vect_even": 0.005, "voxprop": 0.001, "voxprop_4": 0.001}
THERMAL_REVERSED = {"code2vect": 0.3, "code2vect_even": 0.3, "voxprop": 0.9, "voxprop_4": 0.9}


@pytest.fixture(autouse=True)
def _in_a_study_folder(project, monkeypatch):
    monkeypatch.setattr(plan, "fingerprint", lambda paths: "")  # slow, and no report reads it


def planted(study, noise, *overrides, samples=60, described=0.2, important=("sigma", "power")):
    """The results of a run in which each method's relative errors have a given size."""
    params = settings.compose(["profile=standard", f"run.studies=[{study}]", *overrides])
    job = Job(params["profile"], "report", study, plan.jobs(params)["report", study]["settings"])
    results, rng = Results(job), np.random.default_rng(0)
    for name in "figures", "tables":
        (results.folder / name).mkdir(parents=True, exist_ok=True)
    names, fits = [f"scored-{n:05d}" for n in range(samples)], {}
    true = np.linspace(1, 2, samples)[:, None]
    for (dataset, method), run in results.runs.items():
        folds = run["folds"] or 4
        for target in run["fits"]:
            pattern = rng.permutation(np.linspace(-1.7, 1.7, samples))[:, None]
            errors = noise.get(method, 0.1) * (
                pattern + 0.05 * rng.normal(size=(folds, samples, 1))
            )
            both = np.tile(true, (folds, 1)), np.vstack(true * (1 + errors))
            store.write_arrays(
                job.data("predictions") / dataset / method / f"{target}.npz",
                samples=names * folds,
                folds=np.repeat(range(folds), samples),
                true=both[0],
                predicted=both[1],
                **({"scaled": np.hstack(both)} if study == "electrode" else {}),
            )
            fits[f"{dataset}/{method}/{target}"] = [0.001]
    for dataset in results.datasets:
        store.write_arrays(job.data("structures") / dataset / f"{names[0]}.npz", labels=[[1]])
        describing = dict.fromkeys(["diagrams", "morphology", "fractions"], (described,))
        for stage, seconds in {"label": {"labels": [1.0]}, "describe": describing}.items():
            store.write_json(job.data("seconds") / dataset / f"{stage}.json", {"seconds": seconds})
    seconds = {"seconds": fits, "predict_seconds": fits}
    store.write_json(job.data("seconds") / "evaluate.json", seconds)
    search = {
        "settings": results.runs.get(("electrodes", "ninden"), {}).get("settings"),
        "trials": [{"phase": "random"}] * 50,
        "importances": dict(zip([*important, "encoding"], [0.5, 0.3, 0.2], strict=True)),
    }
    best = {"searches": {"electrodes/ninden": search}, "skipped": []}
    store.write_json(job.data("tuned") / "best.json", best)
    return results


def written(results, *names):
    """The text of some sections, with the options that conf/ gives them."""
    chosen = (s for s in results.job.settings["sections"] if s["path"].split(".")[-1] in names)
    return "\n\n".join(resolve(s["path"])(results, **s["options"]) for s in chosen)


def verdicts(claims):
    return {finding.verdict for claim in claims for finding in claim.findings}


class TestElectrode:
    def test_opposite_results_turn_every_verdict_and_the_prose(self):
        sections = "findings", "evidence", "ablations"
        text = written(results := planted("electrode", ELECTRODE), *sections)
        assert verdicts(electrode.claims(results)) == {Verdict.HOLDS}
        assert text.startswith("## Findings") and "Does not hold" not in text
        assert "saves 79%, a factor of 4.8" in text and "repaid after 2,002 estimates" in text
        assert "significantly lower for" in text and "significantly higher for" not in text
        assert "so `voxprop` is more accurate" in text

        tests = pd.read_csv(results.folder / "tables/ablations.csv")
        assert tests["p_bonferroni"].to_numpy() == pytest.approx(120 * tests["p"], rel=1e-4)
        assert len(tests) == 45 and (tests["d"] * tests["difference"] < 0).all()  # as in table 5
        row = tests.set_index(["method", "target", "metric"]).loc["without_ni", "tpb_active", "r2"]
        assert f"R² changes by {row.difference:+.3f}, corrected p = {row.p_bonferroni:.2g}." in text
        assert row.paper_difference == pytest.approx(0.69 - 0.81)

        options = {"described": 1.5, "important": ("c", "power")}
        text = written(results := planted("electrode", ELECTRODE_REVERSED, **options), *sections)
        assert verdicts(electrode.claims(results)) == {Verdict.FAILS}
        assert "Holds" not in text and "saves nothing" in text
        assert "significantly higher for" in text and "significantly lower for" not in text
        assert "so `voxprop` is more accurate" not in text
        assert not re.search(r"(?<!corrected) p [=<]", text)

    def test_what_a_profile_cannot_test_is_not_tested(self):
        claims = electrode.claims(planted("electrode", ELECTRODE, "profile=quick"))
        assert verdicts(claims[:4]) == {Verdict.NOT_TESTED}  # of a narrow network
        assert verdicts(claims[4:]) == {Verdict.HOLDS}
        claims = electrode.claims(planted("electrode", ELECTRODE, "profile=smoke", samples=5))
        assert verdicts(claims) == {Verdict.NOT_TESTED}

    def test_the_account_of_the_training_is_from_the_curves(self):
        results, fits = planted("electrode", {}, "profile=smoke"), []
        for losses in [3, 1, 2], [4, 3, 2, 1, 2, 2]:
            curves = dict.fromkeys(["train_loss", "validation_loss", "learning_rate"], losses)
            fits.append(runs.Record("a/b", {"model.cycle": 3, "model.epochs": 6}, {}, curves))
        whole = runs.Record("electrodes/ninden", {}, {})
        runs.keep(results.job.data("runs") / "evaluate", whole, fits)
        text = written(results, "training")
        assert "ran 3 to 6 epochs" in text and "1 stopped early" in text and "1 had their" in text


class TestThermal:
    def test_opposite_results_turn_every_verdict_and_the_prose(self):
        for noise, verdict in (THERMAL, Verdict.HOLDS), (THERMAL_REVERSED, Verdict.FAILS):
            text = written(results := planted("thermal", noise), "findings", "evidence")
            holds = verdict == Verdict.HOLDS
            assert verdicts(thermal.claims(results)) == {verdict}
            assert text.startswith("## Findings") and "| training plates | 4 | 35 | 35 |" in text
            assert ("Holds" in text) == ("so `voxprop` is more accurate" in text) == holds
            assert ("Does not hold" in text) == ("so `mean` is more accurate" in text) != holds
            assert not re.search(r"(?<!corrected) p [=<]", text)
            tests = pd.read_csv(results.folder / "tables/wilcoxon.csv")
            assert len(tests) == thermal.FAMILY.size and (tests["ahead"] == holds).all()

    @pytest.mark.parametrize(("ours", "verdict"), [(0.03, "Not tested"), (0.005, "Holds")])
    def test_an_error_that_the_mean_reaches_too_confirms_nothing(self, ours, verdict):
        claim = thermal.claims(planted("thermal", {"code2vect": ours, "mean": 0.03}))[1]
        assert "within 3.7%" in claim.statement and claim.outcome == f"{verdict} on plates."

    def test_equal_methods_show_no_difference_and_what_did_not_run_is_not_tested(self):
        claims = thermal.claims(planted("thermal", {}, "profile=quick"))
        found = [finding for claim in claims for finding in claim.findings]
        assert all((f.verdict == Verdict.NOT_TESTED) == (f.where != "plates") for f in found)
        assert all("no difference was shown" in str(claim) for claim in claims[2:])
        claims = thermal.claims(planted("thermal", THERMAL, "profile=smoke", samples=8))
        assert verdicts(claims) == {Verdict.NOT_TESTED}
