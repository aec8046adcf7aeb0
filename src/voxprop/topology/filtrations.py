"""The cone and principal-direction filtrations, along z.

Both take a structure with a halo, as `orientation.turn` gives it, and return values for the
voxels inside the halo: between 0 and 1 in the solid, `VOID` elsewhere. They work on one flattened x
plane at a time, so that every neighbourhood sum is a run of long contiguous additions.
"""

import numpy as np
from numpy.polynomial import chebyshev

from voxprop.errors import InputError
from voxprop.runtime.jit import compiled

VOID = 1.25
MAX_CONE = 16  # With these limits, every neighbourhood sum fits in int16.
MAX_BALL = 8

# The largest root of x³ - 3x = 4s² - 2 is 2 cos(2/3 arccos s). As a polynomial in 2s - 1 it is
# exact to rounding on 0 <= s <= 1 and, unlike the cosines, vectorises.
_DEGREE = 16
_NODES = chebyshev.chebpts1(_DEGREE + 1)
_ROOT = chebyshev.cheb2poly(
    chebyshev.chebfit(_NODES, 2 * np.cos(2 / 3 * np.arccos((_NODES + 1) / 2)), _DEGREE)
)
_DOUBLE_ROOT = 1e-5  # Rounding leaves s near 1e-8 where it is truly zero.


def cone_offsets(height: float, radius: float) -> np.ndarray:
    """(n, 3) offsets of the double cone |dz| <= height, hypot(dx, dy) <= |dz| radius / height."""
    if not (1 <= height <= MAX_CONE and 0 <= radius <= MAX_CONE):
        raise InputError(
            f"a cone of height {height} and radius {radius} is not supported; "
            f"use a height from 1 to {MAX_CONE} and a radius from 0 to {MAX_CONE} voxels"
        )
    reach = int(max(height, radius))
    offsets = np.indices((2 * reach + 1,) * 3).reshape(3, -1) - reach
    dx, dy, dz = offsets
    inside = (np.abs(dz) <= height) & ((dx**2 + dy**2) * height**2 <= (dz * radius) ** 2 + 1e-9)
    return np.ascontiguousarray(offsets.T[inside])


def halo_for(cone_height: float, cone_radius: float, ball_radius: float) -> int:
    """The halo that both filtrations need with these settings."""
    _check_ball(ball_radius)
    return max(int(np.abs(cone_offsets(cone_height, cone_radius)).max()), int(ball_radius))


def cone(padded: np.ndarray, halo: int, *, height: float = 6, radius: float = 3) -> np.ndarray:
    """float64 [x, y, z]: the void fraction of the double cone at each solid voxel."""
    offsets = cone_offsets(height, radius)
    out = np.empty(_inner_shape(padded, halo, np.abs(offsets).max()))
    _cone(_indicator(padded), halo, offsets, out)
    return out


def principal_direction(padded: np.ndarray, halo: int, *, radius: float = 3) -> np.ndarray:
    """float32 [2, x, y, z]: 1 - |v_z| and 1 - |v_y|, for the main axis v of the solid in a ball.

    v is the top eigenvector of the covariance of the solid voxels' positions. Where the top
    eigenvalue is not simple, |v_z| is its root mean square over the eigenspace: 1/sqrt(3) in a
    full ball or at a lone voxel, 1/sqrt(2) in a plate that contains z. Near such a case, a
    component of v that should be zero can come out as 1e-5.
    """
    _check_ball(radius)
    out = np.empty((2, *_inner_shape(padded, halo, int(radius))), dtype=np.float32)
    _principal(_indicator(padded), halo, float(radius), out)
    return out


