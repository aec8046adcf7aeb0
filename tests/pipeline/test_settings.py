from pathlib import Path

import pytest
import yaml

from voxprop.errors import InputError
from voxprop.pipeline import plan, settings

ROOT = Path(__file__).parents[2]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def folds():
    return settings.read()["study"]["stiffness"]["split"]["options"]["folds"]


def test_the_committed_params_are_composed_from_the_committed_conf():
    seal = yaml.safe_load((ROOT / "params.yaml").read_text())["seal"]
    assert seal["conf"] == settings.compose(root=ROOT)["seal"]["conf"], "run `make params`"


def test_an_edit_to_conf_stops_the_pipeline_until_it_is_composed(project):
    settings.write()
    edit(project / "conf/study/stiffness.yaml", "folds: 5", "folds: 4")
    with pytest.raises(InputError, match="conf/ has changed"):
        folds()
    settings.write()
    assert folds() == 4


def test_an_edit_to_params_is_used_and_never_overwritten(project):
    settings.write()
    edit(project / "params.yaml", "folds: 5", "folds: 3")
    settings.write()
    assert folds() == 3
    with pytest.raises(InputError, match="edited by hand"):
        settings.write(["profile=smoke"])
    assert folds() == 3


@pytest.mark.parametrize("size", [0, 7, 8192])
def test_params_cut_short_are_not_taken_for_an_edit(project, size):
    settings.write()
    whole = (file := project / "params.yaml").read_bytes()
    file.write_bytes(whole[:size].rstrip())
    settings.write()
    assert file.read_bytes() == whole


def test_params_that_are_no_yaml_get_one_line_and_stay(project):
    (project / "params.yaml").write_text("seal: [\n")
    for action in (settings.read, settings.write):
        with pytest.raises(InputError, match=r"^params.yaml is damaged[^\n]*$"):
            action()


def test_one_profiles_settings_cannot_write_to_anothers_folders(project):
    settings.write()
    edit(project / "params.yaml", "\nprofile: quick", "\nprofile: standard")
    with pytest.raises(InputError, match="holds the settings of quick"):
        settings.read()


@pytest.mark.parametrize("override", ["profile=huge", "dataset.rtp.sample=3", "a b"])
def test_a_wrong_override_gets_one_line(project, override):
    with pytest.raises(InputError, match=r"^conf/ does not compose[^\n]*$"):
        settings.write([override])
    assert not (project / "params.yaml").exists()


def test_an_edit_that_the_profile_overrides_gets_a_notice(project, caplog):
    settings.write(["profile=standard"])
    edit(project / "conf/dataset/rtp.yaml", "samples: 500", "samples: 400")
    edit(project / "conf/dataset/td.yaml", "samples: 2376", "samples: 400")
    for _ in range(2):
        settings.write(["profile=quick"])
    assert caplog.messages == [
        "conf/dataset/rtp.yaml: the edit to dataset.rtp.samples has no effect, "
        "as conf/profile/quick.yaml overrides it"
    ]


def test_a_dataset_added_in_params_by_hand_reaches_dvc(project):
    settings.write()
    edit(project / "params.yaml", "  - thermal/plates\n", "  - thermal/plates_varied # mine\n")
    with pytest.raises(InputError, match="make repro"):
        plan.write(settings.read())
    settings.write()
    assert "thermal/plates_varied" in settings.read()["uses"]["datasets"]
    assert "# mine" in (project / "params.yaml").read_text()
