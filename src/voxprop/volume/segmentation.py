"""From grey values to labels: filters, binning, thresholds, and the removal of small pieces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.memory import require_memory
from voxprop.volume import filters
from voxprop.volume.cupping import Cupping
from voxprop.volume.labels import as_labels, refuse_grey, value_range
from voxprop.volume.otsu import BINS, histogram, otsu
from voxprop.volume.padding import find_padding
from voxprop.volume.region import as_mask
from voxprop.volume.skins import without_skins
from voxprop.volume.spacing import Edges, as_edges

Threshold = float | Sequence[float] | str

MOST_OTSU_PHASES = 5
"""The search's time grows as the bins to the power of the thresholds."""
_PICTURE = 512


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The steps that made a volume's labels, and what a picture of them needs.

    Attributes
    ----------
    smooth, bin, min_size
        As given to `load`; 0, 1 and 1 for a step that was not taken.
    thresholds : tuple of float
        Ascending, in the file's calibrated values. Empty if the file held labels.
    otsu : bool
        Whether Otsu's method chose them.
    relabelled : int or None
        The voxels that `min_size` changed. None if they were not counted.
    histogram : (counts, edges) or None
        Of the values that were thresholded, inside any mask and less any padding, in at most
        256 bins.
    slices : dict of str to (grey, labels)
        The middle slice normal to "x", "y" and "z", thinned to at most 512 pixels a side.
    padding : (value, voxels) or None
        What fills the image outside the scanner's field of view.
    skins : int or None
        The voxels that a watershed took from the middle phases. None if they were not counted.
    denoise : float
        The standard deviation of the noise that was filtered out, or 0.
    cupping : Cupping or None
        The radial trend of the greys that was removed.
    """

    smooth: float = 0
    bin: int = 1
    thresholds: tuple[float, ...] = ()
    otsu: bool = False
    min_size: int = 1
    relabelled: int | None = 0
    histogram: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    slices: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, repr=False)
    padding: tuple[float, int] | None = None
    skins: int | None = 0
    denoise: float = 0
    cupping: Cupping | None = None

    def steps(self) -> list[dict[str, Any]]:
        """The steps that were taken, in their order, for JSON."""
        method = "otsu" if self.otsu else "given"
        value, padded = self.padding or (0, 0)
        taken: list[tuple[object, dict[str, Any]]] = [
            (padded, {"step": "padding", "value": value, "voxels": padded}),
            (self.denoise, {"step": "denoise", "noise": self.denoise}),
            (self.smooth, {"step": "smooth", "sigma": self.smooth}),
            (self.bin > 1, {"step": "bin", "factor": self.bin}),
            (self.cupping, {"step": "cupping", "at_rim": self.cupping and self.cupping.at_rim}),
            (
                self.thresholds,
                {"step": "threshold", "values": [*self.thresholds], "method": method},
            ),
            (self.skins != 0, {"step": "skins", "relabelled": self.skins}),
            (
                self.min_size > 1,
                {"step": "min_size", "voxels": self.min_size, "relabelled": self.relabelled},
            ),
        ]
        return [step for used, step in taken if used]


def in_words(steps: Sequence[dict[str, Any]]) -> str:
    """`Segmentation.steps`, one a line."""
    lines = []
    for step in steps:
        changed = (
            "" if step.get("relabelled") is None else f" ({step['relabelled']} voxels changed)"
        )
        match step:
            case {"step": "padding", "value": value, "voxels": voxels}:
                lines.append(f"{voxels} voxels of {value:g} are padding, and bear on no other step")
            case {"step": "skins"}:
                lines.append(
                    f"skins of middle phases removed{changed}, and with them "
                    "any coating thinner than the blur"
                )
            case {"noise": noise}:
                lines.append(f"noise of {noise:g} filtered out, by total variation")
            case {"at_rim": at_rim}:
                lines.append(f"cupping removed ({at_rim - 1:+.0%} of the contrast at the rim)")
            case {"sigma": sigma}:
                lines.append(f"smoothed by a Gaussian of sigma {sigma:g} (in the file's voxels)")
            case {"factor": factor}:
                lines.append(f"binned by {factor}")
            case {"values": values, "method": method}:
                chosen = " (Otsu's method)" if method == "otsu" else ""
                lines.append(f"threshold {', '.join(f'{v:.10g}' for v in values)}{chosen}")
            case {"voxels": voxels}:
                lines.append(f"pieces under {voxels} voxels removed{changed}")
    return "\n".join(lines)


@dataclass(frozen=True)
class Steps:
    """The steps that the user asks for. `otsu` is the number of phases to find, or 0.

    `denoise` is NaN until the noise is measured, and `cupping` True until it is fitted.
    """

    smooth: float
    bin: int
    thresholds: tuple[float, ...]
    otsu: int
    min_size: int
    skins: str | None
    denoise: float
    cupping: Cupping | bool

    @classmethod
    def of(
        cls,
        smooth: float | None,
        bin: int | None,
        threshold: Threshold | None,
        min_size: int | None,
        skins: str | None,
        denoise: float | str | None = None,
        cupping: bool | None = False,
    ) -> Self:
        """From the keywords of `load`, which are checked."""
        if smooth is not None and not (isinstance(smooth, Real) and 0 <= smooth <= 100):
            raise InputError(f"`smooth` is {smooth!r}; give a number of voxels from 0 to 100")
        for name, count in ("bin", bin), ("min_size", min_size):
            if count is not None and not (isinstance(count, Integral) and count >= 1):
                raise InputError(f"`{name}` is {count!r}; give a whole number of 1 or more")
        if smooth and threshold is None:
            raise InputError(
                "`smooth` makes grey values; give `threshold` too, for a mask halfway between its "
                "two values"
            )
        if denoise not in (None, "auto") and not (
            isinstance(denoise, Real) and 0 <= denoise < 1e30
        ):
            raise InputError(
                f"`denoise` is {denoise!r}; give the noise's standard deviation in grey values, "
                'or `denoise="auto"`'
            )
        if (denoise or cupping) and threshold is None:
            name = "denoise" if denoise else "cupping"
            raise InputError(f"`{name}` is for a grey image; give `threshold` too")
        if skins not in (None, "keep", "remove"):
            raise InputError(f'`skins` is {skins!r}; give `skins="keep"` or `skins="remove"`')
        chosen = _parsed(threshold)
        noise = math.nan if denoise == "auto" else float(denoise or 0)
        return cls(
            float(smooth or 0),
            int(bin or 1),
            *chosen,
            int(min_size or 1),
            skins,
            noise,
            bool(cupping),
        )

    def with_noise_of(self, values: np.ndarray) -> Self:
        return replace(self, denoise=filters.noise_of(values)) if math.isnan(self.denoise) else self

    @property
    def grey(self) -> bool:
        """Whether the file's values are to be thresholded."""
        return bool(self.thresholds or self.otsu)

    def bytes_per_voxel(self, reading: float, work: float, ndim: int) -> float:
        """For each of the file's voxels, from what reading it and the work on a binned one take."""
        merged = self.bin**ndim
        own = 4 * bool(self.smooth) + 3 * self.grey + 56 * bool(self.denoise)
        own += (6 * (self.bin > 1) + 4 * bool(self.cupping) + 20 * (self.min_size > 1)) / merged
        return max(reading + own, work / merged)

    def applied(
        self,
        values: np.ndarray,
        edges: Edges,
        segmented: bool,
        mask: np.ndarray | None = None,
        padding: tuple[float, float] | None = None,
    ) -> tuple[np.ndarray, Edges, Segmentation | None, np.ndarray]:
        """An image's labels [x, y, z], their voxel's edges, the record of any step, and the values
        that were thresholded.

        Only the values inside `mask`, which has the labels' shape, bear on a threshold. `padding`
        is the range of values that the file states to be such.
        """
        if not self.grey and self.bin == self.min_size == 1:
            return as_labels(values), edges, None, values
        record = Segmentation(self.smooth, self.bin, otsu=bool(self.otsu), min_size=self.min_size)
        binned = as_edges([edge * self.bin for edge in edges])
        if self.grey:
            value_range(values)
            if (padded := find_padding(values, padding)) is not None:
                found = float(values[padded].min()), int(np.count_nonzero(padded))
                record = replace(record, padding=found)
            measured = self.with_noise_of(values)
            values, padded = measured.filtered(values, edges, padded)
            record = replace(record, denoise=measured.denoise)
            inside = None if mask is None else as_mask(mask, values.shape)
            if padded is not None:
                inside = as_mask(~padded if inside is None else inside & ~padded, values.shape)
            if self.cupping:
                phases = self.otsu or min(len(self.thresholds) + 1, MOST_OTSU_PHASES)
                record = replace(
                    record, cupping=(fit := Cupping.of(values, binned, inside, phases))
                )
                values = fit.corrected(values, binned)
            labels, record = self._labelled(values, inside, mask is not None, record)
        else:
            labels = as_labels(values)
            if not segmented:
                refuse_grey(labels)
            labels = filters.block_majorities(labels, self.bin) if self.bin > 1 else labels
        if self.min_size > 1:
            labels, relabelled = filters.without_small_pieces(labels, self.min_size)
            record = replace(record, relabelled=relabelled)
        if self.grey:
            slices = {a: (_middle(values, d), _middle(labels, d)) for d, a in enumerate("xyz")}
            record = replace(record, slices=slices)
        return as_labels(labels), binned, record, values

    def filtered(
        self, values: np.ndarray, edges: Edges, padded: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Denoised, smoothed and binned. Padding keeps its value, and bleeds into no mean."""
        if self.denoise:
            noisy, values = values, filters.denoised(values, self.denoise)
            np.copyto(values, noisy, where=False if padded is None else padded)

        def binned(image: np.ndarray) -> np.ndarray:
            return filters.block_means(image, self.bin) if self.bin > 1 else image

        def linear(image: np.ndarray) -> np.ndarray:
            return binned(filters.smoothed(image, self.smooth, edges) if self.smooth else image)

        if padded is None or not (self.smooth or self.bin > 1):
            return linear(values), padded
        require_memory(values.shape, 12 + values.itemsize, "take a part of it with `crop`")
        result, weights = linear(np.where(padded, 0, values)), linear(~padded)
        value, padded = values[padded].min(), binned(padded) > 0.5
        np.divide(result, weights, out=result, where=~padded)
        result[padded] = value
        return result, padded

    def _labelled(
        self, values: np.ndarray, inside: np.ndarray | None, masked: bool, record: Segmentation
    ) -> tuple[np.ndarray, Segmentation]:
        own = values if inside is None else values[inside]
        thresholds = self.thresholds or otsu(own, self.otsu)
        record = replace(record, thresholds=thresholds, histogram=histogram(own, BINS))
        if masked:
            thresholded(own, thresholds)  # refuses a sample of one phase
        del own
        labels = thresholded(values, thresholds)
        if len(thresholds) == 1 or self.skins == "keep":
            return labels, record
        cleaned = without_skins(values, labels, thresholds, inside, force=self.skins == "remove")
        return cleaned, replace(record, skins=int(np.count_nonzero(cleaned != labels)))


def thresholded(values: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """uint8: how many of the thresholds each value reaches. There must be two phases or more."""
    labels = filters.classes(values, thresholds)
    if labels.min() == labels.max():
        low, high = value_range(values)
        raise InputError(
            f"the threshold {', '.join(f'{t:g}' for t in thresholds)} leaves one phase, as the "
            f'values run from {low:g} to {high:g}; give one between them, or `threshold="otsu"`'
        )
    return labels


def _parsed(threshold: Threshold | None) -> tuple[tuple[float, ...], int]:
    """The given thresholds, or the number of phases for Otsu's method."""
    if threshold is None:
        return (), 0
    methods = {"otsu": 2} | {f"otsu:{n}": n for n in range(2, MOST_OTSU_PHASES + 1)}
    if isinstance(threshold, str) and threshold.strip().lower() in methods:
        return (), methods[threshold.strip().lower()]
    try:
        parts = threshold.split(",") if isinstance(threshold, str) else np.ravel(threshold)
        found = tuple(map(float, parts))
    except (TypeError, ValueError):
        found = ()
    ascending = all(a < b for a, b in pairwise(found))
    if not (0 < len(found) < 256 and ascending and np.isfinite(found).all()):
        raise InputError(
            f"the threshold {threshold!r} is not understood; give `threshold` a finite number, "
            f"ascending ones as in 80,160, otsu, or otsu:N for up to {MOST_OTSU_PHASES} phases"
        )
    return found, 0


def _middle(image: np.ndarray, normal: int) -> np.ndarray:
    plane = np.moveaxis(image, normal, 0)[image.shape[normal] // 2]
    step = math.ceil(max(plane.shape) / _PICTURE)
    return np.array(plane[::step, ::step])
