"""Crops of tilted periodic materials against the materials' own tensors: tilted_scans.md."""

import numpy as np
from scipy.spatial.transform import Rotation

import voxprop
from voxprop import Isotropic

EDGE = 72
CROP = np.s_[:62, :59, :61]


def blobs(widths, angles, share, seed):
    """Periodic noise, smoothed by a Gaussian whose axes are turned by Euler's `angles`."""
    waves = np.stack(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(EDGE)] * 3, indexing="ij"), -1)
    waves = waves @ Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    noise = np.fft.fftn(np.random.default_rng(seed).standard_normal((EDGE,) * 3))
    field = np.fft.ifftn(noise * np.exp(-((waves * widths) ** 2).sum(-1) / 2)).real
    return field < np.quantile(field, share)


def materials():
    """Each one's name, cell, and contrast. A contrast of 0 makes label 0 void."""
    x, y, z = np.indices((EDGE,) * 3)
    yield "needles", blobs((4, 0.9, 0.9), (0, 25, 35), 0.35, 101), 20
    yield "flakes", blobs((3, 3, 0.8), (30, 15, 0), 0.3, 102), 15
    yield "stretched pores", blobs((3, 1, 1), (0, 40, 15), 0.65, 103), 0
    yield "layers", (x + 3 * z) % 24 < 12, 8
    yield "continuous fibres", ((2 * x - z) % 18 < 10) & ((2 * y - z) % 18 < 10), 25


def row(measure, cell, phases):
    own = measure(cell, phases, boundary="periodic", mask="none").matrix
    scan = measure(cell[CROP], phases, boundary="mixed", mask="none").with_sampling()
    distance = np.linalg.norm(scan.matrix - own) / np.linalg.norm(own)
    return f"{distance:.1%} | {scan.boundary_error:.1%} | {scan.uncertainty['sampling']:.1%}"


if __name__ == "__main__":
    for name, cell, contrast in materials():
        solids, conductors = {1: Isotropic(contrast or 1, 0.2)}, {1: contrast or 1}
        if contrast:
            solids[0], conductors[0] = Isotropic(1, 0.35), 1
        stiffness = row(voxprop.stiffness, cell, solids)
        print(f"| {name} | {stiffness} | {row(voxprop.conductivity, cell, conductors)} |")
