"""Anisotropic, graded and saturated solids, against FANS, ParOSol and Gassmann's formula.

    python benchmarks/materials.py polycrystal | bone | gassmann | directions | grains

`polycrystal` needs FANS on PATH, and `bone` needs $PAROSOL_PYTHON. $VOXPROP_SCANS has the scans.
Times are CPU seconds on one thread, with voxprop's kernels compiled. They include the set-up:
voxprop's from the volume on, and that of the peers' native programs.
"""

import sys
from pathlib import Path

import fans
import numpy as np
import parosol
from bone import SCANS, best
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import voxprop
from voxprop.physics.elasticity.tensors import SWELLING, engineering_constants, relative_error
from voxprop.volume.loading import in_memory

CASES = Path(__file__).parents[1] / "tests/materials"
COPPER = voxprop.Cubic(168.4, 121.4, 75.4)


def polycrystal():
    """FANS gets the loosest of its tolerances 0.1, 0.03 and 0.01 that is within 3 of our error."""
    small = voxprop.load(CASES / "polycrystal.npz", orientations=CASES / "polycrystal.csv")
    labels = small.labels.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    volume = voxprop.Volume(labels, orientations=small.orientations)
    exact = voxprop.stiffness(volume, COPPER, element="hex8", tol=1e-6, threads=1).matrix
    ours, result = best(lambda: voxprop.stiffness(volume, COPPER, element="hex8", threads=1))
    error = relative_error(result.matrix, exact)
    print(f"voxprop: {ours:.2f} s, {sum(result.steps)} steps, error {error:.1e}")
    for tolerance in 0.1, 0.03, 0.01:
        phases = dict(enumerate(result.phases.values()))
        matrix, seconds = fans.solve(labels - labels.min(), phases, tolerance)
        print(f"FANS at {tolerance}: {seconds:.2f} s, error {relative_error(matrix, exact):.1e}")
        if relative_error(matrix, exact) < 3 * error:
            break
    print(f"  {seconds / ours:.1f} times faster")


def bone(factor=2):
    """The marrow's grey is about 20 and the tissue's 170. ParOSol gets the same moduli."""
    options = {"smooth": 1, "bin": int(factor), "voxel_size": "0.0195mm"}
    volume = voxprop.load(SCANS / "bone_grey.zip", grey=True, **options)
    law = voxprop.PowerLaw(0, 18_000, 1.7, 0.3, calibration=(1 / 130, -40 / 130))
    ours, result = best(lambda: voxprop.compress(volume, law, unit="MPa", threads=1), repeats=2)
    moduli = law.young(volume.grey)
    print(f"{np.count_nonzero(moduli):,} elements of up to {moduli.max():,.0f} MPa")
    row = "{}: {seconds:.2f} s, {steps} steps, {force:.3f} N, fails at {failure_load:.3f} N"
    print(row.format("voxprop", seconds=ours, steps=result.steps, **result.quantities))
    peer = parosol.compress(moduli, 0.3, volume.voxel_size[0], 1e-4)  # 3e-4 leaves 0.6%
    print(row.format("ParOSol", **peer))
    apart = result.force / peer["force"] - 1
    print(f"  {apart:.1e} apart, {peer['seconds'] / ours:.0f} times faster")


def gassmann(edge=64):
    """Quartz and water in a crop of Berea, in the anisotropic form of the formula."""
    rock = voxprop.load(SCANS / "berea.zip", crop=[(0, int(edge))] * 3)
    quartz, water = voxprop.Isotropic.from_moduli(37, 44), voxprop.Isotropic.from_moduli(2.25, 0)
    dry = voxprop.stiffness(rock, {255: quartz}, threads=1)
    wet = voxprop.stiffness(rock, {0: water, 255: quartz}, threads=1)
    biot, porosity = SWELLING[0] - dry.matrix @ SWELLING[0] / (3 * 37), rock.fractions()[0]
    exact = dry.matrix + np.outer(biot, biot) / (
        porosity / 2.25 + (biot[:3].mean() - porosity) / 37
    )
    off = relative_error(wet.matrix, exact)
    print(f"{sum(dry.steps)} steps dry and {sum(wet.steps)} wet; the tensor is off by {off:.2%}")
    for name in "K_hill", "G_hill":
        values = dry.quantities[name], wet.quantities[name], engineering_constants(exact)[name]
        print("  {}: {:.3f} dry, {:.3f} wet, {:.3f} by Gassmann".format(name, *values))


