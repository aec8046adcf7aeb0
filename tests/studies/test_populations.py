"""The generators against the paper's labels, and the report's sections on that."""

import numpy as np
import pytest

import voxprop
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.pipeline import plan, settings, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.results import Results
from voxprop.structures import td
from voxprop.studies.stiffness import fraction
from voxprop.studies.stiffness.couplings import couplings
from voxprop.studies.stiffness.populations import AUTHORS, THIN, populations

COUNT = 160
NAMES = np.array([f"scored-{index:05d}" for index in range(COUNT)])
FAMILIES = np.array([td.family_of(index) for index in range(COUNT)])


@pytest.mark.parametrize(("family", "count"), [("voronoi", 40), ("zeolite", 30), ("spline", 10)])
def test_a_family_is_as_solid_as_the_authors(family, count):
    solid = np.array(
        [voxprop.generate(family, size=80, seed=0, index=i).mean() for i in range(count)]
    )
    kinds = {"thin zeolite": solid[solid < THIN], "thick zeolite": solid[solid > THIN]}
    for name, values in (kinds if family == "zeolite" else {family: solid}).items():
        assert np.median(values) == pytest.approx(AUTHORS[name].solid_fraction[2], rel=0.25)


def test_a_zeolite_like_cell_has_no_couplings():
    phases = {0: voxprop.Isotropic(0.7, 0.33), 1: voxprop.Isotropic(70, 0.33)}
    cell = voxprop.generate("zeolite", size=40, seed=0, index=0)
    matrix = voxprop.stiffness(cell, phases, boundary="periodic").matrix
    assert np.abs(matrix[:3, 3:]).max() < 0.002 * matrix[0, 0]


def test_the_solid_fraction_counts_every_label_but_0():
    volume = voxprop.Volume(np.array([0, 1, 2, 2] * 2).reshape(2, 2, 2))
    assert fraction.compute(volume).values.tolist() == [0.75]


@pytest.fixture
def results(project):
    overrides = ["profile=standard", "run.datasets=[stiffness/td]", "run.studies=[stiffness]"]
    overrides += [
        "study.stiffness.scan=null",
        "study.stiffness.train=[]",
        "study.stiffness.evaluate=[{methods: [tda], targets: [offdiagonal]}, "
        "{methods: [tda_ridge], targets: [offdiagonal], folds: 1}]",
        "method.stiffness.tda_ridge.fit_on=null",
    ]
    job = plan.jobs(settings.compose(overrides))["report", "stiffness"]
    job = Job("standard", "report", "stiffness", job["settings"])
    for name in "figures", "tables":
        (Results(job).folder / name).mkdir(parents=True)
    for index, name in enumerate(NAMES):  # the zeolites are thin and thick in turn
        labels = np.arange(8).reshape(2, 2, 2) < (1 if index % 8 == 1 else 4)
        store.write_arrays(job.data("structures") / f"td/{name}.npz", labels=labels)

    def planted(skill, spread=None):
        """R² is `skill` within each family, or 0, and the couplings have the authors' spread."""
        spread = {name: each.coupling for name, each in AUTHORS.items()} | (spread or {})
        signs = np.where(np.arange(COUNT) // 8 % 2, 1, -1)
        true = np.repeat((signs * [spread.get(f, 0) for f in FAMILIES])[:, None], 2, axis=1)
        kept = 1 - np.sqrt([[1 - skill.get(family, 0)] for family in FAMILIES])
        for method, rows, factor in (("tda", slice(None), kept), ("tda_ridge", slice(32), 1)):
            table = {"samples": NAMES, "folds": np.arange(COUNT) // 32, "true": true}
            table = {k: v[rows] for k, v in (table | {"predicted": factor * true}).items()}
            file = job.data("predictions") / "td" / method / "offdiagonal.npz"
            store.write_arrays(file, components=["C14", "C15"], **table)
        return Results(job)

    return planted


@pytest.mark.parametrize(
    ("factor", "sentence"),
    [
        (1.2, "The median C11 of each family is within 25% of the authors'."),
        (3, "The median C11 is more than 25% from the authors' for spline (+200%)."),
    ],
)
def test_the_match_is_judged_from_the_labels(results, factor, sentence):
    found = results({})
    kinds = np.where(np.arange(COUNT) % 8 == 1, "thin zeolite", "thick zeolite")
    medians = [AUTHORS[f].stiffness[2] for f in np.where(FAMILIES == "zeolite", kinds, FAMILIES)]
    values = np.zeros((COUNT + 1, 21))
    values[:, 0] = [*(medians * np.where(FAMILIES == "spline", factor, 1)), 1e6]
    index = {"samples": [*NAMES, "tuning-00000"], "parts": ["scored"] * COUNT + ["tuning"]}
    file = found.job.data("labels") / "td/labels.npz"
    store.write_arrays(file, names=COMPONENTS, values=values, **index)
    text = populations(found)
    assert sentence in text
    assert f"| spline | 40 / *596* | {15.3 * factor:.1f} / *15.3* | {factor:.2f} |" in text
    assert "| thin zeolite | 20 / *281* | 2.0 / *2.0* | 1.00 |" in text
    assert (found.folder / "figures/populations.png").exists()


def test_the_couplings_prose_follows_the_scores(results):
    def text(*planted):
        return couplings(results(*planted), variants={"tda_ridge": "Ridge"})

    near = text(dict.fromkeys(td.MEMBERS, 0.2))
    assert "is 0.200, which is 0.007 below the paper's *0.207*, and so within" in near
    assert "accounts for" not in near
    assert "Ridge (`tda_ridge`): R² 1.000, against 0.200" in near

    assert "accounts for none of" in text({})
    # Splines are the family that is learnt, and ours have too little of the variance.
    mixed = text({"spline": 0.4}, {"spline": 0.05})
    assert "and so not within 0.06" in mixed
    assert "The voronoi cells hold" in mixed
    assert "to 0.400 for spline" in mixed
    assert "accounts for all of" in mixed
