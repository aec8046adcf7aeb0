"""The labelled vector that every descriptor returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError

FORMAT_VERSION = 1

Direction = Sequence[float]


@dataclass(frozen=True, eq=False)
class Features:
    """n named numbers, each tagged with the part of the descriptor and the direction it is from.

    Attributes
    ----------
    names
        n strings, such as "1,0,0/porosity/slab12".
    values
        Floats of shape (n,), or (structures, n) after `stack`. Lengths are in voxels.
    parts
        (n,) strings, such as "persistence" or "euler".
    directions
        (n, 3) floats, as they were asked for; zeros where a feature has no direction.
    """

    names: tuple[str, ...]
    values: np.ndarray
    parts: np.ndarray
    directions: np.ndarray

    @classmethod
    def undirected(cls, parts: Mapping[str, str], values: ArrayLike) -> "Features":
        """Features without a direction. `parts` gives the part of each name, in order."""
        tags = np.array(list(parts.values()))
        return cls(tuple(parts), np.asarray(values), tags, np.zeros((len(parts), 3)))

    def mask(
        self, *, parts: Iterable[str] | None = None, directions: Iterable[Direction] | None = None
    ) -> np.ndarray:
        """(n,) bools: the features in any of `parts` and along any of `directions`. None is all."""
        keep = np.ones(len(self.names), dtype=bool)
        if parts is not None:
            keep &= np.any([self._in_part(part) for part in parts], axis=0)
        if directions is not None:
            keep &= np.any([self._along(direction) for direction in directions], axis=0)
        return keep

    def select(
        self, *, parts: Iterable[str] | None = None, directions: Iterable[Direction] | None = None
    ) -> "Features":
        """The features that `mask` picks, in their present order."""
        keep = self.mask(parts=parts, directions=directions)
        names = tuple(name for name, kept in zip(self.names, keep, strict=True) if kept)
        return Features(names, self.values[..., keep], self.parts[keep], self.directions[keep])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays for `numpy.savez`, none of which needs pickle."""
        return {
            "version": np.array(FORMAT_VERSION),
            "names": np.array(self.names, dtype=str),
            "values": self.values,
            "parts": self.parts,
            "directions": self.directions,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Features":
        """The inverse of `to_arrays`; takes what `numpy.load` returns."""
        keys = {"version", "names", "values", "parts", "directions"}
        if not keys <= set(arrays) or arrays["version"] != FORMAT_VERSION:
            raise InputError(
                f"these are not features in format {FORMAT_VERSION}; describe the structures again"
            )
        names = tuple(arrays["names"].tolist())
        return cls(names, arrays["values"], arrays["parts"], arrays["directions"])

    @classmethod
    def join(cls, blocks: Sequence["Features"]) -> "Features":
        """Several feature sets of one structure, end to end."""
        return cls(
            tuple(name for block in blocks for name in block.names),
            np.concatenate([block.values for block in blocks], axis=-1),
            np.concatenate([block.parts for block in blocks]),
            np.concatenate([block.directions for block in blocks]),
        )

    @classmethod
    def stack(cls, rows: Sequence["Features"]) -> "Features":
        """The same features of several structures, as a table with one row each."""
        if not rows or any(row.names != rows[0].names for row in rows):
            raise InputError("a table needs rows with the same features; describe them all alike")
        values = np.stack([row.values for row in rows])
        return cls(rows[0].names, values, rows[0].parts, rows[0].directions)

    def _in_part(self, part: str) -> np.ndarray:
        found = self.parts == part
        if not found.any():
            present = ", ".join(np.unique(self.parts))
            raise InputError(f"these features have no part {part!r}; choose from {present}")
        return found

    def _along(self, direction: Direction) -> np.ndarray:
        found = np.zeros(len(self.names), dtype=bool)
        if np.shape(direction) == (3,):
            found = (self.directions == np.asarray(direction)).all(axis=1)
        if not found.any():
            raise InputError(
                f"these features have no direction {direction}; choose one they were computed along"
            )
        return found
