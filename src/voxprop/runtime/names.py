"""Stable names for voxprop's own models, descriptors, generators and the like.

Code moves, so settings and saved files say `model.catboost` and not where that class is. Each
package lists its names in a `names.toml`. A user's own code goes by its import path,
`package.module:name`.
"""

import tomllib
from functools import cache
from pathlib import Path

from voxprop.errors import InputError

_PACKAGE = Path(__file__).parents[1]


@cache
def stable_names() -> dict[str, str]:
    """The import path of each stable name."""
    files = [*_PACKAGE.glob("*/names.toml"), *_PACKAGE.glob("*/*/names.toml")]
    return {name: path for file in sorted(files) for name, path in _table(file).items()}


def import_path(name: str) -> str:
    """Where the code of a stable name is. An import path is returned as it is."""
    if ":" in name:
        return name
    if name not in stable_names():
        kind = name.partition(".")[0]
        alike = ", ".join(known for known in stable_names() if known.startswith(f"{kind}."))
        own = "an import path such as package.module:name"
        raise InputError(f"{name} names nothing; give {own}" + (alike and f", or one of {alike}"))
    return stable_names()[name]


def property_path(name: str) -> str:
    """The stable name of one of voxprop's properties, or a user's `module:function` as it is."""
    known = [key.removeprefix("property.") for key in stable_names() if key.startswith("property.")]
    if name not in known and ":" not in name:
        raise InputError(
            f"there is no property {name!r}; choose one of {', '.join(known)}, or give your own "
            "as module:function"
        )
    return name if ":" in name else f"property.{name}"


def from_version_1(path: str) -> str:
    """The stable name of what format version 1 called `path`. A user's own path stays."""
    return _table(Path(__file__).with_name("version_1.toml")).get(path, path)


@cache
def _table(file: Path) -> dict[str, str]:
    return tomllib.loads(file.read_text(encoding="utf-8"))
