import importlib

from voxprop.pipeline.job import Job, Task
from voxprop.runtime import code, own_code
from voxprop.runtime.executor import Executor


class Here(Executor):
    def run(self, calls, done):
        return (call() for _, call in calls)


def constant(path):
    return {"value": importlib.reload(importlib.import_module("neck_sizes")).LEAST}


def test_an_edit_to_a_file_beside_a_descriptor_computes_it_again(tmp_path, monkeypatch):
    (tmp_path / "neck_count.py").write_text("import neck_helpers")
    (tmp_path / "neck_helpers.py").write_text("from neck_sizes import LEAST")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("VOXPROP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constant, "__module__", "voxprop.errors")
    job = Job("main", "describe", "own", {}, Here())
    for least in 1, 22:
        (tmp_path / "neck_sizes.py").write_text(f"LEAST = {least}")
        importlib.invalidate_caches()
        (result,) = job.map(constant, [Task("a", "neck_count", {})], None)
        assert result["value"] == least


def test_an_installed_library_counts_by_its_version_alone():
    paths = ["property.stiffness", "model.cnn", "voxprop.pipeline.stages.report"]
    assert own_code.fingerprint(paths) == code.fingerprint(paths)
