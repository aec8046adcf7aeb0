"""The reports' templates: they fail on a missing name, and an edit reruns a report."""

from pathlib import Path

import jinja2
import pytest

from voxprop.pipeline import plan, settings
from voxprop.pipeline.report.prose import Prose

ROOT = Path(__file__).parents[2]


def test_a_block_is_unwrapped_and_a_missing_name_fails(tmp_path):
    (tmp_path / "mine.jinja").write_text("{% block a %}\n{{ x }} and\n  {{ y }}.\n{% endblock %}")
    say = Prose(str(tmp_path / "mine.py"), x=1)
    assert say("a", y="{{ x }}\n  z") == "1 and {{ x }}\n  z."
    with pytest.raises(jinja2.UndefinedError, match="'y'"):
        say("a")


def test_an_edit_to_a_template_reruns_its_report_alone(monkeypatch):
    params, read = settings.compose(["run.studies=[electrode,thermal]"], ROOT), Path.read_bytes
    before = plan.jobs(params)
    monkeypatch.setattr(
        Path, "read_bytes", lambda file: read(file) + b"more" * file.match("thermal/claims.jinja")
    )
    changed = [key for key, job in plan.jobs(params).items() if job != before[key]]
    assert changed == [("report", "thermal")]
