"""The card: its arrays, kernels and memory. No other module imports `numba.cuda` or CuPy.

`xp` is CuPy, or NumPy under NUMBA_ENABLE_CUDASIM=1. Arrays are made, and kernels launched, only
within `running`. A Python float makes a kernel's arithmetic double, so kernels take `f32` numbers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from threading import RLock
from types import FunctionType
from typing import Any

import numba
import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.jit import compiled

Array = Any  # on the card
Launch = Callable[..., object]
f32 = np.float32

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and NumPy 2.5 has none
# By name, which `runtime.code.fingerprint` does not follow. So labels depend on the source of this
# package, and not on whether the machine that reads them has CuPy.
_config: Any = numba.config
SIMULATED = bool(_config.ENABLE_CUDASIM)
xp: Any = import_module("numpy" if SIMULATED else "cupy")
fft: Any = import_module("scipy.fft" if SIMULATED else "cupyx.scipy.fft")
ndimage: Any = import_module("scipy.ndimage" if SIMULATED else "cupyx.scipy.ndimage")
cuda: Any = import_module("numba.cuda")
_config.CUDA_LOW_OCCUPANCY_WARNINGS = _config.CUDA_ARRAY_INTERFACE_SYNC = 0

WIDTH = 8 if SIMULATED else 256  # the threads of a block


class Kernel:
    """Decorates a kernel, which is compiled at its first launch and kept between runs.

    What it calls is `runtime.jit.inlined`, as on the CPU.
    """

    def __init__(self, function: Any) -> None:
        self.function = function
        self._variants: dict[str, Kernel] = {}

    def given(self, name: str, **constants: Any) -> "Kernel":
        """The kernel with other values of some globals, such as a law, which no launch can pass.

        It is cached under `name`, which must change whenever they do.
        """
        if name not in self._variants:
            old = self.function
            new = FunctionType(old.__code__, old.__globals__ | constants, old.__name__)
            new.__qualname__ = f"{old.__qualname__}_{name}"
            self._variants[name] = Kernel(new)
        return self._variants[name]

    @cached_property
    def dispatcher(self) -> Any:
        return (cuda.jit if SIMULATED else compiled(cuda.jit, fastmath=True))(self.function)

    def __getitem__(self, configuration: tuple[Any, ...]) -> Launch:
        return self.dispatcher[configuration]


class _Card:
    """The one card of this process, and a stream of its own: the default cannot be recorded."""

    number: int | None = None
    stream: Any = None
    numba_stream: Any = None
    turn = RLock()  # a graph would record what another thread launches on the stream


def choose_card(name: str) -> str:
    """`cuda` or `cuda:N` with its number. A card that cannot be used is refused."""
    try:
        count = 1 if SIMULATED else xp.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise InputError(
            f"the device {name} cannot be used ({error}); check nvidia-smi "
            "and CUDA_VISIBLE_DEVICES, or use the device cpu"
        ) from None
    number = int(name.partition(":")[2] or _Card.number or 0)
    if number >= count:
        listed = ", ".join(["cpu", *(f"cuda:{n}" for n in range(count))])
        raise InputError(f"there is no device {name}; choose one of {listed}")
    if _Card.number not in (None, number):
        raise InputError(
            f"this process has used cuda:{_Card.number}, and cannot change to {name}; "
            "start a process for each card"
        )
    return f"cuda:{number}"


@contextmanager
def running(name: str) -> Iterator[None]:
    """The context of all work on a card. Within it, memory that runs out raises InputError.

    Threads take turns.
    """
    try:
        with _Card.turn:
            _Card.number = number = int(choose_card(name).partition(":")[2])
            if SIMULATED:
                yield
                return
            with xp.cuda.Device(number), cuda.gpus[number]:
                if _Card.stream is None:
                    _Card.stream = xp.cuda.Stream(non_blocking=True)
                    _Card.numba_stream = cuda.external_stream(_Card.stream.ptr)
                with _Card.stream:
                    yield
    except Exception as error:
        # CuPy's pool, the runtime, the driver, and cuFFT or cuBLAS each have their own words.
        signs = "OutOfMemoryError", "cudaErrorMemoryAllocation", "OUT_OF_MEMORY", "ALLOC_FAILED"
        if not any(sign in f"{type(error).__name__} {error}" for sign in signs):
            raise
        raise InputError(
            f"the memory of {name} ran out; stop other work there, solve a part of the volume, "
            "with `crop`, or use the device cpu"
        ) from None


def free_memory() -> int:
    """In bytes, with those that CuPy's pool keeps from earlier solves for the next."""
    if SIMULATED:
        return 2**30
    if (plans := xp.fft.config.get_plan_cache()).get_curr_memsize() > 2**28:
        plans.clear()  # cuFFT's, whose work areas are as large as a component of a field
    return xp.cuda.runtime.memGetInfo()[0] + xp.get_default_memory_pool().free_bytes()


def bound(kernel: Kernel, grid: Any, block: Any, *arguments: Any) -> Launch:
    """A launch whose arrays are wrapped once. Its own arguments, scalars, follow them."""
    if SIMULATED:  # whose kernels keep only the last grid that they were given
        return lambda *scalars: kernel[grid, block](*arguments, *scalars)
    wrapped = [
        cuda.as_cuda_array(a, sync=False) if isinstance(a, xp.ndarray) else a for a in arguments
    ]
    launch = kernel[grid, block, _Card.numba_stream]
    return lambda *scalars: launch(*wrapped, *scalars)


def each(kernel: Kernel, count: int, *arguments: Any) -> Launch:
    """`bound`, with a thread for each of `count` items."""
    return bound(kernel, max(1, -(-count // WIDTH)), WIDTH, *arguments)


def recorded(work: Callable[[], object]) -> Launch:
    """`work` as one CUDA graph, which costs the host one launch. It runs once here, to compile.

    It may launch kernels, `fill` and work in place, but not allocate, read a value back, or call
    cuBLAS or cuFFT. The graph repeats the scalars and the arrays of this call.
    """
    work()
    if SIMULATED:
        return work
    _Card.stream.begin_capture()
    try:
        work()
    finally:
        graph = _Card.stream.end_capture()
    return lambda arrays=work: graph.launch(_Card.stream)  # a graph keeps no array alive


def on_host(values: Array) -> Any:
    return values if isinstance(values, np.ndarray | np.generic) else values.get()
