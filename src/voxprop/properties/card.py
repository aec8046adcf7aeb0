"""A material card for Abaqus and CalculiX."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.tensors import MANDEL
from voxprop.physics.scan import measured_axes
from voxprop.properties.expansion import expansion, without_alpha
from voxprop.runtime.files import check_target, replacing

_ORDER = [0, 1, 2, 5, 4, 3]  # theirs is 11, 22, 33, 12, 13, 23
_MARK = "** Written by voxprop, checksum "


def check_card(file: Path) -> None:
    """A card may replace an earlier one that nobody has edited, and no other input deck."""
    check_target(file, (".inp",))
    if file.exists() and file.stat().st_size:
        with file.open(encoding="ascii", errors="replace") as old:
            is_ours = old.readline(100) == _first_line(old.read(2**16))
        if not is_ours:
            raise InputError(
                f"{file} exists, and is no card of voxprop, or was edited; give another name, or "
                "delete it"
            )


def export(result: Any, file: Path) -> None:
    """With the density and the expansion if each solid has its own. The expansion takes a solve."""
    check_card(file)
    values = np.linalg.eigvalsh(result.matrix * MANDEL)
    if values[0] <= 1e-9 * values[-1]:
        raise InputError(
            "some strains meet no stiffness, and a card must be positive definite; give the void a "
            "small stiffness in `phases`, or leave out `export`"
        )
    remarks = [f"The effective material of {Path(result.origin.file or 'an image').name}."]
    remarks += [f"Its axes 1, 2 and 3 are x, y and z, and the boundary was {result.boundary}."]
    if len(measured_axes(result.shape)) < 3:
        remarks += ["The image is 2D, and stands for the prism that has it as its section."]
    alpha, asked = None, result.origin.options
    if not without_alpha(result.phases):
        options = {keyword: asked[keyword] for keyword in ("element", "tol", "threads", "device")}
        alpha = expansion(result.volume, result.phases, boundary=result.boundary, **options).matrix
    write_card(file, result.matrix, result.quantities.get("density"), alpha, remarks)


def write_card(
    file: Path,
    stiffness: np.ndarray,
    density: float | None,
    alpha: np.ndarray | None,
    remarks: Sequence[str],
) -> None:
    """The material is named after the file. `remarks` become comments.

    `stiffness` is in our Voigt order, and `alpha` is a 3 × 3 tensor.
    """
    name = re.sub(r"[^A-Z0-9]+", "_", file.stem.upper()).strip("_")[:60]
    name = name if name[:1].isalpha() else f"M{name}"
    lines = [f"** {ascii(text)[1:-1][:200]}" for text in remarks]
    lines += [
        "** All numbers are in the units of the phases' constants, which must be the model's."
    ]
    by_columns = stiffness[np.ix_(_ORDER, _ORDER)][np.tril_indices(6)]
    common = ["*ELASTIC, TYPE=ANISOTROPIC", *_rows(by_columns)]
    common += ["*DENSITY", *_rows([density])] if density else []
    if alpha is None:
        lines += [f"*MATERIAL, NAME={name}", *common]
    else:
        lines += [
            "** Abaqus reads the expansion's shear as engineering strain, CalculiX as a tensor's."
        ]
        normal, shear = alpha.diagonal(), alpha[np.triu_indices(3, 1)]
        for program, factor in ("CALCULIX", 1), ("ABAQUS", 2):
            lines += [f"*MATERIAL, NAME={name}_{program}", *common]
            lines += ["*EXPANSION, TYPE=ANISO", *_rows([*normal, *factor * shear])]
    text = "\n".join([*lines, ""])
    with replacing(file) as part:
        part.write_text(_first_line(text) + text, "ascii")
        check_card(file)  # it may have been edited during the solve


def _rows(numbers: Sequence[float] | np.ndarray) -> list[str]:
    """Eight numbers a line, each within the 20 characters that CalculiX reads."""
    cells = [f"{number:z.8e}" for number in numbers]
    return [", ".join(cells[at : at + 8]) for at in range(0, len(cells), 8)]


def _first_line(rest: str) -> str:
    return f"{_MARK}{zlib.crc32(rest.encode()):08x}\n"
