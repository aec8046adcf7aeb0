"""A report's words, from the Jinja template beside the module that computes its figures.

`claims.py` has `claims.jinja`, which `runtime.code.fingerprint` counts with the module. A template
is a list of named blocks of Markdown. An indented line continues the one before it.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import jinja2

from voxprop.pipeline.report.findings import Claim, Finding, details, first_folds, listed, overview
from voxprop.pipeline.report.results import markdown, rounded

_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
_JINJA.filters.update(
    code=lambda name: f"`{name}`",
    details=details,
    fmt=format,
    listed=listed,
    overview=overview,
    rounded=rounded,
)
_JINJA.globals.update(
    first_folds=first_folds, table=markdown, header=lambda *names: markdown(names, [])
)


class Prose:
    """The template of the module in `file`. Each of its blocks sees the `constants`."""

    def __init__(self, file: str, **constants: object) -> None:
        self._file, self._constants = Path(file).with_suffix(".jinja"), constants

    @cached_property
    def _template(self) -> jinja2.Template:
        return _JINJA.from_string(re.sub(r"\n +", " ", self._file.read_text("utf-8")))

    def __call__(self, block: str, /, **values: object) -> str:
        """The Markdown of a block. A name without a value raises `jinja2.UndefinedError`."""
        context = self._template.new_context(self._constants | values)
        return re.sub(r"\n{3,}", "\n\n", "".join(self._template.blocks[block](context))).strip()

    def claim(self, block: str, findings: Sequence[Finding], /, **values: object) -> Claim:
        """From a block of two lines: the statement, and what completes "It holds if"."""
        statement, rule = self(block, **values).splitlines()
        return Claim(statement, rule, findings)
