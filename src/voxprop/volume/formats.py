"""Which reader takes which file, and which files of a folder are volumes."""

import errno
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

from voxprop.errors import InputError
from voxprop.volume.stored import Choices, Stored

READERS = {
    **dict.fromkeys([".npy", ".npz"], "npy"),
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".png", ".bmp"], "slices"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
    ".mat": "matlab",
    **dict.fromkeys([".nrrd", ".nhdr"], "nrrd"),
    **dict.fromkeys([".mha", ".mhd"], "metaimage"),
    ".vti": "vti",
    ".zip": "folders",
    ".raw": "raw",
}
"""For each extension, the module of this package whose `opened(path, choices)` gives a Stored."""
MODULES = tuple(f"{__package__}.{name}" for name in dict.fromkeys(READERS.values()))
"""Their import paths. They are imported by these names, so a fingerprint must be given them."""
SLICES = (".tif", ".tiff", ".png", ".bmp")
_HEADERS = (".nhdr", ".mhd")


def opened(path: Path, choices: Choices) -> AbstractContextManager[Stored]:
    size, name = path.stat().st_size, READERS.get(path.suffix.lower())
    if path.is_dir():
        return _reader("folders").opened(path, choices)
    if not path.is_file():
        raise InputError("this is no plain file; give a file or a folder of slices")
    if size == 0:
        raise InputError("the file is empty; copy or export it again")
    if name is None and choices.shape is None:
        raise InputError(
            f"the extension is not known; give a file that ends in {', '.join(READERS)}, "
            "or --shape to read it as raw"
        )
    if name not in (None, "raw", "folders") and (choices.shape, choices.dtype) != (None, None):
        raise InputError("this file states its own shape and type; drop --shape and --dtype")
    return _reader(name or "raw").opened(path, choices)


def damage(path: Path, error: Exception) -> str:
    """The cause and the remedy, when the system or a decoder has failed on a file."""
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return "the file cannot be mapped under this limit on memory; raise `ulimit -v`"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}; check the path and its permissions"
    return (
        f"the file is truncated, damaged or no {path.suffix.lower()} file "
        f"({type(error).__name__}: {str(error)[:200]}); copy or export it again"
    )


def is_hidden(name: str) -> bool:
    """What file managers leave behind under the name of an image."""
    return name.startswith(".") or name == "__MACOSX"


def files_of(path: Path) -> list[Path]:
    """Every file that reading `path` may open."""
    if path.is_dir():
        return [f for f in _entries(path) if f.suffix.lower() in READERS and f.is_file()]
    if path.suffix.lower() in _HEADERS:
        with suppress(Exception):  # reading the volume will say what is wrong with its header
            return [path, _reader(READERS[path.suffix.lower()]).values_file(path)]
    return [path]


def volume_files(folder: Path) -> list[Path]:
    """A folder's files of a known format, less those that hold the values of a header."""
    files = [f for f in _entries(folder) if f.suffix.lower() in READERS and not f.is_dir()]
    detached = {part for file in files for part in files_of(file) if part != file}
    return [file for file in files if file not in detached]


def volumes_in(folder: Path, nested: bool = False) -> list[Path]:
    """Its volume files and its folders of slices; if `nested`, those of its other folders too."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give the folder that holds the structures")
    if not (found := _volumes(folder, nested)):
        raise InputError(
            f"{folder} holds no volume; give it folders of slices, or files that end in "
            + ", ".join(READERS)
        )
    return sorted(found)


def _volumes(folder: Path, nested: bool) -> list[Path]:
    found = volume_files(folder)
    for inner in filter(Path.is_dir, _entries(folder)):
        files = volume_files(inner)
        images = [file for file in files if file.suffix.lower() in SLICES]
        if 2 * len(images) > len(files) and not (nested and _reader("slices").is_stack(images[0])):
            found.append(inner)
        elif nested and not inner.is_symlink():
            found += _volumes(inner, nested)
    return found


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))


def _reader(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")
