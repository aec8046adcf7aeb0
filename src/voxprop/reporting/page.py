"""One HTML page that needs no other file, no script and no network."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import jinja2
from matplotlib.figure import Figure

from voxprop.properties.display import Table

VERSION = 1


@dataclass(frozen=True)
class Section:
    """All of it is plain text."""

    title: str
    text: str = ""
    figure: Figure | None = None
    tables: Sequence[Table] = ()
    verdict: str = ""
    notes: Sequence[str] = ()


def page(title: str, subject: str, sections: Sequence[Section]) -> str:
    facts = {"title": title, "subject": subject, "program": version("voxprop"), "format": VERSION}
    return _template("page.html").render(sections=sections, **facts)


def fragment(sections: Sequence[Section]) -> str:
    """The sections without a page or a style around them."""
    return _template("sections.html").render(sections=sections)


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("voxprop.reporting", ""), autoescape=True, trim_blocks=True
    )
    templates.filters["png"] = _png
    return templates.get_template(name)


def _png(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return base64.b64encode(content.getvalue()).decode()
