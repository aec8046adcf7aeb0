"""The thermal study's plates: their fields and topology, their resolution, and what they cost."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from voxprop.descriptors.alpha import nodes
from voxprop.descriptors.plate import along_y
from voxprop.pipeline import fitting, store
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.properties.conductivity import conductivity
from voxprop.runtime.code import resolve
from voxprop.structures.plates import MIN_SIZE
from voxprop.studies.thermal import figures as pictures
from voxprop.studies.thermal import reading
from voxprop.training.model import Samples, Table

_say = Prose(__file__, reading=reading)


def plates(results: Results, *, count: int = 4) -> str:
    figures = {}
    for dataset in results.datasets:
        shown, k = {}, results.params["dataset"][dataset]["materials"]["1"]["k"]
        options = results.params["dataset"][dataset]["labeller"]["options"]
        options = {"boundary": "uniform", "surface": options.get("surface", "smooth")}
        for name in results.tested(dataset)[:count]:
            solid = results.structure(dataset, name)
            found = conductivity(solid, {1: k}, threads=1, fields="y", **options)
            title = f"{name}\nφ = {1 - solid.mean():.2f}, K22 = {found.matrix[1, 1]:.1f}"
            title += f" {results.study['unit']}"
            every = max(1, len(solid) // 512)
            shown[title] = 1 - found.fields["y"].potential[::every, ::every, 0] / len(solid)
        figures[dataset] = pictures.temperatures(shown)
    return _say("plates", results=results, figures=figures)


def topology(results: Results, *, methods: Sequence[str] = ("code2vect",)) -> str:
    """A diagram and its image, the embeddings, and the least error of any such method.

    Each dataset shows the first of `methods` that ran on it.
    """
    chosen = {name: ran[0] for name in results.datasets if (ran := results.ran(name, methods))}
    if not chosen:
        return ""
    panels, rows, example = {}, [], None
    for dataset, method in chosen.items():
        model, train, test = _first_draw(results, dataset, method)
        points = [model.regressor.embed(model.weights(part.features)) for part in (train, test)]
        values = np.concatenate([train.targets.values, test.targets.values]).ravel()
        title = f"{dataset}: residual {model.regressor.stress_:.2f}"
        panels[title] = np.concatenate(points), values, len(train)
        if example is None:
            name = results.tested(dataset)[0]
            cells = results.runs[dataset, method]["descriptors"]["alpha"]["options"]["cells"]
            bars, image = test.features["alpha"].values[0], model.images(test.features)[0]
            mesh = nodes(results.structure(dataset, name) != 0, cells)
            example = pictures.diagram_and_image(
                mesh, bars[bars[:, 1] > 0], image, model.arrays["ranges"]
            )
            example.suptitle(f"{dataset}, {name}, profile {results.job.profile}")
        labels = store.read_arrays(results.job.data("labels") / dataset / "labels.npz")
        tested = labels["values"][np.isin(labels["samples"], results.tested(dataset))]
        k11, k22 = Table(tuple(labels["names"]), tested).columns(["K11", "K22"]).values.T
        # The best single answer for a plate and its quarter turn is the smaller of the two.
        floor = np.mean(abs(k11 - k22) / np.maximum(k11, k22)) / 2
        error = f"{reading.error(results, dataset, method):.2%}"
        rows.append([dataset, f"{np.corrcoef(k11, k22)[0, 1]:.2f}", f"{floor:.2%}", error])
    figure = pictures.embeddings(panels, f"K22 ({results.study['unit']})")
    figure.suptitle(f"First draw, profile {results.job.profile}")
    return _say("topology", results=results, example=example, figure=figure, rows=rows)


def refinement(results: Results, *, count: int = 6) -> str:
    """The first tuning plates, drawn at each power of two up to twice the dataset's size."""
    rows, panels, cases = [], {}, []
    for dataset in results.datasets:
        settings = results.params["dataset"][dataset]
        generate, options = resolve(settings["generator"]["path"]), settings["generator"]["options"]
        sizes = [2 * options["size"] >> n for n in range(4, -1, -1)]
        sizes = [size for size in sizes if size >= MIN_SIZE]
        seed = settings["tuning_seed"]
        values = np.array(
            [
                [along_y(generate(size=size, seed=seed, index=index), 1, 1e-4) for size in sizes]
                for index in range(count)
            ]
        )
        errors = values / (2 * values[:, -1:] - values[:, -2:-1]) - 1
        rows += [
            (dataset, i, sizes[j], values[i, j], errors[i, j]) for i, j in np.ndindex(values.shape)
        ]
        mean, spread = errors.mean(axis=0), errors.std(axis=0, ddof=1)
        panels[dataset] = np.array(sizes), abs(mean), spread
        at, steps = sizes.index(options["size"]), np.diff(values.mean(axis=0))
        order = np.log2(abs(steps[-2] / steps[-1])) if len(steps) > 1 else None
        cases.append((dataset, options["size"], mean[at], spread[at], order))
    table = pd.DataFrame(rows, columns=["dataset", "index", "pixels", "K22_over_k", "error"])
    figure = pictures.convergence(panels)
    figure.suptitle(f"{count} plates each, profile {results.job.profile}")
    return _say("refinement", results=results, count=count, cases=cases, frame=table, figure=figure)


def speed(results: Results, *, count: int = 7) -> str:
    """From the pixels to K22, for the solver and the trained methods."""
    rows, descriptors = [], {"code2vect": "alpha", "voxprop": "plate"}
    for dataset in (name for name in results.datasets if results.ran(name, descriptors)):
        solids = [results.structure(dataset, name) for name in results.tested(dataset)[:count]]
        solve = _median_seconds(lambda solid: along_y(solid, 1, 1e-3), solids)
        rows.append([dataset, "the solver, for K22 alone", f"{1e3 * solve:.1f}", "1.0"])
        for method, descriptor in descriptors.items():
            if results.ran(dataset, [method]):
                seconds = _median_seconds(_predictor(results, dataset, method, descriptor), solids)
                rows.append(
                    [dataset, f"`{method}`", f"{1e3 * seconds:.1f}", f"{solve / seconds:.1f}"]
                )
    return _say("speed", results=results, count=count, rows=rows)


def _first_draw(results: Results, dataset: str, method: str) -> tuple[Any, Samples, Samples]:
    """A method fitted again on its first draw; its training part; and the test part."""
    run = results.runs[dataset, method]
    data = fitting.Data.read(results.job, run, "scored")
    samples = Samples(data.samples.features, data.samples.targets.columns(["K22"]))
    draw = fitting.folds(results.job, run, data)[0]
    model = resolve(run["model"])(**fitting.tuned_settings(results.job, run))
    model.fit(samples.rows(draw.train), samples.rows(draw.validation))
    return model, samples.rows(draw.train), samples.rows(draw.test)


def _predictor(
    results: Results, dataset: str, method: str, name: str
) -> Callable[[np.ndarray], np.ndarray]:
    model = _first_draw(results, dataset, method)[0]
    call = results.runs[dataset, method]["descriptors"][name]
    describe = resolve(call["path"])

    def predict(solid: np.ndarray) -> np.ndarray:
        found = describe(solid, **call["options"])
        return model.predict({name: Table(found.names, found.values[None])})

    return predict


def _median_seconds(function: Callable[[np.ndarray], object], solids: list[np.ndarray]) -> float:
    seconds = []
    with threadpool_limits(1):
        for solid in solids:
            start = time.process_time()
            function(solid)
            seconds.append(time.process_time() - start)
    return float(np.median(seconds))
