"""Quantities, objectives and constraints."""

import math

import numpy as np
import pytest

from voxprop import InputError, Isotropic
from voxprop.design.objectives import CONSTANTS, Objective, Quantity, constraints
from voxprop.physics.elasticity.coordinates import COMPONENTS

SOLID = Isotropic(70, 0.25).matrix


@pytest.mark.parametrize(
    ("name", "value"),
    [("e_z", 70), ("E:1,2,3", 70), ("G_xy", 28), ("nu_zx", 0.25), ("c21", 28), ("K_hill", 140 / 3)],
)
def test_quantities_of_an_isotropic_solid(name, value):
    assert Quantity(name)(SOLID) == pytest.approx(value)
    assert Objective.named(name).value(SOLID) == pytest.approx(value)


def test_solid_fraction_and_mass():
    assert Objective.named("solid_fraction", lowest=True)(SOLID, 0.4) == 0.4
    specific = Objective.named("E_x", per_mass=True)
    assert (specific(SOLID, 0.5), specific(SOLID, 0.5, 2)) == pytest.approx((140, 35))
    with pytest.raises(InputError, match="per unit mass"):
        Objective.named("nu_xy", per_mass=True)


def test_what_is_undefined_meets_no_constraint():
    rods = np.diag([1.0, 0, 0, 0, 0, 0])
    assert Quantity("K_hill")(rods) == 0
    assert math.isnan(ratio := Quantity("nu_xy")(rods))
    assert not any(each.holds(ratio) for each in constraints(["nu_xy<0", "nu_xy>=0"]))


def test_exactly_the_quantities_that_rise_never_fall_as_stiffness_is_added():
    rng = np.random.default_rng(0)
    pairs = [(a @ a.T, b @ b.T / 100) for a, b in rng.normal(size=(12, 2, 6, 6))]
    for quantity in map(Quantity, (*CONSTANTS, *COMPONENTS, "E:1,1,0")):
        assert quantity.rises == all(quantity(a + b) >= quantity(a) for a, b in pairs), quantity


def test_other_properties_are_looked_up_by_name():
    found = {"K_xx": 1.0, "k_xx": 2.0, "tau_x": None, "Yield (MPa)": 4}
    assert [Quantity(name).among(found) for name in ("K_xx", "k_xx", "yield (mpa)")] == [1, 2, 4]
    assert math.isnan(Quantity("TAU_X").among(found))
    with pytest.raises(InputError, match="choose one of K_xx"):
        Quantity("K_XX").among(found)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("E_z>=5", ["E_z>=5"]),
        (" 0.3 > solid_fraction", ["solid_fraction<0.3"]),
        ("E:1,1,0 ≥ 1e-2", ["E:1,1,0>=0.01"]),
        ("\N{MINUS SIGN}0.32<=nu_xy<-0.28", ["nu_xy>=-0.32", "nu_xy<-0.28"]),
    ],
)
def test_constraints_are_parsed(text, parsed):
    assert list(map(str, constraints(text))) == parsed


def test_limits_and_slack():
    above, at_most = constraints("1<E_z<=3")
    assert [above.holds(1), above.holds(2), at_most.holds(3), at_most.holds(4)] == [0, 1, 1, 0]
    assert (above.slack(4), at_most.slack(4)) == (3, -1)


@pytest.mark.parametrize(
    "text",
    ["E_z", "E_z=5", "E_z=>5", "E_z>E_x", ">5", "E_z>nan", "E_z>0,5", "E_z>2+3", "3<E_z<1", "1<2"],
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match=r"not understood|holds no value"):
        constraints(text)
