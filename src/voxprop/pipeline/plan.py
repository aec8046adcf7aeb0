"""The plan stage: params.yaml and the source, cut into one job for each other stage.

A job holds the settings that its stage reads and a fingerprint of the code that it runs, and is
the stage's DVC dependency on both. So a stage runs again exactly when one of them changes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml

from voxprop.errors import InputError
from voxprop.evaluation.metrics import METRICS
from voxprop.pipeline import schema, sharing, store
from voxprop.pipeline.job import job_file
from voxprop.pipeline.own import planning
from voxprop.pipeline.schema import Options, build, is_range, known
from voxprop.runtime.cache import digest
from voxprop.runtime.code import fingerprint
from voxprop.runtime.compute import Compute
from voxprop.studies.shipped.sandstone import sandstone_scan
from voxprop.volume import formats

AnyDataset = schema.Dataset | schema.OwnDataset
Job = tuple[str, str, Options, Iterable[str]]
_NO_RESULT = ("compute", "stores", "seal")  # they say where work runs, or change with what does


def write(params: Options) -> None:
    if any("folder" in dataset for dataset in params["dataset"].values()):
        plan = yaml.safe_load(Path("dvc.yaml").read_text(encoding="utf-8"))["stages"]["plan"]
        if not plan.get("always_changed"):
            raise InputError(
                "DVC would not notice a change to your volumes; give the stage plan in dvc.yaml "
                "`always_changed: true`, as `voxprop init` does"
            )
    found = jobs(params)
    _reach(sharing.stores(params), params)
    for (stage, subject), job in found.items():
        store.write_json(job_file(params["profile"], stage, subject), job)


def _reach(stores: schema.Stores, params: Options) -> None:
    """Refuse a shared store that does not answer, before hours of labelling."""
    if stores.optuna:
        from voxprop.pipeline import search

        search.connect(stores.optuna)
    if stores.mlflow:
        from voxprop.pipeline.tracking import Tracker

        for subject in (*params["run"]["studies"], *params["run"]["ship"]):
            Tracker(f"{subject}-{params['profile']}").connect()


def jobs(params: Options) -> dict[tuple[str, str], Options]:
    """The job of each `(stage, subject)`."""
    run = build(schema.Run, build(schema.Params, params, "params.yaml").run, "run")
    build(Compute, params["compute"], "compute")
    for subject in run.datasets:
        known(subject.partition("/")[0], run.studies, "study to run")
    found = {}
    for name in run.studies:
        for stage, subject, settings, paths in _Study(params, name).jobs():
            code = fingerprint([f"voxprop.pipeline.stages.{stage}", *paths])
            found[stage, subject] = {"settings": settings, "code": code}
    for name in run.ship:
        found["ship", name] = _ship(params["ship"][known(name, params["ship"], "ship")], name)
    tracked = {"subjects": [*run.studies, *run.ship], "url": sharing.stores(params).mlflow}
    code = fingerprint(["voxprop.pipeline.stages.track"])
    found["track", "mlflow"] = {"settings": tracked, "code": code}
    return found


def _ship(values: Options, name: str) -> Options:
    ship = build(schema.Ship, values, f"ship.{name}")
    draws = [build(schema.Draw, d, f"ship.{name}.{key}") for key, d in ship.datasets.items()]
    if {draw.role for draw in draws if draw.samples} != {"known", "fresh", "unseen"}:
        raise InputError(f"ship.{name} lacks a role; give datasets known, fresh and unseen ones")
    if len({draw.seed for draw in draws}) < len(draws):
        raise InputError(f"two datasets of ship.{name} share a seed; give each its own")
    labeller: Options = {
        "path": "voxprop.studies.shipped.any_solid:compute",
        "options": {"nu": ship.nu, "boundary": "periodic", "tol": ship.tol},
    }
    descriptor: Options = {
        "path": "voxprop.studies.shipped.any_solid_features:compute",
        "options": {"nu": ship.nu},
    }
    scan = sandstone_scan()
    calls = {"labeller": labeller, "descriptor": descriptor, "scan": scan and digest(scan)[:16]}
    code = fingerprint(["voxprop.pipeline.stages.ship", labeller["path"], descriptor["path"]])
    return {"settings": values | calls, "code": code}


class _Study:
    def __init__(self, params: Options, name: str) -> None:
        self.params, self.name = params, name
        self.study = self._entry(schema.Study, "study", name)
        chosen = [subject.partition("/") for subject in params["run"]["datasets"]]
        self.datasets = {
            dataset: self._dataset(dataset) for study, _, dataset in chosen if study == name
        }
        generated = [d for d in self.datasets.values() if isinstance(d, schema.Dataset)]
        if {d.seed for d in generated} & {d.tuning_seed for d in generated}:
            raise InputError(
                f"a tuning_seed of study {name} is also the seed of scored structures; "
                "give it a value of its own"
            )
        self.searches: dict[str, Options] = {}

    def jobs(self) -> Iterator[Job]:
        study = self.study
        scored, final = self._runs(study.evaluate), self._runs(study.train)
        if not scored:
            raise InputError(f"study {self.name} has nothing to evaluate; add to run.datasets")
        scan = self._scan()
        everything = [*scored, *final, *self.searches.values()]
        for name, dataset in self.datasets.items():
            subject = f"{self.name}/{name}"
            yield from self._structures_and_labels(name, dataset)
            used = {d for run in everything if run["dataset"] == name for d in run["descriptors"]}
            descriptors = self._descriptors(sorted(used), name)
            yield "describe", subject, descriptors, [d["path"] for d in descriptors.values()]

        split = _call(study.split, f"study.{self.name}.split")
        if study.scale and any(len(group) > 1 for group in study.targets.values()):
            raise InputError(f"study {self.name} has a scale; give each target a group of its own")
        common = {"seed": study.seed, "split": split, "scale": study.scale}
        shared = [split["path"], *filter(None, [study.scale])]
        searches = [*self.searches.values()]
        paths = [*shared, *(run["model"] for run in searches)]
        paths += [p["path"] for run in searches if (p := run["search"]["protocol"])]
        paths += [scan["model"], scan["path"]] if scan else []
        yield "tune", self.name, {**common, "runs": searches, "scan": scan}, paths
        paths = [*shared, *(run["model"] for run in scored)]
        yield "evaluate", self.name, {**common, "runs": scored}, paths
        facts = {
            # The user's volumes are too few to spare those that were tuned on.
            name: {"materials": d.materials, "all_parts": isinstance(d, schema.OwnDataset)}
            for name, d in self.datasets.items()
        }
        training = {**common, "runs": final, "unit": study.unit, "datasets": facts}
        yield "train", self.name, training, [run["model"] for run in final]

        sections = [_call(section, f"study.{self.name}.report") for section in study.report]
        params = {key: value for key, value in self.params.items() if key not in _NO_RESULT}
        settings = {"params": params, "runs": scored, "sections": sections}
        tables = [s["options"]["paper"] for s in sections if s["options"].get("paper")]
        yield "report", self.name, settings, [*(s["path"] for s in sections), *tables]

    def _structures_and_labels(self, name: str, dataset: AnyDataset) -> Iterator[Job]:
        subject = f"{self.name}/{name}"
        if isinstance(dataset, schema.OwnDataset):
            targets = dict.fromkeys(n for group in self.study.targets.values() for n in group)
            collect, table = planning.jobs(dataset, list(targets))
            yield "generate", subject, collect, [collect["path"], *formats.MODULES]
            if dataset.labeller is None:
                yield "label", subject, table, []
        else:
            generator = _call(dataset.generator, f"dataset.{name}.generator", dataset)
            parts = {
                "scored": {"samples": dataset.samples, "seed": dataset.seed},
                "tuning": {"samples": dataset.tuning_samples, "seed": dataset.tuning_seed},
            }
            yield "generate", subject, {**generator, "parts": parts}, [generator["path"]]
        if dataset.labeller is not None:
            labeller = _call(dataset.labeller, f"dataset.{name}.labeller", dataset)
            yield "label", subject, labeller, [labeller["path"]]

    def _dataset(self, name: str) -> AnyDataset:
        if "folder" in self.params["dataset"].get(name, {}):
            return self._entry(schema.OwnDataset, "dataset", name)
        return self._entry(schema.Dataset, "dataset", name)

    def _entry(self, kind: type[schema.T], group: str, name: str) -> schema.T:
        entries = self.params[group]
        return build(kind, entries[known(name, entries, group)], f"{group}.{name}")

    def _descriptors(self, names: Iterable[str], dataset: str) -> dict[str, Options]:
        entries = self.params["descriptor"]
        return {
            name: _call(
                entries[known(name, entries, "descriptor")],
                f"descriptor.{name}",
                self.datasets[dataset],
            )
            for name in names
        }

    def _runs(self, blocks: list[Options]) -> list[Options]:
        """A run for each dataset and method that the blocks select."""
        targets: dict[tuple[str, str], set[str]] = {}
        folds: dict[tuple[str, str], int | None] = {}
        for values in blocks:
            block = build(schema.Block, values, f"a block of study.{self.name}")
            groups = self.study.targets if block.targets is None else block.targets
            for dataset in self.datasets if block.datasets is None else block.datasets:
                if known(dataset, self.params["dataset"], "dataset") in self.datasets:
                    for method in block.methods:
                        targets.setdefault((dataset, method), set()).update(groups)
                        if folds.setdefault((dataset, method), block.folds) != block.folds:
                            raise InputError(
                                f"two blocks give {method} on {dataset} different folds; "
                                "give it one count"
                            )
        return [
            self._run(*key, groups) | {"folds": folds[key]}
            for key, groups in targets.items()
            if groups
        ]

    def _scan(self) -> Options | None:
        if self.study.scan is None:
            return None
        scan = build(schema.Scan, self.study.scan, f"study.{self.name}.scan")
        self._check_tunable(scan.method, scan.dataset)
        run = self._run(scan.dataset, scan.method, {scan.target})
        return run | {"path": "voxprop.studies.stiffness.scan:run", "scan": asdict(scan)}

    def _run(self, dataset: str, name: str, groups: set[str]) -> Options:
        method, base, overrides = self._method(name)
        run = self._fits(dataset, name, method, groups)
        # A variant's own settings win over what its base's search finds.
        run["settings"].update(overrides)
        run["search"] = self._search(dataset, base)
        run["tuned"] = [key for key, value in run["settings"].items() if is_range(value)]
        for key in run["tuned"]:
            run["settings"][key] = run["settings"][key]["default"]
        return run

    def _method(self, name: str) -> tuple[schema.Method, str, Options]:
        """A method; the method whose search it uses; and the settings in which it differs."""
        methods = self.params["method"][known(self.name, self.params["method"], "study")]
        own = dict(methods[known(name, methods, "method")])
        where = f"method.{self.name}.{name}"
        if "like" not in own:
            return build(schema.Method, own, where), name, {}
        method, base, inherited = self._method(own.pop("like"))
        overrides = own.pop("settings", {})
        if {"search", "model"} & set(own) or any(map(is_range, overrides.values())):
            raise InputError(
                f"{where} shares the model and search of {base}; give it fixed settings only, "
                "or make it a method of its own"
            )
        return build(schema.Method, asdict(method) | own, where), base, inherited | overrides

    def _fits(self, dataset: str, name: str, method: schema.Method, groups: set[str]) -> Options:
        """What to fit: for each fit its components, and the target groups that it is scored on."""
        model = self._entry(schema.Model, "model", method.model)
        targets = self.study.targets
        for group in (*groups, *filter(None, [method.fit_on])):
            known(group, targets, "target group")
        fits: dict[str, Any] = {}
        for group in (group for group in targets if group in groups):
            fitted = method.fit_on or group
            if not set(targets[group]) <= set(targets[fitted]):
                raise InputError(
                    f"method {name} is fitted on {fitted}, which lacks components of {group}; "
                    "change its fit_on or its targets"
                )
            fit = fits.setdefault(fitted, {"components": targets[fitted], "groups": {}})
            fit["groups"][group] = targets[group]
        settings = model.settings | method.settings
        for key in filter(lambda key: is_range(settings[key]), settings):
            build(schema.Range, settings[key], f"the range of {key} in method {name}")
        return {
            "dataset": dataset,
            "method": name,
            "descriptors": self._descriptors(method.descriptors, dataset),
            "model": model.path,
            "settings": settings,
            "train_share": method.train_share,
            "select": asdict(build(schema.Selection, method.select, f"select of method {name}")),
            "split": method.split,
            "folds": None,
            "fits": fits,
        }

    def _search(self, dataset: str, name: str) -> str | None:
        """Note the search that tunes a method for a dataset, and return its name."""
        method = self._method(name)[0]
        if method.search is None:
            return None
        search = build(schema.Search, method.search, f"method.{self.name}.{name}.search")
        protocol = search.protocol and _call(search.protocol, f"the protocol of method {name}")
        search = replace(search, dataset=search.dataset or dataset, protocol=protocol)
        dataset = known(str(search.dataset), self.datasets, "dataset to run, for a search,")
        known(search.metric, METRICS, "metric")
        run = self._fits(dataset, name, method, {search.target})
        if search.trials < 1 or not any(map(is_range, run["settings"].values())):
            return None
        self._check_tunable(name, dataset)
        self.searches[f"{dataset}/{name}"] = run | {"search": asdict(search)}
        return f"{dataset}/{name}"

    def _check_tunable(self, method: str, dataset: str) -> None:
        known(dataset, self.datasets, "dataset to run, for a search,")
        entry = self.datasets[dataset]
        if isinstance(entry, schema.Dataset) and entry.tuning_samples < 1:
            raise InputError(
                f"method {method} is tuned on {dataset}, which has no structures for that; "
                f"set dataset.{dataset}.tuning_samples, or search on another dataset"
            )


def _call(values: Options, where: str, dataset: AnyDataset | None = None) -> Options:
    call = build(schema.Call, values, where)
    materials = {"materials": dataset.materials} if call.materials and dataset else {}
    return {"path": call.path, "options": call.options | materials}
