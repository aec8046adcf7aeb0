"""The files of one result: its HTML page, its figures, and its fields for ParaView."""

import io
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from voxprop.properties import Result
from voxprop.runtime.files import MARK, replacing
from voxprop.volume.writing import write_vti

PAGE, FIELDS, FIGURE = (".html", ".htm"), (".vti",), (".svg", ".pdf", ".png")


def write(
    result: Result,
    page: Path | None,
    fields: Path | None = None,
    figures: Mapping[Path, str] | None = None,
) -> None:
    """Write the files that are named: all, or none. `figures` has each file's figure by name."""
    with ExitStack() as stack:
        if fields:
            write_vti(stack.enter_context(replacing(fields)), result.volume, result.voxel_fields())
        for file, name in (figures or {}).items():
            stack.enter_context(replacing(file)).write_bytes(figure_bytes(result.plot(name), file))
        if page:
            from voxprop.reporting.sections import result_page  # loads matplotlib

            content = result_page(result).encode(errors="backslashreplace")
            stack.enter_context(replacing(page)).write_bytes(content)


def figure_bytes(figure: Any, file: Path, dpi: int = 200) -> bytes:
    """In the format that the file's name gives."""
    content, metadata = io.BytesIO(), {"Creator": MARK}
    figure.savefig(content, format=file.suffix[1:].lower(), dpi=dpi, metadata=metadata)
    return content.getvalue()
