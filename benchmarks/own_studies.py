"""What an own study's default model does on volumes that it has not seen.

    python benchmarks/own_studies.py FOLDER [berea] [cells] [stiffness] [crops] [draws]

`berea`, `cells` and `crops` make a study in FOLDER, run it as a user does, and score it. A second
run takes the labels from the study's cache. `berea` needs `berea.zip` in $VOXPROP_SCANS. The
results are in own_studies.md.
"""

import csv
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from berea_crops import berea as berea_solid
from scipy.spatial.transform import Rotation

import voxprop
from voxprop.descriptors import phases, tensors
from voxprop.evaluation import intervals, splits
from voxprop.evaluation.metrics import r2
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.physics.elasticity.tensors import CUBE, relative_error, turn_volume
from voxprop.pipeline import fitting
from voxprop.pipeline.pieces import seen
from voxprop.prediction import coarse
from voxprop.prediction.applicability import NotApplicable
from voxprop.prediction.symmetry import Symmetry
from voxprop.training.applied import StudyModel
from voxprop.training.corrected import Corrected
from voxprop.training.kernel import Kernel
from voxprop.training.model import Samples, Table
from voxprop.training.tensor_model import TensorModel

REPORT = "study/reports/main/own"
SPLIT = {"path": "split.small_cross_validation", "options": {}}


def cell(seed, edge=32, solid=(0.3, 0.6)):
    """A periodic random field, stretched up to threefold along axes that are turned at random."""
    random = np.random.default_rng(seed)
    waves = np.stack(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(edge)] * 3, indexing="ij"), -1)
    lengths = random.uniform(1.4, 2.0) * random.uniform(1, 3, 3)
    scaled = waves @ Rotation.from_quat(random.normal(size=4)).as_matrix() * lengths
    noise = np.fft.fftn(random.normal(size=(edge,) * 3))
    field = np.fft.ifftn(noise * np.exp(-(scaled**2).sum(-1) / 2)).real
    return field < np.quantile(field, random.uniform(*solid))


def study(folder, volumes, tested, options, methods):
    """Run a study of `volumes` with a test set, and return that's predictions and the model."""
    if not (folder / "study").exists():
        for name, each in {"volumes": volumes, "test": tested}.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            for number, labels in enumerate(each):
                np.save(folder / name / f"{number:03d}.npy", labels.astype(np.uint8))
        line = f"voxprop init study --volumes volumes --test-volumes test {options}"
        subprocess.run([sys.executable, "-m", *line.split()], cwd=folder, check=True)
    line = f"voxprop.pipeline repro study.own.evaluate.0.methods=[{methods}]"
    subprocess.run([sys.executable, "-m", *line.split()], cwd=folder / "study", check=True)
    table = pd.read_csv(folder / REPORT / "tables/test_volumes.csv")
    return table, StudyModel.load(folder / "study/models")


def berea(folder):
    """Of 216 separate crops of 64³, the first 76 served to develop the method."""
    solid = berea_solid()
    corners = np.random.default_rng(0).permutation(np.array(list(np.ndindex(6, 6, 6)))) * 66
    crops = [solid[x : x + 64, y : y + 64, z : z + 64].copy() for x, y, z in corners[76:]]
    options = "--property permeability --option label=0"
    table, model = study(folder, crops[:60], crops[60:], options, "classical,kernel,coarse,voxprop")
    for method, rows in table.groupby("method"):
        error = abs(rows["predicted"] / rows["true"] - 1)
        print(f"{method}: median error {error.median():.1%} of {len(rows)} values")

    held, seconds, answered = [], np.zeros(2), 0
    voxprop.permeability(crops[0], 0, threads=1), model.predict(crops[0])  # loads the kernels
    for crop in crops[60:]:
        start = time.process_time()
        true = voxprop.permeability(crop, 0, threads=1).matrix.diagonal()
        middle = time.process_time()
        try:
            lower, upper = model.predict(crop).ends
        except NotApplicable:
            continue
        seconds, answered = seconds + np.diff([start, middle, time.process_time()]), answered + 1
        held += ((lower <= true) & (true <= upper))[lower < upper].tolist()
    solver, ours = seconds / answered
    print(f"{answered} of 80 answered; {np.mean(held):.1%} of {len(held)} intervals hold")
    print(f"{ours:.3f} s against the solver's {solver:.3f} s: {ours / solver:.2f}")


