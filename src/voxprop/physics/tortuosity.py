"""The tortuosity factor of a phase, as TauFactor defines it (Cooper et al., SoftwareX 5, 2016)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces
from voxprop.physics.network import (
    Fields,
    Network,
    check_axes,
    check_request,
    part_of,
    settle,
    team_for,
)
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
    joining = joining_faces(pieces(volume.labels == label, periodic=False))
    return of_paths(joining, volume, label, axes, tol, thread_count(threads), fields, progress)


def of_paths(
    joining: np.ndarray,
    volume: Volume,
    label: int,
    axes: str,
    tol: float,
    threads: int,
    fields: str,
    progress: Callable[[float], object] | None,
) -> Tortuosity:
    """The tortuosity of a phase whose `joining_faces` are known."""
    names = [name for name in "xyz" if name in axes]
    shape, count = joining.shape, int(np.count_nonzero(volume.labels == label))
    diffusivity, percolating = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    steps, kept, error = dict.fromkeys(names, 0), {}, 0.0
    # With one conductor, single precision serves within these limits and saves a fifth.
    slender = max(shape) * max(volume.voxel_size) / min(volume.voxel_size) > 2048
    precision = np.float64 if slender or tol < 1e-4 else np.float32
    for done, name in enumerate(names):
        axis = "xyz".index(name)
        phase = np.minimum(joining & (1 << axis), 1)
        percolating[name] = int(np.count_nonzero(phase)) / count
        if not percolating[name]:
            continue
        ends = ["fixed" if other == axis else "closed" for other in range(3)]
        with team_for(phase.size, threads) as team:
            network = Network(phase, (0.0, 1.0), volume.voxel_size, ends, team, precision)
            show = part_of(progress, done, len(names))
            diffusivity[name], excess, steps[name] = settle(network, axis, tol, show)
            error = max(error, excess / (diffusivity[name] - excess))
            if name in fields:
                kept[name] = network.fields()
                for values in kept[name].potential, kept[name].flux:
                    values /= shape[axis] * volume.voxel_size[axis]
            del network
    fraction = count / joining.size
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
