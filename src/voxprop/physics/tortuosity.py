"""The tortuosity factor of a phase, as TauFactor defines it (Cooper et al., SoftwareX 5, 2016)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.morphology.connectivity import Pieces, pieces
from voxprop.physics.network import Fields, Network, check_axes, check_request, settle, team_for
from voxprop.runtime.threads import thread_count
from voxprop.volume.core import Volume, as_volume

BOUNDARY = "fixed values on the two outer faces, closed sides"
CONVENTION = "tau = fraction * D / D_eff, with the phase's total fraction"


@dataclass(frozen=True, eq=False)
class Tortuosity:
    """`factors`, by axis, are infinite where the phase is blocked.

    `diffusivity` is D_eff / D, and `percolating` the share of the phase that joins the two faces.
    `error` estimates the largest relative distance to the fully converged factors of this grid.
    In `fields` the potential falls from 1 to 0, and the flux is for D = 1.
    """

    factors: dict[str, float]
    diffusivity: dict[str, float]
    percolating: dict[str, float]
    label: int
    fraction: float
    error: float
    steps: dict[str, int]
    shape: tuple[int, ...]
    notes: tuple[str, ...]
    fields: dict[str, Fields]


def tortuosity(
    volume: Volume | ArrayLike,
    label: int,
    *,
    axes: str = "xyz",
    tol: float = 1e-3,
    threads: int | None = None,
    fields: str = "",
    progress: Callable[[float], object] | None = None,
) -> Tortuosity:
    """Solve for a label's tortuosity factor along each of `axes`, to a relative error of `tol`.

    `fields` names the axes whose potential and flux are kept. `progress` is called with the share
    of the work done.
    """
    volume = as_volume(volume)
    check_axes("axes", axes)
    check_request(volume.labels.shape, tol, fields)
    if label not in (counts := volume.counts()):
        listed = ", ".join(map(str, list(counts)[:8])) + (", ..." if len(counts) > 8 else "")
        raise InputError(f"label {label} does not occur; choose one of {listed}")
    found = pieces(volume.labels == label, periodic=False)
    return of_pieces(found, volume, label, axes, tol, thread_count(threads), fields, progress)


def of_pieces(
    found: Pieces,
    volume: Volume,
    label: int,
    axes: str,
    tol: float,
    threads: int,
    fields: str,
    progress: Callable[[float], object] | None,
) -> Tortuosity:
    """The tortuosity of a phase whose pieces, without wrapping, are known."""
    names = [name for name in "xyz" if name in axes]
    shape, count = found.labels.shape, int(np.count_nonzero(found.labels))
    diffusivity, percolating = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    steps, kept, error = dict.fromkeys(names, 0), {}, 0.0
    report = progress or (lambda _: None)
    through: list[int] = []
    for done, name in enumerate(names):
        axis = "xyz".index(name)
        spanning = [piece for piece, span in found.spans.items() if span[:, axis].any()]
        if not spanning:
            continue
        if spanning != through:
            keep = np.zeros(found.count + 1, np.uint8)
            keep[through := spanning] = 1
            phase = keep[found.labels]
        percolating[name] = int(np.count_nonzero(phase)) / count
        ends = ["fixed" if other == axis else "closed" for other in range(3)]
        with team_for(phase.size, threads) as team:
            network = Network(phase, (0.0, 1.0), volume.voxel_size, ends, team)
            diffusivity[name], excess, steps[name] = settle(
                network, axis, tol, lambda share, done=done: report((done + share) / len(names))
            )
            error = max(error, excess / (diffusivity[name] - excess))
            if name in fields:
                kept[name] = network.fields()
                for values in kept[name].potential, kept[name].flux:
                    values /= shape[axis] * volume.voxel_size[axis]
            del network
    report(1.0)
    fraction = count / found.labels.size
    blocked = " or ".join(name for name in names if not diffusivity[name])
    note = f"Label {label} does not percolate along {blocked}, so its tortuosity there is infinite."
    return Tortuosity(
        factors={name: fraction / d if d else math.inf for name, d in diffusivity.items()},
        diffusivity=diffusivity,
        percolating=percolating,
        label=label,
        fraction=fraction,
        error=error,
        steps=steps,
        shape=shape,
        notes=(note,) if blocked else (),
        fields=kept,
    )
