"""Sums over vectors on the card, and the updates of conjugate gradients.

Sums are in single precision within a thread and in double between threads, in a fixed order.
"""

import numpy as np

from voxprop.physics.gpu.device import (
    SIMULATED,
    WIDTH,
    Array,
    Kernel,
    Launch,
    bound,
    cuda,
    f32,
    on_host,
    xp,
)

_BLOCKS = 2 if SIMULATED else 1024


def dot(a: Array, b: Array) -> float:
    """Of two contiguous arrays of float32. The host waits for it."""
    result = xp.empty(1, np.float64)
    dot_into(a, b, result)()
    return float(on_host(result)[0])


def dot_into(a: Array, b: Array, result: Array) -> Launch:
    """A launch, which can be `recorded`, that writes a·b to `result`, one float64 on the card."""
    return _in_two_stages(_dot, (a.ravel(), b.ravel()), result)


def sum_into(values: Array, result: Array) -> Launch:
    """The same for the sum of a contiguous array."""
    return _in_two_stages(_sum, (values.ravel(),), result)


def _in_two_stages(first: Kernel, vectors: tuple[Array, ...], result: Array) -> Launch:
    parts = xp.empty(min(_BLOCKS, 1 + vectors[0].size // WIDTH), np.float64)
    stages = bound(first, len(parts), WIDTH, *vectors, parts), bound(_sum, 1, WIDTH, parts, result)
    return lambda: [stage() for stage in stages]


@Kernel
def _dot(a: Array, b: Array, parts: Array) -> None:
    threads, total = cuda.shared.array(WIDTH, np.float64), f32(0)
    for i in range(cuda.grid(1), len(a), cuda.gridsize(1)):
        total += a[i] * b[i]
    threads[cuda.threadIdx.x] = total
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for k in range(1, WIDTH):
            threads[0] += threads[k]
        parts[cuda.blockIdx.x] = threads[0]


@Kernel
def _sum(values: Array, parts: Array) -> None:
    threads, total = cuda.shared.array(WIDTH, np.float64), np.float64(0)
    for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        total += values[i]
    threads[cuda.threadIdx.x] = total
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for k in range(1, WIDTH):
            threads[0] += threads[k]
        parts[cuda.blockIdx.x] = threads[0]


@Kernel
def advance(x: Array, r: Array, p: Array, kp: Array, alpha: float) -> None:
    """x += alpha p, and r -= alpha K p."""
    i = cuda.grid(1)
    if i < len(x):
        x[i] += alpha * p[i]
        r[i] -= alpha * kp[i]


@Kernel
def turn(p: Array, z: Array, beta: float) -> None:
    """p = z + beta p."""
    i = cuda.grid(1)
    if i < len(p):
        p[i] = z[i] + beta * p[i]
