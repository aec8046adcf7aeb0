"""Each solver approaches a closed form at the rate that theory gives, as the mesh is refined."""

import numpy as np
import pytest

import voxprop

MESHES = np.array([12, 24, 48])


def graded(n):
    """A label for each value of sin x sin y at the pixels' centres, and those values."""
    wave = np.sin(2 * np.pi * (np.arange(n) + 0.5) / n)
    values, labels = np.unique(np.outer(wave, wave).round(12), return_inverse=True)
    return voxprop.Volume(1 + labels.reshape(n, n), segmented=True), dict(enumerate(values, 1))


def solid(lam, mu):
    return voxprop.Isotropic(mu * (3 * lam + 2 * mu) / (lam + mu), lam / (2 * (lam + mu)))


def slope(errors, meshes=MESHES):
    return -np.polyfit(np.log(meshes), np.log(np.abs(errors)), 1)[0]


def test_finite_volumes_are_of_second_order_on_a_smooth_conductor():
    """k and 1/k have the same pattern, so the effective conductivity is 1 (Dykhne 1971)."""

    def error(n):
        volume, waves = graded(n)
        phases = {label: np.exp(2 * wave) for label, wave in waves.items()}
        return voxprop.conductivity(volume, phases, boundary="periodic", tol=1e-6).K_xx - 1

    errors = [error(n) for n in MESHES]
    assert slope(errors) == pytest.approx(2, abs=0.1)
    assert abs(errors[-1]) < 2e-3


def test_a_tortuosity_is_of_order_four_thirds_around_square_corners():
    """An insulating square on a quarter of the area leaves D_eff = 1/√3 (Obnosov 1999)."""

    def error(n):
        labels = np.pad(np.ones((n // 2, n // 2), int), n // 4)
        return voxprop.tortuosity(labels, 0, axes="x", tol=1e-6).D_x - 3**-0.5

    errors = [error(n) for n in 2 * MESHES]
    assert slope(errors) == pytest.approx(4 / 3, abs=0.1)
    assert abs(errors[-1]) < 2e-3


@pytest.mark.parametrize("element", ["blended", "hex8"])
def test_finite_elements_are_of_second_order_on_a_smooth_solid(element):
    """With one shear modulus, C11 is its harmonic mean for any geometry (Hill 1963)."""

    def error(n):
        volume, waves = graded(n)
        phases = {label: solid(4 * np.exp(2 * wave), 1) for label, wave in waves.items()}
        options = {"boundary": "periodic", "element": element, "tol": 1e-6}
        return voxprop.stiffness(volume, phases, **options).C11 / exact - 1

    fine, waves = graded(96)
    exact = 1 / sum(f / (4 * np.exp(2 * waves[n]) + 2) for n, f in fine.fractions().items())
    errors = [error(n) for n in MESHES]
    assert slope(errors) == pytest.approx(2, abs=0.1)
    assert abs(errors[-1]) < 2e-3


def test_the_spectral_scheme_is_of_higher_order_than_the_elements():
    """The limit is that of the elements, by Richardson's extrapolation."""

    def c11(n, scheme):
        volume, waves = graded(n)
        phases = {label: voxprop.Isotropic(np.exp(2 * wave), 0.3) for label, wave in waves.items()}
        return voxprop.stiffness(volume, phases, boundary="periodic", scheme=scheme, tol=1e-6).C11

    limit, meshes = (4 * c11(96, "fem") - c11(48, "fem")) / 3, [4, 8, 12]
    errors = [c11(n, "augmented-lagrangian") / limit - 1 for n in meshes]
    assert slope(errors, meshes) > 4
    assert abs(errors[-1]) < 1e-4
