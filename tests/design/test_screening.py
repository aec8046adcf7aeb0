"""Bounds, intervals and the best-first ranking, against solving everything."""

import io
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voxprop
from voxprop import InputError, Isotropic
from voxprop.design import candidates, screening
from voxprop.design.criteria import Criteria
from voxprop.design.methods import Methods
from voxprop.design.objectives import CONSTANTS, MODULI, Objective, Quantity, constraints
from voxprop.design.ranking import Grade, Ranking, Stage
from voxprop.physics.elasticity.coordinates import pack, unpack
from voxprop.physics.elasticity.engineering import constants_of_many

SOLID = Isotropic(70, 0.33)


def criteria(name, where=(), **objective):
    return Criteria(Objective.named(name, **objective), constraints(where), {0}, None)


def record(matrix, source="solver", fraction=0.5, boundary="periodic", **more):
    cells = {"source": source, "boundary": boundary, "components": pack(matrix).tolist(), **more}
    return {"status": "ok", "fractions": [[0, 1 - fraction], [1, fraction]], **cells}


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize(
    ("family", "pores", "voxel_size"),
    [("diamond", {}, "1"), ("rtp", {}, "1,1.5,2"), ("spline", {0: Isotropic(3, 0.45)}, "1")],
)
def test_a_bound_lies_between_the_solver_and_voigt(tmp_path, family, pores, voxel_size, boundary):
    labels = voxprop.generate(family, size=24, seed=0, index=1)
    np.save(file := tmp_path / "cell.npy", labels)
    options = {"phases": {1: SOLID, **pores}, "boundary": boundary, "element": "blended"}
    task = file, {"voxel_size": voxel_size}, options
    solved = voxprop.stiffness(file, voxel_size=voxel_size, tol=1e-5, threads=1, **options).matrix
    voigt = labels.mean() * SOLID.matrix + sum(
        (1 - labels.mean()) * p.matrix for p in pores.values()
    )

    bound = unpack(np.array(candidates.bound_tensor(*task)["components"]))
    assert np.linalg.eigvalsh(bound - solved)[0] > -1e-5 * np.linalg.norm(solved)
    assert boundary == "mixed" or np.trace(bound - solved) < 0.2 * np.trace(voigt - solved)

    upper = candidates.bound_quantities(*task, [*MODULI, "C22", "C55", "E:1,-2,1"])["upper"]
    assert len(upper) == len(MODULI) + 3
    for name, value in upper.items():
        assert Quantity(name)(solved) <= value, name
        if boundary == "periodic" and name not in ("G_hill", "E_hill"):  # else only Voigt's
            assert value < 0.95 * Quantity(name)(voigt), name


def test_what_the_solver_treats_apart_gets_no_bound(tmp_path):
    labels = voxprop.generate("rtp", size=16, seed=0, index=0)
    options = {"phases": {1: SOLID}, "boundary": "interior", "element": "blended"}
    np.save(tmp_path / "cell.npy", labels)
    np.save(tmp_path / "image.npy", labels[:, :, 0])
    assert candidates.bound_tensor(tmp_path / "cell.npy", {}, options) == {}
    assert candidates.bound_tensor(tmp_path / "image.npy", {}, options | {"boundary": "auto"}) == {}


def test_the_constants_of_many_are_those_of_each():
    factors = np.random.default_rng(0).normal(size=(5, 6, 8))
    matrices = factors @ factors.swapaxes(1, 2)
    many = constants_of_many(matrices)
    for name in CONSTANTS:
        assert many[name] == pytest.approx([Quantity(name)(matrix) for matrix in matrices])


