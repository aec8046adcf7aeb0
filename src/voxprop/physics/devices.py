"""Where a solver holds its vectors. CuPy and numba-cuda are imported only when a card is named."""

import math
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from voxprop.errors import InputError
from voxprop.runtime.memory import largest_part, require_memory

CPU = "cpu"
MOST_VOXELS = 2**31 - 1  # on a card, since CuPy labels pieces with 32-bit indices


def choose_device(name: str) -> str:
    """The device's full name, as `cuda:0` for `cuda`. One that cannot be used is refused."""
    if not isinstance(name, str) or not re.fullmatch(r"cpu|cuda(:[0-9]+)?", name):
        raise InputError(f"there is no device {name!r}; choose cpu, cuda or cuda:N")
    if name == CPU:
        return name
    try:
        from voxprop.physics.gpu import device
    except (ImportError, OSError) as error:
        raise InputError(
            f"the device {name} needs CuPy and numba-cuda, which do not load ({error}); install "
            "voxprop's extra `gpu`, as with pip install '.[gpu]', or use the device cpu"
        ) from None
    return device.choose_card(name)


def require_room(device: str, shape: Sequence[int], on_host: float, on_device: float) -> None:
    """Refuse a solve on `shape` voxels unless so many bytes in all are free in each place."""
    voxels, remedy = math.prod(shape), "solve a part of it, with `crop`"
    if device == CPU:
        return require_memory(shape, (on_host + on_device) / voxels, remedy)
    free, size = free_on(device), " x ".join(map(str, shape))
    each = max(on_device / voxels, free / MOST_VOXELS, 1)
    part = " x ".join(map(str, largest_part(shape, 0.9 * free, each)))
    if on_device > free:
        raise InputError(
            f"{size} voxels need {on_device / 1e9:,.1f} GB on {device} and {free / 1e9:,.1f} GB "
            f"is free there, enough for {part}; {remedy}, or use the device cpu"
        )
    if voxels > MOST_VOXELS:
        raise InputError(
            f"{size} voxels are too many for {device}, which takes {part}; {remedy}, or use the "
            "device cpu"
        )
    require_memory(shape, on_host / voxels, remedy)


def free_on(card: str) -> int:
    """The bytes that a solve may take there."""
    from voxprop.physics.gpu import device

    with device.running(card):
        return device.free_memory()


def running_on(device: str) -> AbstractContextManager[None]:
    """The context of a solve. Within it, a card whose memory runs out raises InputError."""
    if device == CPU:
        return nullcontext()
    from voxprop.physics.gpu.device import running

    return running(device)
