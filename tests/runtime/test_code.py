import importlib
import importlib.metadata

import pytest

from voxprop.errors import InputError
from voxprop.runtime.code import fingerprint, resolve

FILES = {
    "__init__.py": "from lab import unrelated",
    "root.py": '''"""Doc."""
import math
from typing import TYPE_CHECKING
import yaml
from . import direct
if TYPE_CHECKING:
    from lab import typed
def compute():
    from lab.deep import NAME
''',
    "direct.py": "import lab.root\nA = 1",
    "deep/__init__.py": "from .inner import NAME",
    "deep/inner.py": "NAME = 1",
    "typed.py": "B = 1",
    "unrelated.py": "C = 1",
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "lab" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "lab" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    return tmp_path / "lab"


def test_closure_follows_relative_nested_and_cyclic_imports(lab):
    found = fingerprint(["lab.root:compute"])
    assert set(found) == {"lab.root", "lab.direct", "lab.deep", "lab.deep.inner", "yaml"}
    assert found["yaml"] == importlib.metadata.version("PyYAML")


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("deep/inner.py", "1", "2", True),
        ("direct.py", "1", "1.0", True),
        ("root.py", "Doc.", "Other words.", False),
        ("direct.py", "A = 1", "A  =  1  # comment", False),
        ("unrelated.py", "1", "2", False),
        ("typed.py", "1", "2", False),
    ],
)
def test_only_edits_that_can_change_a_result_count(lab, file, old, new, changes):
    before = fingerprint(["lab.root"])
    (lab / file).write_text(FILES[file].replace(old, new))
    assert (fingerprint(["lab.root"]) != before) == changes


@pytest.mark.parametrize("path", ["voxprop.nothing:f", "voxprop.errors:f", "voxprop.errors", ":f"])
def test_a_wrong_import_path_is_named(path):
    with pytest.raises(InputError, match="names nothing"):
        resolve(path)