@pytest.mark.parametrize(
    ("name", "lowest", "boundary", "hope"),
    [
        ("E_x", False, "periodic", -70),
        ("E_x", False, "mixed", -70),
        ("E:1,1,0", False, "periodic", -70),
        ("solid_fraction", True, "mixed", 0.5),
        ("E:1,1,0", False, "mixed", -70),
        ("E_x", True, "periodic", -math.inf),
        ("C12", False, "periodic", -math.inf),
        ("nu_xy", False, "periodic", -math.inf),
    ],
)
def test_a_bound_counts_only_where_it_is_one(name, lowest, boundary, hope):
    bound = record(SOLID.matrix, "bound", boundary=boundary)
    assert criteria(name, lowest=lowest).judge(bound).hope == pytest.approx(hope)


@pytest.mark.parametrize(
    ("source", "where", "status", "possible"),
    [
        ("bound", "E_x>71", "fails E_x>71", False),
        ("bound", "E_x>5", "may fail E_x>5", True),
        ("bound", "E_x<5", "may fail E_x<5", True),
        ("bound", "E_x<71", "ok", True),
        ("bound", "nu_xy<0", "may fail nu_xy<0", True),
        ("model", "E_x>70.5", "fails E_x>70.5", True),
        ("model", "E_x>69.5", "may fail E_x>69.5", True),
        ("model", "E_x>80", "fails E_x>80", False),
        ("model", "nu_xy<0.329", "fails nu_xy<0.329", True),
        ("model", "C11>90", "ok", True),
    ],
)
def test_a_constraint_is_decided_only_by_what_is_known(source, where, status, possible):
    known = record(SOLID.matrix, source, margins=pack(SOLID.matrix) / 50)
    verdict = criteria("solid_fraction", where).judge(known)
    assert (verdict.status, verdict.possible) == (status, possible)


def ranked(question, tables, verify, shortlist=6, complete=False):
    """The entries, and each stage's files. A table has a record for each file, by grade."""
    seen = {grade: [] for grade in tables}

    def stage(grade):
        def records(files):
            seen[grade] += files
            return ((file, dict(tables[grade][int(file.name)])) for file in files)

        return Stage("working", grade, records)

    files = [f"{n:03}" for n in range(len(tables[Grade.SOLVED]))]
    ranking = Ranking(Path(), files, question, list(map(stage, tables)), io.BytesIO(), None)
    ranking.settle(verify, shortlist, complete)
    return ranking.ranked(), seen


def population(seed, count=40):
    """Isotropic solids, with two bounds each and a model that is up to 3% off or declines."""
    rng = np.random.default_rng(seed)
    tables = {Grade.PARTLY: [], Grade.MODELLED: [], Grade.BOUNDED: [], Grade.SOLVED: []}
    for young, nu, fraction in rng.uniform((1, 0, 0.1), (20, 0.4, 0.9), (count, 3)):
        matrix = Isotropic(young, nu).matrix
        loose = record(matrix, "bound", fraction, upper={"E_x": young * rng.uniform(1, 1.5)})
        del loose["components"]
        guess = matrix * rng.uniform(0.97, 1.03)
        model = record(guess, "model", fraction, margins=(pack(matrix) * 0.04).tolist())
        tables[Grade.PARTLY].append(loose)
        declined = {"status": "ok", "reason": "unlike"}
        tables[Grade.MODELLED].append(model if rng.random() < 0.6 else declined)
        tables[Grade.BOUNDED].append(record(matrix + rng.random() * np.eye(6), "bound", fraction))
        tables[Grade.SOLVED].append(record(matrix, "solver", fraction))
    return tables


