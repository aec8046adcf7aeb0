"""Checks and times every solver on a GPU, beside the CPU and TauFactor.

    python benchmarks/device.py SCANS [--device cuda] [--threads N] [--alone]

SCANS holds berea.zip, bone_grey.zip and sofc.tif. Times are wall clock, from an array on the host
to the result. The first table compares the devices, and compiles the kernels. The second has the
large volumes, each solved once, and the goals for an H100 or H200. The status is 1 if two results
differ by more than `tol`. Under NUMBA_ENABLE_CUDASIM=1, tiny volumes only check this script.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np

import voxprop
from voxprop import Isotropic, Volume
from voxprop.physics.devices import choose_device, running_on
from voxprop.runtime.threads import thread_count

TOL = 1e-3
TWO = {0: Isotropic(0.815, 0.39), 1: Isotropic(81.5, 0.39)}
QUARTZ, BONE = {1: Isotropic(95, 0.07)}, {1: Isotropic(6829, 0.3)}
CRYSTAL = {1: voxprop.Cubic(168, 121, 75)}

cell = partial(voxprop.stiffness, phases=TWO, boundary="periodic")
scan = partial(voxprop.stiffness, phases=QUARTZ, boundary="mixed")
compress = partial(voxprop.compress, phases=BONE, unit="MPa", voxel_size="20um")
tortuosity = partial(voxprop.tortuosity, label=0)
permeability = partial(voxprop.permeability, label=0, axes="x")
conductivity = partial(voxprop.conductivity, phases={0: 1, 1: 20})
electrode = partial(voxprop.electrode, pore=0, ni=1, ysz=2, voxel_size="36nm")


def volumes(folder, tiny):
    """A unit cell and its refinement, a rock, a bone and its mirrored copies, and an electrode."""
    if tiny:
        labels = np.random.default_rng(0).integers(0, 3, (4, 3, 3), np.uint8)
        labels[:, 0, 0], labels[:, 1, 1], labels[:, 2, 2] = 0, 1, 2
        return *[np.uint8(labels > 0)] * 5, labels
    rtp = partial(voxprop.generate, "rtp", seed=0, index=0, porosity=(0.38, 0.38))
    unit = rtp(size=128)
    rock = np.uint8(voxprop.load(folder / "berea.zip").labels > 0)
    bone = np.uint8(voxprop.load(folder / "bone_grey.zip", threshold="otsu").labels > 0)
    sofc = voxprop.load(folder / "sofc.tif").labels
    refined = rtp(size=512)
    return unit, refined, rock, bone, np.pad(bone, (0, 200), "symmetric"), sofc


def numbers(result):
    """A tensor, or each quantity by itself."""
    if hasattr(result, "matrix"):
        return [np.nan_to_num(result.matrix)]
    return [value for value in result.quantities.values() if value and np.isfinite(value)]


def distance(ours, theirs):
    pairs = zip(numbers(ours), numbers(theirs), strict=True)
    return max((np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs), default=0)


def timed(solve, *arguments, **options):
    start = time.perf_counter()
    return solve(*arguments, **options), time.perf_counter() - start


def taufactor(pores, device):
    """Along x, with its default stopping rule."""
    import taufactor

    solver = taufactor.Solver(pores.astype(np.uint8), device=device)
    solver.solve(verbose=False)
    return float(np.ravel(solver.tau)[0])


def main(args):
    device, threads = choose_device(args.device), thread_count(args.threads)
    from voxprop.physics.gpu.device import SIMULATED, xp

    unit, refined, rock, bone, mirrored, sofc = volumes(args.scans, SIMULATED)
    on_cpu = {"threads": threads, "mask": "none", "tol": TOL}
    on_card, distances, name = on_cpu | {"device": device}, [], "the simulator"
    if not SIMULATED:
        name = xp.cuda.runtime.getDeviceProperties(int(device[5:]))["name"].decode()
    print(f"{name}, and {threads} threads of the CPU\n")

    def with_memory(solve, volume):
        """The result, its seconds, and the bytes a voxel that CuPy's pool came to hold."""
        if SIMULATED:
            return *timed(solve, volume, **on_card), 0
        with running_on(device):
            xp.fft.config.get_plan_cache().clear()
            (pool := xp.get_default_memory_pool()).free_all_blocks()
        return *timed(solve, volume, **on_card), pool.total_bytes() / volume.size

    small, part = rock[:96, :95, :97], bone[:100, :100, :100]
    checks = [
        ("stiffness, periodic", cell, unit, 0.1),
        ("stiffness, mixed", scan, small, None),
        ("stiffness, unequal edges", scan, Volume(small[:64, :64, :64], (1, 1.5, 2)), None),
        ("stiffness, cubic", partial(scan, phases=CRYSTAL), small[:64, :64, :64], None),
        ("stiffness, 2D", partial(scan, phases=TWO), rock[:, :, :1], None),
        ("stiffness of bone, with fields", partial(scan, load="auto"), part, None),
        ("compress, sliding", partial(compress, platens="sliding", fields=True), bone, None),
        ("conductivity, periodic", partial(conductivity, boundary="periodic"), unit, None),
        ("conductivity, a scan", conductivity, small, None),
        ("tortuosity", tortuosity, small, None),
        ("permeability", permeability, small, None),
        ("electrode", electrode, sofc, None),
    ]
    print("| work | shape | distance | seconds: cpu | card | goal |\n|---|---" + "|--:" * 4 + "|")
    for work, solve, volume, goal in checks:
        theirs, ours = (solve(volume, **options) for options in (on_cpu, on_card))
        distances.append(distance(ours, theirs))
        cpu, card = (timed(solve, volume, **options)[1] for options in (on_cpu, on_card))
        row = work, ours.shape, f"{distances[-1]:.1e}", f"{cpu:.3f}", f"{card:.3f}", goal or ""
        print("|", " | ".join(map(str, row)), "|", flush=True)

    print("\n| work | shape | seconds | goal | bytes a voxel | goal |\n|---|---" + "|--:" * 4 + "|")
    for work, solve, volume, goal, most in [
        ("stiffness, periodic", cell, refined, 2, 100),
        ("Berea's stiffness", scan, rock, 3, 100),
        ("Berea's three tortuosities", tortuosity, rock, 1, ""),
        ("Berea's permeability along x", permeability, rock, 3, ""),
    ]:
        _, seconds, held = with_memory(solve, volume)
        row = work, volume.shape, f"{seconds:.2f}", goal, f"{held:.0f}", most
        print("|", " | ".join(map(str, row)), "|", flush=True)

    (ours, card, _), (theirs, cpu) = (
        with_memory(compress, mirrored),
        timed(compress, mirrored, **on_cpu),
    )
    distances.append(distance(ours, theirs))
    print(
        f"\ncompress of {np.count_nonzero(mirrored):,} elements: {card:.2f} s, {cpu / card:.1f} "
        f"times as fast as the CPU (goal: twice 16 threads), at a distance of {distances[-1]:.1e}"
    )
    if not args.alone:
        ours, card = timed(tortuosity, rock, axes="x", surface="stepped", **on_card)
        where = "cpu" if SIMULATED else device
        taufactor(small == 0, where)  # starts PyTorch
        tau, seconds = timed(taufactor, rock == 0, where)
        print(
            f"Berea's stepped tortuosity along x: {ours.factors['x']:.4f} in {card:.2f} s, and "
            f"TauFactor's {tau:.4f} in {seconds:.2f} s"
        )
    if not np.max(distances) <= TOL:
        raise SystemExit(f"the card and the CPU differ by {np.max(distances):.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scans", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--threads", type=int, help="the CPU's (default: all cores)")
    parser.add_argument("--alone", action="store_true", help="leave out TauFactor")
    try:
        main(parser.parse_args())
    except voxprop.InputError as refusal:
        parser.exit(2, f"{refusal}\n")
