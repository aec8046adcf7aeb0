import pytest

import voxprop


@pytest.mark.parametrize("solve", [voxprop.conductivity, voxprop.stiffness, voxprop.predict])
def test_a_weak_layer_near_a_face_of_a_scan_is_never_passed_over(solve):
    labels = 1 + voxprop.generate("spline", size=48, seed=0, index=0)[12:32, 12:32, 12:32]
    moduli = {1: 80, 2: 129, 3: 0.01}
    elastic = {label: voxprop.Isotropic(value, 0.3) for label, value in moduli.items()}
    phases = moduli if solve is voxprop.conductivity else elastic
    assert solve(labels, phases).boundary == "mixed"
    labels[2] = 3
    assert solve(labels, phases).matrix[0, 0] < 20 * 0.0135
