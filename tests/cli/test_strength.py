"""`strength` as its users meet it: the command, its files, its refusals and its notes."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop import InputError, Isotropic, strength
from voxprop.properties import Property

PHASE = "--phase 1:E=70,nu=0.33,yield_stress=0.2,hardening=1"
METAL = {1: Isotropic(70, 0.33, yield_stress=0.2, hardening=1)}


def struts(size, width):
    """A cubic lattice's cell."""
    return ((np.indices((size,) * 3) < width).sum(0) >= 2).astype(np.uint8)


def rows(file):
    with Path(file).open(encoding="utf-8") as text:
        return list(csv.DictReader(text))


def test_the_command_gives_the_curve_as_json_csv_and_pictures(cli, tmp_path):
    np.save("a.npy", cell := np.roll(struts(8, 4), 2, (0, 1, 2)))
    outputs = "--curve a.csv --report a.html --fields a.vti"
    shown, result = cli.json("strength a.npy", *f"{PHASE} {outputs}".split()), strength(cell, METAL)
    assert shown["boundary"] == "periodic" and shown["yield_strength"] == result.yield_strength
    assert (shown["strain"], shown["stress"]) == (result.strain.tolist(), result.stress.tolist())
    assert [float(row["stress"]) for row in rows("a.csv")] == pytest.approx([0, *result.stress])
    page = (tmp_path / "a.html").read_text("utf-8")
    assert all(words in page for words in ("Stress and strain", "Where the solid", "buckles"))
    assert b"plastic_strain" in (tmp_path / "a.vti").read_bytes()
    assert "nothing buckles" in cli.text(f"strength a.npy {PHASE}")


def test_screen_and_studies_get_the_quantities(cli):
    cells = [np.roll(struts(8, width), 2, (0, 1, 2)) for width in (3, 4)]
    for name, cell in zip("ab", cells, strict=True):
        np.save(name, cell)
    expected = [strength(cell, METAL).yield_strength for cell in cells]
    cli.text(
        f"screen . --property strength {PHASE} --objective yield_strength -o both.csv --threads 1"
    )
    ranked = [float(row["yield_strength"]) for row in rows("both.csv")]
    assert ranked == pytest.approx(expected[::-1])
    found = Property.of(strength).label(voxprop.Volume(cells[0]), materials={1: METAL[1].constants})
    assert found.values[found.names.index("yield_strength")] == expected[0]


def test_a_lattice_is_a_cell_unless_it_stands_in_air():
    cell = np.roll(struts(8, 4), 2, (0, 1, 2))
    cropped = np.tile(cell, (3, 3, 3))[:20, :20, :20]
    options = {"strain": 1e-4, "steps": 1}
    assert strength(cropped, METAL, **options).modulus == strength(cell, METAL, **options).modulus
    in_air = voxprop.Volume(np.pad(cropped, [(5, 5), (5, 5), (0, 0)]), 1, "mm")
    pressed = strength(in_air, METAL, outside=0, **options)
    expected = voxprop.compress(in_air, METAL, outside=0, unit="GPa").modulus
    assert pressed.boundary == "platens" and pressed.modulus == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (f"{PHASE} --strain 0.051", "small strains"),
        (f"{PHASE} --strain nan", "small strains"),
        (f"{PHASE} --steps 0", "whole number"),
        (f"{PHASE} --axis xy --boundary platens", "cannot shear"),
        ("--phase 1:E=70,nu=0.33", "yield_stress"),
        (f"{PHASE} --phase 0:C11=168,C12=121,C44=75", "label 0 is of the kind Cubic"),
        (f"{PHASE} --phase 0:K=2,G=0", "label 0 is a fluid"),
    ],
)
def test_what_it_cannot_take_is_refused(cli, options, words):
    np.save("a.npy", struts(8, 4))
    assert words in cli.refusal(f"strength a.npy {options}")


def test_a_2d_image_is_not_pressed_across_its_plane():
    with pytest.raises(InputError, match="2D image"):
        strength(np.ones((4, 4, 1), int), METAL, boundary="platens")


@pytest.mark.parametrize("boundary", ["periodic", "platens"])
def test_loose_layers_carry_nothing(boundary):
    layers = np.ones((4, 4, 1), int) * [1, 1, 0, 1]
    result = strength(layers, METAL, boundary=boundary, mask="none")
    assert not (result.stress.any() or result.modulus) and "carries no z load" in result.notes[-1]
    along = strength(layers, METAL, axis="x", boundary="periodic")
    assert along.yield_strength == pytest.approx(0.75 * 0.202, 1e-3)


def test_a_curve_that_ends_early_has_no_yield_strength():
    result = strength(np.ones((2, 2, 2), int), METAL, strain=0.004)
    assert math.isnan(result.yield_strength) and "larger `strain`" in result.notes[0]


def test_slender_parts_get_a_note_on_buckling():
    """A pinned strut 2 voxels wide and 40 long buckles at a strain of 0.2%."""
    for first, buckles in (0.7, True), (0.03, False):
        phases, options = {1: Isotropic(70, 0.3, yield_stress=first)}, {"strain": 1e-4, "steps": 1}
        lattice = strength(struts(40, 2), phases, boundary="periodic", **options)
        column = strength(np.ones((2, 2, 40), int), phases, boundary="platens", **options)
        assert ("struts would buckle" in lattice.notes[-1]) == buckles
        assert ("specimen would buckle at a strain of 0.21%" in column.notes[-1]) == buckles


def test_a_study_checks_its_own_solids_before_it_reads_the_volumes(cli):
    pytest.importorskip("dvc")
    Path("scans").mkdir()
    line = "init study --volumes scans --property strength"
    assert "yields" in cli.refusal(f"{line} --phase 1:E=70,nu=0.33")
    assert "scans" in cli.refusal(f"{line} {PHASE}")
