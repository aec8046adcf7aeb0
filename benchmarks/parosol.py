"""Run ParOSol, the bone field's solver (PyPI `parosol-py`), as one process on one thread.

It lives in an environment of its own, whose Python runs this file: $PAROSOL_PYTHON names it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# One process needs no network transport and no daemon.
ALONE = {"OMP_NUM_THREADS": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_ess_singleton_isolated": "1"}


def compress(moduli, nu, spacing, tolerance):
    """1% along z between bonded platens. `moduli` is E in MPa, by x, y, z; `spacing` is in mm.

    Returns the force and Pistoia's load in N, the steps, and the CPU seconds of the native
    program alone, which include its set-up. `tolerance` is on the residual.
    """
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "moduli.npy"), moduli)
        numbers = map(str, (nu, spacing, tolerance))
        command = [os.environ["PAROSOL_PYTHON"], __file__, folder, *numbers]
        subprocess.run(command, env=os.environ | ALONE, check=True)
        return json.loads(Path(folder, "result.json").read_text())


def _solve(folder, nu, spacing, tolerance):
    import parosol_py

    result = parosol_py.solve(
        material=np.load(folder / "moduli.npy").T,
        spacing=(spacing,) * 3,
        poisson_ratio=nu,
        tolerance=tolerance,
        work_dir=folder / "work",
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    found = {
        "force": abs(result.diagnostics["mechanics"]["reaction_force"]["z"]),
        "failure_load": abs(result.diagnostics["failure"]["failure_load"]["z"]),
        "steps": result.summary.run.iterations,
        "seconds": used.ru_utime + used.ru_stime,
    }
    (folder / "result.json").write_text(json.dumps(found))


if __name__ == "__main__":
    _solve(Path(sys.argv[1]), *map(float, sys.argv[2:]))
