import subprocess
import sys
from importlib.metadata import version

import pytest

from voxprop.cli import COMMANDS, main
from voxprop.cli.output import print_json


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_the_module_runs_and_passes_on_its_status():
    assert python("-m", "voxprop", "--version").stdout == f"voxprop {version('voxprop')}\n"
    assert python("-m", "voxprop", "nonsense").returncode == 2


def test_help_lists_the_commands_without_importing_numpy():
    done = python("-X", "importtime", "-m", "voxprop", "--help")
    assert all(command in done.stdout for command in COMMANDS)
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: voxprop {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("stifness a.npy", "stiffness"),
        ("info", "FILE"),
        ("info a.npy --colour", "--colour"),
        ("info a.npy --threads 0", "--threads"),
        ("info a.npy --threshold high", "--threshold"),
        ("stiffness a.npy", "--phase"),
        ("stiffness a.npy --phase 1:void --boundary free", "periodic"),
    ],
)
def test_a_usage_error_is_one_line(cli, line, cause):
    assert cause in cli.refusal(line)


def test_a_line_break_in_a_name_does_not_break_the_line(cli):
    assert "a b.npy" in cli.refusal("info", "a\nb.npy")


def test_an_interrupt_is_quiet(cli, monkeypatch):
    def interrupt(args):
        raise KeyboardInterrupt

    monkeypatch.setattr("voxprop.cli.info.run", interrupt)
    assert cli("info a.npy") == (130, "", "")


def test_json_has_null_for_what_is_not_finite(capsys):
    print_json({"a": [float("nan"), -float("inf"), 0.1], "b": "NaN"})
    assert capsys.readouterr().out == '{"a": [null, null, 0.1], "b": "NaN"}\n'
