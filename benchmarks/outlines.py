"""How often the search for air errs or refuses, and how long it takes. See outlines.md.

python benchmarks/outlines.py FOLDER_OF_SCANS [plain] [specimens] [time]
"""

import runpy
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import voxprop
from voxprop import InputError, Volume
from voxprop.properties.sample import find_sample
from voxprop.structures import FAMILIES, LATTICES, PLATES

TRIAL = runpy.run_path(str(Path(__file__).parents[1] / "tests/specimens/test_trial.py"))
SEED = 102  # no constant was tuned on it
SCANS = {
    "berea.zip": {},
    "nmc_electrode.tiff": {},
    "blobs.hdf5": {},
    "bone_trab1240.npz": {"dataset": "labels", "axes": "zyx"},
    "bone_grey.zip": {"threshold": 63},
    "cast_iron.raw": {"shape": "100,100,100"},
    "sofc.tif": {},
    "one_bit.tif": {},
    "sofc_2d.tif": {},
}
Images = Iterator[tuple[str, np.ndarray]]


def crop(scan: np.ndarray, edge: int, flat: bool, rng: np.random.Generator) -> np.ndarray:
    shape = np.minimum(scan.shape, (edge, edge, 1 if flat else edge))
    starts = rng.integers(0, scan.shape - shape + 1)
    return scan[tuple(map(slice, starts, starts + shape))]


def crops(scans: dict[str, np.ndarray], rng: np.random.Generator) -> Images:
    for scan in list(scans.values()) * 300:
        flat = scan.shape[2] == 1 or rng.random() < 0.5
        edge = rng.choice([16, 24, 32, 48, 64, 96, 128] + [200] * flat)
        yield f"{3 - flat}D crops", crop(scan, edge, flat, rng)


def cells(rng: np.random.Generator) -> Images:
    for family in (*FAMILIES, *LATTICES, *PLATES, "electrodes"):
        for index in range(12):
            size = 128 if family in PLATES else int(rng.choice([24, 32, 48, 64]))
            cell = np.atleast_3d(voxprop.generate(family, size=size, seed=SEED, index=index))
            yield "generated", cell
            if family != "electrodes":
                yield "generated", np.roll(cell, rng.integers(0, size, 3), (0, 1, 2))
                yield "generated", np.tile(cell, (2, 1, 1 + (size < 40)))


def inclusions(rng: np.random.Generator) -> Images:
    """Balls or fibres: one, a hollow or a coated one, an array, or many apart."""
    for _ in range(900):
        edge, dimensions = int(rng.choice([16, 24, 32, 48, 64])), int(rng.integers(2, 4))
        shape = edge, edge, 1 if dimensions == 2 and rng.random() < 0.5 else edge
        places = np.stack(np.indices(shape), -1)[..., :dimensions] - (edge - 1) / 2
        distance, radius = np.linalg.norm(places, axis=-1), rng.uniform(0.2, 0.52) * edge
        period, small = edge / rng.integers(2, 6), rng.uniform(1.8, edge / 7)
        centres: list[np.ndarray] = []
        for centre in rng.uniform(-1, 1, (rng.integers(3, 150), dimensions)):
            centre *= edge / 2 - small - 0.5
            if all(np.linalg.norm(centre - other) > 2 * small + 1 for other in centres):
                centres.append(centre)
        in_cell = np.linalg.norm((places + edge / 2) % period - period / 2, axis=-1)
        kind = rng.integers(5)
        if kind == 4:
            image = np.any([((places - at) ** 2).sum(-1) < small**2 for at in centres], 0)
        else:
            ball, kernel = 1 * (distance < radius), distance < 0.6 * radius
            image = (ball, ball - kernel, ball + kernel, in_cell < 0.4 * period)[kind]
        yield "inclusions", image.astype(np.uint8)


