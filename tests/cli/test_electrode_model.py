import numpy as np
import pytest

from voxprop.descriptors import morphology
from voxprop.prediction import saved, survey
from voxprop.properties.electrode import UNITS
from voxprop.structures import electrodes
from voxprop.training.model import Samples, Table
from voxprop.training.ratio import Ratio

SIZE, OPTIONS = 24, {"labels": electrodes.LABELS}
SCAN = "--ni 255 --ysz 127 --pore 0 --voxel-size 297.5nm --model"


@pytest.fixture(scope="module")
def volumes():
    return [electrodes.volume(size=SIZE, seed=0, index=index) for index in range(12)]


@pytest.fixture(scope="module")
def method(tmp_path_factory, volumes):
    """Models as the train stage saves them. Quantity number n is n times the fraction of Ni."""
    root = tmp_path_factory.mktemp("voxprop")
    found = [morphology.compute(volume, **OPTIONS) for volume in volumes]
    features = {"morphology": Table(found[0].names, np.array([each.values for each in found]))}
    ni = features["morphology"].columns(["fractions/ni"]).values
    card = {
        "descriptors": {
            "morphology": {"path": f"{morphology.__name__}:compute", "options": OPTIONS}
        },
        "survey": survey.of({str(i): survey.facts(volume) for i, volume in enumerate(volumes)}),
        "margins": dict.fromkeys(UNITS, 0.25),
        **{"select": {}, "materials": {}, "reading": {}, "suffixes": [], "unit": ""},
        **{"n_train": 12, "n_validation": 0},
    }
    for number, name in enumerate(UNITS, 1):
        samples = Samples(features, Table((name,), number * ni))
        model = Ratio(estimates={name: "fractions/ni"}, iterations=2, depth=1)
        model.fit(samples, samples)
        (folder := root / name).mkdir()
        model.save(folder)
        saved.write_ranges(folder, features)
        saved.write_card(folder, "model.ratio", targets=[name], **card)
    return root


def scan(labels):
    np.save("scan.npy", np.array([0, 255, 127], np.uint8)[labels])


def test_generated_electrodes_say_how_to_measure_them(cli):
    usage = cli.text("generate electrodes --size 24 -o out").split("measure with")[1]
    found = cli.json(f"electrode out/electrodes_seed0_00000.npy {usage}")
    assert found["voxel_size"] == [297.5] * 3 and found["source"] == "solver"
    assert all(0.19 < share < 0.46 for share in found["phase_fractions"].values())


def test_it_estimates_under_the_users_labels_and_knows_a_blocked_phase(cli, method, volumes):
    kinds = set()
    for volume in volumes[:4]:
        scan(volume.labels)
        found = cli.json(f"electrode scan.npy {SCAN}", method)
        measured = cli.json(f"electrode scan.npy {SCAN.removesuffix('--model')}")
        for number, name in enumerate(UNITS, 1):
            kinds.add(blocked := measured[name] is None)
            expected = None if blocked else pytest.approx(number * volume.fractions()[1], rel=1e-3)
            assert (found[name], found["margins"][name]) == (expected, None if blocked else 0.25)
    assert kinds == {True, False} and found["source"] == "model"
    assert "± 0.25 µm⁻²" in cli.text(f"electrode scan.npy {SCAN}", method)


def test_it_refuses_what_is_unlike_the_training_data(cli, method, volumes):
    labels, line = volumes[0].labels, f"electrode scan.npy {SCAN}"
    noise = np.random.default_rng(0).permutation(labels.ravel()).reshape(labels.shape)
    for given, cause in (noise, "unlike those"), (labels[1:], "shape"), (labels % 2, " fills "):
        scan(given)
        assert cause in cli.refusal(line, method)
    scan(labels)
    assert "voxels are 36" in cli.refusal(line.replace("297.5", "36"), method)
    assert "label 127 is new" in cli.refusal(line.replace("127", "128"), method)
    assert "same label" in cli.refusal(line.replace("127", "0"), method)
    assert "no model of d_ni" in cli.refusal(line, method / "tpb")
    assert "--line-passes" in cli.refusal(line, method, "--line-passes", 1)
    assert cli.json(line, method, "--line-passes", 2)["source"] == "model"
    assert "voxprop electrode --model" in cli.refusal("predict scan.npy --model", method / "tau_ni")
