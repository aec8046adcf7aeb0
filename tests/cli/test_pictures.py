import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import voxprop
from voxprop.properties.subvolumes import Parts, Sampling
from voxprop.volume.writing import save

PHASES = "--phase 1:E=70,nu=0.3 --phase 2:E=50,nu=0.3"
LABELS = np.random.default_rng(0).integers(1, 3, (24, 24, 1))


def test_the_page_is_self_contained_and_keeps_names_as_text(cli):
    name = "=<img src=x onerror=alert(1)>$a^$&{{7}}.npy"
    np.save(name, LABELS)
    text = cli.text(f"stiffness {PHASES} --report a.html", name)
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(Path("a.html").read_text("utf-8"))
    printed = re.findall(r"-?\d+\.\d{4}\b", text[text.index("\nstiffness") :].split("\n\n")[0])
    assert name in words and len(printed) == 9 and set(printed) <= set(words)
    sources = [value for _, given in tags for key, value in given.items() if key in ("src", "href")]
    assert len(sources) == 5
    assert all(source.startswith("data:image/png;base64,iVBOR") for source in sources)
    assert "script" not in dict(tags)
    assert any("large enough? Yes, for 5%" in word for word in words)


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        ([0.99, 1.01, 1.0, 1.0], "Yes"),
        ([0.8, 1.2, 1.0, 1.0], "Probably not, for E"),
        ([0.9, 0.9, 0.9, 0.9], "Probably not, for E"),
        ([1.0, 1.0, 1.0, np.nan], "Probably not, for E"),
    ],
)
def test_the_verdict_on_the_size(parts, verdict):
    found = [Parts((12, 12, 1), 4, {"E": np.array(parts)})]
    assert Sampling({"E": 1.0}, found).verdict().startswith(verdict)


def test_the_sampling_uncertainty_is_in_the_text_the_json_and_the_table(cli):
    halves = np.repeat([[1, 2], [1, 2]], 12, 0).repeat(12, 1)
    np.save("a.npy", halves)
    line = "conductivity a.npy --phase 1:k=1 --phase 2:k=3 --boundary uniform --threads 1"
    plain = cli.json(line)
    assert plain["uncertainty"]["sampling"] is None and "not measured" in cli.text(line)
    assert plain["uncertainty"]["solver"] == plain["error"]
    found = cli.json(line, "--sampling")
    # The quarters conduct with 1, 1, 3 and 3.
    expected = np.std([1, 1, 3, 3], ddof=1) / found["conductivity"][0][0]
    assert found["sampling_by_quantity"]["K_xx"] == pytest.approx(expected, rel=1e-3)
    assert found["uncertainty"]["sampling"] == max(found["sampling_by_quantity"].values())
    assert "large enough? Probably not" in cli.text(line, "--sampling")
    cli.text(line, "--sampling", "-o", "a.csv")
    (row,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert float(row["sampling_error"]) == pytest.approx(found["uncertainty"]["sampling"])


def test_figures_are_saved_whole_and_name_the_phases(cli):
    np.save("a.npy", np.random.default_rng(0).integers(1, 3, (6, 6, 6)))
    cli.text(
        f"stiffness a.npy {PHASES} --figure sample a.svg --figure fields b.pdf",
        "--figure",
        "fields",
        "c.png",
    )
    assert "label 2: E=50, nu=0.3" in Path("a.svg").read_text("utf-8")
    assert Path("b.pdf").read_bytes().startswith(b"%PDF")
    image = np.asarray(Image.open("c.png").convert("L"))
    assert image.min() < 255 == image[[0, -1]].min() == image[:, [0, -1]].min()


def test_the_fields_are_tensors_in_vtks_order(cli):
    np.save("a.npy", LABELS)
    assert cli.json(f"stiffness a.npy {PHASES} --fields a.vti --load xy")["load"] == "xy"
    assert np.array_equal(voxprop.load("a.vti", dataset="label").labels, LABELS)
    header, _, content = Path("a.vti").read_bytes().partition(b'"raw">\n_')

    def field(name):
        offset = int(re.search(rf'"{name}".*?offset="(\d+)"'.encode(), header)[1])
        return np.frombuffer(content, "<f4", 6 * LABELS.size, offset + 8).reshape(1, 24, 24, 6)

    assert field("stress").mean((0, 1, 2)) == pytest.approx([0, 0, 0, 1, 0, 0], abs=0.01)
    twice_shear = np.where(LABELS.T == 1, 70, 50) / 1.3
    assert np.allclose(field("stress")[..., 3], twice_shear * field("strain")[..., 3], rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--fields a.vti", "input file"),
        ("--report a.pdf", ".html"),
        ("--report nowhere/a.html", "no folder"),
        ("--figure sample a.jpg", ".svg"),
        ("--figure sample b.svg --figure cat c.svg", "choose from sample"),
        ("--load xx", "--fields"),
        ("--fields b.vti --report b.html --scheme augmented-lagrangian", "finite elements"),
    ],
)
def test_pictures_are_refused_before_anything_is_written(cli, options, cause):
    save(LABELS, "a.vti")
    assert cause in cli.refusal(f"stiffness a.vti {PHASES} {options}")
    assert [path.name for path in Path().iterdir()] == ["a.vti"]
