"""The Lightning run that the networks share."""

import pytest
import torch

from voxprop.training import lightning


class Scripted(lightning.EarlyStopped):
    """Its validation losses are given, and its one weight counts the epochs."""

    def __init__(self, losses, patience):
        super().__init__(torch.nn.Linear(1, 1, bias=False), patience)
        torch.nn.init.zeros_(self.network.weight)
        self.script = iter(losses)

    def training_step(self, step):
        return -self.network.weight.sum()

    def validation_loss(self):
        return next(self.script)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1.0)


def epochs_run_and_kept(losses, patience):
    module = Scripted(losses, patience)
    lightning.train(module, 1, accelerator="cpu", max_epochs=len(losses))
    return len(module.curves["validation_loss"]), module.network.weight.item()


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ([3.0, 2.0, 2.5, 2.0, 1.0], (4, 2)),
        ([3.0, 4.0, 2.0, 2.5, 1.0], (5, 5)),
        ([3.0, float("nan"), 2.0, 4.0, 4.0, 1.0], (5, 3)),
    ],
)
def test_it_stops_when_patience_ends_and_keeps_the_best_epoch(losses, expected):
    assert epochs_run_and_kept(losses, patience=2) == expected


def test_it_fits_in_a_slurm_job_of_several_tasks_and_writes_nothing(monkeypatch, tmp_path):
    job = {"NTASKS": 8, "JOB_ID": 1, "JOB_NAME": "study", "PROCID": 3, "LOCALID": 3, "NODEID": 0}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.chdir(tmp_path)
    assert epochs_run_and_kept([2.0, 1.0], patience=2) == (2, 2)
    assert not list(tmp_path.iterdir())
