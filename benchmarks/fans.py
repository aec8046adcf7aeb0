"""Run FANS, the C++ peer (conda-forge `fans`), on one thread. It must be on PATH."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from voxprop.physics.elasticity.tensors import MANDEL

# One thread, and an Open MPI that opens no socket.
ALONE = {"OMP_NUM_THREADS": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_ess_singleton_isolated": "1"}
ORDER = [0, 1, 2, 5, 4, 3]  # FANS has the shears as xy, xz, yz


def solve(labels, phases, tolerance):
    """The Voigt stiffness from six load cases with HEX8 elements, and the process's seconds."""
    lam, mu = np.array([phases[label].lame for label in sorted(phases)]).T
    moduli = {"bulk_modulus": list(lam + 2 / 3 * mu), "shear_modulus": list(mu)}
    material = {"phases": sorted(phases), "matmodel": "LinearElasticIsotropic"}
    job = {
        "microstructure": {"filepath": "in.h5", "datasetname": "/cell/ms", "L": [1.0] * 3},
        "problem_type": "mechanical",
        "strain_type": "small",
        "materials": [material | {"material_properties": moduli}],
        "FE_type": "HEX8",
        "method": "cg",
        "error_parameters": {"measure": "L2", "type": "relative", "tolerance": tolerance},
        "n_it": 500,
        "macroscale_loading": [[strain] for strain in np.eye(6).tolist()],
        "results": ["stress_average"],
    }
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(Path(folder, "in.h5"), "w") as file:
            file["cell/ms"] = labels.T.astype(np.uint8)
        Path(folder, "in.json").write_text(json.dumps(job))
        start = time.perf_counter()
        command = ["FANS", "in.json", "out.h5"]
        subprocess.run(command, cwd=folder, env=os.environ | ALONE, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        with h5py.File(Path(folder, "out.h5")) as file:
            names = []
            file.visit(names.append)
            rows = [file[name][:].ravel() for name in names if name.endswith("stress_average")]
    mandel = np.array(rows)[np.ix_(ORDER, ORDER)]
    return (mandel + mandel.T) / 2 / MANDEL, seconds
