"""The user's own modules: which the settings need, and whether Git has them."""

import logging
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime.code import GPU, closure, source

_UNUSED = (GPU, "voxprop.reporting", "matplotlib")  # what the library imports only on request


def needed(paths: Iterable[str], root: Path) -> tuple[list[Path], set[str]]:
    """What some import paths need: the files in a study's folder, and the packages outside it.

    The files are relative to `root`. They include those that one module imports from beside it.
    """
    root = root.resolve()

    def file_of(module: str) -> Path | None:
        """Its source, if it is importable from `root`, and not from a .venv or src/ in there."""
        file, top = source(module), module.partition(".")[0]
        if (
            file
            and file.is_relative_to(root)
            and file.relative_to(root).parts[0]
            in (
                top,
                f"{top}.py",
            )
        ):
            return file.relative_to(root)
        return None

    sys.path.insert(0, str(root))
    try:
        roots = list(paths)
        while True:
            modules, packages = closure(roots, skipped=_UNUSED)
            if not (beside := sorted(filter(file_of, packages))):
                break
            roots += beside
        parents = {name.rsplit(".", n)[0] for name in modules for n in range(name.count(".") + 1)}
        installed = {name.partition(".")[0] for name in modules if not file_of(name)}
        return sorted(filter(None, map(file_of, parents))), packages | installed
    finally:
        sys.path.remove(str(root))


def untracked(params: dict[str, Any], root: Path) -> list[Path]:
    """The files of conf/ and the modules that it names, if Git neither has nor ignores them.

    A DVC experiment holds only what is in Git's index.
    """
    from dulwich.errors import NotGitRepository
    from dulwich.ignore import IgnoreFilterManager
    from dulwich.repo import Repo

    root = root.resolve()
    files = [*root.glob("conf/**/*.yaml"), *map(root.joinpath, needed(_named(params), root)[0])]
    try:
        repository = Repo.discover(root)
    except NotGitRepository:
        return []
    with repository:
        index, ignored = repository.open_index(), IgnoreFilterManager.from_repo(repository)
        names = {file: file.relative_to(repository.path).as_posix() for file in sorted(files)}
        return [
            file.relative_to(root)
            for file, name in names.items()
            if name.encode() not in index and not ignored.is_ignored(name)
        ]


def add_to_git(params: dict[str, Any], root: Path = Path()) -> None:
    """Stage the untracked files that the settings need, as DVC stages dvc.lock."""
    from dulwich import porcelain
    from dulwich.repo import Repo

    if files := untracked(params, root):
        with Repo.discover(root.resolve()) as repository:
            porcelain.add(repository, [root.resolve() / file for file in files])
        logging.getLogger(__name__).info("added to Git: %s", ", ".join(map(str, files)))


def require_in_git(params: dict[str, Any], root: Path) -> None:
    """Refuse an experiment that would lack a file.

    Staging it now would lose it: DVC has stashed the folder, and resets it before restoring it.
    """
    if files := untracked(params, root):
        names = shlex.join(file.as_posix() for file in files)
        raise InputError(f"the experiment would lack untracked files; run `git add {names}`")


def _named(value: Any) -> Iterator[str]:
    """Each import path in the settings."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _named(inner)
    elif isinstance(value, str) and re.fullmatch(r"\w+(\.\w+)*:\w+", value):
        yield value
