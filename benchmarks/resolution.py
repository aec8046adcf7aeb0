"""How often the resolution uncertainty covers the error of the voxels, and what it costs.

    python benchmarks/resolution.py [--converge | --strength | --cost [BEREA.ZIP]]

The bodies were made after the constants of `properties/resolution.py` were fixed. Their converged
values, in resolution.json, are extrapolated to a voxel size of 0 from 48³, 64³ and 96³; --converge
computes them again, in a few minutes. --cost times whole commands with and without the estimate.
--strength scores the yield strength, against values extrapolated from 40³ and 64³.
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import voxprop

CONVERGED = Path(__file__).with_suffix(".json")
SCORED, FINE = (24, 32, 40), (48, 64, 96)
CELL = {"boundary": "periodic", "threads": 1}


def points(size):
    """The voxels' centres in a unit cell, off its planes of symmetry. Shape (n, n, n, 3)."""
    return np.moveaxis(np.indices((size,) * 3), 0, -1) / size + 0.5 / size + [0.013, 0.029, 0.041]


def distances(at, centre, stretch=1):
    return np.linalg.norm(((at - centre + 0.5) % 1 - 0.5) * stretch, axis=-1)


def waves(at, seed, wavenumber, level):
    """A Gaussian random field of unit variance, above `level`."""
    rng = np.random.default_rng(seed)
    vectors = [k for k in product(range(-4, 5), repeat=3) if k > (0, 0, 0)]
    vectors = [k for k in vectors if abs(np.linalg.norm(k) - wavenumber) < 0.6]
    sizes = rng.normal(size=len(vectors))
    phases = rng.random(len(vectors))
    terms = zip(sizes, vectors, phases, strict=True)
    field = sum(size * np.cos(2 * np.pi * (at @ k + phase)) for size, k, phase in terms)
    return field > level * np.sqrt(sizes @ sizes / 2)


def diamond(at):
    (sx, sy, sz), (cx, cy, cz) = (f(2 * np.pi * np.moveaxis(at, -1, 0)) for f in (np.sin, np.cos))
    return sx * sy * sz + sx * cy * cz + cx * sy * cz + cx * cy * sz > 0.35


def primitive_sheet(at):
    return abs(np.cos(2 * np.pi * at).sum(-1)) < 0.7


def blobs(at):
    """Ellipsoids that merge with rounded necks."""
    rng = np.random.default_rng(3)
    shapes = zip(rng.random((14, 3)), rng.uniform(0.8, 1.25, (14, 3)), strict=True)
    return sum(np.exp(-((distances(at, *shape) / 0.2) ** 2)) for shape in shapes) > 0.45


def grains(at, seed):
    centres = np.random.default_rng(seed).random((45, 3))
    return np.any([distances(at, centre) < 0.17 for centre in centres], axis=0)


# The solid bears the load, and its pores conduct and carry the flow.
ROUNDED = {
    "diamond": diamond,
    "primitive sheet": primitive_sheet,
    "blobs": blobs,
    "waves, 40% solid": lambda at: waves(at, 11, 2, 0.25),
    "waves, 55% solid": lambda at: waves(at, 12, 3, -0.13),
    "waves, 65% solid": lambda at: waves(at, 13, 2.5, -0.39),
}
GRAINS = {f"grains {seed}": lambda at, seed=seed: grains(at, seed) for seed in (21, 22)}
MEASURES = {
    "conductivity": lambda v: voxprop.conductivity(v, {0: 1, 1: 0}, **CELL),
    "conductivity, stepped": lambda v: voxprop.conductivity(
        v, {0: 1, 1: 0}, surface="stepped", **CELL
    ),
    "conductivity, contrast 100": lambda v: voxprop.conductivity(v, {0: 1, 1: 0.01}, **CELL),
    "moduli": lambda v: voxprop.stiffness(v, {1: voxprop.Isotropic(1, 0.3)}, **CELL),
    "permeability": lambda v: voxprop.permeability(v, 0, **CELL),
}


def solved(body, size):
    """Each measure's result, with its values."""
    volume = voxprop.Volume(body(points(size)), 1 / size)
    results = {name: measure(volume) for name, measure in MEASURES.items()}
    return {name: (r, np.array(*r.compared().values(), float)) for name, r in results.items()}


