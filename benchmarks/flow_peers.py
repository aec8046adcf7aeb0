"""One flow along x by a peer, for flow.py. It runs in the peers' environment, without voxprop.

    python benchmarks/flow_peers.py peclet|poromics PORES.npy SECONDS [DT]

Prints, as JSON, the processor seconds and the mean velocity after each step. The set-up of the
peer counts; imports, compiling, the distance field and the reading of the velocity do not.
"""

import json
import os
import sys
import time

import numpy as np
from scipy.ndimage import distance_transform_edt

# One processor thread, and no look-up of a newer Taichi.
os.environ.update(OMP_NUM_THREADS="1", OMP_PROC_BIND="false", TI_CPU_MAX_NUM_THREADS="1")
os.environ.update(TI_ARCH="x64", TI_SKIP_VERSION_CHECK="ON", TI_LOG_LEVEL="error")


def peclet(pore, dt):
    """Cut cells, Anderson acceleration, and inner tolerances as loose as leave the result alone."""
    from peclet import flow

    wide = np.pad(pore, 4, "wrap")
    depth = np.where(wide, distance_transform_edt(wide) - 0.5, 0.5 - distance_transform_edt(~wide))
    distance, start = np.asfortranarray(depth[4:-4, 4:-4, 4:-4]), time.process_time()
    solver = flow.Solver(*pore.shape)
    solver.set_rho(1.0)
    solver.set_mu(1.0)
    solver.set_dt(float(dt))
    solver.set_body_force((1.0, 0.0, 0.0))
    solver.set_advection(False)
    solver.set_pressure_multigrid(True, 4)
    solver.set_pressure_pcg(True, 200, 1e-2)
    solver.set_velocity_residual_tolerance(1e-2)
    solver.set_solid(distance, cutcell_pressure=True)
    march = solver.diagnostics.anderson_accelerator(window=5)
    return time.process_time() - start, lambda: march.step(True), solver.get_u


def poromics(pore):
    """Lattice Boltzmann between two pressures, its only boundary. Five steps at a time."""
    from poromics.simulation import TransientFlow

    solver = TransientFlow(pore, axis=0, nu=1.0, voxel_size=1.0)
    solver.step()
    return 0.0, lambda: [solver.step() for _ in range(5)], lambda: solver.velocity[..., 0]


def trace(set_up, advance, velocity, limit):
    """Until the seconds reach `limit`, or the last three steps change the mean by under 3e-5."""
    rows, seconds, converged = [], set_up, False
    while seconds < limit and not converged:
        start = time.process_time()
        advance()
        seconds += time.process_time() - start
        rows.append((seconds, float(velocity().mean(dtype=float))))
        last = [mean for _, mean in rows[-4:]]
        converged = bool(len(last) == 4 and np.ptp(last) < 3e-5 * abs(last[-1]))
    return {"set-up": set_up, "steps": rows, "converged": converged}


if __name__ == "__main__":
    name, file, limit, *options = sys.argv[1:]
    peer = {"peclet": peclet, "poromics": poromics}[name]
    print(json.dumps(trace(*peer(np.load(file), *options), float(limit))))
