"""Train the model behind `voxprop predict`, and try it on structures that it never saw.

It has datasets of its own, made by the other stages' code: `known` ones to learn from, `fresh` ones
of the same families, and `unseen` ones of other families. Beside the model, one more is trained
without each family in turn.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from voxprop.descriptors.tensors import Blocks
from voxprop.evaluation import splits
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.pipeline import fits, runs, store
from voxprop.pipeline.job import Job, Task
from voxprop.pipeline.runs import Record
from voxprop.pipeline.stages import describe, generate, label
from voxprop.pipeline.tracking import Tracker
from voxprop.prediction.stiffness import has_known_size
from voxprop.prediction.surrogate import Surrogate
from voxprop.structures.mixed import recipe
from voxprop.studies.shipped import card
from voxprop.studies.shipped.model import FILE, Shipped
from voxprop.training.model import Samples, Table

MODEL = f"{Shipped.__module__}:{Shipped.__name__}"


@dataclass(frozen=True, eq=False)
class _Dataset:
    samples: Samples
    facts: pd.DataFrame  # family, size, elongated, group, admitted

    def rows(self, keep: np.ndarray | pd.Series) -> "_Dataset":
        return _Dataset(self.samples.rows(np.asarray(keep)), self.facts[keep])

    def of(self, family: str) -> np.ndarray:
        """`elongated` counts as a family too, beside each structure's own."""
        return np.asarray(
            self.facts[family] if family == "elongated" else self.facts.family == family
        )


def run(job: Job) -> None:
    with (
        store.whole(Path("models", job.profile, job.subject)) as models,
        store.whole(Path("reports", job.profile, job.subject)) as report,
    ):
        _ship(job, models / FILE, report)


def _ship(job: Job, file: Path, report: Path) -> None:
    known, fresh, unseen = (_joined(job, role) for role in ("known", "fresh", "unseen"))
    fresh = fresh.rows(~fresh.facts.group.isin(known.facts.group))  # ideal lattices recur
    families = [*known.facts.family.unique(), "elongated"]
    left_out = {f: known.rows(~known.of(f)) for f in families if fresh.of(f).any()}
    file.parent.mkdir(parents=True, exist_ok=True)

    models = _trained(job, {"all families": known, **left_out})
    next(models).save(file)
    shipped = Surrogate.load(file)
    trials = [_tried(shipped, fresh, "fresh"), _tried(shipped, unseen, "unseen")]
    for model, family in zip(models, left_out, strict=True):
        trials.append(_tried(model, fresh.rows(fresh.of(family)), "left out").assign(family=family))
    table = pd.concat(trials, ignore_index=True).drop(columns=["group", "admitted"])

    card.write(job, file, table, report)
    children = [
        Record(f"{test}/{family}", {"test": test, "family": family}, card.scores(rows))
        for (test, family), rows in table.groupby(["test", "family"], sort=False)
    ]
    overall = card.scores(table[table.test == "fresh"])
    parent = Record(job.subject, job.settings["settings"], overall)
    runs.keep(job.data("runs") / "ship", parent, children)
    Tracker(f"{job.subject}-{job.profile}").log(parent, children)


def _joined(job: Job, role: str) -> _Dataset:
    draws = job.settings["datasets"]
    names = [name for name, draw in draws.items() if draw["role"] == role and draw["samples"]]
    features, labels, facts = zip(*(_made(job, name) for name in names), strict=True)
    table = Table(features[0].names, np.vstack([each.values for each in features]))
    samples = Samples({"tensors": table}, Table(COMPONENTS, np.vstack(labels)))
    return _Dataset(samples, pd.concat(facts, ignore_index=True))


def _made(job: Job, name: str) -> tuple[Table, np.ndarray, pd.DataFrame]:
    draw = job.settings["datasets"][name]
    options = {"families": draw["families"], "sizes": draw["sizes"]}
    parts = {"scored": {"samples": draw["samples"], "seed": draw["seed"]}}
    each = replace(job, subject=f"{job.subject}/{name}")
    generator = {"path": "voxprop.structures.mixed:generate", "options": options, "parts": parts}
    generate.run(replace(each, stage="generate", settings=generator))
    label.run(replace(each, stage="label", settings=job.settings["labeller"]))
    describe.run(replace(each, stage="describe", settings={"tensors": job.settings["descriptor"]}))

    labels = store.read_arrays(each.data("labels") / "labels.npz")
    features = store.read_arrays(each.data("features") / "tensors.npz")
    table = Table(tuple(features["names"].tolist()), features["values"])
    recipes = [recipe(seed=draw["seed"], index=i, **options) for i in range(draw["samples"])]
    facts = pd.DataFrame(recipes).drop(columns="options").assign(group=labels["groups"])
    # Generated structures pass every other check that `predict` makes before it asks the model.
    files = (each.data("structures") / f"{sample}.npz" for sample in labels["samples"])
    cells = (smallest_cell(store.read_arrays(file)["labels"]) for file in files)
    facts["admitted"] = [has_known_size(cell) for cell in cells]
    return table, labels["values"], facts


def _trained(job: Job, datasets: dict[str, _Dataset]) -> Iterator[Surrogate]:
    tasks = []
    for name, data in datasets.items():
        split = splits.final(data.facts.group.to_numpy(), validation=job.settings["calibration"])
        parts = {part: data.samples.rows(getattr(split, part)) for part in ("train", "validation")}
        tasks.append(Task(name, MODEL, {"settings": job.settings["settings"], **parts}))
    for files in job.map(fits.final, tasks, len(tasks)):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, FILE).write_bytes(files[FILE].tobytes())
            yield Shipped.load(Path(folder)).surrogate


def _tried(model: Surrogate, data: _Dataset, test: str) -> pd.DataFrame:
    """A row a structure: whether the model answers, its error, and its intervals' coverage."""
    true = unpack(data.samples.targets.values)
    answers = model.answer(Blocks.of(data.samples.features["tensors"].values))
    return data.facts.assign(
        test=test,
        answered=answers.given & data.facts.admitted,
        error=relative_error(answers.matrix, true),
        width=relative_error(answers.matrix + answers.margin, answers.matrix),
        coverage=pack(abs(answers.matrix - true) <= answers.margin).mean(1),
    )
