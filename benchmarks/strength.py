"""Stress–strain curves: against FANS, in size, on a bone, and against two closed forms.

    python benchmarks/strength.py fans [SIZE ...] | scaling [SIZE ...] | octet [SCALE]
    python benchmarks/strength.py struts | bone | bending

The first two need FANS on PATH, which takes 20 s at 32³ and minutes at 64³. $VOXPROP_SCANS has the
bone. Times are CPU seconds on one thread, for voxprop the best of three with its kernels compiled.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import voxprop
from voxprop import Isotropic
from voxprop.structures import lattices

CASES = Path(__file__).parents[1] / "tests/cases"
ALUMINIUM = Isotropic(70, 0.33, yield_stress=0.2, hardening=1.0)
PHASES = {
    "reinforced": {0: ALUMINIUM, 1: Isotropic(400, 0.2)},
    "porous": {0: ALUMINIUM, 1: Isotropic(0, 0)},
}
STRAINS = np.linspace(0.001, 0.012, 12)


def particles(size):
    """The cell of 32³, with its voxels split."""
    (labels,) = np.load(CASES / "particles.npz").values()
    return np.kron(labels, np.ones((size // 32,) * 3, labels.dtype))


def best(call, repeats=3):
    seconds = []
    for _ in range(repeats):
        start, result = time.process_time(), call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def fans_curve(labels, phases, tolerance):
    """The stresses along z with BBAR elements, and the CPU seconds. A void gets a trace of E."""
    import h5py
    from fans import ALONE

    def material(label, solid):
        lam, mu = (Isotropic(7e-5, 0.33) if solid.is_void else solid).lame
        model, given = "LinearElasticIsotropic", {"bulk_modulus": [lam + 2 / 3 * mu]}
        if solid.yield_stress:
            model = "J2PlasticityNew_LinearIsotropicHardening"
            given["yield_stress"] = [solid.yield_stress]
            given["isotropic_hardening_parameter"] = [solid.hardening]
        given["shear_modulus"] = [mu]
        return {"phases": [label], "matmodel": model, "material_properties": given}

    load = {"strain_indices": [2], "strain": STRAINS[:, None].tolist()}
    load |= {"stress_indices": [0, 1, 3, 4, 5], "stress": [[0.0] * 5] * len(STRAINS)}
    job = {
        "microstructure": {"filepath": "in.h5", "datasetname": "/cell/ms", "L": [1.0] * 3},
        "problem_type": "mechanical",
        "strain_type": "small",
        "materials": [material(*each) for each in phases.items()],
        "FE_type": "BBAR",
        "method": "cg",
        "error_parameters": {"measure": "L2", "type": "relative", "tolerance": tolerance},
        "n_it": 2000,
        "macroscale_loading": [load],
        "results": ["stress_average"],
    }
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(Path(folder, "in.h5"), "w") as file:
            file["cell/ms"] = labels.T.astype(np.uint8)
        Path(folder, "in.json").write_text(json.dumps(job))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = ["FANS", "in.json", "out.h5"]
        subprocess.run(command, cwd=folder, env=os.environ | ALONE, check=True, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        with h5py.File(Path(folder, "out.h5")) as file:
            names = []
            file.visit(names.append)
            names = sorted(
                (n for n in names if n.endswith("stress_average")), key=lambda n: (len(n), n)
            )
            return np.array([file[name][:].ravel()[2] for name in names]), seconds


def fans(*sizes):
    """FANS at its tolerance of 0.1, which leaves it as far from its converged curve as we are."""
    converged = json.loads((CASES / "strength.json").read_text())
    for size in map(int, sizes or (32, 64)):
        for name, phases in PHASES.items():
            labels = particles(size)
            ours, result = best(lambda: voxprop.strength(labels, phases, threads=1))  # noqa: B023
            stress, theirs = fans_curve(labels, phases, 0.1)
            line = f"{name} {size}³: {ours:.2f} s, FANS {theirs:.1f} s, {theirs / ours:.0f} times; "
            line += f"the curves are {abs(result.stress / stress - 1).max():.2%} apart"
            if size == 32:
                errors = (abs(s / converged[name] - 1).max() for s in (result.stress, stress))
                line += "; from FANS's converged one {:.2%} and {:.2%}".format(*errors)
            print(line, flush=True)


def struts():
    """Lattices whose struts are three or four voxels thick, where the elements differ most."""
    for name in "octet", "bcc":
        labels = lattices.build(lattices.Parameters(name, 0.2), 24).astype(np.uint8)
        phases = {0: Isotropic(0, 0), 1: ALUMINIUM}
        stress = fans_curve(labels, phases, 0.02)[0]
        for element in "blended", "selective":
            ratios = voxprop.strength(labels, phases, element=element).stress / stress - 1
            print(f"{name}, {element}: {ratios[0]:+.1%} at first, and {ratios[-1]:+.1%} at the end")


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling(*sizes):
    for name, phases in PHASES.items():
        for size in 32, *map(int, sizes or (64, 96)):
            labels = particles(size)
            solid = labels.size if name == "reinforced" else np.count_nonzero(labels == 0)

            def solve(strain=0.012, steps=12, labels=labels, phases=phases):
                return voxprop.strength(labels, phases, strain=strain, steps=steps, threads=1)

            seconds, result = best(solve, 3 if size < 96 else 1)
            if size == 32:
                first = seconds / labels.size
                halved = solve(steps=24).yield_strength / result.yield_strength - 1
                print(f"{name}: half the steps' size moves the yield strength by {halved:+.3%}")
            print(
                f"{name} {size}³: {seconds:.2f} s, {seconds / labels.size / first:.2f} times as "
                f"long a voxel as at 32³, {result.iterations} iterations, "
                f"{peak_bytes(lambda: solve(0.001, 1)) / solid:.0f} bytes a solid voxel",
                flush=True,
            )


def bone():
    file = Path(os.environ["VOXPROP_SCANS"], "bone_trab1240.npz")
    volume = voxprop.load(file, dataset="labels", axes="zyx", voxel_size="0.0607mm")
    phases = {1: Isotropic(10_000, 0.3, yield_stress=70)}
    linear, pressed = best(lambda: voxprop.compress(volume, phases, unit="MPa", threads=1))

    def solve(strain=0.02, steps=12):
        return voxprop.strength(volume, phases, strain=strain, steps=steps, threads=1)

    memory = peak_bytes(lambda: solve(1e-4, 1)) / volume.counts()[1]
    seconds, result = best(solve, 1)
    print(
        f"{seconds:.1f} s, {seconds / linear:.0f} times the {linear:.2f} s of compress; "
        f"{result.iterations} iterations, {memory:.0f} bytes a solid voxel\n"
        f"modulus {result.modulus:.2f}, first slope {result.stress[0] / result.strain[0]:.2f}, "
        f"compress {pressed.modulus:.2f}; yield strength {result.yield_strength:.4f}, "
        f"Pistoia's stress {pressed.failure_stress:.4f}",
        *result.notes,
    )


def octet(scale=1):
    """Slender struts give a third of the solid fraction times the yield stress.

    They are about seven voxels thick, times `scale`. A node is a ball of twice their radius.
    """
    perfect = Isotropic(70, 0.33, yield_stress=0.05)
    kinds = {
        "aluminium": (ALUMINIUM, ALUMINIUM, 13),
        "perfectly plastic": (perfect, perfect, 6),
        "with elastic nodes": (perfect, Isotropic(70, 0.33), 6),
    }
    for fraction, size in (0.3, 48), (0.15, 64), (0.05, 112):
        solid = lattices.build(lattices.Parameters("octet", fraction), size := size * int(scale))
        along = (np.arange(size) + 0.5) / size
        ends, middle = np.minimum(along, 1 - along) ** 2, (along - 0.5) ** 2
        nodes = [ends] * 3, *(np.roll([ends, middle, middle], k, 0) for k in range(3))
        squared = np.minimum.reduce([sum(np.ix_(*node)) for node in nodes])
        labels = solid * (1 + (squared < fraction / (3 * 2**0.5 * np.pi)))
        for name, (strut, node, steps) in kinds.items():
            options = {"strain": steps / 1000, "steps": steps, "threads": 1}
            found = voxprop.strength(labels, {1: strut, 2: node}, **options).yield_strength
            ratio = found / (solid.mean() * strut.yield_stress / 3)
            print(f"fraction {fraction} in {size}³, {name}: {ratio:.3f} of the formula", flush=True)


def bending():
    """Walls that are sheared between two stiff plates, against four plastic hinges in each.

    The walls are 16 times as high as they are thick, and in plane strain.
    """
    phases = {1: Isotropic(70, 0.33, yield_stress=0.01), 2: Isotropic(700, 0.3)}
    for thickness in 2, 4, 8, 16:
        labels = np.zeros((2 * thickness, 1, 18 * thickness), np.uint8)
        labels[:thickness], labels[..., : 2 * thickness] = 1, 2
        hinge = 2 / 3**0.5 * 0.01 * thickness**2 / 4
        limit = 2 * hinge / (16 * thickness) / (2 * thickness)
        options = {"axis": "xz", "strain": 0.02, "boundary": "periodic", "threads": 1}
        ratios = [
            voxprop.strength(labels, phases, element=element, **options).final_stress / limit
            for element in ("blended", "selective")
        ]
        print("{} voxels thick: blended {:.3f}, selective {:.3f}".format(thickness, *ratios))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fans, struts, scaling, bone, octet, bending)}
    parts[sys.argv[1]](*sys.argv[2:])
