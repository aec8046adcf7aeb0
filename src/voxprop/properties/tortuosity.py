"""The tortuosity factor of a phase, as TauFactor defines it (Cooper et al., SoftwareX 5, 2016)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces
from voxprop.physics.conduction.network import Fields, part_of, settle, team_for
from voxprop.physics.conduction.request import Request, check_axes, check_options
from voxprop.physics.devices import choose_device, running_on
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
    device: str


def tortuosity(
    volume: Volume | ArrayLike,
    label: int,
    *,
    axes: str = "xyz",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Callable[[float], object] | None = None,
) -> Tortuosity:
    """Solve for a label's tortuosity factor along each of `axes`, to a relative error of `tol`.

    `fields` names the axes whose potential and flux are kept. `progress` is called with the share
    of the work done. `device` is `cpu`, `cuda`, `cuda:N`, or `torch-cpu` for the GPU's code on the
    host.
    """
    volume, threads, device = as_volume(volume), thread_count(threads), choose_device(device)
    check_axes("axes", axes)
    check_request(volume, axes, tol, device, fields)
    if label not in (counts := volume.counts()):
        listed = ", ".join(map(str, list(counts)[:8])) + (", ..." if len(counts) > 8 else "")
        raise InputError(f"label {label} does not occur; choose one of {listed}")
    joining = joining_faces(pieces(volume.labels == label, periodic=False))
    return of_paths(joining, volume, label, axes, tol, threads, device, fields, progress)


def check_request(
    volume: Volume, axes: str, tol: float, device: str, fields: str, phases: int = 1
) -> None:
    """Refuse solves whose options are wrong, or that would not fit in the memory."""
    check_options(volume.labels.shape, tol, fields)
    for name in axes:
        _request(volume, name, tol, device).check_memory(len(fields) * phases)


def _request(volume: Volume, along: str, tol: float, device: str) -> Request:
    shape, edges = volume.labels.shape, volume.voxel_size
    ends = ["fixed" if name == along else "closed" for name in "xyz"]
    # With one conductor, single precision serves within these limits and saves a fifth.
    slender = max(shape) * max(edges) / min(edges) > 2048
    return Request(shape, edges, ends, device, np.float64 if slender or tol < 1e-4 else np.float32)


def of_paths(
    joining: np.ndarray,
    volume: Volume,
    label: int,
    axes: str,
    tol: float,
    threads: int,
    device: str,
    fields: str,
    progress: Callable[[float], object] | None,
) -> Tortuosity:
    """The tortuosity of a phase whose `joining_faces` are known."""
    names = [name for name in "xyz" if name in axes]
    shape, count = joining.shape, int(np.count_nonzero(volume.labels == label))
    diffusivity, percolating = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    steps, kept, error = dict.fromkeys(names, 0), {}, 0.0
    for done, name in enumerate(names):
        axis = "xyz".index(name)
        phase = np.minimum(joining & (1 << axis), 1)
        percolating[name] = int(np.count_nonzero(phase)) / count
        if not percolating[name]:
            continue
        with team_for(phase.size, threads) as team, running_on(device, threads):
            network = _request(volume, name, tol, device).network(phase, (0.0, 1.0), team)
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
        device=device,
    )
