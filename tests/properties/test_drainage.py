"""Drainage against brute force and closed forms."""

import csv
import json
import math

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop.cli import main
from voxprop.morphology.invasion import entry_diameters
from voxprop.runtime.threads import SERIAL


def blobs(shape, seed, porosity=0.45, sigma=1.5):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (field > np.quantile(field, porosity)).astype(np.uint8)


def brute_force(pore, edges, axis, side):
    """Radius by radius: the balls whose centres are joined to the inlet by centres no narrower."""
    radii = ndimage.distance_transform_edt(pore, sampling=edges)
    points, entry = np.argwhere(np.ones_like(pore)) * edges, np.zeros(pore.size)
    done, reached = np.zeros_like(pore), None
    for radius in np.unique(radii[pore].round(9))[::-1]:
        pieces = ndimage.label(radii > radius - 1e-8)[0]
        reached = np.isin(pieces, pieces.take(side, axis)) & (pieces > 0)
        for centre in np.argwhere(reached & ~done):
            held = np.linalg.norm(points - centre * edges, axis=1) < radii[*centre] - 1e-8
            entry[held] = np.maximum(entry[held], 2 * radius)
        done = reached
    return entry.reshape(pore.shape) * reached


@pytest.mark.parametrize(
    ("shape", "edges", "axis", "side"),
    [
        ((15, 14, 16), (1, 1, 1), 2, 0),
        ((16, 13, 12), (1, 1.5, 0.7), 0, -1),
        ((3, 22, 20), (2, 2, 2), 1, 0),
        ((45, 40, 1), (1, 1, 1), 1, -1),
        ((1, 40, 36), (1, 1, 1.3), 2, 0),
    ],
)
@pytest.mark.parametrize(("seed", "porosity", "sigma"), [(0, 0.4, 1), (1, 0.6, 2), (2, 0.93, 2)])
def test_entry_diameters_equal_brute_force(shape, edges, axis, side, seed, porosity, sigma):
    pore = blobs(shape, seed, porosity, sigma) == 0
    found, _ = entry_diameters(pore, edges, [(axis, side)], SERIAL)
    np.testing.assert_allclose(found, brute_force(pore, np.array(edges), axis, side), rtol=1e-6)


def tubes(radii=(10, 7, 4), length=12):
    x, y = np.indices((24 * len(radii), 24))
    discs = [np.hypot(x - 24 * n - 12, y - 12) < radius for n, radius in enumerate(radii)]
    solid = ~np.any(discs, axis=0)
    return np.repeat(solid[..., None], length, 2), np.array([disc.sum() for disc in discs])


def test_a_bundle_of_tubes_fills_from_the_widest_by_washburns_law():
    solid, areas = tubes()
    found = voxprop.drainage(solid, 0, fluid="mercury", voxel_size="2um", mask="none")
    np.testing.assert_allclose(found.diameter, [40, 28, 16])
    np.testing.assert_allclose(found.saturation, 1 - areas.cumsum() / areas.sum(), atol=1e-12)
    washburn = -4 * 0.485 * math.cos(math.radians(140)) / np.array([40e-6, 28e-6, 16e-6])
    np.testing.assert_allclose(found.pressure, washburn)
    assert (found.breakthrough_diameter, found.throat_d50, found.unreached_share) == (40, 40, 0)
    assert found.units["breakthrough_pressure"] == "Pa"


def test_a_2d_image_stands_for_slits():
    solid = np.ones((20, 15), np.uint8)
    solid[:, 3:10] = 0
    found = voxprop.drainage(
        solid, 0, axis="x", surface_tension=0.03, contact_angle=60, mask="none"
    )
    np.testing.assert_allclose(found.pressure, [2 * 0.03 * 0.5 / 8])
    with pytest.raises(voxprop.InputError, match='`axis="x"`'):
        voxprop.drainage(solid, 0, mask="none")


