"""Makes numba's CUDA simulator fast, and NumPy as strict as CuPy. Run it before any solver loads.

The simulator gives each CUDA thread a Python thread, and polls them. Here a block's threads run in
turn, in a random order, from one `cuda.syncthreads()` in the kernel's own body to the next.
"""

import ast
import inspect
import random
import sys
import threading
import weakref
from functools import cache, partial
from itertools import product
from pathlib import Path
from types import FunctionType

import numba
import numpy as np
from numba import cloudpickle
from numba.core.registry import CPUDispatcher
from numba.cuda.simulator import kernel as simulated
from numba.cuda.simulator import kernelapi

from voxprop.physics.gpu import device


class OutOfMemoryError(MemoryError):
    """As CuPy names it."""


class Card:
    """`used` and `peak` are in bytes, of which there is `room`. `waits` counts the values that the
    host read back, and `uploaded` and `downloaded` their bytes. If `idle`, kernels do nothing."""

    def __init__(self):
        self.used, self.graph, self.launches = 0, None, {}
        self.reset()

    def reset(self):
        self.peak, self.room = self.used, 2**30
        self.idle = False
        self.waits = self.uploaded = self.downloaded = 0

    def allocate(self, values):
        assert self.graph is None, "a recorded graph cannot allocate"
        if self.used + values.nbytes > self.room:
            raise OutOfMemoryError(f"Out of memory allocating {values.nbytes} bytes")
        self.used += values.nbytes
        self.peak = max(self.peak, self.used)
        weakref.finalize(values, self._release, values.nbytes)

    def _release(self, size):
        self.used -= size

    def download(self, values):
        assert self.graph is None, "a recorded graph cannot read a value back"
        self.waits, self.downloaded = self.waits + 1, self.downloaded + values.nbytes
        return values.copy()

    def run(self, work):
        if self.graph is not None:
            self.graph.append(work)
        return work()

    def recorded(self, work):
        """Repeats the operations of one call, with their scalars, and none of its Python."""
        work()
        graph = self.graph = []
        try:
            work()
        finally:
            self.graph = None
        return lambda: [self.run(step) for step in graph]

    def save_launches(self, file):
        Path(file).write_bytes(cloudpickle.dumps(self.launches))


CARD = Card()


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    """As CuPy's, it neither meets the host's arrays in an operation nor turns into one."""

    def __init__(self, values):
        self._values = values

    def get(self):
        return CARD.download(self._values)

    def __array__(self, *_, **__):
        raise TypeError("an array on the card does not convert by itself; use on_host")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        assert not any(isinstance(each, list | tuple) for each in inputs), "CuPy takes no list"
        return _call(getattr(ufunc, method), *inputs, **options)

    def __array_function__(self, function, _, inputs, options):
        return _call(function, *inputs, **options)

    def __getattr__(self, name):
        if name.startswith("_") or name in ("flat", "data", "base"):
            raise AttributeError(name)
        found = getattr(self.get() if name in ("item", "tolist") else self._values, name)
        if name in ("item", "tolist"):
            return found
        if callable(found):
            return partial(_call, getattr(np.ndarray, name), self)
        return Array(found) if isinstance(found, np.ndarray) else found

    def __getitem__(self, key):
        return _call(np.ndarray.__getitem__, self, _as_index(key))

    def __setitem__(self, key, value):
        _call(np.ndarray.__setitem__, self, _as_index(key), value)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())


def _as_index(key):
    """CuPy takes the host's arrays as indices. One element is a view there, as a row is."""
    parts = [Array(k) if isinstance(k, np.ndarray) else k for k in np.index_exp[key]]
    return tuple(parts) if any(k is ... for k in parts) else (*parts, ...)


def _bare(value, found, host=False):
    if isinstance(value, Array):
        found.append(value._values)
        return value._values
    if type(value) in (tuple, list):
        return type(value)(_bare(each, found, host) for each in value)
    if isinstance(value, np.ndarray):
        if not host:
            raise TypeError("an array of the host was given to the card; use xp.asarray")
        CARD.uploaded += value.nbytes
        return value.copy(order="K")
    return value


def _owner(values):
    return _owner(values.base) if isinstance(values.base, np.ndarray) else values


