"""Zeolite frameworks from a folder of CIF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxprop.errors import InputError
from voxprop.structures.sampling import require_whole, stream
from voxprop.structures.struts import bonds

if TYPE_CHECKING:
    import gemmi

CUTOFF = 4.0
"""Silicon atoms within this distance, in ångström, are neighbours."""
Net = tuple[np.ndarray, np.ndarray]  # the two ends of each bond


@contextmanager
def chosen(folder: str | Path | None, seed: int, index: int) -> Iterator[Net | None]:
    """The net of framework `index`; an InputError raised while it is in use names its file.

    Frameworks with orthogonal cells come in an order shuffled by the seed, so that none is used
    twice before all have been used once. Without a folder there is no net.
    """
    if folder is None:
        yield None
        return
    require_whole("index", index, 0)
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of CIF files")
    files = sorted(
        path
        for path in Path(folder).iterdir()
        if path.suffix.lower() == ".cif" and not path.name.startswith(".")
    )
    files = [path for path in files if _is_orthogonal(path.resolve(), path.stat().st_mtime_ns)]
    if not files:
        raise InputError(f"{folder}: no .cif file here has an orthogonal cell; add one that has")
    path = files[stream("frameworks", seed, 0).permutation(len(files))[index % len(files)]]
    net = silicon_net(path)
    try:
        yield net
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def silicon_net(path: Path) -> Net:
    """The two ends of every bond between silicon neighbours, in fractional coordinates."""
    crystal = _read(path)
    atoms = crystal.get_all_unit_cell_sites()
    sites = np.array([atom.fract.tolist() for atom in atoms if atom.element.name == "Si"]) % 1
    if len(sites) and np.isfinite(sites).all():
        first, second, cells = bonds(sites, CUTOFF, np.array(crystal.cell.parameters[:3]))
        if len(first):
            return sites[first], sites[second] + cells
    raise InputError(
        f"{path}: no silicon atoms lie within {CUTOFF:g} Å of each other; "
        "give the tetrahedral sites as Si, or take the file out of the folder"
    )


@cache
def _is_orthogonal(path: Path, modified: int) -> bool:
    """`modified` is part of the key, so that a file is read again once it changes."""
    return bool(np.allclose(_read(path).cell.parameters[3:], 90, rtol=0, atol=0.01))


def _read(path: Path) -> "gemmi.SmallStructure":
    import gemmi

    remedy = "repair the file or take it out of the folder"
    try:
        crystal = gemmi.read_small_structure(str(path))
    except IndexError:
        raise InputError(f"{path}: it holds no data block; {remedy}") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: not a readable CIF file ({error}); {remedy}") from None
    if not crystal.cell.is_crystal():
        raise InputError(f"{path}: it gives no unit cell; {remedy}")
    return crystal
