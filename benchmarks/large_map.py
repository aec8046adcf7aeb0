"""Map the tortuosity of a large raw file, made by mirroring Berea: its memory, and a kill.

python benchmarks/large_map.py berea.zip FOLDER [--size 1600] [--tile 128] [--threads 2] [--dask]

The first run is killed when a quarter of the tiles are done, and the second goes on from there.
The memory is the peak of all processes together, with --dask the scheduler's and the worker's too.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import voxprop
from voxprop.volume.tiles import boxes, cuts, whole_box


def write_mirrored(scan: str, size: int, file: Path) -> None:
    labels = voxprop.load(scan).labels.T
    index = np.pad(np.arange(len(labels)), (0, max(size - len(labels), 0)), "symmetric")[:size]
    with file.open("wb") as stream:
        for z in index:
            stream.write(labels[z][np.ix_(index, index)].tobytes())


def memory() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        try:
            total += process.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total


def start_dask(folder: Path, threads: str) -> tuple[list[subprocess.Popen], list[str]]:
    (file := folder / "scheduler.json").unlink(missing_ok=True)
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    servers = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *local, "--scheduler-file", file],
            stderr=subprocess.DEVNULL,
        )
        for role in (["scheduler", "--port", "0"], ["worker", "--no-nanny", "--nthreads", threads])
    ]
    while not (file.exists() and file.stat().st_size) and servers[0].poll() is None:
        time.sleep(0.2)
    return servers, ["--scheduler", str(file)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("scan")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=1600)
    parser.add_argument("--tile", type=int, default=128)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--axis", default="xyz")
    parser.add_argument("--dask", action="store_true")
    args = parser.parse_args()
    folder, shape = args.folder.absolute(), [args.size] * 3
    folder.mkdir(exist_ok=True)
    if not (file := folder / f"berea{args.size}.raw").exists():
        write_mirrored(args.scan, args.size, file)
    shutil.rmtree(cache := folder / "tiles.csv.cache", ignore_errors=True)
    tiles = len(boxes(cuts(whole_box(shape), [args.tile] * 3)))
    servers, where = start_dask(folder, args.threads) if args.dask else ([], [])
    command = [sys.executable, "-m", "voxprop", "map", file, "--shape", ",".join(map(str, shape))]
    command += ["--property", "tortuosity", "--label", "0", *(f"--axis={a}" for a in args.axis)]
    command += ["--tile", str(args.tile), "--threads", args.threads, *where]
    command += ["-o", folder / "tiles.csv", "--json"]

    def kept() -> dict[Path, int]:
        return {entry: entry.stat().st_mtime_ns for entry in cache.glob("*/tile/*/*.npz")}

    start, peak, before = time.perf_counter(), 0, {}
    try:
        for killed in True, False:
            process = subprocess.Popen(command, stdout=subprocess.PIPE)
            while process.poll() is None:
                peak = max(peak, memory())
                if killed and len(before := kept()) >= tiles / 4:
                    process.kill()
                time.sleep(0.2)
        whole = json.loads(process.stdout.read())
    finally:
        for server in reversed(servers):
            server.terminate()
            server.wait()
    again = len(before.items() - kept().items())
    print(f"{tiles} tiles in {time.perf_counter() - start:.0f} s and {peak / 1e9:.2f} GB")
    print(f"killed after {len(before)} tiles, of which {again} were solved again")
    for name in (f"tau_{axis}" for axis in args.axis):
        print(name, whole["whole"][name], whole["interval"][name])


if __name__ == "__main__":
    main()