def cells(folder):
    volumes = [cell([1, number]) for number in range(140)]
    options = "--property permeability --option label=0 --boundary periodic"
    methods = "classical,kernel,coarse,voxprop"
    table, model = study(folder, volumes[:60], volumes[60:], options, methods)
    for method, rows in table.groupby("method"):
        scores = (
            f"{name} {r2(each[['true']].to_numpy(), each[['predicted']].to_numpy()):.3f}"
            for name, each in rows.groupby("target")
        )
        print(f"{method}: R² of", ", ".join(scores))
    first = model.predict(volumes[60])
    symmetry = Symmetry(first.names)
    errors = (
        model.predict(turn_volume(volumes[60], q)).values - first.values @ symmetry.matrix(q)
        for q in CUBE
    )
    worst = max(abs(each).max() for each in errors) / first.values.max()
    print(f"over 48 turns and mirrors, the prediction differs from the turned one by {worst:.1e}")


def stiffness(_):
    """The two models that could be `voxprop` for one solid with voids, each fitted once."""
    volumes = [voxprop.Volume(cell([2, number], 80, (0.4, 0.8))) for number in range(30)]
    materials, options = {"1": {"E": 70, "nu": 0.33}}, {"boundary": "periodic"}
    labeller = {"path": "property.stiffness", "options": options}
    calls = {
        "solver": partial(voxprop.stiffness.property.label, **options),
        "corrected": partial(coarse.compute, labeller=labeller, targets=COMPONENTS, labels=[0, 1]),
        "tensor": partial(tensors.compute, blocks="layered"),
    }
    tables = {}
    for name, call in calls.items():
        start = time.process_time()
        rows = [call(volume, materials=materials) for volume in volumes]
        tables[name] = Table(tuple(rows[0].names), np.array([row.values for row in rows]))
        print(f"{name}: {(time.process_time() - start) / len(rows):.2f} s a cell", flush=True)
    for name, model in ("corrected", Corrected()), ("tensor", TensorModel(members=1, steps=600)):
        samples = Samples({name: tables[name]}, tables["solver"])
        train, validation, test = map(samples.rows, np.split(np.arange(30), [16, 20]))
        model.fit(train, validation)
        errors = relative_error(unpack(model.predict(test.features)), unpack(test.targets.values))
        print(f"{name}: median error {np.median(errors):.1%} of {len(errors)} tensors")


def crops_of_a_scan(seed, count, random):
    """Overlapping, turned crops, each with the scan's `noise` and `strength`.

    `noise` is a random number, and `strength` follows the solid fraction, with noise.
    """
    scan = cell(seed, edge=32, solid=(0.3, 0.7))
    values = random.normal(), 100 * scan.mean() ** 2 * np.exp(0.2 * random.normal())
    for x, y, z in random.integers(0, 9, (count, 3)):
        yield turn_volume(scan[x : x + 24, y : y + 24, z : z + 24], random.choice(CUBE)), values


