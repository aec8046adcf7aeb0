"""A fingerprint that follows a user's module into the other modules of their project."""

from collections.abc import Iterable

from voxprop.runtime import code


def fingerprint(paths: Iterable[str]) -> dict[str, str]:
    """`code.fingerprint`, with the source of each imported module that no installed package has.

    Such a module, as a file of helpers beside a descriptor, has no version to stand for it.
    """
    paths = list(paths)
    found = code.fingerprint(paths)
    sources = {name: code.source(name) for name, version in found.items() if not version}
    more = [name for name, file in sources.items() if file and file.suffix == ".py"]
    return fingerprint(paths + more) if more else found
