"""The strut families' skeletons."""

import numpy as np
import pytest

from voxprop.errors import InputError
from voxprop.structures import cubic, diamond, frameworks, generate, struts, voronoi, zeolite

SODALITE = """data_SOD
_cell_length_a 8.965
_cell_length_b 8.965
_cell_length_c 8.965
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'I m -3 m'
loop_
_atom_site_label
_atom_site_type_symbol
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
O1 O 0.1467 0.5 0.1467
T1 Si 0.25 0.5 0.0
"""
CRISTOBALITE = (
    SODALITE.replace("8.965", "7.16").replace("I m -3 m", "F d -3 m:1").partition("O1")[0]
    + "T1 Si 0 0 0\n"
)


@pytest.mark.parametrize(("lattice", "neighbours"), [(diamond, 4), (cubic, 6)])
def test_lattice_coordination(lattice, neighbours):
    first, second, cells = struts.bonds(lattice.SITES, 1.01 * lattice.BOND_LENGTH)
    assert np.bincount(first).tolist() == [neighbours] * 8
    lengths = np.linalg.norm(lattice.SITES[second] + cells - lattice.SITES[first], axis=1)
    np.testing.assert_allclose(lengths, lattice.BOND_LENGTH)


def test_an_ideal_cubic_lattice_has_its_closed_form_fraction():
    first, second, cells = struts.bonds(cubic.SITES, 0.51)
    solid = struts.thicken(cubic.SITES[first], cubic.SITES[second] + cells, 0.1, 40)
    assert solid.mean() == pytest.approx(3 * 0.2**2 - 2 * 0.2**3)


def test_a_strut_is_the_same_from_either_end_and_in_any_cell():
    starts, ends = np.random.default_rng(0).random((2, 10, 3))
    solid = struts.thicken(starts, ends, 0.05, 25)
    assert np.array_equal(solid, struts.thicken(ends - (1, 0, 3), starts - (1, 0, 3), 0.05, 25))


def test_voronoi_edges_of_a_body_centred_lattice_are_truncated_octahedra():
    starts, ends = voronoi.edges(np.array([[0.1, 0.1, 0.1], [0.6, 0.6, 0.6]]))
    np.testing.assert_allclose(np.linalg.norm(ends - starts, axis=1), 2**0.5 / 4)
    assert len(np.unique(np.round((starts + ends) / 2 % 1, 6), axis=0)) == 24


@pytest.mark.parametrize("count", [3, 7, 12])
def test_voronoi_edges_are_equally_far_from_their_three_nearest_points(count):
    points = np.random.default_rng(count).random((count, 3))
    middles = np.mean(voronoi.edges(points), axis=0) % 1
    distances = np.sort(np.linalg.norm(middles[:, None] - struts.images(points), axis=2))
    np.testing.assert_allclose(distances[:, 0], distances[:, 2])


@pytest.mark.parametrize("count", [6, 11, 15])
def test_a_zeolite_like_net_is_four_connected_with_even_bonds(count):
    edges = np.array([1.0, 1.3, 0.8])
    starts, ends = zeolite.random_net(np.random.default_rng(0), count, edges)
    bonds = np.stack([starts, ends], axis=1)
    bonds -= np.floor(bonds.mean(axis=1, keepdims=True) + 1e-9)
    bonds = {frozenset(map(tuple, bond)) for bond in bonds.round(6) + 0.0}
    nodes = (np.array([end for bond in bonds for end in bond]) % 1).round(5)
    assert np.unique(nodes, axis=0, return_counts=True)[1].tolist() == [4] * 8 * count
    lengths = np.linalg.norm((ends - starts) * edges, axis=1)
    assert lengths.std() < 0.15 * lengths.mean()


@pytest.mark.parametrize("index", range(3))
def test_a_zeolite_like_cell_has_three_mirror_planes(index):
    solid = generate("zeolite", size=40, seed=0, index=index)
    for axis in range(3):
        mirrored = [np.roll(np.flip(solid, axis), shift, axis) for shift in (1, 2)]
        # A line of voxels rounds its halves up, so a few voxels differ.
        assert min((image != solid).sum() for image in mirrored) < 0.1 * solid.sum()


def test_sodalite_has_twelve_silicon_atoms_with_four_bonds(tmp_path):
    (tmp_path / "sod.cif").write_text(SODALITE)
    starts, ends = frameworks.silicon_net(tmp_path / "sod.cif")
    assert np.unique(starts, axis=0, return_counts=True)[1].tolist() == [4] * 12
    np.testing.assert_allclose(np.linalg.norm(ends - starts, axis=1), 2**0.5 / 4)


def test_each_orthogonal_framework_is_used_before_any_repeats(tmp_path):
    (tmp_path / "sod.cif").write_text(SODALITE)
    (tmp_path / "cri.CIF").write_text(CRISTOBALITE)
    (tmp_path / "slanted.cif").write_text(SODALITE.replace("gamma 90", "gamma 120"))
    (tmp_path / "notes.txt").write_text("not a framework")
    nets = [frameworks.silicon_net(tmp_path / name) for name in ("sod.cif", "cri.CIF")]
    expected = {struts.thicken(*net, 0.1, 20).tobytes() for net in nets}  # two voxels at any side
    for family, indices in (("zeolite", (0, 1)), ("td", (1, 6))):
        made = {generate(family, size=20, seed=0, index=i, cif=tmp_path).tobytes() for i in indices}
        assert made == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"x\.cif: it holds no data"),
        ("not a CIF file", r"x\.cif: not a readable"),
        (SODALITE.replace("T1 Si", "T1 Al"), r"x\.cif: no silicon"),
        (SODALITE.replace("gamma 90", "gamma 120"), "orthogonal"),
        (SODALITE.replace("I m -3 m", "P 1") + "T2 Si 0.5 0.5 0\n", r"x\.cif: none of"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, text, message):
    (tmp_path / "x.cif").write_text(text)
    with pytest.raises(InputError, match=message):
        generate("zeolite", size=16, seed=0, index=0, cif=tmp_path)
