"""Time and peak memory of whole commands on the 400³ scan of Berea sandstone.

python benchmarks/large_scan.py berea.zip [OPTION ...]

Further options, such as --device cuda or --crop :200,:200,:200, go to every command.
"""

import json
import os
import subprocess
import sys
import time

COMMANDS = {
    "tortuosity": ["--label", "0"],
    "permeability": ["--label", "0", "--axis", "z"],
    "stiffness": ["--phase", "255:E=95,nu=0.07"],  # quartz, in GPa
}


def measured(*arguments: str) -> tuple[dict, float, int]:
    """A command's JSON, its seconds, and its peak memory in bytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "voxprop", *arguments, "--json", "--no-resolution"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return json.loads(output), time.perf_counter() - start, 1024 * usage.ru_maxrss


def main(scan: str, *options: str) -> None:
    for name, settings in COMMANDS.items():
        measured(name, scan, *settings, *options, "--crop", ":64,:64,:64")  # compiles the kernels
        result, seconds, peak = measured(name, scan, *settings, *options)
        x, y, z = result["shape"].values()
        print(f"{name}, {x} x {y} x {z}: {seconds:.0f} s, {peak / 1e9:.2f} GB", end=", ")
        print(f"{peak / (x * y * z):.0f} bytes a voxel\n{json.dumps(result)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
