"""`voxprop info`: what a file holds."""

import argparse

from voxprop.cli.options import add_json_argument, add_volume_arguments, load_volume
from voxprop.cli.output import print_json
from voxprop.reporting.record import volume_record
from voxprop.reporting.text import rows, volume_fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    record = volume_record(args.file, load_volume(args))
    if args.json:
        print_json(record)
    else:
        print(rows(volume_fields(record, {})))
