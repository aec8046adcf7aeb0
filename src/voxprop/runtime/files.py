"""Outputs that appear whole or not at all, and never in place of an input."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from voxprop.errors import InputError


def check_target(target: Path, suffixes: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot or must not be written."""
    if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{target}: this is the input file; write to another")
    if target.suffix.lower() not in suffixes or target.is_dir():
        raise InputError(
            f"{target}: cannot write this; name a file ending in {', '.join(suffixes)}"
        )
    if not target.parent.is_dir():
        raise InputError(f"{target}: there is no folder {target.parent}; create it first")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the target's place if the block ends without an error."""
    with TemporaryDirectory(prefix=".voxprop-", dir=target.parent) as scratch:
        yield Path(scratch, "part")
        Path(scratch, "part").replace(target)


def as_cell(value: object) -> object:
    """A CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return f"{value:.7g}" if isinstance(value, float) else value
