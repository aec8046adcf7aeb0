"""Objects named by import path, and a fingerprint of the code behind them."""

import hashlib
import importlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime import syntax
from voxprop.runtime.names import import_path, stable_names

GPU = "voxprop.physics.gpu"
_DISPLAY = ("voxprop.reporting", "matplotlib")
# The packages that write reports and files of text, so that their words are results.
_WRITERS = ("voxprop.reporting", "voxprop.pipeline", "voxprop.studies", "voxprop.cli")


def resolve(path: str) -> Any:
    """The object that a stable name, or `package.module:name`, names."""
    module, _, name = import_path(path).partition(":")
    if source(module) is None or not hasattr(loaded := importlib.import_module(module), name):
        raise InputError(f"{path} names nothing; give an import path such as package.module:name")
    return getattr(loaded, name)


def source(module: str) -> Path | None:
    """The source file of a module, found without importing it or its packages."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top) if top else None
    if spec is None or spec.origin is None:
        return None
    if not rest:
        return Path(spec.origin)
    stem = Path(spec.origin).parent.joinpath(*rest)
    return next((f for f in (stem / "__init__.py", stem.with_suffix(".py")) if f.is_file()), None)


def fingerprint(paths: Iterable[str]) -> dict[str, str]:
    """What decides the numbers that the named code computes, read from its source.

    Parameters
    ----------
    paths
        Stable names, import paths `package.module:name`, or modules.

    Returns
    -------
    dict
        The static closure of their imports, through the stubs of lazy packages too. A module of
        voxprop or of a named module's own package maps to a hash of its syntax tree, any other
        package to its installed version, and a stable name to its import path. A module's Jinja
        template, `name.jinja` beside `name.py`, maps to a hash of its bytes.

    Notes
    -----
    Every edit counts, except to:

    - comments, docstrings, layout and `if TYPE_CHECKING` blocks;
    - the words of error messages, and of voxprop's notes and help texts, as `runtime.syntax`
      defines them. All words count once a user's module reads a caught error or a note;
    - the solvers' GPU code, unless `GPU` is among the paths (see `device_code`) or a
      user's module mentions a `device`;
    - `voxprop.reporting` and matplotlib, where a result imports them inside a method to display
      itself. Once other code imports `voxprop.reporting`, those and the notes count.

    Modules imported by a computed name, and other data files, are not seen.
    """
    paths = list(paths)
    names = {path: stable_names()[path] for path in paths if path in stable_names()}
    roots = [names.get(path, path) for path in paths]
    if missing := [root for root in roots if source(root.partition(":")[0]) is None]:
        raise InputError(f"there is no module {missing[0].split(':')[0]}; correct its import path")
    modules, packages = closure(roots, skipped=(GPU, *_DISPLAY))
    users = [text for name, text in modules.items() if not _within(name, "voxprop")]
    on_device = GPU in roots or any(b"device" in text for text in users)
    displays = any(_within(name, "voxprop.reporting") for name in modules)
    reads_messages = any(map(syntax.reads_messages, users))
    if on_device or displays:
        skipped = (() if on_device else (GPU,)) + (() if displays else _DISPLAY)
        modules, packages = closure(roots, skipped)

    def ignored(module: str) -> frozenset[str]:
        if reads_messages:
            return frozenset()
        if not _is_library(module):
            return syntax.RAISED
        return syntax.ERRORS if displays else syntax.ERRORS | syntax.NOTES

    found = {name: syntax.tree_hash(text, ignored(name)) for name, text in modules.items()}
    for name in modules:
        if (file := source(name)) and (template := file.with_suffix(".jinja")).is_file():
            found[f"{name}:template"] = hashlib.sha256(template.read_bytes()).hexdigest()
    return dict(sorted((found | names | {name: _version(name) for name in packages}).items()))


def device_code(options: Mapping[str, Any]) -> list[str]:
    """What to add to the paths of `fingerprint` for a call with these options."""
    return [] if options.get("device") in (None, "cpu") else [GPU]


def closure(roots: list[str], skipped: tuple[str, ...]) -> tuple[dict[str, bytes], set[str]]:
    """The source of each own module that the roots import, and the names of the other packages.

    Imports of the `skipped` packages are left out where the library defers them to a function.
    """
    own = {"voxprop", *(root.partition(":")[0].partition(".")[0] for root in roots)}
    located = cache(source)  # for this call alone, as files come and go
    homes = cache(lambda path: [*_homes(path, own, located)])
    pending = [home for root in roots for home in homes(root)]
    modules: dict[str, bytes] = {}
    packages = set()
    while pending:
        module = pending.pop()
        if (top := module.partition(".")[0]) not in own:
            packages.add(top)
        elif module not in modules and (file := located(module)):
            text = file.read_bytes()
            modules[module] = b"\n".join([text, _stub(file)])
            package = module if file.stem == "__init__" else module.rpartition(".")[0]
            for path, deferred in syntax.imports(text, package, frozenset(own)):
                left_out = skipped if deferred and _is_library(module) else ()
                pending.extend(home for home in homes(path) if not _within(home, *left_out))
    return modules, packages - sys.stdlib_module_names


def _homes(path: str, own: set[str], located: Callable[[str], Path | None]) -> Iterator[str]:
    """The modules behind `module:name`, or behind all that `module` offers."""
    module, _, name = path.partition(":")
    file = located(module) if module.partition(".")[0] in own else None
    yield f"{module}.{name}" if file and name and located(f"{module}.{name}") else module
    for offered, _ in syntax.imports(_stub(file), module, frozenset(own)) if file else ():
        if offered != path and name in ("", "*", offered.partition(":")[2]):
            yield from (module, *_homes(offered, own, located))


def _stub(file: Path) -> bytes:
    """The imports that `lazy_loader` makes for a package."""
    stub = file.with_suffix(".pyi")
    return stub.read_bytes() if file.stem == "__init__" and stub.is_file() else b""


def _within(module: str, *packages: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def _is_library(module: str) -> bool:
    return _within(module, "voxprop") and not _within(module, *_WRITERS)


@cache
def _version(package: str) -> str:
    return " ".join(sorted({importlib.metadata.version(d) for d in _providers().get(package, ())}))


_providers = cache(importlib.metadata.packages_distributions)
