"""The material card: what CalculiX makes of it, and which files it may replace."""

import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

import voxprop
from voxprop.properties.card import write_card

CORNERS = np.array([(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
PAIRS = [(0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)]
needs_calculix = pytest.mark.skipif(not shutil.which("ccx"), reason="needs CalculiX's ccx")


@pytest.fixture(scope="module")
def triclinic():
    rng = np.random.default_rng(0)
    root, alpha = rng.normal(size=(6, 6)), rng.normal(size=(3, 3))
    matrix, alpha = 20 * root @ root.T + 30 * np.eye(6), 1e-5 * (alpha + alpha.T)
    crystal = voxprop.Anisotropic(matrix, alpha=alpha, density=2.5)
    resin = voxprop.Isotropic(30, 0.3, alpha=5e-5, density=1.2)
    return np.tile([0, 1, 1, 1], (2, 2, 1)), {0: resin, 1: crystal}


def stresses_in_calculix(card, material, loads):
    """One element, whose nodes follow each strain while it is heated. In our Voigt order."""
    deck = ["*NODE, NSET=NODES", *(f"{n}, {x}, {y}, {z}" for n, (x, y, z) in enumerate(CORNERS, 1))]
    deck += ["*ELEMENT, TYPE=C3D8, ELSET=ONE", "1, 1, 2, 3, 4, 5, 6, 7, 8"]
    deck += [f"*INCLUDE, INPUT={card.name}", f"*SOLID SECTION, ELSET=ONE, MATERIAL={material}"]
    deck += ["*INITIAL CONDITIONS, TYPE=TEMPERATURE", "NODES, 0."]
    for strain, heating in loads:
        moved = CORNERS @ strain
        deck += ["*STEP", "*STATIC", "*BOUNDARY"]
        deck += [
            f"{n + 1}, {c + 1}, {c + 1}, {moved[n, c]:.9e}" for n, c in product(range(8), range(3))
        ]
        deck += ["*TEMPERATURE", f"NODES, {heating}", "*EL PRINT, ELSET=ONE", "S", "*END STEP"]
    card.with_name("job.inp").write_text("\n".join([*deck, ""]))
    said = subprocess.run(["ccx", "job"], cwd=card.parent, capture_output=True, text=True).stdout
    assert "*ERROR" not in said and "*WARNING reading" not in said, said
    rows = map(str.split, card.with_name("job.dat").read_text().splitlines())
    return np.array([row[2:] for row in rows if row[:2] == ["1", "1"]], float)[
        :, [0, 1, 2, 5, 4, 3]
    ]


@needs_calculix
def test_one_element_in_calculix_gives_the_tensors_back(triclinic, tmp_path):
    result = voxprop.stiffness(*triclinic)
    result.export(card := tmp_path / "laminate.inp")
    units = [(np.outer(*np.eye(3)[[i, j]]) + np.outer(*np.eye(3)[[j, i]])) / 2 for i, j in PAIRS]
    free = 100 * voxprop.expansion(*triclinic).matrix
    loads = [*((1e-3 * unit, 0.0) for unit in units), (free, 100.0), (0 * free, 100.0)]
    *pulled, expanded, held = stresses_in_calculix(card, "LAMINATE_CALCULIX", loads)
    assert abs(result.matrix).min() > 1e-3
    assert 1e3 * np.array(pulled) == pytest.approx(result.matrix, rel=2e-6)  # it prints 7 digits
    assert abs(expanded).max() < 1e-6 * abs(held).max()


def blocks(card):
    """Each keyword line with its numbers."""
    text = "".join(line for line in card.read_text().splitlines(True) if line[:2] != "**")
    parts = (part.partition("\n") for part in text.split("*")[1:])
    return [(key, [*map(float, rest.replace(",", " ").split())]) for key, _, rest in parts]


def test_the_card_has_the_order_of_the_abaqus_manual(tmp_path):
    names = ["11", "22", "33", "23", "13", "12"]
    matrix = np.array([[float("".join(sorted([a, b]))) for a in names] for b in names])
    alpha = np.array([[11, 12, 13], [12, 22, 23], [13, 23, 33.0]])
    write_card(card := tmp_path / "3 plies.inp", matrix, 1.5, alpha, ["a\n*STEP"])
    manual = [1111, 1122, 2222, 1133, 2233, 3333, 1112, 1222, 1233, 1212, 1113]
    manual += [1322, 1333, 1213, 1313, 1123, 2223, 2333, 1223, 1323, 2323]
    common = [("ELASTIC, TYPE=ANISOTROPIC", manual), ("DENSITY", [1.5])]
    assert blocks(card) == [
        ("MATERIAL, NAME=M3_PLIES_CALCULIX", []),
        *common,
        ("EXPANSION, TYPE=ANISO", [11, 22, 33, 12, 13, 23]),
        ("MATERIAL, NAME=M3_PLIES_ABAQUS", []),
        *common,
        ("EXPANSION, TYPE=ANISO", [11, 22, 33, 24, 26, 46]),
    ]


def test_a_card_replaces_only_an_unedited_card(tmp_path):
    result = voxprop.stiffness(np.ones((2, 2, 2), int), {1: voxprop.Isotropic(70, 0.3)})
    result.export(card := tmp_path / "solid.inp")
    result.export(card)
    assert [key for key, _ in blocks(card)] == ["MATERIAL, NAME=SOLID", "ELASTIC, TYPE=ANISOTROPIC"]
    for own in card.read_bytes() + b"*PLASTIC\n", b"*HEADING\n\xb5m\n":
        card.write_bytes(own)
        with pytest.raises(voxprop.InputError, match="no card of voxprop, or was edited"):
            result.export(card)
        assert card.read_bytes() == own and len(list(tmp_path.iterdir())) == 1


def test_a_singular_stiffness_gets_no_card(tmp_path):
    plates = voxprop.stiffness(np.tile([0, 0, 1], (2, 2, 1)), {1: voxprop.Isotropic(70, 0.3)})
    with pytest.raises(voxprop.InputError, match="must be positive definite"):
        plates.export(tmp_path / "plates.inp")
