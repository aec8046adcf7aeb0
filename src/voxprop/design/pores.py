"""Holes that open a cell's closed pores, so that a printer's powder or resin can leave."""

import numpy as np
from scipy import ndimage

from voxprop.design.geometry import Geometry, line_across, shortest_line
from voxprop.morphology.connectivity import pieces

_ROUNDS = 8  # a hole can cut a link, whose repair can close a pore


def closed_pores(solid: np.ndarray) -> np.ndarray:
    """The void of a periodic mask that does not percolate."""
    return ~solid & ~pieces(~solid).percolating()


class Drains:
    """Holes as wide as the geometry's ball. `blocked` marks the centres that would fill one."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self.blocked = np.zeros(geometry.shape, bool)

    def opened(self, centres: np.ndarray) -> np.ndarray:
        """The centres of a network without closed pores. A pore smaller than the ball is filled."""
        geometry = self._geometry
        for _ in range(_ROUNDS):
            centres = geometry.network(centres & ~self.blocked)
            void = pieces(~geometry.solid(centres))
            sizes, open_ = void.sizes(), void.percolating()
            closed = [n for n in np.argsort(-sizes).tolist() if n and n not in void.spans]
            if not closed:
                break
            lines = np.zeros_like(open_)
            for number in closed:
                pore = void.mask([number])
                if sizes[number] < len(geometry.ball) and not (pore & self.blocked).any():
                    centres = centres | pore
                    continue
                if open_.any():
                    lines |= shortest_line(open_, pore)
                else:  # through its middle, where a symmetry makes the fewest copies
                    depth = ndimage.gaussian_filter(1.0 * pore, len(pore) / 8, mode="wrap")
                    lines |= line_across(depth * pore, 2)
                open_ |= pore
            self.blocked |= geometry.centre_orbits.union(geometry.touching(geometry.solid(lines)))
        return centres
