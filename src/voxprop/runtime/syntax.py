"""What a module's source says: its imports, and a hash that leaves out the words of its messages.

A message is a literal of two words or more that stands, itself, in one of these places:

- as an argument of the exception in a `raise`, or of a class whose name ends in `Error`;
- as the first argument of an `Option`, which is its help;
- under a name that ends in one of `ERRORS` or `NOTES`: assigned, appended or passed by keyword to
  it, or given to or returned by a function of that name.

A literal anywhere else is hashed, as is any call inside a message. So that no message can decide a
number, voxprop never compares or searches a text under one of those names.
"""

import ast
import hashlib
import importlib.util
from collections.abc import Iterator
from functools import cache

RAISED = frozenset({"raise statement", "require_memory"})
ERRORS = RAISED | {"cause", "hint", "message", "remedy"}
NOTES = frozenset(
    {"caption", "cautions", "convention", "estimators", "help", "note", "notes", "summary", "title"}
)


@cache
def tree_hash(text: bytes, ignored: frozenset[str]) -> str:
    """A hash of the syntax tree, without docstrings and the messages in the `ignored` places."""
    tree = _Unworded(ignored).visit(ast.parse(text))
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16]


@cache
def reads_messages(text: bytes) -> bool:
    """Whether a module may act on a note, or on a caught error other than by raising."""
    nodes = list(ast.walk(ast.parse(text)))
    raised = {part for node in nodes if isinstance(node, ast.Raise) for part in ast.walk(node)}
    caught = {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
    telling = {"exc_info", "exception", "format_exc"}
    return any(
        (isinstance(node, ast.Name) and node.id in caught | telling)
        or (isinstance(node, ast.Attribute) and node.attr.lower() in NOTES | telling)
        or (isinstance(node, ast.Constant) and node.value in NOTES)
        for node in nodes
        if node not in raised
    )


@cache
def imports(text: bytes, package: str, own: frozenset[str]) -> list[tuple[str, bool]]:
    """Each import as `module` or `module:name`, and whether it is deferred to a function."""
    tree, found = ast.parse(text), []
    for node, deferred in _statements(tree):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found += [(f"{base}:{alias.name}", deferred) for alias in node.names]
        elif isinstance(node, ast.Import):
            found += [(path, deferred) for alias in node.names for path in _used(alias, tree, own)]
    return found


def _statements(node: ast.AST, deferred: bool = False) -> Iterator[tuple[ast.AST, bool]]:
    skips = isinstance(node, ast.If) and _is_for_types(node)
    for child in getattr(node, "orelse", ()) if skips else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child, deferred
            yield from _statements(child, deferred or isinstance(child, ast.FunctionDef))


def _used(alias: ast.alias, tree: ast.AST, own: frozenset[str]) -> list[str]:
    """What a module takes from `import a` or `import a.b`: the attributes of `a` that it uses."""
    top = alias.name.partition(".")[0]
    if top not in own:
        return [alias.name]
    bound, module = (alias.asname, alias.name) if alias.asname else (top, top)
    nodes = list(ast.walk(tree))
    taken = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    uses = [taken.get(n, "*") for n in nodes if isinstance(n, ast.Name) and n.id == bound]
    whole = [alias.name] if module != alias.name or not uses else [f"{module}:__name__"]
    return whole + [f"{module}:{name}" for name in uses]


def _is_for_types(node: ast.If) -> bool:
    return ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")


class _Unworded(ast.NodeTransformer):
    """Drops docstrings and `if TYPE_CHECKING` blocks, and blanks messages."""

    def __init__(self, places: frozenset[str]) -> None:
        self._places, self._function = places, ""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if _is_for_types(node) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._function = self._function, node.name
        self.generic_visit(node)
        self._function = outer
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Raise(exc=ast.Call() as call) if self._is_place("raise statement"):
                call.args = [_blank(argument) for argument in call.args]
            case ast.Call(ast.Name(kind)) if kind.endswith("Error") and self._is_place("message"):
                node.args = [_blank(argument) for argument in node.args]
            case ast.Call(ast.Name("Option"), [first, *_]) if self._is_place("help"):
                node.args[0] = _blank(first)
            case ast.Call(func=ast.Attribute(name, "append" | "extend") | name):
                if self._is_place(name):
                    node.args = [_blank(argument) for argument in node.args]
            case ast.Return(value) | ast.Yield(value) if value and self._is_place(self._function):
                node.value = _blank(value)
            case (
                ast.Assign([target], value)
                | ast.AnnAssign(target, _, value)
                | ast.AugAssign(target, _, value)
                | ast.keyword(target, value)
            ) if value and self._is_place(target):
                node.value = _blank(value)
        return super().generic_visit(node)

    def _is_place(self, name: ast.AST | str | None) -> bool:
        word = name if isinstance(name, str) else getattr(name, "id", getattr(name, "attr", ""))
        return any(f"_{word.lower()}".endswith(f"_{place}") for place in self._places)


def _blank(node: ast.expr) -> ast.expr:
    """An expression without the words that make up its value."""
    match node:
        case ast.Constant(str(text)) if len(text.split()) > 1:
            return ast.Constant(b"")  # bytes, which a second pass leaves alone
        case ast.JoinedStr(parts) if any(" " in str(_literal(part)) for part in parts):
            values = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            active = {ast.dump(v) for v in values if any(map(_has_effect, ast.walk(v)))}
            return ast.Constant("".join(sorted(active)).encode())
        case ast.Tuple() | ast.List():
            node.elts = [_blank(item) for item in node.elts]
        case ast.Dict():
            node.values = [_blank(item) for item in node.values]
        case ast.IfExp():
            node.body, node.orelse = _blank(node.body), _blank(node.orelse)
        case ast.BinOp(op=ast.Add()):
            node.left, node.right = _blank(node.left), _blank(node.right)
    return node


def _literal(part: ast.expr) -> object:
    return part.value if isinstance(part, ast.Constant) else ""


def _has_effect(node: ast.AST) -> bool:
    return isinstance(node, ast.Call | ast.NamedExpr | ast.Yield | ast.Await)
