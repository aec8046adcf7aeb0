"""A trained method as a logged model of its run, and as the latest version in the registry."""

import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from voxprop.pipeline import modules, pyfunc
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.runtime.cache import digest
from voxprop.runtime.names import import_path

_KEY = "voxprop.key"
_providers = cache(metadata.packages_distributions)


def register(tracker: Tracker, folder: Path) -> bool:
    """Make the method in `folder` the latest version of its name. Whether it was not yet.

    Each step looks for what an earlier call left, so one that was killed is finished by the next.
    """
    method, dataset = pyfunc.Method(folder), folder.parent.name
    name = f"{tracker.name}-{dataset}-{folder.name}"
    code, packages = modules.needed(map(import_path, method.paths), Path())
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    contents = {file.relative_to(folder).as_posix(): file for file in files}
    key = digest([name, contents, {file.as_posix(): file for file in code}])
    run = tracker.parents.get(f"{dataset}/{folder.name}")

    with tracker.requests():
        client = tracker.client
        model = _logged(tracker, name, key, run, method)
        if model.status != "READY":
            with TemporaryDirectory() as scratch:
                saved = _save(Path(scratch), method, code, packages, model)
                client.log_model_artifacts(model.model_id, str(saved))
            client.finalize_logged_model(model.model_id, "READY")
        if run:
            _link(tracker, run, model)
        return _add_version(tracker, name, model, _description(method))


def _logged(tracker: Tracker, name: str, key: str, run: Any, method: pyfunc.Method) -> Any:
    client, card = tracker.client, method.card
    found = client.search_logged_models([tracker.experiment], f"tags.`{_KEY}` = '{key}'")
    if found:
        return found[0]
    params = {"model": card["model"], "descriptors": ",".join(card["descriptors"])}
    params |= {f"model.{key}": value for key, value in card["settings"].items()}
    params["n_samples"] = card["n_train"] + card["n_validation"]
    return client.create_logged_model(
        tracker.experiment,
        name.replace(".", "_"),  # which MLflow allows only in the registry
        source_run_id=run and run.info.run_id,
        tags={_KEY: key, **tracker.origin},
        params={key: str(value) for key, value in params.items()},
    )


def _save(
    scratch: Path, method: pyfunc.Method, code: list[Path], packages: set[str], model: Any
) -> Path:
    import mlflow.pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    data = scratch / "voxprop"
    shutil.copytree(method.folder, data / pyfunc.METHOD)
    for file in code:
        (data / pyfunc.CODE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, data / pyfunc.CODE / file)
    # As `double`, MLflow would refuse a column of whole numbers.
    features = [ColSpec(AnyType(), name) for name in method.interface.features]
    signature = ModelSignature(
        Schema([ColSpec("string", pyfunc.VOLUME), *features]),
        Schema([ColSpec("double", name) for name in method.outputs]),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example")  # it would be a local path
        mlflow.pyfunc.save_model(
            str(scratch / "model"),
            loader_module=pyfunc.__name__,
            data_path=str(data),
            signature=signature,
            pip_requirements=requirements({"voxprop", "mlflow", "pandas", *packages}),
            mlflow_model=Model(run_id=model.source_run_id, model_id=model.model_id),
        )
    return scratch / "model"


def requirements(packages: set[str]) -> list[str]:
    """A line for pip for each installed package.

    One that was installed from a folder or a repository is named with that place. voxprop is not
    on PyPI, so without a place it is left out: its bare name could fetch a stranger's package.
    """
    names = {name for package in packages for name in _providers().get(package, ())}
    lines = []
    for name in sorted(names | {"voxprop"}, key=str.lower):
        found = next(iter(metadata.distributions(name=name)), None)
        if found and (place := _place(found)):
            lines.append(f"{name} @ {place}")
        elif found and name != "voxprop":
            lines.append(f"{name}=={found.version.partition('+')[0]}")
    return lines


def _place(distribution: metadata.Distribution) -> str | None:
    """Where pip took it from, if not from an index (PEP 610)."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    # conda's packages name the folder that they were built in.
    return None if "conda" in (distribution.read_text("INSTALLER") or "") else origin.get("url")


def _link(tracker: Tracker, run: Any, model: Any) -> None:
    """Make the model an output of the run that scored its method, with that run's mean scores."""
    from mlflow.entities import LoggedModelOutput, Metric

    run = tracker.client.get_run(run.info.run_id)
    if model.model_id not in {output.model_id for output in run.outputs.model_outputs}:
        means = [
            Metric(name, value, run.info.start_time, 0, model_id=model.model_id)
            for name, value in run.data.metrics.items()
            if "/" not in name
        ]
        tracker.client.log_batch(run.info.run_id, means)
        tracker.client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, 0)])


def _add_version(tracker: Tracker, name: str, model: Any, description: str) -> bool:
    client, source = tracker.client, f"models:/{model.model_id}"
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, description=description)
    versions = list(client.search_model_versions(f"name = '{name}'"))
    if new := not versions or max(versions, key=lambda v: int(v.version)).source != source:
        with _as_default(client.tracking_uri):
            version = client.create_model_version(
                name, source, model.source_run_id, tracker.origin, model_id=model.model_id
            )
        versions.append(version)
    # By this tag the UI leads from a logged model to its versions.
    ours = sorted(int(each.version) for each in versions if each.source == source)
    links = json.dumps([{"name": name, "version": number} for number in ours])
    if model.tags.get("mlflow.modelVersions") != links:
        client.set_logged_model_tags(model.model_id, {"mlflow.modelVersions": links})
    return new


@contextmanager
def _as_default(uri: str) -> Iterator[None]:
    """MLflow's SQL registry looks for a logged model in the default store, not the client's."""
    import mlflow

    before: Any = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    mlflow.set_tracking_uri(uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(before)


def _description(method: pyfunc.Method) -> str:
    inputs = ", ".join(f"`{name}`" for name in (pyfunc.VOLUME, *method.interface.features))
    return (
        f"Takes a table with {inputs}, where a volume is a file's path or an array. Gives each "
        f"target with the ends of its {method.card['coverage']:.0%} interval. Loading it needs "
        "voxprop, which is installed from its source and is not on PyPI."
    )
