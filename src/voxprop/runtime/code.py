"""Objects named by import path, and a fingerprint of the code behind them."""

import ast
import hashlib
import importlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime.names import import_path, stable_names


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
    """What decides the behaviour of the named modules, read from their source.

    This is the static closure of their import statements, those in functions included. A module of
    voxprop or of a named module's own package maps to a hash of its syntax tree, so comments,
    docstrings and layout do not count. Any other package maps to its installed version. Modules
    imported by a computed name, and data files, are not seen.
    """
    pending = [stable_names().get(path, path).partition(":")[0] for path in paths]
    if missing := [module for module in pending if source(module) is None]:
        raise InputError(f"there is no module {missing[0]}; correct its import path")
    own = {"voxprop", *(module.partition(".")[0] for module in pending)}
    found: dict[str, str] = {}
    while pending:
        module = pending.pop()
        top = module.partition(".")[0]
        if top not in own:
            if top not in sys.stdlib_module_names:
                found[top] = _version(top)
        elif module not in found and (file := source(module)):
            found[module], imported = _read(module, file.name == "__init__.py", file.read_bytes())
            pending.extend(imported)
    return dict(sorted(found.items()))


@cache
def _read(module: str, is_package: bool, text: bytes) -> tuple[str, tuple[str, ...]]:
    """The hash of a module's syntax tree, and the modules that it imports."""
    tree = _Executed().visit(ast.parse(text))
    package = module if is_package else module.rpartition(".")[0]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], tuple(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{base}.{alias.name}"
                yield submodule if source(submodule) else base


class _Executed(ast.NodeTransformer):
    """Drops what has no effect at run time: docstrings and `if TYPE_CHECKING` blocks."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if ast.unparse(node.test).endswith("TYPE_CHECKING") else node


@cache
def _version(package: str) -> str:
    return " ".join(sorted({importlib.metadata.version(d) for d in _providers().get(package, ())}))


_providers = cache(importlib.metadata.packages_distributions)
