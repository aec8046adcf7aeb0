"""Where tasks run: the settings, and what the executor needs of such a place."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Protocol, TypeVar

from voxprop.errors import InputError

T = TypeVar("T")
LOOPBACK = "127.0.0.1"


class ClusterError(InputError):
    """The cluster cannot do the work, whatever the task."""


@dataclass(frozen=True)
class Compute:
    """`scheduler` is None for the embedded pool; else `local`, `slurm`, an address or a file.

    `workers` counts processes, and `memory` is the least that each is given, in GB. `slurm` has
    options of dask-jobqueue's SLURMCluster.
    """

    scheduler: str | None = None
    workers: int | None = None
    memory: float = 1.0
    dashboard: int = 8787
    slurm: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.workers is not None and not (
            isinstance(self.workers, Integral) and self.workers > 0
        ):
            raise InputError(
                f"cannot run on {self.workers} workers; give a count, or none for all cores"
            )
        if not (isinstance(self.memory, int | float) and 0 < self.memory < 1e6):
            raise InputError(f"a worker cannot have {self.memory} GB of memory; give a number")
        if not (isinstance(self.dashboard, int) and 0 <= self.dashboard < 2**16):
            raise InputError(f"{self.dashboard} is not a valid dashboard port; give 0 to 65535")
        forms = r"local|slurm|.+\.json|((tcp|tls)://)?[^/\s]+:\d{1,5}"
        if self.scheduler is not None and not re.fullmatch(forms, str(self.scheduler)):
            raise InputError(
                f"{self.scheduler!r} is not a valid scheduler; give local, slurm, "
                "an address such as tcp://127.0.0.1:8786, or a scheduler's .json file"
            )

    @property
    def least_bytes(self) -> int:
        return int(1e9 * self.memory)


class Backend(Protocol):
    def slots(self) -> int:
        """How many tasks can run at a time, now."""

    def submit(self, task: Callable[[], T]) -> Future[T]: ...

    def close(self) -> None: ...
