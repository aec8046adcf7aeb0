"""The table of a study's methods in MLflow's UI: a saved view, and the link that opens it."""

import json

from voxprop.pipeline.tracking.runs import Record

TAG = "mlflow.sharedViewState.methods"
_TARGETS = 8


def state(methods: list[Record]) -> str:
    """The view: a row for each method, with the R² of each target and its spread."""
    names = dict.fromkeys(name for method in methods for name in method.metrics)
    targets = [
        name.removeprefix("mae_")
        for name in names
        if name.startswith("mae_") and not name.startswith("mae_physical_")
        if not (name.endswith("_std") and name.removesuffix("_std") in names)
    ]
    shown = [f"r2_{target}{end}" for target in targets[:_TARGETS] for end in ("", "_std")]
    columns = [f"metrics.`{name}`" for name in shown if name in names]
    columns += ["attributes.`Models`", "tags.`dvc.experiment`"]
    return json.dumps({"searchFilter": "tags.kind = 'method'", "selectedColumns": columns})


def link(server: str, experiment: str, saved: bool) -> str:
    """The page of an experiment's runs, by its id, in the view if that is `saved` there."""
    view = f"&viewStateShareKey={TAG.rpartition('.')[2]}" if saved else ""
    return f"{server}/#/experiments/{experiment}/runs?workflowType=machine_learning{view}"
