"""One HTML page that needs no other file, no script and no network."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import jinja2
from matplotlib.figure import Figure

VERSION = 1


@dataclass(frozen=True)
class Section:
    """All of it is plain text. The first row of `table` is its header."""

    title: str
    text: str = ""
    figure: Figure | None = None
    table: Sequence[Sequence[str]] = ()
    verbatim: str = ""


def page(title: str, subject: str, sections: Sequence[Section]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("voxprop.reporting", ""), autoescape=True, trim_blocks=True
    )
    templates.filters["png"] = _png
    return templates.get_template("page.html").render(
        title=title, subject=subject, sections=sections, program=version("voxprop"), format=VERSION
    )


def _png(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return base64.b64encode(content.getvalue()).decode()
