import json

import pytest

from voxprop.cli import main


class CommandLine:
    """Runs `voxprop` in a scratch folder, and checks the form of what it prints."""

    def __init__(self, capfd):
        self.capfd = capfd

    def __call__(self, line, *more):
        status = main([*line.split(), *map(str, more)])
        return status, *self.capfd.readouterr()

    def text(self, line, *more):
        status, out, err = self(line, *more)
        assert (status, err) == (0, "")
        return out

    def json(self, line, *more):
        return json.loads(self.text(line, *more, "--json"), parse_constant=pytest.fail)

    def refusal(self, line, *more):
        status, out, err = self(line, *more)
        assert (status, out, err.count("\n")) == (2, "", 1), err
        assert "; " in err, "no remedy"
        return err


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandLine(capfd)
