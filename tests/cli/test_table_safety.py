"""A table replaces only our own of the same kind, and each of its columns has one stated unit."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop import InputError, Volume
from voxprop.prediction import survey
from voxprop.properties.units import common_units, converted
from voxprop.reporting.table import write_table
from voxprop.volume.writing import save

MEASURE = "morphometry cells/um.tif --label 1 --threads 1 -o out.csv"
SCREEN = "screen cells --property morphometry --label 1 --objective thickness_mean -o out.csv"
SIZES = {"none": (1, None), "mm": (0.002, "mm"), "um": (2, "um"), "um2": (3, "um")}


@pytest.fixture
def cells(cli, monkeypatch):
    """One image with the voxel sizes `SIZES`. Files are measured in this process."""
    labels = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(12,) * 3), 1.5) > 0
    Path("cells").mkdir()
    for name, size in SIZES.items():
        save(Volume(labels, *size), Path(f"cells/{name}.tif"))

    def rows(_, function, files, **settings):
        return ((file, {"status": "ok", **function(file, **settings)}) for file in files)

    monkeypatch.setattr("voxprop.properties.batch.Batch.rows", rows)
    return labels


def table():
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return {Path(row["file"]).stem: row for row in csv.DictReader(file)}


def is_kept(cli, line):
    before = Path("out.csv").read_bytes()
    return "out.csv exists" in cli.refusal(line) and Path("out.csv").read_bytes() == before


@pytest.mark.parametrize("line", [MEASURE, SCREEN])
@pytest.mark.parametrize(
    "content",
    [
        b"file,status,strength\na.tif,ok,41.2\n",
        b"rank,file,status,taste\n1,a.tif,ok,good\n",
        b"file,status,checksum\n",
        "file,status\nä.tif,ok\n".encode("utf-16"),
    ],
)
def test_a_user_s_table_is_kept(cli, cells, line, content):
    Path("out.csv").write_bytes(content)
    assert is_kept(cli, line)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("permeability cells/um.tif --label 0 --axis z -o out.csv", MEASURE),
        ("screen cells --property tortuosity --label 0 --objective tau_z -o out.csv", SCREEN),
        (MEASURE, SCREEN),
        (SCREEN, MEASURE),
    ],
)
def test_another_property_s_table_is_kept(cli, cells, first, second):
    cli.text(first)
    assert is_kept(cli, second)
    Path("out.csv").unlink()
    cli.text(second)


@pytest.mark.parametrize("line", [MEASURE, SCREEN])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", ",41.2\n"),
        lambda text: text.replace(",ok,", ",cracked,"),
        lambda text: text + "b.tif,ok,3\n",
    ],
    ids=["column", "cell", "row"],
)
def test_our_table_is_kept_once_it_is_edited(cli, cells, line, edit):
    cli.text(line)
    Path("out.csv").write_text(edit(Path("out.csv").read_text("utf-8")), "utf-8")
    assert is_kept(cli, line)


def test_a_table_that_is_saved_during_the_run_is_kept(tmp_path):
    def rows():
        (tmp_path / "out.csv").write_text("mine")
        yield {"file": "a"}

    with pytest.raises(InputError, match="exists"):
        write_table(tmp_path / "out.csv", "kind", ["file"], rows(), tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_our_table_is_rewritten_with_other_files_and_options_and_without_its_cache(cli, cells):
    shutil.copy("cells/um.tif", odd := '=ä, "b"\n.tif')
    Path("out.csv").touch()
    cli.text("morphometry -o out.csv", odd)
    shutil.rmtree("out.csv.cache", ignore_errors=True)
    cli.text(MEASURE)
    assert list(table()) == ["um"]


def test_features_replace_features_and_no_volume(cli, cells):
    np.savez("scan.npz", labels=cells)
    line = "describe cells/um.tif --descriptor porosity -o"
    assert "holds no features" in cli.refusal(line, "scan.npz")
    assert np.array_equal(voxprop.load("scan.npz").labels, cells)
    assert cli.text(line, "features.npz") == cli.text(line, "features.npz")


def test_lengths_are_converted_and_a_file_without_a_unit_fails(cli, cells):
    found = cli.json("morphometry --label 1 -o out.csv", *(f"cells/{n}.tif" for n in SIZES))
    assert "--voxel-size" in found["failed"].pop("cells/none.tif") and not found["failed"]
    rows, alone = table(), voxprop.morphometry("cells/um.tif", 1)
    for name, value in alone.quantities.items():
        assert float(rows["mm"][name]) == pytest.approx(value, rel=1e-5), name
    assert not rows["none"]["thickness_mean"]
    assert rows["mm"]["units"] == rows["um"]["units"]
    assert "; µm: thickness_mean thickness_sd " in rows["mm"]["units"]
    assert rows["mm"]["units"].endswith("; µm⁻³: connectivity_density")


@pytest.mark.parametrize(("name", "unit"), [("mm", "mm"), ("none", "voxel")])
def test_files_that_agree_keep_their_unit(cli, cells, name, unit):
    cli.text(f"morphometry cells/{name}.tif --label 1 -o out.csv")
    alone = voxprop.morphometry(f"cells/{name}.tif", 1)
    assert float(table()[name]["thickness_mean"]) == pytest.approx(alone.thickness_mean)
    assert f"; {unit}: thickness_mean" in table()[name]["units"]


def test_square_metres_and_square_voxels_share_no_column(cli, cells):
    cli.text("permeability cells/none.tif cells/mm.tif --label 0 --axis z -o out.csv")
    rows = table()
    assert "in voxel², and the table's in m²" in rows["none"]["status"]
    assert (rows["none"]["k_zz"], rows["mm"]["unit"]) == ("", "m²")


def test_screen_ranks_and_limits_in_one_unit(cli, cells):
    thickness = voxprop.morphometry("cells/um.tif", 1).thickness_mean
    found = cli.json(f"{SCREEN} --lowest --where thickness_mean>{0.9 * thickness}")
    rows = table()
    assert list(rows)[2:] == ["um2", "none"] and (found["failed"], found["excluded"]) == (1, 0)
    assert float(rows["mm"]["objective"]) == pytest.approx(thickness, rel=1e-5)
    assert "; µm: thickness_mean" in rows["mm"]["units"]
    assert not rows["none"]["rank"] and "--voxel-size" in rows["none"]["status"]


def test_a_column_that_few_files_have_takes_the_others_unit():
    rows = [{"a": "voxel", "c": "voxel"}, {"a": "mm", "b": "mm"}, {"a": "nm"}, {"a": "nm"}]
    assert common_units(rows) == {"a": "nm", "b": "nm"}
    with pytest.raises(InputError, match="µm⁻², and the table's in µm⁻³"):
        converted({"a": 1.0}, {"a": "µm⁻²"}, {"a": "µm⁻³"})  # a 2D image among 3D ones


def test_a_volume_is_measured_in_the_unit_of_a_study(cells):
    um, mm, none = (Volume(cells, *SIZES[name]) for name in ("um", "mm", "none"))
    found = survey.in_unit_of(survey.facts(um), mm)
    assert (found.voxel_size, found.unit) == (pytest.approx((2, 2, 2)), "µm")
    found = survey.in_unit_of(survey.facts(none), mm)
    assert (found.voxel_size, found.unit) == ((1, 1, 1), None)
    with pytest.raises(InputError, match="no unit"):
        survey.in_unit_of(survey.facts(um), none)


@pytest.mark.parametrize(
    "output",
    [
        "--report a.html",
        "--fields a.vti",
        *(f"--figure fields a.{k}" for k in ("png", "pdf", "svg")),
    ],
)
def test_a_page_a_figure_or_fields_replace_only_their_like(cli, cells, output):
    line, file = f"tortuosity cells/um.tif --label 1 --axis x {output}", Path(output.split()[-1])
    if file.suffix == ".vti":
        save(cells, file)
    else:
        file.write_text("A year's work with voxprop")
    before = file.read_bytes()
    assert "no such output of voxprop" in cli.refusal(line)
    assert file.read_bytes() == before
    file.unlink()
    assert cli.text(line) == cli.text(line)


def test_a_design_keeps_a_file_of_its_name(cli):
    Path("part.stl").write_text("solid mine")
    line = "design --phase 1:E=70,nu=0.33 --objective E_z --where solid_fraction<=0.4 -o part.stl"
    assert "--overwrite" in cli.refusal(line)
    assert Path("part.stl").read_text() == "solid mine"