def converge():
    """The two surfaces have one limit, so the gap between their extrapolations shows its error."""
    limits = {}
    for name, body in (ROUNDED | GRAINS).items():
        found = [{k: values for k, (_, values) in solved(body, n).items()} for n in FINE]
        own = {k: np.polyfit(1 / np.array(FINE), [f[k] for f in found], 1)[1] for k in MEASURES}
        smooth, stepped = own["conductivity"], own["conductivity, stepped"]
        own["conductivity"] = own["conductivity, stepped"] = (smooth + stepped) / 2
        print(f"{name}: the surfaces' limits are {abs(stepped / smooth - 1).max():.1%} apart.")
        limits[name] = {k: [float(f"{v:.5g}") for v in values] for k, values in own.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in limits.items())
    CONVERGED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def score():
    limits = json.loads(CONVERGED.read_text())
    print("| bodies | property | values | mean error | covered | interval over mean error |")
    print("|---|---|--:|--:|--:|--:|")
    for kind, bodies in ("rounded", ROUNDED), ("grains", GRAINS):
        pairs = {name: [] for name in MEASURES}
        for (body, shape), size in product(bodies.items(), SCORED):
            for name, (result, values) in solved(shape, size).items():
                errors = abs(1 - limits[body][name] / values)
                pairs[name] += [(error, result.uncertainty["resolution"]) for error in errors]
        for name, found in pairs.items():
            errors, widths = np.transpose(found)
            print(
                f"| {kind} | {name} | {len(errors)} | {errors.mean():.1%} "
                f"| {np.mean(errors <= widths):.0%} | {widths.mean() / errors.mean():.1f} |"
            )


def strength():
    metal = {1: voxprop.Isotropic(70, 0.33, yield_stress=0.2, hardening=1)}
    loads = {"cell": ("z", "periodic"), "shear": ("xy", "periodic"), "specimen": ("z", "platens")}
    for load, (axis, boundary) in loads.items():
        options = {"axis": axis, "boundary": boundary, "strain": 0.01, "steps": 1, "threads": 1}
        pairs = []
        for body in list(ROUNDED.values())[:4]:
            *scored, fine, finer = (
                voxprop.strength(body(points(size)), metal, mask="none", **options)
                for size in (16, 24, 32, 40, 64)
            )
            limit = (64 * finer.yield_strength - 40 * fine.yield_strength) / 24
            errors = (abs(1 - limit / result.yield_strength) for result in scored)
            pairs += zip(
                errors, (r.resolution.voxels["yield_strength"] for r in scored), strict=True
            )
        errors, widths = np.transpose(pairs)
        print(
            f"| rounded | yield strength, {load} | {len(errors)} | {errors.mean():.1%} "
            f"| {np.mean(errors <= widths):.0%} | {widths.mean() / errors.mean():.1f} |"
        )


def cost(scan=None):
    """CPU time on one thread, on 160³ voxels of a scan or of waves. A small run compiles."""

    def seconds(*words):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-m", "voxprop", *words], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with tempfile.TemporaryDirectory() as folder:
        if scan:
            labels = voxprop.load(scan, crop="0:160,0:160,0:160").labels
        else:
            labels = waves(points(160) * 1.7, 1, 4, -0.4)
        np.save(file := f"{folder}/scan.npy", labels == labels.max())
        for line in (
            "tortuosity --label 0",
            "conductivity --phase 0:k=1 --phase 1:k=0.01",
            "permeability --label 0",
            "stiffness --phase 1:E=1,nu=0.3 --crop :96,:96,:96",
            "compress --phase 1:E=1,nu=0.3 --crop :96,:96,:96 --unit GPa --voxel-size 2um",
        ):
            name, *words = [*line.split(), file, "--threads", "1"]
            seconds(name, *words, "--crop", ":40,:40,:40")
            plain, both = seconds(name, *words, "--no-resolution"), seconds(name, *words)
            print(f"{name}: {plain:.1f} s, and {both / plain - 1:.0%} more with the estimate.")


if __name__ == "__main__":
    parts = {"": score, "--converge": converge, "--strength": strength, "--cost": cost}
    parts["".join(sys.argv[1:2])](*sys.argv[2:])
