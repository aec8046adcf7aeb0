"""The files of one result: its HTML page, its figures, and its fields for ParaView."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from voxprop.properties import Result
from voxprop.runtime.files import replacing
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
            part = stack.enter_context(replacing(file))
            result.plot(name).savefig(part, format=file.suffix[1:].lower(), dpi=200)
        if page:
            from voxprop.reporting.sections import result_page  # loads matplotlib

            content = result_page(result).encode(errors="backslashreplace")
            stack.enter_context(replacing(page)).write_bytes(content)