def _indicator(padded: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(padded, dtype=bool).view(np.uint8)


def _check_ball(radius: float) -> None:
    if not 1 <= radius <= MAX_BALL:
        raise InputError(f"a ball of radius {radius} is not supported; use 1 to {MAX_BALL} voxels")


def _inner_shape(padded: np.ndarray, halo: int, reach: int) -> tuple[int, ...]:
    if halo < reach or padded.ndim != 3 or min(padded.shape) <= 2 * halo:
        raise InputError(
            f"the filtration needs a 3D array with a halo of {reach}; pad it by turn()"
        )
    return tuple(n - 2 * halo for n in padded.shape)


@compiled()
def _add(total: np.ndarray, source: np.ndarray, weight: int) -> None:
    if weight != 0:
        for i in range(total.size):
            total[i] += weight * source[i]


@compiled()
def _cone(padded: np.ndarray, halo: int, offsets: np.ndarray, out: np.ndarray) -> None:
    nx, ny, nz = out.shape
    _, py, pz = padded.shape
    flat = padded.ravel()
    size = len(offsets)
    levels = np.append((size - np.arange(size + 1)) / size, VOID)
    count = np.empty((ny - 1) * pz + nz, np.int16)
    for x in range(nx):
        start = ((x + halo) * py + halo) * pz + halo
        count[:] = 0
        for n in range(size):
            _add(
                count, flat[start + (offsets[n, 0] * py + offsets[n, 1]) * pz + offsets[n, 2] :], 1
            )
        for y in range(ny):
            solid, counts = flat[start + y * pz :], count[y * pz :]
            for z in range(nz):
                out[x, y, z] = levels[np.uint32(counts[z] if solid[z] else size + 1)]


@compiled()
def _ball_moments(
    padded: np.ndarray, start: int, radius: float, disc: np.ndarray, ball: np.ndarray
) -> None:
    """Sums of 1, x, y, xx, xy, yy, z, xz, yz, zz over the solid in the ball, for a flat run.

    A ball is a stack of nested discs. `disc` grows from the poles to the equator and is added at
    each height on the way.
    """
    _, py, pz = padded.shape
    flat = padded.ravel()
    reach = int(radius)
    disc[:] = 0
    ball[:] = 0
    done = -1.0
    for height in range(reach, -1, -1):
        limit = radius * radius - height * height + 1e-9
        for dx in range(-reach, reach + 1):
            for dy in range(-reach, reach + 1):
                if done < dx * dx + dy * dy <= limit:
                    column = flat[start + (dx * py + dy) * pz - reach :]
                    for m, weight in enumerate((1, dx, dy, dx * dx, dx * dy, dy * dy)):
                        _add(disc[m], column, weight)
        done = limit
        for dz in range(-height, height + 1, max(2 * height, 1)):
            for m in range(6):
                _add(ball[m], disc[m, reach + dz :], 1)
            for m in range(3):
                _add(ball[6 + m], disc[m, reach + dz :], dz)
            _add(ball[9], disc[0, reach + dz :], dz * dz)


@compiled(error_model="numpy", fastmath={"contract"})
def _main_axis(moments: np.ndarray, count: int, along_z: np.ndarray, along_y: np.ndarray) -> None:
    """1 - |v_z| and 1 - |v_y| from the first `count` columns of `moments`, without a branch.

    The covariance's deviator B is formed in exact integers and scaled so that its eigenvalues
    solve x³ - 3x = det B. Then v vᵀ = adj(x I - B) / (3x² - 3) at the largest root x. At a double
    root the eigenvalues are 1, 1, -2, and the mean of v vᵀ is (B + 2I) / 6; so it is at B = 0.
    """
    for i in range(count):
        n, sx = np.float64(moments[0, i]), np.float64(moments[1, i])
        sy, sz = np.float64(moments[2, i]), np.float64(moments[6, i])
        xx = n * moments[3, i] - sx * sx
        yy = n * moments[5, i] - sy * sy
        zz = n * moments[9, i] - sz * sz
        xy = 3 * (n * moments[4, i] - sx * sy)
        xz = 3 * (n * moments[7, i] - sx * sz)
        yz = 3 * (n * moments[8, i] - sy * sz)
        trace = xx + yy + zz
        xx, yy, zz = 3 * xx - trace, 3 * yy - trace, 3 * zz - trace
        norm = xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)
        scale = np.sqrt(6 / max(norm, 1.0))
        xx, yy, zz = xx * scale, yy * scale, zz * scale
        xy, xz, yz = xy * scale, xz * scale, yz * scale
        det = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        s = np.sqrt(max(0.5 + 0.25 * det, 0.0))
        root = 0.0
        for power in range(_DEGREE, -1, -1):
            root = root * (2 * s - 1) + _ROOT[power]
        simple = (s > _DOUBLE_ROOT) & (norm > 0)
        share = 1 / (3 * root * root - 3 if simple else 6.0)
        vz = (root - xx) * (root - yy) - xy * xy if simple else zz + 2
        vy = (root - xx) * (root - zz) - xz * xz if simple else yy + 2
        along_z[i] = 1 - np.sqrt(np.float32(min(max(vz * share, 0.0), 1.0)))
        along_y[i] = 1 - np.sqrt(np.float32(min(max(vy * share, 0.0), 1.0)))


@compiled()
def _principal(padded: np.ndarray, halo: int, radius: float, out: np.ndarray) -> None:
    _, nx, ny, nz = out.shape
    _, py, pz = padded.shape
    flat = padded.ravel()
    run = (ny - 1) * pz + nz
    disc = np.empty((6, run + 2 * int(radius)), np.int16)
    ball = np.empty((10, run), np.int16)
    axis = np.empty((2, run), np.float32)
    for x in range(nx):
        start = ((x + halo) * py + halo) * pz + halo
        _ball_moments(padded, start, radius, disc, ball)
        _main_axis(ball, run, axis[0], axis[1])
        for channel in range(2):
            for y in range(ny):
                solid, values = flat[start + y * pz :], axis[channel, y * pz :]
                for z in range(nz):
                    out[channel, x, y, z] = values[z] if solid[z] else VOID
