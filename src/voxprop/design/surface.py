"""The last corrections to a binary solid: voxels at its surface are added and removed.

The solid stays a union of balls whose `centres` are one network. A voxel is added with a new ball
beside the others, and removed with every ball that covers it. Neither may make or break a contact,
since the stiffness would jump by far more than its derivative foretells. That holds for contacts
at any point, which join the elements, and for those at faces, which join the delivered surface.

Arrays are flat, of a periodic cube of `size` voxels. `cover` counts the balls on each voxel.
"""

import numpy as np

from voxprop.runtime.jit import kernel

_AROUND = np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1, 13, axis=0)
# For each of the 26 neighbours, those of the others that it touches, as bits.
_TOUCHING = (abs(_AROUND[:, None] - _AROUND).max(2) <= 1) @ (1 << np.arange(26))
_SHARING_A_FACE = (abs(_AROUND[:, None] - _AROUND).sum(2) == 1) @ (1 << np.arange(26))
_FACES = int((abs(_AROUND).sum(1) == 1) @ (1 << np.arange(26)))
_TRIES = 32  # between two rankings of the surface


def adjusted(
    centres: np.ndarray,
    ball: np.ndarray,
    residuals: np.ndarray,
    equalities: int,
    effects: np.ndarray,
    preference: np.ndarray,
    budget: int,
) -> np.ndarray:
    """The centres after a greedy descent of the sum of the squared residuals.

    Parameters
    ----------
    centres : ndarray of bool, shape (size, size, size)
    ball : ndarray, shape (n, 3)
        The offsets of a ball's voxels.
    residuals : ndarray, shape (m,)
        After the first `equalities`, only positive ones count.
    effects : ndarray, shape (m, voxels)
        What the residuals gain if a voxel turns from void to solid, or the other way.
    preference : ndarray, shape (voxels,)
        A weight on each voxel's gain, and zero for those that are not to be tried.
    budget : int
        About the most voxels to change.
    """
    size, flat, residuals = len(centres), centres.flatten(), residuals.copy()
    cover = np.zeros(len(flat), np.int32)
    for offset in ball:
        cover += np.roll(centres, offset, (0, 1, 2)).ravel()
    changed, places = np.zeros(len(flat), bool), np.flatnonzero(preference)
    scaled = effects[:, places] * preference[places]
    while np.count_nonzero(changed) < budget and len(places):
        active = np.where(np.arange(len(residuals)) < equalities, residuals, residuals.clip(0))
        slopes = active.astype(np.float32) @ scaled
        best = np.argpartition(slopes, min(_TRIES, len(places) - 1))[:_TRIES]
        best = best[np.argsort(slopes[best])]
        if slopes[best[0]] >= 0:
            break
        arrays = flat, cover, changed, residuals, effects
        _try_flips(places[best], size, ball, equalities, budget, *arrays)
        scaled[:, best] = 0
    return flat.reshape(centres.shape)


@kernel
def _try_flips(
    places: np.ndarray,
    size: int,
    ball: np.ndarray,
    equalities: int,
    budget: int,
    centres: np.ndarray,
    cover: np.ndarray,
    changed: np.ndarray,
    residuals: np.ndarray,
    effects: np.ndarray,
) -> None:
    """Flip each of the `places`, with the voxels that must follow it, if that is a gain."""
    budget -= int(changed.sum())
    for place in places:
        if budget <= 0 or changed[place]:
            continue
        turn = -1 if cover[place] else 1
        balls = _balls_to_turn(place, size, ball, centres, cover)
        flipped, after, allowed = [place][:0], residuals.copy(), len(balls) > 0
        for centre in balls:
            allowed = allowed and _is_simple(centres, centre, size, False)
            centres[centre] = turn > 0
            for offset in ball:
                voxel = _beside(centre, offset, 1, size)
                cover[voxel] += turn
                if cover[voxel] == (turn > 0):
                    allowed = allowed and not changed[voxel]
                    allowed = allowed and _is_simple(cover, voxel, size, True)
                    flipped.append(voxel)
                    after += effects[:, voxel]
        if allowed and _merit(after, equalities) < _merit(residuals, equalities):
            residuals[:], budget = after, budget - len(flipped)
            for voxel in flipped:
                changed[voxel] = True
            continue
        for centre in balls:
            centres[centre] = turn < 0
            for offset in ball:
                cover[_beside(centre, offset, 1, size)] -= turn


@kernel
def _balls_to_turn(
    place: int, size: int, ball: np.ndarray, centres: np.ndarray, cover: np.ndarray
) -> list[int]:
    """All the balls on a solid voxel; for a void one, the new ball that adds the least."""
    over = [_beside(place, offset, -1, size) for offset in ball]
    if cover[place]:
        return [centre for centre in over if centres[centre]]
    chosen, fewest = over[:0], len(ball)
    for centre in over:
        added = 0
        for offset in ball:
            added += cover[_beside(centre, offset, 1, size)] == 0
        if added < fewest and _is_simple(centres, centre, size, False):
            chosen, fewest = [centre], added
    return chosen


@kernel
def _is_simple(values: np.ndarray, place: int, size: int, by_faces: bool) -> bool:
    """Whether the neighbours that are not zero form one piece, so that `place` joins nothing.

    With `by_faces`, those at its faces must also be joined through shared faces.
    """
    present = 0
    for n in range(26):
        if values[_beside(place, _AROUND[n], 1, size)]:
            present |= 1 << n
    faces = present & _FACES
    if by_faces and not _are_joined(faces, present, _SHARING_A_FACE):
        return False
    return _are_joined(present, present, _TOUCHING)


@kernel
def _are_joined(ends: int, present: int, links: np.ndarray) -> bool:
    """Whether there are `ends`, all in one piece of the `present` neighbours. Both are bits."""
    reached, before = ends & -ends, 0
    while reached != before:
        before = reached
        for n in range(26):
            if reached >> n & 1:
                reached |= links[n] & present
    return ends != 0 and reached & ends == ends


@kernel
def _beside(place: int, offset: np.ndarray, sign: int, size: int) -> int:
    x = (place // (size * size) + sign * offset[0]) % size
    y = (place // size + sign * offset[1]) % size
    return (x * size + y) * size + (place + sign * offset[2]) % size


@kernel
def _merit(residuals: np.ndarray, equalities: int) -> float:
    total = 0.0
    for n in range(len(residuals)):
        if n < equalities or residuals[n] > 0:
            total += residuals[n] ** 2
    return total
