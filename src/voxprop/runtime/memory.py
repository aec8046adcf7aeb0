"""How much memory this process may still take, and the refusal of a job that needs more."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import psutil

from voxprop.errors import InputError

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 leaves empty: the limit, the usage, and its reclaimable part.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
# A recommended size leaves room for what is loaded later, and for other programs' growth.
_LIBRARIES, _USABLE = 5e8, 0.9
_most = ContextVar("most", default=0.0)
_granted = {"share": math.inf, "limit": math.inf}


class MemoryRefusal(InputError):
    """A job that was not started, as it cannot fit."""


class ShareExceeded(BaseException):
    """A worker's task needs more than its share. This is no failure, so no handler may take it."""

    def __init__(self, needed: int) -> None:
        super().__init__(needed)
        self.needed = needed


def grant(share: float, limit: float) -> None:
    """Tell a worker process its next task's share of the memory, and the most that it can get."""
    _granted.update(share=share, limit=limit)


def machine_memory() -> int:
    """The bytes that the machine, and a container or batch job, leave to all processes together."""
    return max(0, min([psutil.virtual_memory().available, *_under_cgroups()]))


def free_memory() -> int:
    """The bytes that this process may take, also under `ulimit` and a worker's limit."""
    return int(max(0, min(machine_memory(), *_under_ulimits(), _granted["limit"])))


def require_memory(shape: Sequence[int], bytes_per_voxel: float, remedy: str) -> None:
    """Refuse a job on `shape` voxels that cannot fit, with the size of a part that would."""
    needed, free = math.prod(shape) * bytes_per_voxel, free_memory()
    if _granted["share"] < math.inf and needed > min(free, _granted["share"]):
        raise ShareExceeded(math.ceil(needed))
    if needed > free:
        room = _USABLE * (free - min(_LIBRARIES, free / 3))
        part = largest_part(shape, room, bytes_per_voxel)
        if _most.get():
            remedy += ", or measure all of it in tiles with `voxprop map`"
        raise MemoryRefusal(
            f"{' x '.join(map(str, shape))} voxels need {needed / 1e9:,.1f} GB of memory and "
            f"{free / 1e9:,.1f} GB is free, enough for {' x '.join(map(str, part))}; {remedy}"
        )


@contextmanager
def recommending_for(bytes_per_voxel: float) -> Iterator[None]:
    """Within this, the size that a refusal recommends allows for so many bytes a voxel.

    The job is a measurement, so the refusal also names its tiles as a remedy.

    An early check knows only the least that a job takes, and a part may take more than the whole:
    it is not periodic, and may hold more of the phase that is solved.
    """
    token = _most.set(max(bytes_per_voxel, _most.get()))
    try:
        yield
    finally:
        _most.reset(token)


def largest_part(shape: Sequence[int], room: float, bytes_per_voxel: float) -> list[int]:
    """The box within `shape` that is closest to a cube, with room for a solver's ghost layers."""
    voxels = room / max(bytes_per_voxel, _most.get())

    def padded(edge: int) -> int:
        return math.prod(min(size, edge) + 2 * (size > 1) for size in shape)

    edge = bisect_right(range(1, max(shape) + 1), voxels, key=padded)
    return [min(size, max(edge, 1)) for size in shape]


def _under_cgroups() -> Iterator[int]:
    """A limit may be set on the process's group or on any above it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _FILES:
            continue
        limit, usage, reclaimable = _FILES[controller]
        group = Path(name.lstrip("/"))
        for folder in (CGROUPS / controller / part for part in (group, *group.parents)):
            try:
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                facts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # not mounted here, or "max"
                continue
            yield left + int(facts.get(reclaimable, 0))


def _under_ulimits() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
