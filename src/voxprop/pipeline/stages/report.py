"""Assemble a study's report from the sections that its settings list."""

import json
import math
from pathlib import Path

import pandas as pd
import yaml

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.results import Results
from voxprop.pipeline.schema import known
from voxprop.runtime.code import resolve

VERSION = 1


def run(job: Job) -> None:
    with store.whole(Results(job).folder) as folder, store.whole(job.data("scores")) as scores:
        _write(Results(job, folder), scores)


def _write(results: Results, scores: Path) -> None:
    job, folder, summary = results.job, results.folder, results.summary
    for name in ("figures", "tables"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    summary.to_csv(folder / "summary.csv", index=False, float_format="%.6g")
    _for_dvc(results, scores)
    _provenance(results)
    parts = [
        f"# {results.study['title']}",
        f"Profile `{job.profile}`. Every score is in [summary.csv](summary.csv). The settings are "
        "in [params.yaml](params.yaml), and the hashes of code and data in [dvc.lock](dvc.lock).",
        *(resolve(s["path"])(results, **s["options"]) for s in job.settings["sections"]),
        f"<!-- voxprop report, format {VERSION} -->",
    ]
    (folder / "report.md").write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


def _for_dvc(results: Results, folder: Path) -> None:
    """metrics.json for `dvc metrics` and `dvc exp show`, and r2.csv for `dvc plots`.

    DVC gives each metric a column, so there are only two a method: the means over the datasets and
    target groups of the last method that the study saves, and those of its `rival` over the same.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rows = results.summary
    saved = [
        (m, block.get("targets")) for block in results.study["train"] for m in block["methods"]
    ]
    scored = [(method, targets) for method, targets in saved if method in rows["method"].values]
    method, targets = scored[-1] if scored else (rows["method"].iloc[-1], None)
    rows = rows[rows["method"] == method]
    if (chosen := rows["target"].isin(targets or [])).any():
        rows = rows[chosen]
    metrics = {"method": method, **_means(results, method, rows)}
    if rival := results.study.get("rival"):
        known(rival, results.params["method"][results.job.subject], "method")
        metrics |= {"rival": rival, **_means(results, rival, rows, "rival_")}
    text = json.dumps(metrics, indent=1) + "\n"
    (folder / "metrics.json").write_text(text, encoding="utf-8")
    r2 = results.summary.query("metric == 'r2'").rename(columns={"mean": "r2"})
    r2["case"] = r2["dataset"] + " " + r2["target"] + " " + r2["method"]
    r2[["case", "r2"]].to_csv(folder / "r2.csv", index=False, float_format="%.6g")


def _means(
    results: Results, method: str, cases: pd.DataFrame, prefix: str = ""
) -> dict[str, float | None]:
    """R² and MAE over the datasets and target groups of `cases`; None if the method lacks one."""
    own = results.summary[results.summary["method"] == method]
    rows = cases[["dataset", "target", "metric"]].merge(own, how="left")
    means = rows.groupby("metric")["mean"].mean()[["r2", "mae"]]
    if rows["method"].isna().any():
        means *= math.nan
    return {prefix + k: float(f"{v:.4g}") if math.isfinite(v) else None for k, v in means.items()}


def _provenance(results: Results) -> None:
    """Keep the settings, and the lock entries of the stages that led here, beside the report."""
    study = results.job.subject
    subjects = [f"{study}/{dataset}" for dataset in results.datasets]
    names = ["plan", f"tune@{study}", f"evaluate@{study}"]
    names += [f"{stage}@{s}" for s in subjects for stage in ("generate", "label", "describe")]
    lock = store.read_yaml(Path("dvc.lock"))
    lock["stages"] = {name: entry for name, entry in lock["stages"].items() if name in names}
    for name, values in {"params.yaml": results.params, "dvc.lock": lock}.items():
        (results.folder / name).write_text(yaml.safe_dump(values, sort_keys=False), "utf-8")
