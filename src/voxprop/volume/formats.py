"""Which reader takes which file, and which files of a folder are volumes."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from os import PathLike
from pathlib import Path, PurePath
from types import ModuleType

from voxprop.errors import InputError
from voxprop.volume.stored import Choices, Stored

READERS = {
    **dict.fromkeys([".npy", ".npz"], "npy"),
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".png", ".bmp", ".jpg", ".jpeg"], "slices"),
    **dict.fromkeys([".dcm", ".dicom", ".ima"], "dicom"),
    **dict.fromkeys([".nii", ".nii.gz", ".hdr"], "nifti"),
    ".aim": "scanco",
    ".isq": "isq",
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
    ".dream3d": "dream3d",
    ".zarr": "zarr",
    ".mat": "matlab",
    **dict.fromkeys([".nrrd", ".nhdr"], "nrrd"),
    **dict.fromkeys([".mha", ".mhd"], "metaimage"),
    ".vti": "vti",
    ".vtk": "legacy_vtk",
    **dict.fromkeys([".mrc", ".map"], "mrc"),
    ".am": "amira",
    **dict.fromkeys([".stl", ".obj"], "meshes"),
    ".zip": "folders",
    **dict.fromkeys([".raw", ".raw.gz"], "raw"),
}
"""For each extension, the module of `readers` whose `opened(path, choices)` gives a Stored."""
MODULES = tuple(f"{__package__}.readers.{name}" for name in dict.fromkeys(READERS.values()))
"""Their import paths. They are imported by these names, so a fingerprint must be given them."""
SLICES = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")
ZARR_HEADERS = ("zarr.json", ".zarray", ".zgroup")

_HEADERS = (".nhdr", ".mhd", ".hdr")
_ANALYZE = {size.to_bytes(4, order) for size in (348, 540) for order in ("little", "big")}
"""How the header of an Analyze or NIfTI pair starts. Other programs write .hdr files too."""
_BESIDE = (".jpg", ".jpeg", ".stl", ".obj")
"""Photographs and surface models often lie beside a scan. They count only where they are alone."""
_IN_EXTRA = ("py_aimio", "tensorstore", "vtkmodules")


def extension(path: PurePath) -> str:
    """In lower case, and with two parts where that makes a known one, as in .nii.gz."""
    name = path.name.lower().partition(";")[0]  # a Scanco scanner's files end in a version, as ;1
    double = "".join(PurePath(name).suffixes[-2:])
    return double if double in READERS else PurePath(name).suffix


def format_of(path: Path) -> str | None:
    """The reader's name. DICOM files, which often have no extension, are known by their content."""
    if path.is_dir():
        return "zarr" if any((path / name).is_file() for name in ZARR_HEADERS) else "folders"
    if extension(path) == ".hdr" and _start(path)[:4] not in _ANALYZE:
        return None
    if name := READERS.get(extension(path)):
        return name
    return "dicom" if path.name.upper() != "DICOMDIR" and starts_as_dicom(path) else None


def starts_as_dicom(path: Path) -> bool:
    """By the word after the preamble or, without one, by a first tag and the standard's prefix."""
    start = _start(path)
    bare = start[:2] in (b"\2\0", b"\x08\0") and b"1.2.840.10008." in start
    return bare or start[128:132] == b"DICM"


def _start(path: Path) -> bytes:
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(512)
    return b""


def opened(path: Path, choices: Choices) -> AbstractContextManager[Stored]:
    size, name = path.stat().st_size, format_of(path)
    if not (path.is_dir() or path.is_file()):
        raise InputError("this is no plain file; give a file or a folder of slices")
    if size == 0 and path.is_file():
        raise InputError("the file is empty; copy or export it again")
    if name is None and choices.shape is None:
        if header := _header_of(path):
            return opened(header, choices)
        if extension(path) == ".hdr":
            raise InputError("it is no Analyze or NIfTI header; give its values' file and `shape`")
        kind = f"the extension {path.suffix} is not known" if path.suffix else "it has no extension"
        raise InputError(f"{kind}; give a file that ends in {', '.join(READERS)}")
    if name not in (None, "raw", "folders") and (choices.shape, choices.dtype) != (None, None):
        raise InputError("this file states its own shape and type; drop `shape` and `dtype`")
    if name not in ("meshes", "folders") and choices.size is not None:
        raise InputError(
            "`size` is for a mesh, and this image has its voxels; drop it, or use `bin`"
        )
    if name not in ("meshes", "folders") and choices.cell is not None:
        raise InputError("`cell` is for a mesh, and this is an image; drop it, or use `crop`")
    return reader(name or "raw").opened(path, choices)


