import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from voxprop.errors import ConvergenceError
from voxprop.physics.elasticity.materials import VOID, Isotropic
from voxprop.properties.elastic_tensor import matrix_table
from voxprop.properties.stiffness import ELASTIC
from voxprop.reporting.text import table_text

CASES = Path(__file__).parents[1] / "cases"
SOLID = "--phase 1:E=70,nu=0.33 --threads 1"
ALUMINIUM = Isotropic(70, 0.33)


def printed_matrix(text):
    lines = text[text.index("stiffness") :].splitlines()
    factor = float(lines[0].partition("times")[2] or 1)
    return factor * np.array([line.split()[1:] for line in lines[2:8]], float)


def test_options_reach_the_solver(cli):
    case = json.loads((CASES / "stiffness.json").read_text())["three_phase_stretched"]
    phases = " ".join(f"--phase {n}:E={m['E']},nu={m['nu']}" for n, m in case["phases"].items())
    line = f"stiffness {phases} --voxel-size 1,1.5,2.5 --element hex8 --boundary periodic"
    record = cli.json(line, "--tol", 1e-5, "--threads", 1, CASES / "three_phase_stretched.npy")
    difference = np.subtract(record["stiffness"], case["stiffness"])
    assert np.linalg.norm(difference) < 1e-4 * np.linalg.norm(case["stiffness"])
    assert (record["boundary"], record["element"]) == ("periodic", "hex8")
    assert record["error"] <= 1e-5


def test_all_solid_gives_the_solids_own_tensor(cli):
    np.save("a.npy", np.ones((4, 5, 6), bool))
    record = cli.json(f"stiffness a.npy {SOLID}")
    np.testing.assert_allclose(record["stiffness"], ALUMINIUM.matrix, rtol=1e-12, atol=1e-12)
    assert record["engineering_constants"]["E_z"] == pytest.approx(70)
    text = cli.text(f"stiffness a.npy {SOLID}")
    np.testing.assert_allclose(printed_matrix(text), ALUMINIUM.matrix, atol=5e-4)
    for part in ("x 4, y 5, z 6", "periodic (chosen by auto)", "engineering shear", "nu_xy   0.33"):
        assert part in text


@pytest.mark.parametrize(("label", "phase"), [(0, SOLID), (3, "--phase 3:void")])
def test_all_void_gives_zero(cli, label, phase):
    np.save("a.npy", np.full((4, 5, 6), label))
    record = cli.json(f"stiffness a.npy {phase}")
    assert not np.any(record["stiffness"])
    assert not any(record["percolates"].values())
    assert not printed_matrix(cli.text(f"stiffness a.npy {phase}")).any()


def test_a_cracked_scan_has_no_stiffness_across_the_crack(cli):
    labels = np.load(CASES / "crop_dense.npy")[:24, :24, :24]
    labels[:, 11] = 0
    np.save("a.npy", labels)
    record = cli.json(f"stiffness a.npy {SOLID}")
    matrix = np.array(record["stiffness"])
    assert record["boundary"] == "mixed"
    assert record["percolates"] == {"x": True, "y": False, "z": True}
    assert not matrix[[1, 3, 5]].any()
    assert min(matrix[0, 0], matrix[2, 2]) > 1
    assert record["notes"]
    text = cli.text(f"stiffness a.npy {SOLID}")
    assert all(note in text for note in record["notes"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"short.npy {SOLID}", "truncated"),
        (f"short.tif {SOLID}", "truncated"),
        (f"a.raw --shape 6,6,7 {SOLID}", "216 bytes"),
        (f"two.npy {SOLID}", "label 2"),
        (f"nan.npy {SOLID}", "NaN"),
        (f"a.npy {SOLID} --tol 0", "tol"),
        (f"a.npy {SOLID} --tol nan", "tol"),
        (f"a.npy {SOLID} --phase 1:void", "twice"),
        ("a.npy --phase 1:E=-70,nu=0.3", "E=-70 is no"),
        ("a.npy --phase 1:E=nan,nu=0.3", "E=nan is no"),
        ("a.npy --phase 1:E=70,nu=0.5", "nu=0.5 is no"),
        ("a.npy --phase 1:E=70", "1:E=70,nu=0.33"),
        ("a.npy --phase 1:E=70,nu=0,33", "plain numbers"),
        ("a.npy --phase 1:E=70GPa,nu=0.3", "plain numbers"),
        ("a.npy --phase 1:E=7,E=70,nu=0.3", "plain numbers"),
        ("a.npy --phase E=70,nu=0.3", "a label"),
    ],
)
def test_bad_input_gets_one_line_with_the_file_and_the_cause(cli, line, cause):
    labels = np.ones((6, 6, 6), np.uint8)
    np.save("a.npy", labels)
    np.save("two.npy", 2 * labels)
    np.save("nan.npy", labels * np.nan)
    labels.tofile("a.raw")
    tifffile.imwrite("a.tif", labels, metadata=None)
    for kind in ("npy", "tif"):
        Path(f"short.{kind}").write_bytes(Path(f"a.{kind}").read_bytes()[:-200])
    message = cli.refusal(f"stiffness {line} --json")
    assert message.startswith(f"voxprop: {line.split()[0]}: ")
    assert cause in message


def test_no_convergence_has_status_one(cli, monkeypatch):
    def fail(*args, **options):
        raise ConvergenceError("no convergence; raise `tol`")

    monkeypatch.setattr("voxprop.physics.elasticity.homogenisation.homogenise", fail)
    np.save("a.npy", np.ones((2, 2, 2)))
    assert cli(f"stiffness a.npy {SOLID}") == (
        1,
        "",
        "voxprop: a.npy: no convergence; raise --tol\n",
    )


def test_a_terminal_gets_a_progress_bar(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    status, out, err = cli(f"stiffness {SOLID} --json --crop :12,:12,:12", CASES / "soft_void.npy")
    assert (status, "solving" in err) == (0, True)
    assert "stiffness" in json.loads(out)


def test_the_progress_bar_says_that_kernels_are_compiled():
    script = """
import sys, numba, voxprop.runtime.jit
from voxprop.cli.output import progress_bar
sys.stderr.isatty = lambda: True
with progress_bar("solving"):
    numba.njit(lambda: 1)()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "compiling the kernels" in done.stderr


def test_phases_may_differ_in_case_order_and_spacing():
    phases = ELASTIC(["1: NU = .33, e = 7e1", "-1:Void"])
    assert phases == {1: ALUMINIUM, -1: VOID}


@pytest.mark.parametrize("unit", [1e-9, 1e-4, 1, 1e3, 1e9])
def test_a_printed_matrix_has_six_digits_in_any_unit(unit):
    matrix = ALUMINIUM.matrix * unit
    np.testing.assert_allclose(
        printed_matrix(table_text(matrix_table(matrix))), matrix, atol=5e-4 * unit
    )
