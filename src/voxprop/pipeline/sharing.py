"""The URLs of a shared MLflow server and Optuna database. They are committed, so hold no secret."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.pipeline import store
from voxprop.pipeline.schema import Entry, validated

MLFLOW_LOGIN = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
_SECRET = re.compile(
    r"://[^/:]*:((?!mlflow:|optuna:).)*@"  # user:password@, whatever the password holds
    r"|https?://[^/]*@"  # a token in place of a user
    r"|[?&;]\w*(password|passwd|pwd|secret|token|odbc_connect)\w*=",
    re.IGNORECASE | re.DOTALL,
)
_FORMS = {
    "mlflow": (r"https?://[\w.:\[\]-]+(/[^\s?#@]*)?", "http://HOST:PORT"),
    "optuna": (
        r"sqlite:///[^:?\n][^\n]*|(?!sqlite)[a-z][\w+]*://\S+",
        "postgresql://USER@HOST/DATABASE or sqlite:////FOLDER/FILE",
    ),
}


class Stores(Entry):
    """The URLs of an MLflow server and an Optuna database. None is a file in the DVC root."""

    mlflow: str | None = None
    optuna: str | None = None


def stores(params: Mapping[str, Any]) -> Stores:
    """The `stores` of the settings. A refusal never repeats what it refuses."""
    values = params.get("stores") or {}
    refuse_passwords([str(values)] if not isinstance(values, dict) else map(str, values.values()))
    found = validated(Stores, values, "stores")
    for name, (form, example) in _FORMS.items():
        if (url := getattr(found, name)) is not None and not re.fullmatch(form, url):
            raise InputError(f"stores.{name} is not a valid URL; give {example}, or null")
    return found


def current(root: Path = Path()) -> Stores:
    """Those of params.yaml. They change no result, so they are in no job that computes one."""
    file = root / "params.yaml"
    return stores(store.read_yaml(file) if file.is_file() else {})


def refuse_passwords(texts: Iterable[str]) -> None:
    if any(map(_SECRET.search, texts)):
        raise InputError(
            "a URL in the settings holds a password or token, and params.yaml and dvc.lock get "
            f"committed; take it out, and set {MLFLOW_LOGIN} for MLflow, "
            "and PGPASSWORD or PGPASSFILE for PostgreSQL"
        )


def cause(error: BaseException) -> str:
    """A line from the system's error, or else the driver's: the layers above only repeat it."""
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, OSError) or inner is error.__cause__:
            error = inner
        wrapped = (argument for argument in inner.args if isinstance(argument, BaseException))
        inner = inner.__cause__ or inner.__context__ or next(wrapped, None)
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return " ".join(text.splitlines()[0].split())[:200].rstrip(".")
