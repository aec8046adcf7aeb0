"""The user's table, as spreadsheets save it, against the files of a folder."""

import numpy as np
import openpyxl
import pytest

from voxprop.errors import InputError
from voxprop.pipeline.own.columns import measured
from voxprop.pipeline.own.inventory import inventory
from voxprop.pipeline.schema import OwnDataset
from voxprop.prediction.table import Sheet, matched, plain_name

CLEAN = "file,specimen,E (GPa),k\na.npy,s1,1.5,-2e3\nb.npy,s1,1.234,7\nc.npy,s2,30,0.25\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace(",npy", ".npy")


@pytest.fixture
def read(tmp_path):
    for name in ("scans/a.npy", "scans/b.npy", "scans/c.npy", "scans/Thumbs.db", "other/c.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("unread")

    def run(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        dataset = OwnDataset(folder="scans", labeller=None, table="t.csv", **options)
        return inventory(dataset, ["E_GPa", "k"], tmp_path)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Results, 2024\n" + CLEAN,
        "Sample,batch 7,,\n" + CLEAN,
        "sep=;\nFile;;;\n\n" + GERMAN,
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.upper(),
        "k,E (GPa),Specimen ID,file\n0.25,30,s2,c.npy\n-2e3,1.5,s1,a.npy\n7,1.234,s1,b.npy",
        CLEAN.replace(".npy", "").replace("-", "−"),
        CLEAN.replace("a.npy", "D:\\lab\\scans\\a.npy").replace("c.npy", "scans/c.npy"),
        CLEAN.replace("1.5", '"1,5"').replace("1.234", '"1,234"').replace("0.25", '"0,25"'),
        "k,E (GPa),specimen,file\n0.25,30,s2,c.npy\n-2e3,1.5,s1,a.npy\n7,1.234,S1,b.npy",
    ],
)
def test_every_form_gives_the_same(read, text):
    found = read(text)
    assert (found.files, found.groups) == (["a.npy", "b.npy", "c.npy"], ["s1", "s1", "s2"])
    assert np.array_equal(found.values, [[1.5, -2000], [1.234, 7], [30, 0.25]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "d.npy,s3,1,1", r"line 5 \('d.npy'\) has no file"),
        (CLEAN.replace("c.npy", "other/c.npy"), "line 4 .* has no file"),
        (CLEAN.replace("b.npy,s1,1.234,7\n", ""), "'b.npy' has no row"),
        (CLEAN.replace("30", "<0.1"), "line 4, column E_GPa, has '<0.1'"),
        ("file,E (GPa),k\na,1,\nb,2,\nc,3,n/a", "column k is empty"),
        (CLEAN.replace("30", "1e999"), "plain number"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has more cells"),
        (GERMAN.replace("1,234", "1.234"), "line 3.*thousands"),
        (CLEAN.replace(",", ";").replace("1.5", "2").replace("0.25", "3"), "`decimal`"),
        (CLEAN.replace("s2", ""), "line 4 has no specimen"),
        (CLEAN.replace("file", "scan"), "`file_column`"),
        (CLEAN.replace(",k", ",q"), "no column k"),
        (CLEAN.replace("specimen", "k"), "2 columns"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_what_is_unclear_is_named(read, text, cause):
    with pytest.raises(InputError, match=f"t.csv: .*{cause}"):
        read(text)


def test_the_options_settle_it(read):
    text = "scan;E (GPa);k;K\na;1.234;1;2\nb;2;3;4\nd;5;6;7"
    found = read(text, file_column="Scan", decimal=".", skip_unmatched=True)
    assert found.values.tolist() == [[1.234, 1], [2, 3]]
    assert found.left_out == ["line 4 ('d') has no file", "'c.npy' has no row"]


def test_a_row_of_another_folder_does_not_serve_a_file_of_the_same_name(tmp_path):
    for name in ("scans/dry/1.npy", "scans/wet/1.npy", "scans/dry/2.npy", "scans/wet/2.npy"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("unread")

    def lines(text):
        (table := tmp_path / "t.csv").write_text(f"file,T\n{text}")
        return matched(Sheet.read(table), ["1.npy", "2.npy"], tmp_path / "scans/wet")[0]

    assert lines("dry/1.npy,1\nwet/1.npy,2\ndry/2.npy,3") == {"1.npy": [3]}
    assert lines("D:/lab/wet/1,1\n./wet/1,2\n1,3") == {"1.npy": [2, 3, 4]}
    with pytest.raises(InputError, match="lines 2 and 3 name different folders"):
        lines("D:/lab/dry/1,1\nD:/lab/wet/1,2")


def test_the_cache_of_a_table_among_the_volumes_holds_none_of_them(read, tmp_path):
    (kept := tmp_path / "scans/predicted.CSV.cache/v1/row").mkdir(parents=True)
    (kept / "0a.npz").write_text("unread")
    assert read(CLEAN).files == ["a.npy", "b.npy", "c.npy"]


def test_titles_become_plain_names():
    titles = ["σ max (N/mm²)", "=HYPERLINK(1)", "c_XX_yz", "C_yz_xz", "Porosität", "d (µm)"]
    expected = ["sigma_max_N_mm2", "HYPERLINK_1", "C14", "C45", "Porositat", "d_mu_m"]
    assert list(map(plain_name, titles)) == expected


def test_a_volume_may_have_several_rows_and_a_target_blank_cells(read):
    text = "file,T,E (GPa),k\nb,1,2,\na,2,N/A,3\nc,3,,\nb,4,5,6"
    found = read(text, features=["t"])
    assert found.files == found.groups == ["a.npy", "b.npy", "b.npy"]
    assert np.array_equal(found.values, [[np.nan, 3], [2, np.nan], [5, 6]], equal_nan=True)
    assert found.features.tolist() == [[2], [1], [4]]
    assert found.left_out == ["line 4 ('c.npy') has no value"]
    with pytest.raises(InputError, match="line 3, column T, has ''"):
        read(text.replace("a,2", "a,"), features=["T"])
    with pytest.raises(InputError, match="k is a target and a feature"):
        read(text, features=["k"])


def test_a_workbook_gives_what_its_csv_gives(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the tests"])
    sheet = book.create_sheet("Results")
    rows = [["a.npy", "s1", 1.5, -2e3], ["b.npy", None, 1.234, "7"], ["c.npy", "s2", 30, "0,25"]]
    for row in (["Series 3"], [], ["file", "specimen", "E (GPa)", "k"], *rows):
        sheet.append(row)
    sheet.merge_cells("B4:B5")

    def from_book(**options):
        book.save(tmp_path / "t.xlsx")
        dataset = OwnDataset(folder="scans", labeller=None, table="t.xlsx", **options)
        found = inventory(dataset, ["E_GPa", "k"], tmp_path)
        return found.groups, found.values.tolist()

    assert from_book() == (read(CLEAN).groups, read(CLEAN).values.tolist())
    book.copy_worksheet(sheet)["C4"] = 9
    with pytest.raises(InputError, match=r"sheets Results, Results Copy list files; .*`sheet`"):
        from_book()
    assert from_book(sheet="Results Copy")[1][0] == [9, -2000]
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="no readable"):
        Sheet.read(tmp_path / "t.xlsx")


MEASURED = [3.1 * n for n in range(12)]


@pytest.mark.parametrize(
    ("title", "cells", "verdict"),
    [
        ("Euler number", MEASURED, "target"),
        ("Refractive index", MEASURED, "target"),
        ("Sample No", MEASURED, "identifier"),
        ("Pellet ID", MEASURED, "identifier"),
        ("Unnamed: 0", MEASURED, "identifier"),
        ("Probe", range(112, 100, -1), "identifier"),
        ("Hardness", 12 * [""], "empty"),
        ("Porosity", 12 * ["35%"], "no plain numbers"),
        ("Voxel", 12 * [2], "constant"),
        ("Hardness", [1, 2.5, *10 * [""]], "only 2 specimens"),
        ("Temperature (°C)", MEASURED, "unclear"),
        ("T (K)", MEASURED, "unclear"),
        ("Binder", 4 * [1, 2, 5], "unclear"),
    ],
)
def test_only_measured_columns_are_targets(tmp_path, title, cells, verdict):
    rows = [f"{number}.npy,{cell}" for number, cell in enumerate(cells)]
    (tmp_path / "t.csv").write_text("\n".join([f"file,{title}", *rows]), encoding="utf-8")
    sheet, name = Sheet.read(tmp_path / "t.csv"), plain_name(title)
    arguments = sheet, list(sheet.rows), rows, ["file"]
    if verdict == "unclear":
        with pytest.raises(InputError, match=f'`feature="{name}"`.*`target`'):
            measured(*arguments)
    elif verdict == "target":
        assert measured(*arguments) == ([name], {})
    else:
        targets, unused = measured(*arguments)
        assert not targets and verdict in unused[name]
