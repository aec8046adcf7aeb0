import ast
import importlib
import importlib.metadata

import pytest

from voxprop.errors import InputError
from voxprop.runtime import code, syntax
from voxprop.runtime.code import GPU, fingerprint, resolve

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


SOLVER = "voxprop.properties.stiffness"


@pytest.fixture
def with_solver(tmp_path, monkeypatch):
    """The fingerprint of some paths, as if the stiffness module had this source."""
    file, source = tmp_path / "stiffness.py", code.source
    monkeypatch.setattr(code, "source", lambda name: file if name == SOLVER else source(name))

    def found(text, *paths):
        file.write_text(text)
        return fingerprint([SOLVER, *paths])

    return found


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ('raise InputError("the OLD words")', False),
        ('raise InputError(f"{OLD} voxels" + (" are few" if few else " are OLD"))', False),
        ('remedy = f"give {n} OLD voxels"', False),
        ('require_memory(shape, 8, "take an OLD part")', False),
        ('notes.append(f"It is OLD along {axis}.")', False),
        ('def _percolation_notes():\n return (*others, "An OLD crack.")', False),
        ('Option(help="the OLD tolerance")', False),
        ('Option("the OLD tolerance", float)', False),
        ('def broke(): return BreakdownError("the OLD words")', False),
        ('Option("the tolerance", str, ("an OLD choice",))', True),
        ('if OLD: raise InputError("the words")', True),
        ('raise OLD("the words")', True),
        ('raise InputError(f"after {OLD.pop()} steps")', True),
        ('require_memory(shape, OLD, "take a part")', True),
        ('hint = "OLD"', True),
        ('note = "a b" if kind == "an OLD kind" else ""', True),
        ('notes = {"an OLD key": "a b"}', True),
        ('edges = header["space OLD directions"]', True),
        ('np.einsum("ij, OLD -> ik", a, b)', True),
        ('keynote = "the OLD words"', True),
        ('def notes():\n def key(): return "the OLD words"', True),
        ("if not TYPE_CHECKING: OLD", True),
    ],
)
def test_messages_do_not_count_and_all_else_does(with_solver, text, counts):
    assert (with_solver(text) != with_solver(text.replace("OLD", "NEW"))) == counts


@pytest.mark.parametrize(
    ("user", "counts"),
    [
        ("try: f()\nexcept ValueError as e: raise KeyError(f'no {e}') from e", False),
        ("try: f()\nexcept ValueError as e: blocked = 'OLD' in str(e)", True),
        ("blocked = 'OLD' in f().notes[0]", True),
        ("blocked = 'OLD' in f().to_dict()['notes'][0]", True),
    ],
)
def test_messages_count_once_a_users_code_reads_them(lab, with_solver, user, counts):
    (lab / "user.py").write_text(user)
    text = 'notes = ["the OLD words"]\nraise InputError("the OLD words")'
    before, after = (with_solver(t, "lab.user") for t in (text, text.replace("OLD", "NEW")))
    assert (before != after) == counts


def test_of_a_users_words_only_those_raised_are_messages(lab):
    def found(text):
        (lab / "user.py").write_text(text)
        return fingerprint(["lab.user"])

    assert found("raise ValueError('a b')") == found("raise ValueError('c d')")
    assert found("hint = 'a b'") != found("hint = 'c d'")


def test_voxprop_decides_nothing_by_a_message():
    places = syntax.ERRORS | syntax.NOTES
    for file in code.source("voxprop").parent.rglob("*.py"):
        if not code._is_library(f"voxprop.{file.parent.name}"):
            continue
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot):
                for side in node.left, *node.comparators:
                    name = getattr(side, "id", getattr(side, "attr", ""))
                    is_table = file.name == "syntax.py"
                    assert is_table or name.lower().split("_")[-1] not in places, (file, name)


def test_display_code_counts_only_for_what_imports_it_itself(lab, with_solver):
    text = "notes = ['a b']\ndef plot():\n import matplotlib\n import voxprop.reporting.parity"
    display = {"matplotlib", "voxprop.reporting.parity"}
    assert not display & set(with_solver(text))
    (lab / "section.py").write_text("def write():\n import voxprop.reporting")
    assert display <= set(before := with_solver(text, "lab.section"))
    assert with_solver(text.replace("a b", "c d"), "lab.section") != before


def test_gpu_code_counts_only_where_a_device_is_asked_for(lab):
    (lab / "user.py").write_text(f"from {SOLVER} import stiffness\nstiffness(v, device='cuda')")
    assert not any(name.startswith(GPU) for name in fingerprint([SOLVER]))
    assert f"{GPU}.elasticity.grid" in fingerprint([SOLVER, GPU])
    assert f"{GPU}.elasticity.grid" in fingerprint(["lab.user"])


@pytest.mark.parametrize(
    ("user", "followed"),
    [
        ("from lab import B", {"lab.typed"}),
        ("import lab\nlab.B", {"lab.typed"}),
        ("import lab as l\nl.C", {"lab.unrelated"}),
        ("import lab.deep\nlab.B", {"lab.typed"}),
        ("import lab\ngetattr(lab, name)", {"lab.typed", "lab.unrelated"}),
    ],
)
def test_a_lazy_package_is_followed_through_its_stub(lab, user, followed):
    (lab / "__init__.py").write_text("import lazy_loader")
    (lab / "__init__.pyi").write_text("from .typed import B as B\nfrom .unrelated import C")
    (lab / "user.py").write_text(user)
    assert set(fingerprint(["lab.user"])) & {"lab.typed", "lab.unrelated"} == followed
    assert "lab.typed" in fingerprint(["lab:B"])


def test_a_stable_name_stands_for_its_code():
    assert "voxprop.descriptors.fabric" in fingerprint(["descriptor.fabric"])
