"""What is taken for blocked is what the solvers find blocked."""

import numpy as np
import pytest

from voxprop.prediction.percolation import blocked
from voxprop.properties import Property
from voxprop.runtime.code import resolve
from voxprop.volume import Volume

X, Y, Z = np.indices((12, 12, 12))
BODIES = {
    "rod": (abs(X - 5) < 2) & (abs(Y - 5) < 3),
    "slanted rod": ((X - Y) % 12 < 3) & (abs(Z - 5) < 2),
    "rod that leaves by a side": ((X - Y + 6) % 12 < 3) & (abs(Z - 5) < 2),
}


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(
    ("name", "options", "materials"),
    [
        ("tortuosity", {"label": 1}, {}),
        ("permeability", {"label": 1, "boundary": "periodic"}, {}),
        ("permeability", {"label": 1, "boundary": "mixed"}, {}),
        ("conductivity", {"boundary": "auto"}, {"1": {"k": 2}}),
        ("conductivity", {"boundary": "mixed"}, {"1": {"k": 2}}),
        ("stiffness", {"boundary": "periodic"}, {"1": {"E": 2, "nu": 0.3}}),
        ("stiffness", {"boundary": "mixed"}, {"1": {"E": 2, "nu": 0.3}}),
    ],
)
def test_it_agrees_with_the_solver(body, name, options, materials):
    volume, path = Volume(BODIES[body]), f"property.{name}"
    given = options | ({"materials": materials} if materials else {})
    names, values, _ = Property.of(resolve(path)).label(volume, **given)
    solved = dict(zip(names, np.nan_to_num(values, nan=np.inf), strict=True))
    found = blocked(volume, {"path": path, "options": options}, materials, names)
    assert found and found == pytest.approx({key: solved[key] for key in found}, abs=1e-6)
    diagonal = [n for n in names if n[-1] == n[-2] not in "456" or n[-2] == "_"]
    assert {n for n in diagonal if solved[n] in (0, np.inf)} <= found.keys()


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("compress", {"unit": "GPa"}),
        ("compress", {"unit": "GPa", "axis": "x"}),
        ("strength", {"steps": 3}),
        ("strength", {"steps": 3, "axis": "x"}),
        ("strength", {"steps": 3, "axis": "x", "boundary": "platens"}),
        ("strength", {"steps": 3, "axis": "xz", "boundary": "periodic"}),
    ],
)
def test_a_solid_is_blocked_if_it_carries_no_load(body, name, options):
    volume, path = Volume(BODIES[body], 1, "mm"), f"property.{name}"
    materials = {"1": {"E": 2, "nu": 0.3, "yield_stress": 0.004}}
    names, values, _ = Property.of(resolve(path)).label(volume, materials=materials, **options)
    found = blocked(volume, {"path": path, "options": options}, materials, names)
    assert found == {name: 0 for name, value in zip(names, values, strict=True) if not value}


def test_a_pore_that_conducts_blocks_nothing():
    labeller = {"path": "property.conductivity", "options": {}}
    assert not blocked(Volume(BODIES["rod"]), labeller, {"0": {"k": 1}, "1": {"k": 2}}, ["K11"])


def test_an_electrode_s_phase_is_blocked_by_any_axis():
    labeller = {"path": "property.electrode", "options": {"ni": 1, "ysz": 2, "pore": 0}}
    found = blocked(Volume(BODIES["rod"]), labeller, {}, ["tau_ni", "tau_pore", "d_ni"])
    assert found == {"tau_ni": np.inf}


@pytest.mark.parametrize("anisotropic", ["1", "2"])  # the volume has no label 2
def test_an_edge_is_a_path_only_for_the_solver_of_anisotropic_conductors(anisotropic):
    volume = Volume(((X < 6) == (Y < 6)) & (abs(Y - 5.5) < 4) & (abs(Z - 5) < 3))
    options = {"boundary": "mixed"}
    materials = {"1": {"k": 2}} | {anisotropic: {"k": np.diag([1, 2, 3]).tolist()}}
    solved = Property.of(resolve("property.conductivity")).label(
        volume, materials=materials, **options
    )
    labeller = {"path": "property.conductivity", "options": options}
    assert bool(blocked(volume, labeller, materials, ["K11"])) == (solved.values[0] == 0)
