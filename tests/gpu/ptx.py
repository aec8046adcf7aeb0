"""python ptx.py LAUNCHES compiles what the simulator launched, and exits with their faults."""

import pickle
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

for name in "cupy", "cupyx.scipy.fft", "cupyx.scipy.ndimage", "cupyx.scipy.sparse":
    sys.modules[name] = MagicMock()

from voxprop.physics import gpu  # noqa: E402
from voxprop.physics.gpu.device import Kernel, cuda  # noqa: E402

HOPPER = 9, 0
MOVES = {"ld", "st", "mov", "cvt", "selp", "param", "reg"}
SUMS = {"add", "atom", "red"}  # allowed in kernels that take an array of float64


def faults(kernel, types):
    ptx = cuda.compile_ptx(kernel.function, types, fastmath=True, cc=HOPPER)[0]
    double = {word for word in re.findall(r"(\w+)(?:\.\w+)*\.f64", ptx) if word not in MOVES}
    if any(str(getattr(kind, "dtype", "")) == "float64" for kind in types):
        double -= SUMS
    if double:
        yield f"has double-precision {', '.join(sorted(double))}"
    if "NRT_" in ptx:
        yield "allocates"


cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=HOPPER)
launches = pickle.loads(Path(sys.argv[1]).read_bytes())
problems = []
for (module, name, variant, types), constants in launches.items():
    kernel = getattr(import_module(module), name)
    kernel = kernel.given(variant, **constants) if constants else kernel
    problems += [f"{module}.{variant}{types} {fault}" for fault in faults(kernel, types)]
launched = {getattr(import_module(module), name) for module, name, *_ in launches}
for found in pkgutil.walk_packages(gpu.__path__, f"{gpu.__name__}."):
    for name, kernel in vars(import_module(found.name)).items():
        if isinstance(kernel, Kernel) and kernel not in launched:
            problems.append(f"{found.name}.{name} is launched by no test")
sys.exit("\n".join(problems) or None)