def test_an_ink_bottle_fills_at_its_neck_and_a_closed_pore_never():
    x, y, z = np.indices((31, 31, 44))
    bottle = np.hypot(np.hypot(x - 15, y - 15), z - 28) < 12
    bottle |= (np.hypot(x - 15, y - 15) < 3) & (z < 28)
    closed = np.hypot(np.hypot(x - 5, y - 5), z - 6) < 3
    found = voxprop.drainage(~(bottle | closed), 0, mask="none")
    assert found.diameter[0] == 6 and found.unreached_share == pytest.approx(
        closed.sum() / (bottle | closed).sum()
    )
    assert (found.entry[bottle] == 6).mean() > 0.999 and not found.entry[closed].any()
    assert math.isnan(found.breakthrough_pressure) and "does not percolate" in found.notes[0]
    other_end = voxprop.drainage(~bottle, 0, inlet="last", mask="none")
    assert not len(other_end.diameter) and other_end.unreached_share == 1 and repr(other_end)
    turned = voxprop.drainage(~bottle.transpose(2, 0, 1), 0, inlet="all", mask="none")
    assert turned.diameter[0] == 6 and turned.unreached_share == 0


def test_tubes_carry_by_poiseuilles_law_and_have_an_archie_exponent_of_one():
    solid, areas = tubes()
    found = voxprop.drainage(solid, 0, relative_permeability=True, resistivity=True, mask="none")
    flows = np.append(0, (areas**2).cumsum()) / (areas**2).sum()
    np.testing.assert_allclose(found.relative["k_nonwetting"], flows, atol=0.01)
    np.testing.assert_allclose(found.relative["k_wetting"], 1 - flows, atol=0.01)
    assert found.archie_n == pytest.approx(1, abs=0.01)


def test_relative_permeabilities_run_from_one_to_zero_and_equal_the_solver():
    solid = blobs((26, 24, 28), 3)
    found = voxprop.drainage(solid, 0, relative_permeability=True, points=6, mask="none")
    saturation, wetting, entered = found.relative.values()
    assert [*wetting[[0, -1]], *entered[[0, -1]]] == [1, 0, 0, 1]
    assert (np.diff(wetting) <= 0).all() and (np.diff(entered) >= 0).all()
    size = found.diameter[found.saturation == saturation[-2]]
    part, full = (
        voxprop.permeability(fluid, 1, axes="z", boundary="mixed", mask="none").k_zz
        for fluid in (found.entry >= size, solid == 0)
    )
    assert 0 < entered[-2] == pytest.approx(part / full, rel=0.01)


def test_a_core_in_air_is_jacketed():
    rock = blobs((60, 60, 24), 4, 0.35, 1.2)
    x, y, _ = np.indices(rock.shape)
    inside = np.hypot(x - 29.5, y - 29.5) < 25
    potted = voxprop.drainage(np.where(inside, rock, 1), 0, mask="none")
    stated = voxprop.drainage(rock * inside, 0, mask=inside)
    np.testing.assert_array_equal(stated.diameter, potted.diameter)
    np.testing.assert_array_equal(stated.saturation, potted.saturation)
    in_air = voxprop.drainage(rock * inside, 0)
    assert in_air.throat_d50 == pytest.approx(potted.throat_d50, rel=0.15)
    assert in_air.entry.shape == in_air.shape


@pytest.mark.parametrize(
    "wrong", [{"contact_angle": 90}, {"surface_tension": 72}, {"points": 1}, {"fluid": "oil"}]
)
def test_settings_without_a_meaning_are_refused(wrong):
    with pytest.raises(voxprop.InputError, match=next(iter(wrong))):
        voxprop.drainage(tubes()[0], 0, **wrong)


def test_the_command_writes_its_curves_its_page_and_its_sub_volumes(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", blobs((24, 24, 26), 5))
    line = "drainage a.npy --label 0 --voxel-size 2um --resistivity --points 5 --json"
    assert main([*line.split(), "--curve", "a.csv", "--report", "a.html"]) == 0
    found = json.loads(capfd.readouterr().out)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    pressures = [float(row["pressure"]) for row in rows if row["curve"] == "capillary"]
    assert pressures == pytest.approx(found["pressure"]) and found["units"]["pressure"] == "Pa"
    assert len(rows) == len(pressures) + len(found["relative"]["resistivity_index"])
    assert "<h2>Fluids</h2>" in (tmp_path / "a.html").read_text("utf-8")
    *_, halves = found["sub_volumes"]
    assert halves["size"] == [24, 24, 26] and halves["starts"][-1] == [12, 12, 13]
    last = voxprop.drainage("a.npy", 0, voxel_size="2um", crop="12:,12:,13:", mask="none")
    assert halves["values"]["throat_d50"][-1] == last.throat_d50
