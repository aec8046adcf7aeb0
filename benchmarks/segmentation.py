"""Segmentation of synthetic scans whose truth is known, made after the constants were set.

python benchmarks/segmentation.py
"""

from itertools import product

import numpy as np
from scipy import ndimage

from voxprop import InputError
from voxprop.volume.loading import in_memory


def field(random, shape, sigma):
    values = ndimage.gaussian_filter(random.normal(size=shape), sigma)
    return values / values.std()


def scanned(random, grey, blur, noise):
    """Blurred, and with noise that is correlated as a tomogram's is."""
    return ndimage.gaussian_filter(grey, blur) + noise * field(random, grey.shape, 0.5)


def area(labels):
    return sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(3))


def summary(name, scores):
    columns = (f"{np.median(s):.3f} ({min(s):.3f} to {max(s):.3f})" for s in np.transpose(scores))
    print(f"{name:24}{len(scores):3}", *columns, sep="   ")


def noise(random):
    print("noise: the share of wrong voxels, and the surface over the true one")
    filters = {"none": {}, "smooth=1": {"smooth": 1}, "denoise=auto": {"denoise": "auto"}}
    scores = {name: [] for name in filters}
    for sigma, level, blur, ratio in product((2, 3.5), (-0.8, 0.7), (0.6, 1.0), (3, 5, 10)):
        truth = field(random, (56,) * 3, sigma) > level
        image = scanned(random, 50 + 100.0 * truth, blur, 100 / ratio)
        for name, steps in filters.items():
            found = in_memory(image, threshold=100, **steps).labels
            scores[name].append([np.mean(found != truth), area(found) / area(truth)])
    for name, each in scores.items():
        summary(name, each)


def cupping(random):
    print("cupping: the share of wrong voxels, and the error of the fitted rise at the rim")
    scores = {}
    for phases, rise, power, graded in product((2, 3), (0, 0.25, 0.5), (2, 4), (0, 0.8)):
        x, y, _ = np.indices(shape := (112, 120, 20))
        radius = np.hypot(x - random.uniform(53, 58), y - random.uniform(54, 65)) / 50
        solid = (field(random, shape, 3) > graded * radius**2 - 0.9) & (radius < 1)
        truth = solid * (1 + (phases > 2) * (field(random, shape, 5) > 0.4))
        grey = 30 + np.array([0, 100, 160])[truth] * (1 + rise * radius**power)
        image = scanned(random, grey, 0.7, 14)
        for corrected in False, True:
            own = scores.setdefault(f"{phases} phases, cupping={corrected}", [])
            try:
                found = in_memory(
                    image, threshold=f"otsu:{phases}", denoise="auto", cupping=corrected
                )
            except InputError:
                continue
            fitted = found.segmentation.cupping.at_rim if corrected else 1
            own.append([np.mean((found.labels != truth)[radius < 1]), abs(fitted - 1 - rise)])
    for name, each in scores.items():
        summary(name, each)


if __name__ == "__main__":
    noise(np.random.default_rng(1))
    cupping(np.random.default_rng(3))
