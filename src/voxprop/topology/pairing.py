"""Persistence pairs of a small complex: union-find for a graph, column reduction for the rest."""

# To numba, int and np.int64 are one type, and an intrinsic has no context argument.
# mypy: disable-error-code="arg-type, assignment, call-arg, return-value"

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from voxprop.runtime.jit import compiled

_LEVELS = 5  # Of 64-bit words: room for 2³⁰ rows.


@compiled()
def merge(ends: np.ndarray, nodes: int) -> np.ndarray:
    """For each edge in turn, the node whose component it ends, or -1. The lowest node survives."""
    parent = np.arange(nodes, dtype=np.int32)
    ended = np.full(len(ends), -1, np.int32)
    for edge in range(len(ends)):
        a, b = ends[edge, 0], ends[edge, 1]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a != b:
            ended[edge] = max(a, b)
            parent[max(a, b)] = min(a, b)
    return ended


def reduce(pool: np.ndarray, starts: np.ndarray, rows: int) -> np.ndarray:
    """The last row of each column once a matrix over Z/2 is reduced, or -1 if nothing is left.

    Column i has `pool[starts[i]]` entries, which follow in rising order.
    """
    pivots = np.full(len(starts), -1, dtype=np.int32)
    stored = np.zeros(rows, dtype=np.int64)
    column, used = 0, pool.size
    while column < len(starts):
        pool = np.pad(pool[:used], (0, used // 2 + 2 * rows + 2))
        column, used = _reduce(pool, used, starts, column, stored, pivots)
    return pivots


@compiled(inline="always")
def _toggle(tree: np.ndarray, levels: np.ndarray, row: int) -> None:
    for level in range(_LEVELS):
        word = np.uint64(levels[level] + (row >> 6))
        before = tree[word]
        tree[word] = before ^ (1 << (row & 63))
        if before != 0 and tree[word] != 0:
            break
        row >>= 6


@compiled(inline="always")
def _last(tree: np.ndarray, levels: np.ndarray) -> int:
    row = -1
    if tree[levels[_LEVELS - 1]] != 0:
        row = 0
        for level in range(_LEVELS - 1, -1, -1):
            row = 64 * row + 63 - leading_zeros(tree[np.uint64(levels[level] + row)])
    return row


@compiled()
def _reduce(
    pool: np.ndarray,
    used: int,
    starts: np.ndarray,
    first: int,
    stored: np.ndarray,
    pivots: np.ndarray,
) -> tuple[int, int]:
    """Reduces from column `first` while the pool has room. Returns the next column and the use.

    `stored[row]` is the start of the reduced column that ends at that row. The working column is
    a tree of bits, as in the PHAT library: adding to it costs only the
    length of what is added.
    """
    levels = np.zeros(_LEVELS + 1, np.int64)
    for level in range(_LEVELS):
        levels[level + 1] = levels[level] + (stored.size >> 6 * (level + 1)) + 1
    tree = np.zeros(levels[-1], np.int64)
    for column in range(first, len(starts)):
        if used + stored.size + 1 > pool.size:
            return column, used
        start = np.int64(starts[column])
        if pool[start] == 0:
            continue
        row = np.int64(pool[start + pool[start]])
        if stored[row]:
            while start:
                for i in range(start + 1, start + 1 + pool[start]):
                    _toggle(tree, levels, np.int64(pool[i]))
                row = _last(tree, levels)
                start = stored[row] if row >= 0 else 0
            start, entry = used, row
            while entry >= 0:
                used += 1
                pool[used] = entry
                _toggle(tree, levels, entry)
                entry = _last(tree, levels)
            pool[start] = used - start
            used += 1
        if row >= 0:
            stored[row], pivots[column] = start, row
    return len(starts), used
