"""Assemble a study's report from the sections that its settings list."""

import json
import math
from pathlib import Path

import yaml

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.results import Results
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
    """metrics.json for `dvc metrics` and `dvc exp show`, and r2.csv for `dvc plots`."""
    folder.mkdir(parents=True, exist_ok=True)
    metrics: dict = {}
    for row in results.summary.itertuples():
        method = metrics.setdefault(row.dataset, {}).setdefault(row.method, {})
        value = float(f"{row.mean:.6g}") if math.isfinite(row.mean) else None
        method.setdefault(row.target, {})[row.metric] = value
    text = json.dumps(metrics, indent=1) + "\n"
    (folder / "metrics.json").write_text(text, encoding="utf-8")
    r2 = results.summary.query("metric == 'r2'").rename(columns={"mean": "r2"})
    r2["case"] = r2["dataset"] + " " + r2["target"] + " " + r2["method"]
    r2[["case", "r2"]].to_csv(folder / "r2.csv", index=False, float_format="%.6g")


def _provenance(results: Results) -> None:
    """Keep the settings, and the lock entries of the stages that led here, beside the report."""
    study = results.job.subject
    subjects = [f"{study}/{dataset}" for dataset in results.datasets]
    names = ["plan", f"tune@{study}", f"evaluate@{study}"]
    names += [f"{stage}@{s}" for s in subjects for stage in ("generate", "label", "describe")]
    lock = yaml.safe_load(Path("dvc.lock").read_text(encoding="utf-8"))
    lock["stages"] = {name: entry for name, entry in lock["stages"].items() if name in names}
    if "params" in (plan := lock["stages"].get("plan", {})):  # a team's hosts are not published
        settings = plan["params"]["params.yaml"]
        plan["params"]["params.yaml"] = {k: v for k, v in settings.items() if k in results.params}
    for name, values in {"params.yaml": results.params, "dvc.lock": lock}.items():
        (results.folder / name).write_text(yaml.safe_dump(values, sort_keys=False), "utf-8")