def crops(folder):
    """Eight crops of each of 24 scans, and of 24 others as the test set."""
    random, parts = np.random.default_rng(3), []
    folder.mkdir(parents=True, exist_ok=True)
    for part, name in enumerate(("volumes", "test")):
        rows = [row for n in range(24) for row in crops_of_a_scan([3, part, n], 8, random)]
        rows = [rows[place] for place in random.permutation(len(rows))]
        parts.append([labels for labels, _ in rows])
        with (folder / f"{name}.csv").open("w", newline="") as file:
            lines = ([f"{number:03d}.npy", *values] for number, (_, values) in enumerate(rows))
            csv.writer(file).writerows([["file", "noise", "strength"], *lines])
    options = "--labels volumes.csv --test-labels test.csv --target noise --target strength"
    study(folder, *parts, options, "mean,voxprop")
    lines = (folder / REPORT / "report.md").read_text("utf-8").splitlines()
    print("R² of the folds, and then of the test set:")
    for start in ("| `noise` | `voxprop`", "| `strength` | `voxprop`"):
        folds, test = (line.split(" | ") for line in lines if line.startswith(start))
        print(f"{start.split('`')[1]}: {folds[2]}, {test[3]}")


def draws(_):
    """How far the folds' R² lies from that on fresh scans, over 200 studies of each size.

    Each draws its scans from 500, and the others are fresh. For speed the groups are known, the
    strength is always a logarithm, and kernel ridge regression keeps its default width and slope.
    """
    random = np.random.default_rng(4)
    rows = [row for number in range(500) for row in crops_of_a_scan([4, number], 4, random)]
    features = [phases.compute(crop, labels=[0, 1]) for crop, _ in rows]
    inputs = {"phases": Table(features[0].names, np.array([each.values for each in features]))}
    values = np.array([(noise, np.log(strength)) for _, (noise, strength) in rows])
    pool = Samples(inputs, Table(("noise", "strength"), values), np.arange(len(rows)) // 4)
    results = []
    for count in np.repeat([8, 24, 60], 200):
        drawn = np.isin(pool.groups, random.permutation(500)[:count])
        results += one_draw(pool.rows(drawn), pool.rows(~drawn))
    for (count, joined), each in pd.DataFrame(results).groupby(["groups", "with_tuning"]):
        gap = each["folds"] - each["fresh"]
        print(
            f"{count} groups, with_tuning {joined}: fresh R² {each['fresh'].mean():.2f}; the folds'"
            f" less that {gap.mean():+.2f} ± {gap.std():.2f}, within 0.15 in"
            f" {(abs(gap) <= 0.15).mean():.0%}, higher by more in {(gap > 0.15).mean():.0%};"
            f" noise under 0.2 in {(each['noise'] < 0.2).mean():.1%};"
            f" {each['held'].mean():.0%} of the intervals hold"
        )


def one_draw(study, fresh):
    """The scores of one study, with and without the groups for tuning in its folds."""

    def predicted(learnt, tested):
        model = Kernel()
        model.fit(learnt, learnt.rows(np.arange(0)))
        return model.predict(tested.features)

    job = SimpleNamespace(settings={"seed": 0, "split": SPLIT})
    tuning, final = splits.tuning_part(study.groups, 0.25, 0), predicted(study, fresh)
    for joined in {True, not tuning.any()}:
        kept = study.rows(~tuning | joined)
        data = fitting.Data(kept.groups, kept.groups, kept, tuple(study.groups[tuning]))
        folds = fitting.folds(job, {"split": {}, "train_share": 1, "folds": None}, data)
        true = np.vstack([kept.targets.values[fold.test] for fold in folds])
        found = np.vstack([predicted(kept.rows(seen(f)), kept.rows(f.test)) for f in folds])
        table = {"components": np.array(study.targets.names), "true": true, "predicted": found}
        margin = intervals.margins([table], {})["strength"]
        yield {
            "groups": len(set(study.groups)),
            "with_tuning": joined,
            "noise": r2(true[:, :1], found[:, :1]),
            "folds": r2(true[:, 1:], found[:, 1:]),
            "fresh": r2(fresh.targets.values[:, 1:], final[:, 1:]),
            "held": np.mean(abs(final - fresh.targets.values)[:, 1] <= margin),
        }


if __name__ == "__main__":
    every = {case.__name__: case for case in (berea, cells, stiffness, crops, draws)}
    for name in sys.argv[2:] or every:
        print(f"== {name}", flush=True)
        every[name](Path(sys.argv[1], name))