def directions():
    """Straight fibres at random in 64³, which cross each other. Three volumes a row."""
    places = np.moveaxis(np.indices((64,) * 3), 0, 3)
    for radius, count in (1.5, 40), (2.5, 15), (2.5, 40), (5, 8):
        angles, fraction = [], 0
        for rng in map(np.random.default_rng, (101, 102, 103)):
            axes = np.zeros(places.shape)
            for axis in Rotation.random(count, random_state=rng).apply([0, 0, 1]):
                offsets = places - rng.uniform(0, 64, 3)
                axes[(offsets**2).sum(3) - (offsets @ axis) ** 2 < radius**2] = axis
            found = in_memory(solid := axes.any(3), directions="auto").directions
            angles += [np.degrees(np.arccos(abs((found * axes).sum(3)[solid]).clip(0, 1)))]
            fraction += solid.mean() / 3
        median, most = np.percentile(np.concatenate(angles), [50, 90])
        print(f"radius {radius}, {fraction:.0%} solid: median {median:.1f}°, 90% under {most:.1f}°")


def weaves():
    """E_x of plain weaves in resin, with the directions that are found over the true ones."""
    tow, resin = voxprop.TransverselyIsotropic(150, 10, 0.27, 0.45, 5), voxprop.Isotropic(3.5, 0.35)
    # Half the period, and the tow's half-width and half-thickness.
    for half, wide, thick in (18, 7.5, 3.2), (22, 10, 2.4), (28, 11, 4), (36, 15, 2.2), (45, 21, 3):
        x, y, z = np.indices((2 * half, 2 * half, int(4 * thick + 4))) + 0.5
        labels, axes = np.zeros(x.shape, int), np.zeros((*x.shape, 3))
        for axis, (along, across) in enumerate([(x, y), (y, x)]):
            sides = (-1) ** axis * np.sign(np.sin(np.pi * across / half))
            height = 1.04 * thick * sides * np.sin(np.pi * along / half)
            offsets = (across % half - half / 2) / wide, (z - z.mean() - height) / thick
            labels[own := np.hypot(*offsets) < 1] = axis + 1
            axes[own, axis], axes[own, 2] = 1, np.gradient(height, axis=axis)[own]
        found, true = (
            voxprop.stiffness(labels, {0: resin, "all": tow}, directions=each).E_x
            for each in ("auto", axes)
        )
        print(f"tows {wide / thick:.1f} times as wide as thick: {found / true - 1:+.1%}")


def grains():
    places = np.moveaxis(np.indices((64,) * 3), 0, 3)
    for count in 50, 5000:
        seeds = KDTree(np.random.default_rng(0).uniform(0, 64, (count, 3)), boxsize=64)
        turns = dict(enumerate(Rotation.random(count, random_state=0), 1))
        volume = in_memory(seeds.query(places)[1] + 1, segmented=True, orientations=turns)
        seconds, result = best(lambda v=volume: voxprop.stiffness(v, COPPER, threads=1), repeats=2)
        print(f"{count} grains: {seconds:.2f} s, {sum(result.steps)} steps, G {result.G_hill:.2f}")


if __name__ == "__main__":
    parts = polycrystal, bone, gassmann, directions, weaves, grains
    {part.__name__: part for part in parts}[sys.argv[1]](*sys.argv[2:])
