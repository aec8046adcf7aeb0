"""The manual's links, and its agreement with the public names and options."""

import argparse
import dataclasses
import inspect
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest
import yaml

import voxprop
from voxprop.cli import COMMANDS, _parser

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
API = (ROOT / "docs/api.md").read_text("utf-8")


def prose(page):
    return re.sub(r"^ *```.*?```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_and_anchor_resolves():
    others = ROOT / "CHANGELOG.md", *ROOT.glob("benchmarks/*.md")
    broken = [
        f"{page.name} to {file.name}#{anchor}"
        for page in (*PAGES, *others, *ROOT.glob("reports/*/*/report.md"))
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert not set(PAGES[1:]) - {file for file, _ in links(PAGES[0])}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_option(command):
    assert f"`voxprop {command}" in (ROOT / "docs/commands.md").read_text("utf-8")
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    # The descriptors' options are listed by their names in Python.
    manual += prose(ROOT / "docs/descriptors.md").replace("_", "-").replace("`", " --")
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", manual))
    (commands,) = (
        a for a in _parser(command)._actions if isinstance(a, argparse._SubParsersAction)
    )
    flags = [action.option_strings for action in commands.choices[command]._actions]
    assert not [each for each in flags if each and not named.intersection(each)]


def signature(name):
    """As the page writes it: no annotations, but the result's type."""
    found = inspect.signature(pkgutil.resolve_name(f"voxprop:{name}"), eval_str=False)
    parameters = [p.replace(annotation=p.empty) for p in found.parameters.values()]
    text = str(inspect.Signature(parameters)).replace("'", '"').replace("<factory>", "{}")
    result = getattr(found.return_annotation, "__name__", found.return_annotation)
    return name + re.sub(r"\w*Path\(.*?\)", "...", text) + (f" -> {result}" if result else "")


def shown_signatures():
    lines = re.sub(r"\n +", " ", "".join(re.findall(r"```text\n(.*?)```", API, re.S))).splitlines()
    return {line.partition("(")[0]: line for line in lines}


def shown_attributes():
    """By class, the names in the first column of its table."""
    return {
        name: set(re.findall(r"`(\w+)", "".join(row.split("|")[1] for row in rows.splitlines())))
        for name, rows in re.findall(r"^\| `(\w+)` \| content \|\n((?:\|.*\n)+)", API, re.M)
    }


def test_the_api_page_has_every_public_name():
    errors = {name for name in voxprop.__all__ if name.endswith("Error") and f"`{name}`" in API}
    assert not set(voxprop.__all__) - {*shown_signatures(), *shown_attributes(), *errors}
    for path in re.findall(r"`(voxprop\.[\w.]+)`", API):
        assert callable(pkgutil.resolve_name(path))


def test_the_api_page_has_the_true_signatures():
    shown = shown_signatures()
    assert shown == {name: signature(name) for name in shown}


def test_the_api_page_has_every_attribute_of_a_result():
    public = [getattr(voxprop, name) for name in voxprop.__all__]
    results = [inspect.signature(f).return_annotation for f in filter(inspect.isfunction, public)]
    kinds = {*filter(dataclasses.is_dataclass, (*public, *results))} - {voxprop.Objective}

    def attributes(kind):
        names = {name for name in (*kind.__dataclass_fields__, *vars(kind)) if name[0] != "_"}
        shared = kind is not voxprop.Result and issubclass(kind, voxprop.Result)
        return names - attributes(voxprop.Result) if shared else names

    shown = shown_attributes()
    shown["Result"] |= set(re.findall(r"`(\w+)\(\)`", prose(ROOT / "docs/extending.md")))
    assert shown == {kind.__name__: attributes(kind) for kind in kinds}


def test_the_citation_agrees_with_the_package_and_the_manual():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert [citation[key] for key in ("title", "version", "license")] == [
        project[key] for key in ("name", "version", "license")
    ]
    methods = " ".join((ROOT / "docs/methods.md").read_text("utf-8").lower().split())
    titles = [paper["title"].lower().replace(" –", ":") for paper in citation["references"]]
    assert len(titles) == 3 and all(f'"{title}"' in methods for title in titles)
