"""The thermal study's models, and `voxprop conductivity --model`."""

import json

import numpy as np
import pytest

from voxprop import Volume, conductivity, generate
from voxprop.cli import main
from voxprop.descriptors import alpha, plate
from voxprop.evaluation.metrics import relative_error
from voxprop.prediction import saved, survey
from voxprop.studies.thermal.correction import Correction, Formula
from voxprop.studies.thermal.topological import ImageCatBoost, ImageCode2Vect
from voxprop.training.applied import StudyModel
from voxprop.training.model import Samples, Table

OPTIONS = {"plate": {"materials": {"1": {"k": 2.0}}, "cells": 32}, "alpha": {"cells": 32}}
TRAIN, VALIDATION, TEST = np.split(np.arange(48), [32, 36])


def solid(index, family="plates", size=128):
    return generate(family, size=size, seed=1, index=index)


@pytest.fixture(scope="module")
def samples():
    plates = [solid(index) for index in range(48)]
    found = [plate.compute(each, **OPTIONS["plate"]) for each in plates]
    bars = [alpha.compute(each, **OPTIONS["alpha"]).values for each in plates]
    padded = np.array([np.pad(each, ((0, 80 - len(each)), (0, 0))) for each in bars])
    features = {
        "alpha": Table(("birth", "death"), padded),
        "plate": Table(found[0].names, np.array([each.values for each in found])),
    }
    return Samples(
        features, Table(("K22",), np.c_[[2 * plate.along_y(p, 1, 1e-3) for p in plates]])
    )


def fit(model, samples):
    model.fit(samples.rows(TRAIN), samples.rows(VALIDATION))
    return model


def save(model, folder, samples):
    """As the train stage does."""
    folder.mkdir()
    model.save(folder)
    saved.write_ranges(folder, samples.rows(TRAIN).features)
    card = {
        "descriptors": {n: {"path": f"descriptor.{n}", "options": o} for n, o in OPTIONS.items()},
        "survey": survey.of({str(i): survey.facts(Volume(solid(i))) for i in range(2)}),
        **{"targets": ["K22"], "margins": {"K22": 0.01}, "materials": {"1": {"k": 2.0}}},
        **{"select": {}, "reading": {}, "suffixes": [], "unit": ""},
        **{"n_train": len(TRAIN), "n_validation": len(VALIDATION)},
    }
    saved.write_card(folder, f"{type(model).__module__}:{type(model).__name__}", **card)
    return folder


def test_the_correction_beats_its_estimate_and_the_mean(samples):
    test = samples.rows(TEST)
    ours, raw = (
        relative_error(test.targets.values, fit(model, samples).predict(test.features))
        for model in (Correction(), Formula(estimate="coarse"))
    )
    mean = relative_error(test.targets.values, samples.targets.values[TRAIN].mean())
    assert ours < 0.8 * min(raw, mean)


def test_the_correction_recovers_a_planted_factor(samples):
    coarse, twofold = (
        samples.features["plate"].columns(["estimate/coarse", "spectrum/twofold1"]).values.T
    )
    planted = Samples(samples.features, Table(("K22",), np.c_[coarse * np.exp(0.2 + twofold)]))
    test = planted.rows(TEST)
    assert (
        relative_error(test.targets.values, fit(Correction(), planted).predict(test.features))
        < 0.005
    )


@pytest.mark.parametrize(
    "model", [ImageCode2Vect(blur=2.0, alpha=0.1), ImageCatBoost(iterations=60)]
)
def test_the_images_carry_the_size_of_the_pores(model, samples):
    pores = samples.features["plate"].columns(["geometry/pores"]).values
    planted = Samples(samples.features, Table(("K22",), pores))
    predicted = fit(model, planted).predict(samples.rows(TEST).features)
    assert np.corrcoef(predicted.ravel(), pores[TEST].ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    "model", [Correction(), ImageCode2Vect(n_neighbors=3, power=1.0), ImageCatBoost(iterations=5)]
)
def test_a_saved_model_predicts_each_plate_alone_as_before(model, samples, tmp_path):
    together = fit(model, samples).predict(samples.rows(TEST).features)
    loaded = StudyModel.load(save(model, tmp_path / "model", samples)).model
    alone = [loaded.predict(samples.rows([row]).features).item() for row in TEST]
    np.testing.assert_allclose(alone, together.ravel())


@pytest.fixture
def command(samples, tmp_path, capfd):
    folder = save(fit(Correction(), samples), tmp_path / "model", samples)

    def run(image, options):
        np.save(file := tmp_path / "plate.npy", image)
        status = main(["conductivity", str(file), "--model", str(folder), *options.split()])
        return status, *capfd.readouterr()

    return run


def test_the_command_predicts_both_directions_for_any_solid(command):
    image = np.where(solid(40), 7, 255)
    found = json.loads(command(image, "--phase 7:k=400 --phase 255:void --json")[1])
    exact = conductivity(solid(40), {1: 400}, boundary="uniform", surface="stepped").matrix
    assert (found["source"], found["boundary"], found["conductivity"][0][1]) == (
        "model",
        "uniform",
        None,
    )
    assert [found["conductivity"][i][i] for i in (0, 1)] == pytest.approx(
        exact.diagonal()[:2], rel=0.03
    )
    assert 0.002 < found["error"] < 0.02
    # The card's margin is 0.01 at k = 2.
    assert found["upper"][1][1] - found["conductivity"][1][1] == pytest.approx(2)
    assert found["conductivity"][0][0] - found["lower"][0][0] == pytest.approx(2)
    assert (found["coverage"], found["lower"][0][1], found["upper"][2][2]) == (0.9, None, None)
    assert "32 plates" in command(solid(40), "--phase 1:k=1")[1]


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (lambda: solid(0, "plates_varied"), "", "fills 25%"),
        (lambda: 1 - solid(40), "", "unlike"),
        (lambda: np.roll(solid(40), 60, axis=0), "", "open_boundary"),
        (lambda: solid(40, size=256), "", "learnt from 128 x 128"),
        (lambda: solid(40)[::8, ::8], "", "the shape is 16 x 16"),
        (lambda: np.dstack([solid(40)] * 2), "", "one voxel thick"),
        (lambda: solid(40), "--voxel-size 1,2,1", "unequal"),
        (lambda: solid(40), "--phase 0:k=0.1", "insulating pores"),
        (lambda: solid(40), "--boundary periodic", "uniform"),
    ],
)
def test_the_command_refuses_what_the_model_has_not_seen(command, image, options, cause):
    status, out, err = command(image(), f"--phase 1:k=5 {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
