"""Run FANS, the C++ peer (conda-forge `fans`), on one thread. It must be on PATH."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

from voxprop.physics.elasticity.tensors import MANDEL

# One thread, and an Open MPI that opens no socket.
ALONE = {"OMP_NUM_THREADS": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_ess_singleton_isolated": "1"}
ORDER = [0, 1, 2, 5, 4, 3]  # FANS has the shears as xy, xz, yz


def solve(labels, phases, tolerance):
    """The Voigt stiffness from six load cases with HEX8 elements, and its CPU seconds."""
    solids = [phases[label] for label in sorted(phases)]
    if all(hasattr(solid, "lame") for solid in solids):
        (lam, mu), model = np.array([solid.lame for solid in solids]).T, "LinearElasticIsotropic"
        moduli = {"bulk_modulus": list(lam + 2 / 3 * mu), "shear_modulus": list(mu)}
    else:
        c = np.array([(solid.matrix * MANDEL)[np.ix_(ORDER, ORDER)] for solid in solids])
        moduli = {f"C_{i + 1}{j + 1}": list(c[:, i, j]) for i in range(6) for j in range(i, 6)}
        model = "LinearElasticTriclinic"
    material = {"phases": sorted(phases), "matmodel": model}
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
        start = sum(os.times()[2:4])
        command = ["FANS", "in.json", "out.h5"]
        subprocess.run(command, cwd=folder, env=os.environ | ALONE, check=True, capture_output=True)
        seconds = sum(os.times()[2:4]) - start
        with h5py.File(Path(folder, "out.h5")) as file:
            names = []
            file.visit(names.append)
            rows = [file[name][:].ravel() for name in names if name.endswith("stress_average")]
    mandel = np.array(rows)[np.ix_(ORDER, ORDER)]
    return (mandel + mandel.T) / 2 / MANDEL, seconds
