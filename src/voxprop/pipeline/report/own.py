"""The report of an own study: its scores, and what became of each file."""

import re

import numpy as np
import pandas as pd

from voxprop.evaluation.metrics import score
from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results, markdown
from voxprop.runtime.files import as_cell


def scores(results: Results) -> str:
    """Over all test folds together, since a small dataset's folds are too small to score alone."""
    saved = sorted({f"`{name}`" for block in results.study["train"] for name in block["methods"]})
    parts = [
        "## Scores",
        "Each sample is predicted by a model that saw nothing of its group. These scores pool the "
        "test folds, and summary.csv has their mean. A method is worth using if it beats `mean` "
        f"and `fractions`. The study saves {', '.join(saved) or 'none'}.",
    ]
    for dataset in results.datasets:
        files = _survey(results, dataset)["files"]
        tables = {key[1:]: t for key, t in results.predictions.items() if key[0] == dataset}
        rows, frames = [], []
        for (method, target), table in sorted(tables.items(), key=lambda item: item[0][1]):
            found = score(table["true"], table["predicted"]).values()
            rows.append([f"`{target}`", f"`{method}`", *(f"{value:.3g}" for value in found)])
            count, width = table["true"].shape
            columns = {
                "file": np.repeat([as_cell(files[name]) for name in table["samples"]], width),
                "method": method,
                "target": np.tile(table["components"], count),
                "fold": np.repeat(table["folds"], width),
                **{key: table[key].ravel() for key in ("true", "predicted")},
            }
            frames.append(pd.DataFrame(columns))
        link = results.csv(f"predictions_{dataset}", pd.concat(frames).drop_duplicates())
        parts.append(f"**{dataset}**: {results.origin(dataset)}. Each prediction is in {link}.")
        parts.append(markdown(["target", "method", "R²", "MAE", "relative error"], rows))
    return "\n\n".join(parts)


def data(results: Results) -> str:
    parts = ["## Data"]
    for dataset in results.datasets:
        found = _survey(results, dataset)
        index = store.read_json(results.job.data("structures") / dataset / "index.json")
        files = [as_cell(found["files"][name]) for name in index["samples"]]
        table = pd.DataFrame({"file": files, "group": index["groups"], "part": index["parts"]})
        counts = [
            f"{len(rows)} {part} volumes in {rows['group'].nunique()} groups"
            for part, rows in table.groupby("part")
        ]
        untuned = "" if len(counts) > 1 else " None is set aside, so the models are not tuned."
        parts.append(
            f"**{dataset}**: {' and '.join(counts)}, listed in "
            f"{results.csv(f'samples_{dataset}', table)}.{untuned} The saved model learns from all."
        )
        parts.append("\n".join(f"- {_as_text(note)}" for note in found["notes"]))
    return "\n\n".join(filter(None, parts))


def _survey(results: Results, dataset: str) -> dict:
    return store.read_json(results.job.data("structures") / dataset / "survey.json")


def _as_text(note: str) -> str:
    return re.sub(r"[^\w ,.:'()/-]|_", lambda match: f"&#{ord(match[0])};", note)
