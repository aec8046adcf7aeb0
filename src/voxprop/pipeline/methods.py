"""A study's methods, resolved into runs. A run is a method on a dataset, with all that it needs."""

from itertools import chain

from voxprop.errors import InputError
from voxprop.pipeline import schema
from voxprop.pipeline.schema import Options, is_range, known
from voxprop.prediction.saved import surface_of
from voxprop.prediction.table import FEATURES
from voxprop.prediction.transform import AUTO

# They learn a stiffness in coordinates of their own, between its physical bounds.
_PHYSICAL_MODELS = ("model.tensor", "model.shipped")
# They estimate the labeller's targets, so they get it, its materials and the targets' names.
_ESTIMATES = ("descriptor.coarse", "descriptor.classical")


class Runs:
    """The runs of one study: those that are `scored`, the `final` ones, `searches` and a `scan`."""

    def __init__(self, params: schema.Params, name: str) -> None:
        self.params, self.name = params, name
        self.study = study = params.study[known(name, params.study, "study")]
        self.methods = params.method[known(name, params.method, "study with methods")]
        self.datasets = {
            dataset: params.dataset[known(dataset, params.dataset, "dataset")]
            for owner, _, dataset in (subject.partition("/") for subject in params.run.datasets)
            if owner == name
        }
        self._check_seeds()
        self.scale = self._scale()
        self.searches: dict[str, Options] = {}
        self.scored, self.final = self._runs(study.evaluate), self._runs(study.train)
        if not self.scored:
            raise InputError(f"study {name} has nothing to evaluate; add to run.datasets")
        self.scan = None
        if scan := study.scan:
            self._check_tunable(scan.method, scan.dataset)
            run = self._run(scan.dataset, scan.method, {scan.target})
            self.scan = run | {"path": scan.path, "scan": scan.model_extra}

    def descriptors(self, dataset: str) -> dict[str, Options]:
        """Those that any run needs of a dataset."""
        runs = [*self.scored, *self.final, *self.searches.values()]
        used = (run["descriptors"] for run in runs if run["dataset"] == dataset)
        return dict(sorted({name: call for each in used for name, call in each.items()}.items()))

    def models(self) -> dict[str, schema.Model]:
        """Those that the study's methods name."""
        named = {method.model for method in self.methods.values()}
        return {name: model for name, model in self.params.model.items() if name in named}

    def call(self, call: schema.Call, dataset: str | None = None) -> Options:
        """A function's `path`, and all its `options`."""
        wanted = call.materials and dataset
        materials = {"materials": self.datasets[wanted].materials} if wanted else {}
        options = call.options | materials
        if dataset and call.path in _ESTIMATES:
            if not (labeller := (entry := self.datasets[dataset]).labeller):
                raise InputError(f"{call.path} needs a labeller, which {dataset} lacks; give one")
            options |= {
                "labeller": labeller.model_dump(include={"path", "options"}),
                "materials": entry.materials,
                "targets": list(dict.fromkeys(chain(*self.study.targets.values()))),
            }
        return {"path": call.path, "options": options}

    def _scale(self) -> str | None:
        own = any(isinstance(each, schema.OwnDataset) for each in self.datasets.values())
        scale = AUTO if own and "scale" not in self.study.model_fields_set else self.study.scale
        for target in self.study.transforms:
            known(target, dict.fromkeys(chain(*self.study.targets.values())), "target")
            if scale != AUTO:
                raise InputError(f"study {self.name} has transforms; give it `scale: {AUTO}`")
        return scale

    def _model(self, name: str) -> schema.Model:
        """An entry of conf/model/, or a regressor of scikit-learn by its import path."""
        if name.startswith("sklearn."):
            model = schema.Model(path=name)
        else:
            model = self.params.model[known(name, self.params.model, "model")]
        if not model.path.startswith("sklearn."):
            return model
        settings = model.settings | {"regressor": model.path.replace(":", ".")}
        return model.model_copy(update={"path": "model.sklearn", "settings": settings})

    def _optional_keys(self, dataset: str, method: schema.Method, model: schema.Model) -> Options:
        """The keys that a run has only on an own dataset, in conduction, or with `scale.auto`."""
        keys: Options = {}
        if isinstance(entry := self.datasets[dataset], schema.OwnDataset) and entry.labeller:
            keys["labeller"] = entry.labeller.model_dump(include={"path", "options"})
        if entry.labeller and (surface := surface_of(entry.labeller.model_dump())):
            keys["surface"] = surface
        if features := getattr(self.datasets[dataset], "features", []):
            if FEATURES in method.descriptors:
                raise InputError(
                    f"a descriptor is called {FEATURES}, as the features are; rename it"
                )
            keys["features"] = features
        if self.scale == AUTO:
            keys["transforms"] = self.study.transforms
            keys["transformed"] = model.transform and model.path not in _PHYSICAL_MODELS
        return keys

    def _check_seeds(self) -> None:
        roles: dict[int, str] = {}
        for dataset in self.datasets.values():
            for part in dataset.all_parts.values() if isinstance(dataset, schema.Dataset) else ():
                if roles.setdefault(part.seed, part.role) != part.role:
                    raise InputError(
                        f"in study {self.name}, the seed of {part.role} structures is also the "
                        f"seed of {roles[part.seed]} structures; give it a value of its own"
                    )

    def _runs(self, blocks: list[schema.Block]) -> list[Options]:
        """A run for each dataset and method that the blocks select."""
        targets: dict[tuple[str, str], set[str]] = {}
        folds: dict[tuple[str, str], int | None] = {}
        for block in blocks:
            groups = self.study.targets if block.targets is None else block.targets
            for dataset in self.datasets if block.datasets is None else block.datasets:
                if known(dataset, self.params.dataset, "dataset") not in self.datasets:
                    continue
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

    def _run(self, dataset: str, name: str, groups: set[str]) -> Options:
        method, base, overrides = self._method(name)
        run = self._fits(dataset, name, method, groups)
        settings = run["settings"] | overrides  # these win over what the base's search finds
        defaults = {key: value["default"] for key, value in settings.items() if is_range(value)}
        search = self._search(dataset, base)
        return run | {"settings": settings | defaults, "search": search, "tuned": list(defaults)}

    def _method(self, name: str) -> tuple[schema.Method, str, Options]:
        """A method; the method whose search it uses; and the settings in which it differs."""
        own = self.methods[known(name, self.methods, "method")]
        if own.like is None:
            return own, name, {}
        method, base, inherited = self._method(own.like)
        changes = {key: getattr(own, key) for key in own.model_fields_set - {"settings"}}
        return method.model_copy(update=changes), base, inherited | own.settings

    def _fits(self, dataset: str, name: str, method: schema.Method, groups: set[str]) -> Options:
        """What to fit: for each fit its components, and the target groups that it is scored on."""
        model = self._model(method.model)
        targets, descriptors = self.study.targets, self.params.descriptor
        for group in (*groups, *filter(None, [method.fit_on])):
            known(group, targets, "target group")
        fits: Options = {}
        for group in (group for group in targets if group in groups):
            fitted = method.fit_on or group
            if not set(targets[group]) <= set(targets[fitted]):
                raise InputError(
                    f"method {name} is fitted on {fitted}, which lacks components of {group}; "
                    "change its fit_on or its targets"
                )
            fit = fits.setdefault(fitted, {"components": targets[fitted], "groups": {}})
            fit["groups"][group] = targets[group]
        return {
            "dataset": dataset,
            "method": name,
            "descriptors": {
                each: self.call(descriptors[known(each, descriptors, "descriptor")], dataset)
                for each in method.descriptors
            },
            "model": model.path,
            "settings": model.settings | method.settings,
            "train_share": method.train_share,
            "select": method.select.model_dump(),
            "split": method.split,
            "folds": None,
            "fits": fits,
            **self._optional_keys(dataset, method, model),
        }

    def _search(self, dataset: str, name: str) -> str | None:
        """Note the search that tunes a method for a dataset, and return its name."""
        method = self.methods[name]
        if (search := method.search) is None:
            return None
        dataset = known(search.dataset or dataset, self.datasets, "dataset to run, for a search,")
        run = self._fits(dataset, name, method, {search.target})
        if not search.trials or not any(map(is_range, run["settings"].values())):
            return None
        self._check_tunable(name, dataset)
        self.searches[f"{dataset}/{name}"] = run | {"search": search.model_dump()}
        return f"{dataset}/{name}"

    def _check_tunable(self, method: str, dataset: str) -> None:
        entry = self.datasets[known(dataset, self.datasets, "dataset to run, for a search,")]
        if isinstance(entry, schema.Dataset) and not entry.tuning_samples:
            raise InputError(
                f"method {method} is tuned on {dataset}, which has no structures for that; "
                f"set dataset.{dataset}.tuning_samples, or search on another dataset"
            )
