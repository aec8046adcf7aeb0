"""Where a solver holds its vectors. PyTorch is imported only when a device needs it."""

import math
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from voxprop.errors import InputError
from voxprop.runtime.memory import require_memory

CPU = "cpu"
TORCH_CPU = "torch-cpu"  # the code of `cuda`, on tensors in the host's memory


def choose_device(name: str) -> str:
    """The device's full name, as `cuda:0` for `cuda`. One that cannot be used is refused."""
    if not isinstance(name, str) or not re.fullmatch(r"cpu|torch-cpu|cuda(:[0-9]+)?", name):
        raise InputError(f"there is no device {name!r}; choose cpu, cuda, cuda:N or {TORCH_CPU}")
    if name == CPU:
        return name
    try:
        from voxprop.physics.pytorch import hardware
    except (ImportError, OSError) as error:
        raise InputError(
            f"the device {name} needs PyTorch, which does not load ({error}); install voxprop's "
            "extra `gpu`, as with pip install '.[gpu]', or use the device cpu"
        ) from None
    return name if name == TORCH_CPU else hardware.usable_gpu(name)


def require_room(device: str, shape: Sequence[int], on_host: float, in_tensors: float) -> None:
    """Refuse a solve on `shape` voxels unless so many bytes in all are free in each place."""
    voxels, remedy = math.prod(shape), "solve a part of it, with `crop`"
    if device in (CPU, TORCH_CPU):
        return require_memory(shape, (on_host + in_tensors) / voxels, remedy)
    from voxprop.physics.pytorch import hardware

    if in_tensors > (free := hardware.free_memory(device)):
        raise InputError(
            f"{' x '.join(map(str, shape))} voxels need {in_tensors / 1e9:,.1f} GB on {device} and "
            f"{free / 1e9:,.1f} GB is free there; {remedy}, or use the device cpu"
        )
    require_memory(shape, on_host / voxels, remedy)


def running_on(device: str, threads: int) -> AbstractContextManager[None]:
    """The context of a solve. Within it, a device whose memory runs out raises InputError."""
    if device == CPU:
        return nullcontext()
    from voxprop.physics.pytorch import hardware

    return hardware.running(device, threads)