def plain(scans: dict[str, np.ndarray]) -> None:
    """Each label in turn is taken for the pores of a transport measurement."""
    rng, found = np.random.default_rng(SEED), defaultdict[str, Counter[str]](Counter)
    for kind, image in (*crops(scans, rng), *cells(rng), *inclusions(rng)):
        volume, outcomes = Volume(image, segmented=True), set()
        for label in volume.counts():
            try:
                kept = find_sample(volume, None, None, "flow", (label,)) is volume
                outcomes.add("whole" if kept else "cut")
            except InputError:
                outcomes.add("refused")
        found[kind][min(outcomes)] += 1
    for kind, counts in found.items():
        print(kind, dict(counts))


def compared_forces(labels: np.ndarray, pore: int) -> str:
    whole = labels[..., TRIAL["filled_slices"](labels, pore)]
    try:
        found, true = TRIAL["force"](labels, pore), TRIAL["force"](whole, pore, mask="none")
    except InputError:
        return "force refused"
    return "same force" if np.isclose(found, true, rtol=2e-3) else "other force"


def score(drawn: Iterator[tuple[str, np.ndarray, np.ndarray, int]], forces: bool) -> None:
    found = defaultdict[str, Counter[str]](Counter)
    for group, labels, inside, pore in drawn:
        counts = found[group]
        if forces:
            counts[compared_forces(labels, pore)] += 1
        try:
            k, porosity = TRIAL["flow"](labels, pore)
        except InputError:
            counts["refused"] += 1
            continue
        true_k, true_porosity = TRIAL["flow"](labels, pore, mask=inside, allow_bypass=True)
        off = {
            "k": abs(k - true_k) > 0.2 * true_k,
            "porosity": abs(porosity / true_porosity - 1) > 0.05,
        }
        counts.update([f"{name} off" for name in off if off[name]] or ["right"])
    for group, counts in sorted(found.items()):
        print(group, dict(sorted(counts.items())))


def specimens(scans: dict[str, np.ndarray]) -> None:
    made = map(TRIAL["drawn"], TRIAL["SCORED"])
    score(((f"made, {image.ndim}D", image, *rest) for _, _, image, *rest in made), forces=True)

    def cut() -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
        rng = np.random.default_rng(SEED)
        for name in list(SCANS)[:4]:
            for flat in False, True:
                for kind in TRIAL["KINDS"]:
                    edge = min(400 if flat else 128, *scans[name].shape)
                    rock = crop(scans[name], edge, flat, rng).squeeze()
                    yield f"{name}, {rock.ndim}D, {edge}", *TRIAL["specimen"](kind, rock, rng), 0

    score(cut(), forces=False)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def timed(scans: dict[str, np.ndarray]) -> None:
    x, y, z = (places - 199.5 for places in np.ogrid[:400, :400, :400])
    outlines = {
        "whole": True,
        "core": np.hypot(x, y) <= 195,
        "tilted": np.hypot(x - 0.02 * z, y) <= 195,
        "waisted": np.hypot(x, y) <= 170 + 25 * (z / 200) ** 2,
    }
    voxprop.tortuosity((scans["berea.zip"] * outlines["core"])[::4, ::4, ::4], 0)  # compiles
    for name, inside in outlines.items():
        volume = Volume(scans["berea.zip"] * inside)
        search = seconds(lambda v=volume: find_sample(v, "auto", None, "flow", (0,)))
        for threads in 1, 2:
            total = seconds(lambda v=volume, n=threads: voxprop.tortuosity(v, 0, threads=n))
            print(f"{name}: {search:.2f} s of {total:.1f} s on {threads} threads")


if __name__ == "__main__":
    loaded = {name: voxprop.load(Path(sys.argv[1], name), **SCANS[name]) for name in SCANS}
    numbered = {
        name: np.searchsorted(list(volume.counts()), volume.labels).astype(np.uint8)
        for name, volume in loaded.items()
    }
    trials = {"plain": plain, "specimens": specimens, "time": timed}
    for trial in sys.argv[2:] or trials:
        trials[trial](numbered)
