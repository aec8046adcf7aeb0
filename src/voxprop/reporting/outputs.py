"""The files of one result: its HTML page, and its fields for ParaView."""

from contextlib import ExitStack
from pathlib import Path

from voxprop.properties import Result
from voxprop.runtime.files import replacing
from voxprop.runtime.progress import Progress
from voxprop.volume.writing import write_vti

PAGE, FIELDS = (".html", ".htm"), (".vti",)


def write(
    result: Result, page: Path | None, fields: Path | None = None, progress: Progress | None = None
) -> None:
    """Write the files that are named: both, or neither."""
    with ExitStack() as stack:
        if fields:
            write_vti(stack.enter_context(replacing(fields)), result.volume, result.voxel_fields())
        if page:
            from voxprop.reporting.sections import result_page  # loads matplotlib

            content = result_page(result, progress).encode(errors="backslashreplace")
            stack.enter_context(replacing(page)).write_bytes(content)
