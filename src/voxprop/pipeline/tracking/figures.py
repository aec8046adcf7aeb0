"""A report's figures, as artifacts of the runs of its methods."""

from pathlib import Path

from voxprop.pipeline.tracking.runs import Record
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.runtime.cache import digest

_TAG = "voxprop.figures"


def attach(tracker: Tracker, methods: list[Record], folder: Path) -> None:
    """Give each method's run the figures in `folder`, but for those of other datasets."""
    datasets = {method.params["dataset"] for method in methods}
    figures = {file: _dataset_of(file, datasets) for file in sorted(folder.glob("*.*"))}
    for dataset in sorted(datasets):
        files = {file.name: file for file, of in figures.items() if of in (dataset, None)}
        key = digest(files)[:16]
        for run in (tracker.parents[m.name] for m in methods if m.params["dataset"] == dataset):
            if files and run.data.tags.get(_TAG) != key:
                with tracker.requests():
                    for file in files.values():
                        tracker.client.log_artifact(run.info.run_id, str(file), "figures")
                    tracker.client.set_tag(run.info.run_id, _TAG, key)  # last, in case of a kill


def _dataset_of(figure: Path, datasets: set[str]) -> str | None:
    """A figure of one dataset is named as parity_rtp.png is."""
    named = (name for name in datasets if figure.stem.endswith(f"_{name}"))
    return max(named, key=len, default=None)