def _header_of(path: Path) -> Path | None:
    """The .hdr file of an .img file, if they are a pair."""
    header = path.with_suffix(".HDR" if path.suffix.isupper() else ".hdr")
    return header if extension(path) == ".img" and format_of(header) else None


def reader(name: str) -> ModuleType:
    try:
        return import_module(f"{__package__}.readers.{name}")
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # a library that was built for another NumPy, say
        raise ImportError(f"{type(error).__name__}: {error}") from error


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn whatever fails in reading a file into a refusal that names it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: the image does not fit in memory; save a part of it") from None
    except Exception as error:  # each of the many decoders fails in its own way
        raise InputError(f"{path}: {failure(Path(path), error)}") from None


def failure(path: Path, error: Exception) -> str:
    """The cause and the remedy, when the system, an import or a decoder has failed on a file."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ImportError):
        cause = cause.__cause__
    if cause or "requires the 'imagecodecs' package" in str(error):
        if (getattr(cause, "name", None) or "").partition(".")[0] in _IN_EXTRA:
            return (
                f"this format needs the extra `formats` ({cause}); pip install 'voxprop[formats]'"
            )
        return (
            f"a library that reads this format cannot be imported ({str(cause or error)[:200]}); "
            "install voxprop again, in a new environment"
        )
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return "the file cannot be mapped under this limit on memory; raise `ulimit -v`"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}; check the path and its permissions"
    return (
        f"the file is truncated, damaged or no {extension(path) or 'image'} file "
        f"({type(error).__name__}: {str(error)[:200]}); copy or export it again"
    )


def is_hidden(name: str) -> bool:
    """What file managers leave behind under the name of an image."""
    return name.startswith(".") or name == "__MACOSX"


def files_of(path: Path) -> list[Path]:
    """Every file that reading `path` may open."""
    if format_of(path) == "zarr":
        return sorted(file for file in path.rglob("*") if file.is_file())
    if path.is_dir():
        found = [f for f in _entries(path) if f.is_file() and (format_of(f) or is_log(f))]
        return list(dict.fromkeys(part for file in found for part in files_of(file)))
    if extension(path) in _HEADERS:
        with suppress(Exception):  # reading the volume will say what is wrong with its header
            return [path, reader(READERS[extension(path)]).values_file(path)]
    return [path, header] if (header := _header_of(path)) else [path]


def is_log(path: PurePath) -> bool:
    """A scanner's log may hold the voxel size of the slices beside it."""
    return extension(path) == ".log"


def volume_files(folder: Path) -> list[Path]:
    """A folder's files of a known format, less those that hold the values of a header."""
    files = [f for f in _entries(folder) if not f.is_dir() and format_of(f)]
    headers = [file for file in files if extension(file) in _HEADERS]
    detached = {part for file in headers for part in files_of(file) if part != file}
    return [file for file in files if file not in detached]


def without_extras(files: Iterable[Path]) -> list[Path]:
    """Less JPEG pictures and meshes, if there is anything else."""
    files = list(files)
    return [file for file in files if extension(file) not in _BESIDE or file.is_dir()] or files


def volumes_in(folder: Path, nested: bool = False) -> list[Path]:
    """Its volume files, folders of slices and Zarr stores; if `nested`, its other folders' too."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give the folder that holds the structures")
    dicom = [file for file in volume_files(folder) if format_of(file) == "dicom"]
    if format_of(folder) == "zarr" or (len(dicom) > 1 and not is_stack(dicom[0])):
        raise InputError(
            f"{folder} is itself one volume, a {'DICOM series' if dicom else 'Zarr store'}; "
            "give the folder that holds it"
        )
    if not (found := without_extras(_volumes(folder, nested))):
        raise InputError(
            f"{folder} holds no volume; give it folders of slices, or files that end in "
            + ", ".join(READERS)
        )
    return sorted(found)


def is_slice(file: Path) -> bool:
    """Whether files of this format can be the slices of a folder."""
    return extension(file) in SLICES or format_of(file) == "dicom"


def is_stack(file: Path) -> bool:
    """Whether a file of a format for slices holds several."""
    with suppress(Exception):  # reading it will say what is wrong
        name = format_of(file)
        return name in ("tiff", "dicom") and reader(name).is_stack(file)
    return False


def _volumes(folder: Path, nested: bool) -> list[Path]:
    found = volume_files(folder)
    for inner in filter(Path.is_dir, _entries(folder)):
        if format_of(inner) == "zarr":
            found.append(inner)
            continue
        files = without_extras(volume_files(inner))
        images = list(filter(is_slice, files))
        if 2 * len(images) > len(files) and not (nested and is_stack(images[0])):
            found.append(inner)
        elif nested and not inner.is_symlink():
            found += _volumes(inner, nested)
    return found


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
