"""The command line: arguments in, tables and JSON out.

A command that has a property of its name goes through `measure`. Any other is a module of this
package with `add_arguments(parser)` and `run(args)`. Only the chosen one is imported.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from voxprop.cli.flags import as_flags, flags_of
from voxprop.errors import ConvergenceError, InputError
from voxprop.runtime import faults
from voxprop.runtime.names import stable_names

COMMANDS = {
    "info": "show a volume's shape, voxel size and phase fractions",
    "convert": "write a volume as .npy, TIFF, VTI or STL",
    "stiffness": "solve for the effective stiffness tensor",
    "compress": "simulate a compression test: force, apparent modulus and failure load",
    "expansion": "solve for the effective thermal expansion",
    "strength": "solve for the stress-strain curve and the yield strength of solids that yield",
    "conductivity": "solve for the effective conductivity tensor",
    "tortuosity": "solve for a phase's tortuosity factor along each axis",
    "permeability": "solve for the permeability of the pores, by Stokes flow",
    "drainage": "find the capillary pressure curve, throat sizes and relative permeabilities",
    "electrode": "measure a fuel cell electrode's grains, tortuosity and triple phase boundary",
    "morphometry": "measure each phase's surface, thickness, grain sizes, fabric and connectivity",
    "measure": "measure a property of your own, named as module:function",
    "map": "measure a scan of any size in tiles, and estimate the whole from them",
    "predict": "estimate the stiffness in milliseconds, or solve where that is not safe",
    "screen": "rank a folder of structures by any property, and verify the best",
    "design": "design a periodic cell for a target stiffness, or an objective under constraints",
    "generate": "write porous structures as .npy files",
    "describe": "write a volume's descriptors as named features",
    "init": "make a study folder, for the built-in studies or for your own volumes",
    "ui": "browse the pipeline's runs in MLflow, or its searches in Optuna",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 for bad input and 1 for a solver that did not converge."""
    argv = sys.argv[1:] if argv is None else list(argv)
    args = None
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks such signs as ⁻²
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with faults.interruptible():
            args = _parser(*argv).parse_args(argv)
            status = args.run(args)
            sys.stdout.flush()
    except InputError as error:
        return _fail(as_flags(str(error), args), 2)
    except ConvergenceError as error:
        return _fail(as_flags(str(error), args), 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has left, as `head` does; the flush at exit must not fail
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        return _fail("the memory ran out; work on a smaller volume, as with --crop", 2)
    except Exception as error:
        if full := faults.full_disk(error):
            return _fail(full, 2)
        if not isinstance(error, OSError):
            raise
        place = f"{error.filename}: " if error.filename else ""
        remedy = "check the path, its permissions and the free space"
        return _fail(f"{place}{error.strerror or error}; {remedy}", 2)
    return status or 0


def _parser(chosen: str = "", *rest: str) -> argparse.ArgumentParser:
    from importlib.metadata import version  # slow, so where Ctrl-C is caught

    parser = _Parser(
        prog="voxprop",
        description="Effective properties of materials from segmented images.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"voxprop {version('voxprop')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if name == chosen:
            _add_arguments(command, name, rest)
            command.set_defaults(flags=flags_of(command))
    return parser


def _add_arguments(parser: argparse.ArgumentParser, command: str, rest: Sequence[str]) -> None:
    if command == "measure":
        parser.add_argument(
            "name", metavar="MODULE:FUNCTION", help="a module in this folder will do"
        )
        if rest and not rest[0].startswith("-"):
            sys.path.append(str(Path.cwd()))
            import_module(f"{__name__}.measure").add_arguments(parser, rest[0])
    elif (name := f"property.{command}") in stable_names():
        import_module(f"{__name__}.measure").add_arguments(parser, name)
        import_module(f"{__name__}.models").add_arguments(parser, command)
    else:
        module = import_module(f"{__name__}.{command}")
        # The options of these two depend on the property that the line names.
        module.add_arguments(parser, *([rest] if command in ("screen", "map") else []))
        parser.set_defaults(run=module.run)


def _fail(message: str, status: int) -> int:
    print("voxprop:", *message.splitlines(), file=sys.stderr)
    return status
