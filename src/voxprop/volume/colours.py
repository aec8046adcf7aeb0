"""Images whose phases are told apart by colour."""

import re
from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.labels import FEW_LABELS, count_labels

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_DARK = 16


def as_palette(colours: str | Sequence[str] | None) -> list[int]:
    """The colours of labels 0, 1, 2 and so on, each as 0xRRGGBB, from hex digits or CSS names."""
    if colours is None:
        return []
    from PIL import ImageColor

    texts = [text.strip() for text in (colours.split(",") if isinstance(colours, str) else colours)]
    try:
        found = [ImageColor.getrgb(re.sub("^(?=[0-9a-fA-F]{6}$)", "#", text)) for text in texts]
    except ValueError:
        found = []
    palette = [int.from_bytes(bytes(colour[:3])) for colour in found]
    if not 0 < len(set(palette)) == len(palette) < 256:
        raise InputError(
            f"the colours {colours!r} are repeated or not understood; list those of labels 0, 1, 2 "
            'and so on, as in `colours="black,ff0000,00ff00"`'
        )
    return palette


def without_colour(
    values: np.ndarray, palette: list[int], grey: bool
) -> tuple[np.ndarray, dict[int, str]]:
    """An image with its channels last as one value a voxel, and the colour of each label.

    Equal channels give their value, and `grey` the brightness. Else the labels follow the palette
    or, without one, ascend with the colours' hex digits. Only black is then label 0, the void.
    """
    if values.shape[-1] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
        if alpha.min() != alpha.max():
            raise InputError("the image is partly transparent; save it on a plain background")
    if not palette and (values == values[..., :1]).all():
        return values[..., 0], {}
    red, green, blue = np.moveaxis(np.broadcast_to(values, (*values.shape[:-1], 3)), -1, 0)
    if values.dtype != np.uint8 or (not palette and values.max() < _DARK):
        raise InputError(
            "its three colour channels look like slices, or are not of 8 bits; save the labels in "
            "one channel (in tifffile, with photometric='minisblack')"
        )
    if grey:
        return np.rint(_LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue), {}
    packed = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    present = count_labels(packed)
    if len(present) > max(FEW_LABELS, len(palette)):
        raise InputError(
            f"the image has {len(present)} colours, as if smoothed or once a JPEG; save it with "
            "one colour a phase, or segment it by brightness with `threshold`"
        )
    palette = palette or sorted({0, *present})
    if stray := [colour for colour in present if colour not in palette]:
        raise InputError(
            f"{present[stray[0]]} voxels have the colour {stray[0]:06x}; add it to `colours`"
        )
    labels = np.zeros(packed.shape, np.uint8)
    for colour in present:
        labels[packed == colour] = palette.index(colour)
    return labels, {palette.index(colour): f"{colour:06x}" for colour in present}
