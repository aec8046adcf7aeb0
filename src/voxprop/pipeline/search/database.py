"""Optuna's database: the one in `stores.optuna`, or else optuna.db in the DVC root."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from voxprop.errors import InputError
from voxprop.pipeline import sharing
from voxprop.runtime.cache import project_root


def connect(url: str | None) -> RDBStorage:
    """The database, with its tables made. A relative SQLite path starts at the DVC root."""
    root = project_root()
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")  # or a silent host takes minutes
    # A connection can be dropped during a long trial, and a file locked by a colleague.
    options: dict[str, Any] = {"pool_pre_ping": True}
    with FileLock(root / "optuna.db.lock"), refusing(url, ImportError, ValueError, RuntimeError):
        address = make_url(url or "sqlite:///optuna.db")
        if address.drivername == "sqlite":
            address = address.set(database=str(root / str(address.database)))
            options["connect_args"] = {"timeout": 60}
        return RDBStorage(address.render_as_string(), options)


@contextmanager
def refusing(url: str | None, *others: type[Exception]) -> Iterator[None]:
    """The database's failure, as one line."""
    failures: tuple[type[Exception], ...] = (SQLAlchemyError, StorageInternalError, *others)
    try:
        yield
    except failures as error:
        reply = sharing.cause(error)
        if url is None:
            remedy = "check the free space, or delete the file if it is damaged"
        elif isinstance(error, ImportError):
            remedy = "install that driver with pip"
        elif "password" in reply:
            remedy = "set PGPASSWORD or PGPASSFILE"
        else:
            remedy = "start it, correct the URL, or go on with stores.optuna=null"
        place = url or "optuna.db"
        raise InputError(f"the Optuna database {place} fails ({reply}); {remedy}") from None
