"""What earlier releases stored still opens, and gives the values that it gave."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop.cli import main
from voxprop.design.methods import Methods
from voxprop.errors import InputError
from voxprop.prediction import saved
from voxprop.runtime.names import stable_names
from voxprop.training.applied import StudyModel

RELEASES = "0.2.0", "0.3.0"
OWN = "study/models/main/own/volumes/voxprop/full"


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for version in RELEASES:
        with tarfile.open(Path(__file__).with_name(f"release-{version}.tar.gz")) as archive:
            archive.extractall(folder / version, filter="data")
    return folder


@pytest.fixture
def release(releases):
    return releases / RELEASES[0]


def commands(folder):
    return json.loads((folder / "expected.json").read_text())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("number", range(5))
@pytest.mark.parametrize("version", RELEASES)
def test_each_command_gives_its_value_and_writes_nothing(
    version, number, releases, monkeypatch, capfd
):
    monkeypatch.chdir(release := releases / version)
    cases = commands(release)
    assert len(cases) == 5
    case = cases[number]
    before = contents(release)
    assert main([*case["command"].split(), "--json"]) == 0, capfd.readouterr().err
    found, expected = json.loads(capfd.readouterr().out)[case["key"]], case["value"]
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    found, expected = np.array(found, float), np.array(expected, float)
    # Features in single precision differ between processors in their last digits.
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * np.nanmax(expected))
    assert contents(release) == before


def test_the_documented_python_gives_the_same(release):
    estimate = StudyModel.load(release / "study/models").predict(
        voxprop.load(release / "cell16.npy")
    )
    (case,) = (case for case in commands(release) if case["key"] == "values")
    assert dict(zip(estimate.names, estimate.values, strict=True)) == pytest.approx(case["value"])
    assert estimate.margins[0] == pytest.approx(10.306550926499796)
    assert estimate.coverage == 0.9


def test_an_earlier_model_is_stepped_and_so_is_the_solver_beside_it(release):
    surfaces = {
        name: StudyModel.load(release / name).card["surface"]
        for name in (OWN, "models/thermal/plates/voxprop/K22", "models/stiffness/rtp/tda")
    }
    assert list(surfaces.values()) == ["stepped", "stepped", None]
    estimate = StudyModel.load(release / OWN).predict(release / "cell16.npy")
    assert estimate.to_dict()["surface"] == "stepped" and "stepped" in repr(estimate)
    assert Methods.chosen("conductivity", release / OWN, {}, {}).options["surface"] == "stepped"
    with pytest.raises(InputError, match="learnt a stepped surface"):
        Methods.chosen("conductivity", release / OWN, {}, {"surface": "smooth"})


def test_a_model_saved_again_names_no_import_path(release, tmp_path):
    cards = sorted(release.rglob("model.json"))
    assert len(cards) == 12
    for number, file in enumerate(cards):
        folder = shutil.copytree(file.parent, tmp_path / str(number))
        old = json.loads(file.read_text())
        del old["version"]
        saved.write_card(folder, **old)
        card = json.loads((folder / "model.json").read_text())
        assert card["version"] == 5 and card["model"] in stable_names()
        assert StudyModel.load(folder).card == StudyModel.load(file.parent).card
        assert card.items() <= StudyModel.load(folder).card.items()
        assert not [name for name, data in contents(folder).items() if b"voxprop." in data]


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 6}, "format version 6"),
        ({"model": "pathlib:Path"}, "no model of voxprop"),
        ({"model": "descriptor.tda"}, "no model of voxprop"),
        ({"model": "model.of_a_later_release"}, "no model of voxprop"),
        ({"descriptors": {"a": {"path": "search.two_phase"}}}, "no descriptor of voxprop"),
        ({"descriptors": None}, "damaged"),
    ],
)
def test_an_unusable_card_is_refused(version, change, message, release, tmp_path):
    folder = shutil.copytree(release / OWN, tmp_path / "model")
    card = StudyModel.load(folder).card | {"version": version} | change
    (folder / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match=message):
        StudyModel.load(folder)