def _call(function, *inputs, **options):
    name, given = getattr(function, "__name__", ""), []
    if CARD.graph is not None and getattr(function, "__self__", function) in (np.matmul, np.dot):
        raise NotImplementedError("CuPy does not record cuBLAS")
    inputs = _bare(inputs, given, name in ("asarray", "array", "label"))
    options = {key: _bare(value, given) for key, value in options.items()}
    if name == "rfftn":
        offset = inputs[0].ctypes.data - _owner(inputs[0]).ctypes.data
        assert offset % 8 == 0, "cuFFT wants real values aligned as complex ones"
    result = CARD.run(lambda: function(*inputs, **options))
    known = {id(_owner(each)) for each in given}

    def placed(value):
        if type(value) in (tuple, list):
            return type(value)(map(placed, value))
        if not isinstance(value, np.ndarray | np.generic):
            return value
        value = np.asarray(value)
        if id(owner := _owner(value)) not in known:
            known.add(id(owner))
            CARD.allocate(owner)
            if name.startswith("empty"):
                value.fill(0 if CARD.idle else np.nan if value.dtype.kind in "fc" else 113)
        return Array(value)

    return placed(result)


class Library:
    """A module whose functions take and give `Array`s."""

    ndarray = Array

    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        found = getattr(self._module, name)
        if inspect.ismodule(found):
            return Library(found)
        return partial(_call, found) if callable(found) and not isinstance(found, type) else found


class _Barriers(ast.NodeTransformer):
    def visit_Call(self, call):
        return ast.Yield() if ast.unparse(call.func) == "cuda.syncthreads" else call


@cache
def _steps(function):
    """The kernel as a generator that stops at each barrier, if it has any."""
    tree = _Barriers().visit(ast.parse(inspect.getsource(function)))
    ast.increment_lineno(ast.fix_missing_locations(tree), function.__code__.co_firstlineno - 1)
    constants = compile(tree, inspect.getfile(function), "exec").co_consts
    code = next(c for c in constants if getattr(c, "co_name", "") == function.__name__)
    return FunctionType(code, function.__globals__)


_order, _shared = random.Random(0), {}


def _launch(kernel, configuration, *arguments):
    function, arguments = kernel.function, _bare(arguments, [])
    module = vars(sys.modules[function.__module__])
    constants = {k: v for k, v in function.__globals__.items() if module.get(k) is not v}
    types = tuple(map(numba.typeof, arguments))
    CARD.launches[function.__module__, function.__name__, function.__qualname__, types] = constants
    grid, block = simulated.normalize_kernel_dimensions(*configuration)
    assert min(grid) > 0 and max(grid[1:]) < 2**16, f"no card takes the grid {grid}"
    if not CARD.idle:
        CARD.run(partial(_run, function, grid, block, arguments))


def _run(function, grid, block, arguments):
    cuda, me, body = (
        kernelapi.FakeCUDAModule(grid, block, 0),
        threading.current_thread(),
        _steps(function),
    )
    blocks, threads = ([kernelapi.Dim3(*i) for i in product(*map(range, n))] for n in (grid, block))
    _order.shuffle(blocks), _order.shuffle(threads)
    with simulated._push_kernel_context(cuda), kernelapi.swapped_cuda_module(function, cuda):
        for me.blockIdx in blocks:
            _shared.clear()
            waiting = []
            for me.threadIdx in threads:
                if steps := body(*arguments):
                    waiting.append((me.threadIdx, steps))
            while waiting:
                ended = [next(steps, True) for me.threadIdx, steps in waiting]
                assert all(ended) or not any(ended), "some threads miss a barrier"
                waiting = [] if all(ended) else waiting


def _shared_array(_, shape, dtype):
    if (line := sys._getframe(1).f_lineno) not in _shared:
        _shared[line] = np.full(shape, np.nan).astype(dtype)
    return _shared[line]


def _as_python(self, *arguments, compiled=CPUDispatcher.__call__, **options):
    """In a kernel, `inlined` functions run as Python, which keeps their numbers single."""
    if simulated._kernel_context:
        return self.py_func(*arguments)
    return compiled(self, *arguments, **options)


CPUDispatcher.__call__ = _as_python
kernelapi.FakeCUDAShared.array = _shared_array
device.Kernel.__getitem__ = lambda kernel, configuration: partial(_launch, kernel, configuration)
device.xp, device.fft, device.ndimage = map(Library, (device.xp, device.fft, device.ndimage))
device.recorded, device.free_memory = CARD.recorded, lambda: CARD.room - CARD.used
