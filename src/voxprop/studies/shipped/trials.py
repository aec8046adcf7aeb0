"""The shipped model, tried on structures that it never saw.

Its dataset has parts of three roles: `scored` ones to learn from, `fresh` ones of the same families
and `unseen` ones of other families. Beside the model, one more is fitted without each family.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from voxprop.descriptors.tensors import TENSORS, Blocks
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.boundary import choose_boundary
from voxprop.physics.elasticity.coordinates import pack, unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.pipeline import fits, fitting
from voxprop.pipeline.fitting import Data
from voxprop.pipeline.report.results import Results
from voxprop.prediction import constants
from voxprop.prediction.applicability import NotApplicable
from voxprop.prediction.cascade import load, not_zero
from voxprop.prediction.stiffness import admitted
from voxprop.structures.mixed import recipe
from voxprop.studies.shipped import card
from voxprop.studies.shipped.model import FILE
from voxprop.training.tensor_estimate import TensorEstimate


def section(results: Results) -> str:
    """The model card as the study's report, and as card.md beside it."""
    (run,) = results.runs.values()
    known, fresh, unseen = (Data.read(results.job, run, r) for r in ("scored", "fresh", "unseen"))
    of_known = _facts(results, known)
    of_fresh, of_unseen = (
        _facts(results, data).assign(admitted=_admitted(results, data), **_baselines(known, data))
        for data in (fresh, unseen)
    )
    families = [f for f in (*of_known.family.unique(), "elongated") if _among(of_fresh, f).any()]
    training = [known, *(known.rows(~_among(of_known, family)) for family in families)]
    with tempfile.TemporaryDirectory() as scratch:
        file, *others = _fitted(results, run, training, Path(scratch))
        trials = [_tried(file, fresh, of_fresh, "fresh"), _tried(file, unseen, of_unseen, "unseen")]
        for other, family in zip(others, families, strict=True):
            rows = _among(of_fresh, family)
            facts = of_fresh[rows].assign(family=family)
            trials.append(_tried(other, fresh.rows(rows), facts, "left out"))
        return card.write(results, file, pd.concat(trials, ignore_index=True))


def _facts(results: Results, data: Data) -> pd.DataFrame:
    """Each structure's family and size, and whether it is elongated."""
    (dataset,) = results.datasets
    rows = []
    for name in data.names:
        prefix, _, index = name.rpartition("-")
        part = results.params["dataset"][dataset]["parts"][prefix]
        drawn = recipe(index=int(index), **{k: part[k] for k in ("seed", "families", "sizes")})
        rows.append((drawn.family, drawn.size, drawn.elongated))
    return pd.DataFrame(rows, columns=["family", "size", "elongated"])


def _admitted(results: Results, data: Data) -> list[bool]:
    """The checks of its shape that `predict` makes before it asks the model."""
    (dataset,) = results.datasets

    def passes(labels: np.ndarray) -> bool:
        try:
            admitted(smallest_cell(labels > 0))
        except NotApplicable:
            return False
        return choose_boundary(labels, "auto")[0] == "periodic"

    return [passes(results.structure(dataset, name)) for name in data.names]


def _baselines(known: Data, data: Data) -> dict[str, np.ndarray]:
    """The errors of the finer solve as it is, and times one constant."""
    errors = {}
    for name, scaled in ("error_unlearnt", False), ("error_scaled", True):
        (model := TensorEstimate(scaled=scaled)).fit(known.samples, known.samples)
        both = model.predict(data.samples.features), data.samples.targets.values
        errors[name] = relative_error(*map(unpack, both))
    return errors


def _among(facts: pd.DataFrame, family: str) -> np.ndarray:
    """`elongated` counts as a family too, beside each structure's own."""
    return np.asarray(facts[family] if family == "elongated" else facts.family == family)


def _fitted(results: Results, run: fitting.Run, sets: list[Data], folder: Path) -> Iterator[Path]:
    """The file of a model for each set. The first is the train stage's, through the cache."""
    job = results.job
    settings = fitting.tuned_settings(job, run)
    tasks = [
        task
        for data in sets
        for task in fitting.tasks(job, run, data, settings, [fitting.final_split(job, run, data)])
    ]
    for number, files in enumerate(job.map(fits.final, tasks, len(tasks))):
        (file := folder / str(number) / FILE).parent.mkdir()
        file.write_bytes(files[FILE].tobytes())
        yield file


def _tried(file: Path, data: Data, facts: pd.DataFrame, test: str) -> pd.DataFrame:
    """A row a structure: whether the model answers, its error, and its intervals' coverage."""
    true, (features,) = unpack(data.samples.targets.values), data.samples.features.values()
    model, blocks = load(file), Blocks.of(features.values)
    answers = model.answer(blocks)
    coarse = model.answer(blocks._replace(tensors=blocks.tensors[:, : list(TENSORS).index("fine")]))
    inside = constants.distances(answers.matrix, true) <= answers.of_constants
    return facts.drop(columns="admitted").assign(
        test=test,
        answered=answers.given & facts.admitted,
        by_coarse_solve=coarse.given & facts.admitted,
        error=relative_error(answers.matrix, true),
        width=relative_error(answers.matrix + answers.margin, answers.matrix),
        modulus_error=np.expm1(constants.worst_modulus_error(answers.matrix, true)),
        coverage=pack(abs(answers.matrix - true) <= answers.margin).mean(1, where=not_zero(true)),
        **{f"coverage_{k}": inside[:, k == constants.KINDS].mean(1) for k in ("E", "G", "nu")},
    )
