"""Logging to MLflow: to the server in `stores.mlflow`, or else to the study's own store."""

import json
import logging
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from voxprop.errors import InputError
from voxprop.pipeline import sharing
from voxprop.pipeline.tracking import local, origin, runs
from voxprop.pipeline.tracking.runs import Record
from voxprop.runtime.cache import digest, project_root

_DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or a model would get a copy of the folder's uv project
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own take four minutes to give up on a closed port, and twenty on a silent one.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}
_CURVE_POINTS = 20


class ServerError(InputError):
    """The MLflow server did not take a request."""


class Tracker:
    """Logs a parent run with its children once, however often it is asked or interrupted."""

    def __init__(self, experiment: str) -> None:
        os.environ.update(_DEFAULTS | dict(os.environ) | local.OFFLINE)
        self.name, self.root, self.url = experiment, project_root(), sharing.current().mlflow
        self.lock = FileLock(self.root / "mlflow.db.lock")
        self.lost = False
        self.parents: dict[str, Any] = {}  # the MLflow run of each that was sent, by name
        if not self.url:
            self.connect()

    def connect(self) -> str:
        """The experiment's id. Opening it deletes what a killed process of this folder left."""
        with self.requests():
            return self.experiment

    def log(self, parent: Record, children: list[Record]) -> None:
        """`send`, but work goes on without a server that has gone: the stage `track` catches up."""
        try:
            if not self.lost:
                self.send(parent, children)
        except ServerError as error:
            self.lost = True
            with tqdm.external_write_mode(sys.stderr):
                logging.getLogger(__name__).warning(
                    "warning: %s. The work goes on; the stage track sends its runs later", error
                )

    def send(self, parent: Record, children: list[Record]) -> bool:
        """Whether the store lacked these runs."""
        key = runs.key(parent, children)
        with self.requests():
            found = self._search(f"tags.`voxprop.key` = '{key}' and status = 'FINISHED'")
            if not found:
                owner = {"voxprop.owner": self._owner} if self._owner else {}
                run = self._log(parent, {"voxprop.key": key, **owner}, children)
        self.parents[parent.name] = found[0] if found else run
        return not found

    @contextmanager
    def requests(self) -> Iterator[None]:
        """Use `client` inside this: one process of a folder at a time, and a failure as a line."""
        with self.lock, self._refusing():
            yield

    @cached_property
    def origin(self) -> dict[str, str]:
        return origin.tags(self.root)

    @cached_property
    def client(self) -> Any:
        from mlflow import MlflowClient

        return MlflowClient(self.url, self.url) if self.url else local.client(self.root)

    @cached_property
    def experiment(self) -> str:
        from mlflow.exceptions import MlflowException

        if (found := self.client.get_experiment_by_name(self.name)) is None:
            location = None if self.url else local.artifacts(self.root, self.name)
            kind = {"mlflow.experimentKind": "custom_model_development"}
            try:
                self.client.create_experiment(self.name, location, kind)
            except MlflowException as error:  # a colleague may have been a moment sooner
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            found = self.client.get_experiment_by_name(self.name)
        if self.url:
            self._check_artifacts(found.artifact_location)
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        self._drop_unfinished(found.experiment_id)
        return found.experiment_id

    @cached_property
    def _owner(self) -> str | None:
        """This folder's mark on a server. It stays through a move, and no copy has the same."""
        if not self.url:
            return None
        if not (file := self.root / "mlflow.db.owner").exists():
            file.touch()
        return digest([socket.gethostname(), file.stat().st_ino, file.stat().st_ctime_ns])[:16]

    def _check_artifacts(self, location: str) -> None:
        from mlflow.artifacts import list_artifacts
        from requests import HTTPError

        refusal = (
            f"the MLflow server at {self.url} does not take the artifacts of {self.name}; "
            "start it with --serve-artifacts and --artifacts-destination"
        )
        if urlsplit(location).scheme in ("", "file"):  # the client would write to its own disk
            raise ServerError(f"{refusal}, and rename that experiment in its UI")
        try:
            list_artifacts(f"{location}/voxprop", tracking_uri=self.url)
        except HTTPError:
            raise ServerError(refusal) from None

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """A server's failure, as one line."""
        from mlflow.exceptions import MlflowException
        from requests import RequestException

        try:
            yield
        except (MlflowException, RequestException, ImportError) as error:
            if not self.url:
                raise
            raise ServerError(f"the MLflow server at {self.url} {_trouble(error)}") from None

    def _log(self, record: Record, tags: dict[str, str], children: Sequence[Record] = ()) -> Any:
        """Log a run. It lasts as long as its fits did, however long ago those were cached."""
        from mlflow.entities import Metric, Param

        shown = {k: str(v) for k, v in record.params.items() if k in ("dataset", "method")}
        tags = {**tags, **shown, "kind": record.kind, "voxprop.format": "2"}
        if "mlflow.parentRunId" in tags:  # each tag is a row to write, and children are many
            tags["mlflow.user"] = self.origin["mlflow.user"]
        else:
            tags |= self.origin
        run = self.client.create_run(self.experiment, tags=tags, run_name=record.name)
        run_id, start = run.info.run_id, run.info.start_time
        metrics = [Metric(k, v, start, 0) for k, v in (record.metrics | record.seconds).items()]
        for name, curve in record.curves.items():
            stride = len(curve) // _CURVE_POINTS + 1 if "mlflow.parentRunId" in tags else 1
            steps = range(len(curve) - 1, -1, -stride)
            metrics += [Metric(name, curve[step], start, step) for step in reversed(steps)]
        params = [Param(name, str(value)) for name, value in record.params.items()]
        self.client.log_batch(run_id, metrics, params)
        if record.dataset:
            self.client.log_inputs(run_id, [_input(record)])
        for name, text in record.files.items():
            self.client.log_text(run_id, text, name)
        for child in children:
            self._log(child, {"mlflow.parentRunId": run_id})
        end = start + round(1000 * record.seconds.get("fit_seconds", 0))
        self.client.set_terminated(run_id, end_time=end)  # last: only now does the family count
        return run

    def _drop_unfinished(self, experiment: str) -> None:
        """We hold this folder's lock, so its unfinished runs are dead. Others' may be live."""
        unfinished = "tags.`voxprop.key` != '' and status != 'FINISHED'"
        for parent in self._search(unfinished, experiment):
            if parent.data.tags.get("voxprop.owner") == self._owner:
                family = f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'"
                for run in (*self._search(family, experiment), parent):
                    self.client.set_terminated(run.info.run_id, "KILLED")
                    self.client.delete_run(run.info.run_id)

    def _search(self, condition: str, experiment: str | None = None) -> list[Any]:
        experiments = [experiment or self.experiment]
        return self.client.search_runs(experiments, condition, max_results=50_000)


def _input(record: Record) -> Any:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    of = record.dataset
    source, profile = json.dumps({"uri": of["folder"]}), json.dumps({"num_rows": of["samples"]})
    context = InputTag("mlflow.data.context", "tune" if record.kind == "search" else "train")
    return DatasetInput(
        Dataset(of["name"], of["digest"], "local", source, profile=profile), [context]
    )


def _trouble(error: Exception) -> str:
    """The cause and the remedy. A reply's body is never shown: it could repeat the request."""
    code, without = getattr(error, "error_code", ""), "or go on with stores.mlflow=null"
    if isinstance(error, ImportError):
        return f"keeps artifacts where more is needed ({sharing.cause(error)}); install that"
    if "Invalid Host header" in str(error):
        return "does not answer to that name; add the name to its --allowed-hosts"
    if code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED", "PERMISSION_DENIED"):
        return f"refuses access; set {sharing.MLFLOW_LOGIN}"
    if error.__cause__ or error.__context__:
        return f"does not answer ({sharing.cause(error)}); start it, correct the URL, {without}"
    return f"gives no proper answer; correct the URL, look at the server's log, {without}"
