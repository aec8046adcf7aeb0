"""The plan stage: the settings and the source, cut into a job file for each other stage.

A job holds its stage's resolved settings and a fingerprint of the code that it runs. The stage
depends on that file, beside the parameter keys that dvc.yaml declares for it.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from voxprop.errors import InputError
from voxprop.pipeline import schema, sharing, store
from voxprop.pipeline.job import code_of, job_file
from voxprop.pipeline.methods import Runs
from voxprop.pipeline.schema import Options, known, validated
from voxprop.runtime.cache import digest
from voxprop.runtime.names import stable_names
from voxprop.runtime.own_code import fingerprint

_Job = tuple[str, str, Options, Iterable[str]]  # stage, subject, settings, the code that they name


def write(params: Options) -> None:
    """Check the settings and the shared stores, and write every job file."""
    if uses(params)["datasets"].keys() != params["uses"]["datasets"].keys():
        raise InputError("`run` was edited in params.yaml; run `make repro`, which keeps the edit")
    own = any("folder" in dataset for dataset in params["dataset"].values())
    if own and not always_runs(Path()):
        raise InputError(
            "DVC would not notice a change to your volumes; give the stage plan in dvc.yaml "
            "`always_changed: true`, as `voxprop init` does"
        )
    found = jobs(params)
    _connect(params)
    for (stage, subject), job in found.items():
        store.write_json(job_file(params["profile"], stage, subject), job)


def always_runs(root: Path) -> bool:
    """Whether DVC runs this stage every time, as in a folder that `voxprop init` made."""
    return bool(store.read_yaml(root / "dvc.yaml")["stages"]["plan"].get("always_changed"))


def _connect(params: Options) -> None:
    """Refuse a shared store that does not answer, before hours of labelling."""
    stores = sharing.stores(params)
    if stores.optuna:
        from voxprop.pipeline.search import database

        database.connect(stores.optuna)
    if stores.mlflow:
        from voxprop.pipeline.tracking.runs import experiment
        from voxprop.pipeline.tracking.tracker import Tracker

        for study in params["run"]["studies"]:
            Tracker(experiment(params["profile"], study)).connect()


def uses(params: Options) -> Options:
    """The block `uses` of params.yaml, through which dvc.yaml names each stage's parameters.

    DVC cannot split `study/dataset`, nor declare a list of keys that depends on the settings. So
    such a list, as of the descriptors that a dataset needs, is one key here that holds a digest.
    """
    found: Options = {"datasets": {}, "models": {}}
    for runs in _studies(params):
        found["models"][runs.name] = _short({n: m.model_dump() for n, m in runs.models().items()})
        for name, dataset in runs.datasets.items():
            given = params["dataset"][name]
            source = "folder" if "folder" in given else "generator"
            found["datasets"][f"{runs.name}/{name}"] = {
                "name": name,
                "source": source,
                "materials": "materials" if "materials" in given else source,
                "samples": _short(dataset.model_dump(exclude={source, "labeller", "materials"})),
                "descriptors": _short(runs.descriptors(name)),
            }
    return found


def _short(value: object) -> str:
    return f"sha256:{digest(value)[:8]}"


def jobs(params: Options) -> dict[tuple[str, str], Options]:
    """The `settings` and the `code` of each (stage, subject)."""
    tracked = {"subjects": params["run"]["studies"], "url": sharing.stores(params).mlflow}
    every: list[_Job] = []
    for runs in _studies(params):
        every += [job for dataset in runs.datasets for job in _dataset_jobs(runs, dataset)]
        every += _study_jobs(runs, params)
    return {
        (stage, subject): {
            "settings": settings,
            "code": fingerprint([f"voxprop.pipeline.stages.{stage}", *paths]),
        }
        for stage, subject, settings, paths in [*every, ("track", "mlflow", tracked, [])]
    }


def _studies(values: Options) -> list[Runs]:
    params = validated(schema.Params, values)
    for subject in params.run.datasets:
        known(subject.partition("/")[0], params.study, "study")
    return [Runs(params, name) for name in params.run.studies]


def _dataset_jobs(runs: Runs, name: str) -> Iterator[_Job]:
    dataset, subject = runs.datasets[name], f"{runs.name}/{name}"
    table: Options = {}
    if isinstance(dataset, schema.OwnDataset):
        from voxprop.pipeline.own import inventory
        from voxprop.volume.formats import MODULES

        targets = dict.fromkeys(n for group in runs.study.targets.values() for n in group)
        collect, table = inventory.jobs(dataset, list(targets))
        yield "generate", subject, collect, [collect["path"], *MODULES]
        if dataset.labeller is None:
            yield "label", subject, table, []
    else:
        parts = {key: part.model_dump() for key, part in dataset.all_parts.items()}
        generator = runs.call(dataset.generator, name)
        yield "generate", subject, generator | {"parts": parts}, [generator["path"]]
    if dataset.labeller is not None:
        labeller = runs.call(dataset.labeller, name)
        yield "label", subject, labeller | table, _code([labeller])
    descriptors = runs.descriptors(name)
    yield "describe", subject, descriptors, _code(descriptors.values())


def _code(calls: Iterable[Options]) -> list[str]:
    return [path for call in calls for path in code_of(call["path"], call["options"])]


def _study_jobs(runs: Runs, params: Options) -> Iterator[_Job]:
    name, study, searches = runs.name, runs.study, [*runs.searches.values()]
    common = {"seed": study.seed, "split": runs.call(study.split), "scale": runs.scale}

    def code(fitted: list[Options]) -> list[str]:
        return [study.split.path, *filter(None, [runs.scale]), *(run["model"] for run in fitted)]

    paths = code(searches) + [p["path"] for run in searches if (p := run["search"]["protocol"])]
    paths += [runs.scan["model"], runs.scan["path"]] if runs.scan else []
    yield "tune", name, common | {"runs": searches, "scan": runs.scan}, paths
    yield "evaluate", name, common | {"runs": runs.scored}, code(runs.scored)
    datasets = {
        # The user's volumes are too few to spare those that were tuned on.
        key: {"materials": each.materials, "all_parts": isinstance(each, schema.OwnDataset)}
        for key, each in runs.datasets.items()
    }
    training = common | {"runs": runs.final, "unit": study.unit, "datasets": datasets}
    yield "train", name, training, [run["model"] for run in runs.final]

    entries = {
        "study": [name],
        "dataset": runs.datasets,
        "descriptor": [key for dataset in runs.datasets for key in runs.descriptors(dataset)],
        "method": [name],
        "model": runs.models(),
    }
    own = {group: {key: params[group][key] for key in keys} for group, keys in entries.items()}
    sections = [runs.call(section) for section in study.report]
    shown = {"profile": params["profile"], **own}
    settings = {"params": shown, "runs": runs.scored, "sections": sections}
    options = (str(value) for each in sections for value in each["options"].values())
    named = [value for value in options if value in stable_names()]  # such as a table of scores
    yield "report", name, common | settings, _code(sections) + named
