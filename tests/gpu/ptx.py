"""python ptx.py LAUNCHES compiles what the simulator launched, and exits with their faults."""

import pickle
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import MagicMock

import numba

for name in "cupy", "cupyx.scipy.fft", "cupyx.scipy.ndimage":
    sys.modules[name] = MagicMock()

from voxprop.physics import gpu  # noqa: E402
from voxprop.physics.gpu.device import Kernel, cuda  # noqa: E402
from voxprop.physics.gpu.vectors import turn  # noqa: E402

HOPPER = 9, 0
MOVES = {"ld", "st", "mov", "cvt", "selp", "param", "reg"}
SUMS = {"add", "sub", "atom", "red"}  # allowed in kernels that take an array of float64


def faults(kernel, types):
    ptx = cuda.compile_ptx(kernel.function, types, fastmath=True, cc=HOPPER)[0]
    double = {word for word in re.findall(r"(\w+)(?:\.\w+)*\.f64", ptx) if word not in MOVES}
    if any(str(getattr(kind, "dtype", "")) == "float64" for kind in types):
        double -= SUMS
    if double:
        yield f"has double-precision {', '.join(sorted(double))}"
    if "NRT_" in ptx:
        yield "allocates"


def is_cached(name, types):
    """Whether a new dispatcher, as of another run, finds that variant of a kernel on the disk."""
    dispatcher = Kernel(turn.function).given(name).dispatcher
    dispatcher.compile(types)
    return bool(dispatcher.stats.cache_hits)


# All that numba asks of a driver before it loads a kernel.
cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=HOPPER)
cuda.codegen.JITCUDACodegen.magic_tuple = lambda _: HOPPER
cuda.codegen.CUDACodeLibrary._ensure_cc = lambda *_: HOPPER
cuda.dispatcher._Kernel.bind = lambda kernel: kernel.library.get_cubin()
launches = pickle.loads(Path(sys.argv[1]).read_bytes())
problems = []
for (module, name, variant, types), constants in launches.items():
    kernel = getattr(import_module(module), name)
    if law := constants.get("LAW"):  # which may be a test's own, unknown to this process
        law.numba_type.laws[law.numba_type.name] = law
    kernel = kernel.given(variant, **constants) if constants else kernel
    problems += [f"{module}.{variant}{types} {fault}" for fault in faults(kernel, types)]
launched = {getattr(import_module(module), name) for module, name, *_ in launches}
for found in pkgutil.walk_packages(gpu.__path__, f"{gpu.__name__}."):
    for name, kernel in vars(import_module(found.name)).items():
        if isinstance(kernel, Kernel) and kernel not in launched:
            problems.append(f"{found.name}.{name} is launched by no test")
types = numba.float32[::1], numba.float32[::1], numba.float32
with TemporaryDirectory() as numba.config.CACHE_DIR:
    if [is_cached(name, types) for name in "aab"] != [False, True, False]:
        problems.append("kernels are not kept between runs, each under its name")
sys.exit("\n".join(problems) or None)
