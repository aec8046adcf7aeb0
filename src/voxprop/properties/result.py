"""What every measurement returns."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from voxprop.properties import subvolumes
from voxprop.properties.display import FieldSlices, Picture, Table, number_text
from voxprop.properties.resolution import SKIPPED, Resolution, measure_resolution
from voxprop.properties.subvolumes import Sampling
from voxprop.runtime.files import check_target
from voxprop.runtime.progress import Progress
from voxprop.volume import Volume

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from voxprop.properties.base import Property


class Origin(NamedTuple):
    """The call that gave a result."""

    property: "Property"
    options: Mapping[str, Any]
    file: str | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Named quantities of a volume. Each is an attribute too, as in `result.E_z`.

    A subclass adds fields, and overrides the methods from `title` on to show more.

    Attributes
    ----------
    volume : Volume
        What was measured.
    quantities : dict of str to float
        None or NaN stands for what is undefined.
    units : dict of str to str
        The unit of each quantity that has one.
    error : float
        The solver's estimate of its relative distance to the converged result on this grid.
    boundary_error : float or None
        The relative distance to the result under other boundary conditions, where that is known.
    sampling : Sampling or None
        The results on sub-volumes, from `with_sampling`.
    known_resolution : Resolution or None
        `resolution`, once that has been measured or skipped.
    notes : tuple of str
        Sentences for whoever reads the result.
    origin : Origin
        The property, the options and the file. `measurement` fills it in.
    """

    volume: Volume
    quantities: Mapping[str, Any]
    units: Mapping[str, str] = field(default_factory=dict)
    error: float = 0.0
    boundary_error: float | None = None
    sampling: Sampling | None = None
    known_resolution: Resolution | None = None
    notes: tuple[str, ...] = ()
    origin: Origin = None  # type: ignore[assignment]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.volume.labels.shape

    @property
    def resolution(self) -> Resolution:
        """The error from the voxels. The first use solves again, on voxels of twice the size."""
        known = self.known_resolution or measure_resolution(self)
        object.__setattr__(self, "known_resolution", known)
        return known

    @property
    def uncertainty(self) -> dict[str, float | None]:
        """The relative uncertainty from the `solver`, `boundary`, `sampling` and `resolution`.

        None stands for what was not measured, and NaN for what its measurement left unknown.
        """
        return {
            "solver": self.error,
            "boundary": self.boundary_error,
            "sampling": self.sampling.worst() if self.sampling else None,
            "resolution": self.resolution.worst(),
        }

    @property
    def total_uncertainty(self) -> float | None:
        """The root of the sum of the measured sources' squares; None without the resolution."""
        if (shares := self.uncertainty)["resolution"] is None:
            return None
        return math.hypot(*filter(None, shares.values()))

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json, in plain types. What is not finite is None."""
        from voxprop.reporting.record import result_record

        return result_record(self)

    def plot(self, name: str | None = None) -> "Figure":
        """A figure of the page by its name, such as `fields` or `sample`; or the first."""
        from voxprop.reporting.sections import result_figure

        return result_figure(self, name)

    def report(self, file: str | os.PathLike[str]) -> None:
        """Write an HTML page. This solves again for missing fields, and measures sub-volumes."""
        from voxprop.reporting import outputs

        check_target(Path(file), outputs.PAGE)
        outputs.write(self.with_fields().with_sampling(), Path(file))

    def with_fields(self) -> "Result":
        """This result or, if it kept none of the fields that it could have, one that did."""
        measured, options, file = self.origin
        if not measured.for_fields or any(isinstance(p, FieldSlices) for p in self.pictures()):
            return self
        again = measured.measure(self.volume, options, fields=True)
        kept: Any = {"sampling": self.sampling, "known_resolution": self.known_resolution}
        return replace(again, origin=again.origin._replace(file=file), **kept)

    def with_resolution(self, progress: Progress | None = None) -> "Result":
        """This result with its `resolution` measured now."""
        known = self.known_resolution or measure_resolution(self, progress)
        return replace(self, known_resolution=known)

    def without_resolution(self) -> "Result":
        """This result, which can be shown without the second solve."""
        return replace(self, known_resolution=SKIPPED) if self.origin.property.resolution else self

    def with_sampling(self, progress: Progress | None = None) -> "Result":
        """This result with its sampling uncertainty, from the same measurement on sub-volumes."""
        if self.sampling or not self.is_material():
            return self
        measured, options, _ = self.origin
        tol = max(options.get("tol", 0), subvolumes.PART_TOLERANCE)
        options = {**options, "tol": tol, "fields": "", **self.options_for_parts()}

        def measure(part: Volume) -> Mapping[str, Any]:
            return measured.measure(part, options).headline()

        whole = {k: math.nan if value is None else value for k, value in self.headline().items()}
        parts = subvolumes.spread(self.volume, list(whole), measure, progress)
        return replace(self, sampling=Sampling(whole, parts))

    def __repr__(self) -> str:
        from voxprop.reporting.text import result_text

        return result_text(self)

    def _repr_html_(self) -> str:
        from voxprop.reporting.sections import result_html

        return result_html(self)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["quantities"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.quantities]

    def title(self) -> str:
        return self.origin.property.function.__name__.replace("_", " ").capitalize()

    def roles(self) -> Mapping[int, str]:
        """What each label was taken for."""
        return {}

    def label_fractions(self) -> Mapping[int, float]:
        """Each label's volume fraction, in the region that the quantities describe."""
        return self.volume.fractions()

    def method(self) -> dict[str, str]:
        """How it was measured, as rows of text under the volume's description."""
        return {}

    def tables(self) -> list[Table]:
        """The quantities as they are printed."""
        cells = ((name, number_text(value)) for name, value in self.quantities.items())
        rows = [(name, f"{text} {self.units.get(name, '')}".strip()) for name, text in cells]
        return [Table(rows, header=False)]

    def details(self) -> dict[str, Any]:
        """The JSON keys beside those of the volume, `error` and `notes`."""
        shown = (name for name, option in self.origin.property.options.items() if option.help)
        options = {name: self.origin.options[name] for name in shown}
        return {**options, **self.quantities, "units": self.units}

    def columns(self) -> dict[str, Any]:
        """Its cells in a table of several files."""
        return dict(self.quantities)

    def targets(self) -> Mapping[str, Any]:
        """What a study learns."""
        return self.quantities

    def headline(self) -> Mapping[str, Any]:
        """The quantities that open the page, and that are measured on sub-volumes."""
        return self.quantities

    def compared(self) -> Mapping[str, Sequence[float | None]]:
        """The values whose change on a coarser grid gives the resolution uncertainty.

        Those of one named group share an uncertainty. Values that are zero or missing do not count.
        """
        return {name: [value] for name, value in self.headline().items()}

    def is_material(self) -> bool:
        """Whether the volume is a sample of a material, which its sub-volumes stand for too."""
        return not (self.volume.region and self.volume.region.skin == "counted")

    def options_for_parts(self) -> dict[str, Any]:
        """The options that change when a sub-volume is measured."""
        return {}

    def pictures(self) -> list[Picture]:
        return []

    def voxel_fields(self) -> dict[str, np.ndarray]:
        """For ParaView: arrays of shape (x, y, z), or with a last axis of components."""
        return {}


def solver_rows(result: Any, scheme: str, steps: int) -> dict[str, str]:
    """The rows of `Result.method` on a solve, for a result that has a `device`."""
    device = {} if result.device == "cpu" else {"device": result.device}
    return {"solver": f"{scheme}, {steps} steps", **device}


def boundary_row(result: Any) -> dict[str, str]:
    """For a result that has a `boundary`, and was measured with an option of that name."""
    chosen = result.origin.options["boundary"] == "auto"
    return {"boundary": result.boundary + " (chosen by auto)" * chosen}


def absent_notes(phases: Mapping[int, Any], materials: Mapping[int, Any]) -> tuple[str, ...]:
    return tuple(f"label {n} is named but does not occur" for n in phases if n not in materials)