@pytest.mark.parametrize(
    "question",
    [
        criteria("E_x", per_mass=True),
        criteria("E_x", "E_x>4", lowest=True),
        criteria("solid_fraction", "E_x>=12", lowest=True),
        criteria("C12", ["5<E_x<12", "solid_fraction<0.7"]),
        criteria("C11", "nu_xy<0.1"),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=3)
@given(seed=st.integers(0, 10**6), verify=st.integers(1, 6))
def test_the_verified_rows_are_those_of_solving_everything(question, seed, verify):
    tables = population(seed)
    entries, seen = ranked(question, tables, verify)
    exact, _ = ranked(question, {Grade.SOLVED: tables[Grade.SOLVED]}, verify)
    best = [entry for entry in exact[:verify] if entry.verdict.meets]
    assert [(e.file, e.verdict) for e in entries[: len(best)]] == [
        (e.file, e.verdict) for e in best
    ]
    assert all(entry.grade > Grade.PARTLY for entry in entries[:6] if entry.verdict.meets)
    assert all(len(files) == len(set(files)) for files in seen.values())


@pytest.mark.parametrize(
    "question", [criteria("E_x"), criteria("solid_fraction", "E_x>10", lowest=True)]
)
def test_the_solver_decides_where_an_interval_reaches_the_best_or_a_limit(question):
    """The model has the best, which is the lightest too, 3% too soft."""
    tables = {Grade.MODELLED: [], Grade.SOLVED: []}
    for young, guess, fraction in (10.1, 10.1, 0.5), (10.2, 9.9, 0.4), (5, 5, 0.3):
        true, guessed = (Isotropic(value, 0.3).matrix for value in (young, guess))
        margins = (0.04 * pack(true)).tolist()
        tables[Grade.MODELLED].append(record(guessed, "model", fraction, margins=margins))
        tables[Grade.SOLVED].append(record(true, "solver", fraction))
    entries, seen = ranked(question, tables, 1)
    assert (entries[0].file, entries[0].source) == ("001", "solver")
    assert Path("002") not in seen[Grade.SOLVED]


@pytest.mark.parametrize(
    "question", [criteria("E_x"), criteria("solid_fraction", "E_x>10", lowest=True)]
)
def test_the_best_is_solved_although_the_model_errs_by_over_two_intervals(question):
    tables = {Grade.MODELLED: [], Grade.SOLVED: []}
    for young, guess, fraction in (10.1, 10.1, 0.5), (10.2, 9.2, 0.4), (8, 8, 0.3):
        true, guessed = (Isotropic(value, 0).matrix for value in (young, guess))
        margins = (0.04 * pack(true)).tolist()
        tables[Grade.MODELLED].append(record(guessed, "model", fraction, margins=margins))
        tables[Grade.SOLVED].append(record(true, "solver", fraction))
    entries, seen = ranked(question, tables, 1)
    assert (entries[0].file, entries[0].source) == ("001", "solver")
    assert Path("002") not in seen[Grade.SOLVED]


def test_a_logarithmic_interval_is_widened_by_its_factor():
    guess = {"source": "model", "fractions": [], "values": {"k": 10}, "ends": {"k": [5, 20]}}
    assert criteria("k").judge(guess).hope == pytest.approx(-80)


def test_the_lightest_lattice_that_is_stiff_enough_wins(tmp_path):
    """Its G_xy is 1.475, so a model that is 4% low would fail it unsolved."""
    found = voxprop.screen(
        Path(__file__).parents[1] / "samples/lattices",
        {1: Isotropic(110, 0.34)},
        tmp_path / "ranked.csv",
        objective=Objective.named("solid_fraction", lowest=True),
        where="G_xy>=1.42",
        verify=1,
        workers=1,
    )
    assert (found.best[0]["file"], found.best[0]["source"]) == ("bcc_80_0.1.npz", "solver")
    assert found.best[0]["G_xy"] == pytest.approx(1.475, rel=0.01)


def test_most_candidates_are_dropped_early_unless_all_are_asked_for():
    tables, question = population(0, 100), criteria("E_x", per_mass=True)
    _, seen = ranked(question, tables, 3)
    assert len(seen[Grade.MODELLED]) < 20
    assert len(seen[Grade.SOLVED]) < 8
    entries, _ = ranked(question, tables, 3, complete=True)
    assert {entry.source for entry in entries} == {"model", "solver"}


def test_a_misspelt_quantity_stops_a_screening_at_once():
    found = {"status": "ok", "source": "solver", "fractions": [], "values": {"tau_x": 2.0}}
    with pytest.raises(InputError, match="choose one of tau_x"):
        ranked(criteria("tau"), {Grade.SOLVED: [found] * 3 + [None] * 5}, 1)
    lacking = found | {"values": {"tau_y": 1.0}}
    entries, _ = ranked(criteria("tau_x"), {Grade.SOLVED: [lacking, found, *[lacking] * 4]}, 1)
    assert [entry.failed for entry in entries] == [False] + [True] * 5


def test_a_solver_that_lacks_the_model_s_target_stops_a_screening_at_once():
    guess = {"status": "ok", "source": "model", "fractions": [], "values": {"strength": 2.0}}
    solved = guess | {"source": "solver", "values": {"K11": 1.0}}
    tables = {Grade.MODELLED: [guess] * 8, Grade.SOLVED: [solved] * 3 + [None] * 5}
    with pytest.raises(InputError, match="choose one of K11"):
        ranked(criteria("strength"), tables, 1)


def of_a_study(objective, materials, densities=None):
    study = SimpleNamespace(card={"targets": ["strength"], "materials": materials})
    return screening._criteria(Methods(None, {}, None, study), objective, (), densities)


def test_a_study_s_materials_say_what_is_solid():
    found = {"source": "model", "fractions": [[0, 0.3], [1, 0.7]], "values": {"strength": 6.0}}
    inverse = {"0": {"E": 70, "nu": 0.3}, "1": {"E": 0, "nu": 0}}
    assert of_a_study("solid_fraction", inverse).judge(found).objective == 0.3
    assert of_a_study("solid_fraction", {}).judge(found).objective == 0.7


def test_solids_of_unknown_materials_need_their_densities():
    shares = [[0, 0.5], [1, 0.25], [2, 0.25]]
    found = {"source": "model", "fractions": shares, "values": {"strength": 6.0}}
    specific = Objective.named("strength", per_mass=True)
    with pytest.raises(InputError, match="`densities`"):
        of_a_study(specific, {}).judge(found)
    assert of_a_study(specific, {}, {1: 2, 2: 6}).judge(found).objective == 3


@pytest.mark.parametrize(
    ("phases", "densities", "expected"),
    [
        ({"all": Isotropic(70, 0.3, density=2)}, None, (0.5, 1)),
        ({1: Isotropic(70, 0.3, density=2), "all": Isotropic(9, 0.3, density=1)}, None, (0.5, 0.7)),
        ({1: Isotropic(70, 0.3, density=2), "all": Isotropic(0, 0)}, None, (0.2, 0.4)),
        ({"all": SOLID}, {1: 5, 2: 10}, (0.5, 4)),
    ],
)
def test_a_material_under_all_has_its_density_or_is_void(phases, densities, expected):
    methods = Methods.chosen(None, None, {}, {"phases": phases})
    judged = screening._criteria(methods, Objective.named("E_x", per_mass=True), (), densities)
    found = judged.fractions({"fractions": [(0, 0.5), (1, 0.2), (2, 0.3)]})
    assert (found["solid_fraction"], found["density"]) == pytest.approx(expected)


def test_a_screening_is_made_anew_when_its_directions_change(tmp_path):
    (folder := tmp_path / "cells").mkdir()
    np.save(folder / "a.npy", np.ones((4, 4, 4), np.uint8))
    tow, file = voxprop.TransverselyIsotropic(230, 15, 0.2, 0.4, 15), str(tmp_path / "d.npy")
    for axis, expected in zip(np.eye(3), (230, 15), strict=False):
        np.save(file, np.ones((4, 4, 4, 1)) * axis)
        options = {"objective": "E_x", "reading": {"directions": file}, "workers": 1}
        (best,) = voxprop.screen(folder, {1: tow}, tmp_path / "r.csv", **options).best
        assert best["objective"] == pytest.approx(expected, rel=1e-3)
