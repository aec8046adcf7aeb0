"""What the solvers of conduction and flow are told, besides the volume."""

from dataclasses import dataclass, replace

from voxprop.physics.devices import CPU
from voxprop.physics.images import Images
from voxprop.runtime.progress import Progress, part_of
from voxprop.runtime.threads import GRAIN, SERIAL, ThreadPool
from voxprop.volume.core import Volume


def pool_for(volume: Volume, threads: int | None) -> ThreadPool:
    """Without the threads that a small volume would never wake."""
    return ThreadPool(min(threads or 1, 1 + volume.labels.size // GRAIN))


@dataclass(frozen=True)
class Options:
    """Those of a measurement, with the `pool` of its threads. `fields` names axes, as in "xz".

    With `smooth`, conduction follows the step rule.
    """

    tol: float
    pool: ThreadPool = SERIAL
    device: str = CPU
    fields: str = ""
    progress: Progress | None = None
    smooth: bool = False

    @property
    def images(self) -> Images:
        """Those of a card are for use within `running_on`."""
        if self.device == CPU:
            return Images(self.pool)
        from voxprop.physics.gpu.images import ON_CARD

        return ON_CARD

    def part(self, done: int, count: int) -> "Options":
        """For the next of `count` equal parts of the work."""
        return replace(self, progress=part_of(self.progress, done, count))

    def report(self, share: float) -> None:
        if self.progress:
            self.progress(share)
