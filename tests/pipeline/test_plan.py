import ast
import shutil
import sys
from pathlib import Path

import pytest
from dvc.repo import Repo
from omegaconf import OmegaConf

from voxprop.errors import InputError
from voxprop.pipeline import plan, samples, settings
from voxprop.runtime.code import source
from voxprop.volume import as_volume

ROOT = Path(__file__).parents[2]
FITTING = {"tune", "evaluate", "train"}


def jobs(*overrides):
    return plan.jobs(settings.compose(overrides, ROOT))


def runs(*overrides, stage="evaluate"):
    found = jobs(*overrides)[stage, "stiffness"]["settings"]["runs"]
    return {f"{run['dataset']}/{run['method']}": run for run in found}


@pytest.fixture(scope="module")
def default():
    return jobs()


@pytest.mark.parametrize("profile", [file.stem for file in (ROOT / "conf/profile").glob("*.yaml")])
def test_every_profile_has_its_own_name_and_plans(profile):
    params = settings.compose([f"profile={profile}"], ROOT)
    assert params["profile"] == profile
    run = params["run"]
    stages = 3 * len(params["uses"]["datasets"]) + 4 * len(run["studies"]) + 1
    assert len(plan.jobs(params)) == stages


@pytest.mark.parametrize(
    ("override", "stages"),
    [
        ("model.catboost.settings.iterations=7", FITTING),
        ("+descriptor.tpc.options.points=9", {"describe", "tune", "evaluate"}),
        ("+dataset.rtp.labeller.options.tol=0.01", {"label"}),
        ("dataset.td.samples=7", set()),
    ],
)
def test_a_setting_reaches_only_the_stages_that_read_it(default, override, stages):
    changed = {key for key, job in jobs(override).items() if job != default[key]}
    assert {stage for stage, _ in changed} == stages | ({"report"} if stages else set())
    assert all(subject.startswith("stiffness") for _, subject in changed)


@pytest.fixture(scope="module")
def declarations(tmp_path_factory):
    """Each stage and parameter key, as DVC reads them from dvc.yaml."""
    folder = tmp_path_factory.mktemp("declared")
    shutil.copy(ROOT / "dvc.yaml", folder)
    OmegaConf.save(settings.compose(root=ROOT), folder / "params.yaml")
    with Repo.init(folder, no_scm=True) as repo:
        return [(stage.name, key) for stage in repo.index.stages for key in stage.params[0].params]


@pytest.mark.parametrize(
    ("override", "declared"),
    [
        ("+dataset.rtp.labeller.options.tol=0.01", {"label": "dataset.rtp.labeller"}),
        ("dataset.rtp.materials.1.E=80", {"label": "dataset.rtp.materials", "describe": "uses"}),
        ("dataset.plates.generator.options.size=64", {"generate": "dataset.plates.generator"}),
        ("dataset.plates.samples=99", {"generate": "uses.datasets.thermal/plates.samples"}),
        ("descriptor.alpha.options.cells=8", {"describe": "uses.datasets.thermal/plates.desc"}),
        ("model.ratio.settings.depth=2", dict.fromkeys(FITTING, "uses.models.electrode")),
        ("study.thermal.title=Plates", {"report": "study.thermal.title"}),
    ],
)
def test_dvc_yaml_declares_a_setting_for_the_stages_that_read_it(declarations, override, declared):
    def values(*overrides):
        params = OmegaConf.create(settings.compose(overrides, ROOT))
        return {(stage, key): OmegaConf.select(params, key) for stage, key in declarations}

    before = values()
    changed = [key for key, value in values(override).items() if value != before[key]]
    assert len(changed) == len(declared)  # so of one study alone
    assert all(key.startswith(declared[stage.partition("@")[0]]) for stage, key in changed)


def test_where_work_runs_reaches_no_stage_that_computes(default):
    stores = "stores={mlflow: 'http://127.0.0.1:5000', optuna: 'postgresql://ann@127.0.0.1/a'}"
    params = settings.compose(["compute.workers=1", stores], ROOT)
    assert [key for key, job in plan.jobs(params).items() if job != default[key]] == [
        ("track", "mlflow")
    ]


def test_a_stage_depends_only_on_the_code_that_it_runs(default):
    def users(module, study="stiffness"):
        found = (key for key, job in default.items() if module in job["code"])
        return {stage for stage, subject in found if subject.startswith(study)}

    assert users("voxprop.training.boosting") == users("catboost") == FITTING
    assert users("voxprop.training.model") == FITTING
    assert users("voxprop.descriptors.fabric") == {"describe"}
    assert users("voxprop.structures.rtp") == {"generate"}
    assert users("voxprop.reporting.parity") == {"report"}
    assert "label" in users("voxprop.properties.stiffness") <= {"label", "describe", "report"}
    assert not users("voxprop.physics.conduction.network")
    assert not users("voxprop.properties.stiffness", "thermal") | users("torch", "thermal")


