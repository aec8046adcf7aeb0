"""NumPy's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.stored import Stored


def read(path: Path) -> Stored:
    """Map the file, which allocates nothing and never unpickles."""
    try:
        with np.errstate(over="ignore"):  # the product of a damaged header's sizes
            values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError, TypeError) as error:
        raise InputError(
            f"the file is truncated or is no .npy array of numbers ({error}); "
            "copy it again, or save the labels with numpy.save"
        ) from None
    if extra := path.stat().st_size - values.offset - values.nbytes:
        raise InputError(f"{extra} bytes follow the array; save one array a file with numpy.save")
    return Stored(values, "xyz")