def test_the_pytorch_code_counts_only_for_a_labeller_that_asks_for_a_device(default):
    on_gpu = jobs("+dataset.rtp.labeller.options.device=cuda")
    assert "voxprop.physics.gpu.elasticity.cell" in on_gpu["label", "stiffness/rtp"]["code"]
    assert "voxprop.physics.gpu.elasticity.cell" not in default["label", "stiffness/rtp"]["code"]


def test_the_fingerprint_covers_all_code_that_really_runs():
    """An import by computed name would escape the fingerprint, and leave stale results.

    A package's __init__.py that is a docstring alone runs on the first import, and does nothing.
    """
    structure = None
    for (stage, subject), job in jobs("profile=standard").items():
        if stage not in ("generate", "label", "describe"):
            continue
        for call in job["settings"].values() if stage == "describe" else [job["settings"]]:
            function, files = samples.measuring_function(call["path"]), set()
            if stage == "generate":
                size = 128 if subject.startswith("thermal") else 24
                small = {"size": size} if call["options"] else {"families": ["rtp"], "sizes": [16]}
                arguments, options = [], call["options"] | small | {"seed": 0, "index": 0}
            else:
                arguments, options = [as_volume(structure)], call["options"]
            sys.setprofile(lambda frame, *_, files=files: files.add(frame.f_code.co_filename))
            try:
                result = function(*arguments, **options)
            finally:
                sys.setprofile(None)
            structure = result if stage == "generate" else structure
            ours = {file for file in files if file.startswith(str(source("voxprop").parent))}
            assert ours
            ours = {file for file in ours if len(ast.parse(Path(file).read_bytes()).body) > 1}
            assert ours <= {str(source(module)) for module in job["code"]}


def test_a_fixed_value_takes_a_setting_out_of_the_search():
    assert "depth" in runs()["rtp/tda"]["tuned"]
    run = runs("model.catboost.settings.depth=6")["rtp/tda"]
    assert run["settings"]["depth"] == 6
    assert "depth" not in run["tuned"]


def test_a_variant_shares_the_search_and_overrides_the_rest():
    found = runs(
        "+method.stiffness.small={like: tda, train_share: 0.5, fit_on: full, settings: {depth: 1},"
        " descriptors: [tda, tpc]}",
        "study.stiffness.evaluate=[{methods: [tda]}, {methods: [small], targets: [shear,poisson]}]",
    )
    base, variant = found["rtp/tda"], found["rtp/small"]
    assert variant["search"] == base["search"] == "rtp/tda"
    assert set(base["tuned"]) - set(variant["tuned"]) == {"depth"}
    assert variant["settings"] == base["settings"] | {"depth": 1}
    assert list(variant["descriptors"]) == ["tda", "tpc"]
    assert len(base["fits"]) == 5
    assert {name: list(fit["groups"]) for name, fit in variant["fits"].items()} == {
        "full": ["poisson", "shear"]
    }


def test_a_descriptor_can_take_the_datasets_materials():
    found = jobs("profile=standard", "+descriptor.tpc.materials=true")
    for dataset, modulus in {"rtp": 81.5, "td": 70}.items():
        options = found["describe", f"stiffness/{dataset}"]["settings"]["tpc"]["options"]
        assert options["materials"]["1"]["E"] == modulus
        assert options["materials"]["0"]["E"] == pytest.approx(modulus / 100)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+dataset.rtp.sampels=3", "dataset.rtp.sampels is not a known setting"),
        ("+compute.wokers=3", "compute.wokers is not"),
        ("+depth=3", "^depth is not"),
        ("dataset.rtp.samples=many", "dataset.rtp.samples: .*integer"),
        ("+model.catboost.settings.depth.lgo=true", "depth.lgo is not"),
        ("+method.stiffness.half.model=ridge", "stiffness.half: it shares the model"),
        ("+method.stiffness.tda.search.metric=r3", "search.metric: .*r2"),
        ("dataset.rtp.tuning_seed=0", "also the seed of scored"),
        ("dataset.rtp.tuning_samples=0", "no structures for that"),
        ("method.stiffness.tda.descriptors=[tad]", "no descriptor 'tad'"),
        ("+method.stiffness.tda.fit_on=shear", "lacks components"),
        ("model.catboost.path=voxprop.training.trees:Trees", "no module voxprop.training.trees"),
        ("run.datasets=[rtp]", "no study 'rtp'"),
    ],
)
def test_wrong_settings_are_refused_before_any_work(override, message):
    with pytest.raises(InputError, match=message):
        jobs(override)
