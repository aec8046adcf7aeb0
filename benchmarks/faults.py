"""A drill: the pipeline, `generate` and `screen` through Ctrl-C, kills, a full disk and more.

    python benchmarks/faults.py [--seed 0] [--only pipeline] [DRILL ...]

Each is run undisturbed, and then through every drill. After each fault, whatever can be seen must
have the undisturbed run's bytes, and a model or a report must be whole. The status is 1 otherwise.
The full disk is a tmpfs in a mount namespace of its own, which needs Linux and `unshare`.
"""

import argparse
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil
from omegaconf import OmegaConf

from voxprop.pipeline import project, settings
from voxprop.runtime.files import is_alive

# Over the smoke profile. The report has no section that tells times, which would differ.
SMALL = """
run: {studies: [thermal, shipped]}
compute: {workers: 1}
dataset: {plates: {samples: 16, tuning_samples: 16}}
method: {thermal: {code2vect: {search: {trials: 4, random_trials: 2, folds: 2}}}}
study:
  thermal:
    evaluate: [{methods: [mean, maxwell, code2vect, catboost, voxprop]}]
    train: [{methods: [mean, code2vect, voxprop]}]
    report:
      - path: section.thermal.errors
        options: {methods: {mean: a, maxwell: b, code2vect: c, catboost: d, voxprop: e}}
      - path: section.searches
model: {shipped: {settings: {members: 1, steps: 20}}}
"""
GENERATE = "voxprop generate rtp -n 40 --size 24 -o cells"
SCREEN = "voxprop screen cells --phase 1:E=70,nu=0.33 --threads 1 --verify 5 -o ranked.csv"


class Run:
    """A command in a session of its own, so that all its processes can be found."""

    def __init__(self, folder, command, **env):
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command.split(),
            cwd=folder,
            env=os.environ | env,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    @property
    def output(self):
        return Path(self.log.name).read_text(errors="replace")

    @property
    def stages(self):
        return re.findall(r"Running stage '(\w+)", self.output)

    def until(self, condition, seconds=float("inf")):
        """Whether it still runs, once the condition holds or the time is up."""
        end = time.monotonic() + seconds
        while self.process.poll() is None and not condition() and time.monotonic() < end:
            time.sleep(0.01)
        return self.process.poll() is None

    def family(self):
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.getsid(process.pid) == self.process.pid and is_alive(process.pid):
                    yield process

    def kill_runner(self):
        """DVC, or voxprop, alone."""
        first = psutil.Process(self.process.pid)
        while first.name() in ("make", "sh") and first.children():
            first = first.children()[0]
        first.kill()

    def end(self):
        """The status as a shell shows it, and how many processes are there 5 s later."""
        status, deadline = self.process.wait(), time.monotonic() + 5
        while (left := list(self.family())) and time.monotonic() < deadline:
            time.sleep(0.1)
        for process in left:
            process.kill()
        return (128 - status if status < 0 else status), len(left)


class Subject:
    """What is drilled. Its undisturbed run is made first."""

    def __init__(self, root):
        self.root = root
        self.reference = self.fresh("undisturbed")
        self.empty = used(self.reference)
        run, start = self.start(self.reference), time.monotonic()
        self.time(run)
        assert run.end() == (0, 0), run.output
        self.expected, self.counts = self.results(self.reference), self.logged(self.reference)
        self.pieces, self.full = len(self.work(self.reference)), used(self.reference)
        print(
            f"\n{type(self).__name__}: {len(self.expected)} files, {self.pieces} pieces of work, "
            f"{time.monotonic() - start:.0f} s, {self.full / 1e6:.1f} MB",
            *self.counts.items(),
        )

    def start(self, folder, turn=0, **env):
        return Run(folder, self.commands[turn % len(self.commands)], **env)

    def time(self, run):
        pass

    def logged(self, folder):
        return {}

    def partial(self, found):
        return []

    def work(self, folder):
        """Each finished piece of work, and a mark that changes if it is written again."""
        files = [file for file in folder.glob(self.kept) if not file.name.startswith(".")]
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}

    def results(self, folder):
        files = [file for pattern in self.outputs for file in folder.glob(pattern)]
        names = [file.relative_to(folder).as_posix() for file in files if file.is_file()]
        hidden_or_timed = r"/\.|/seconds/|/dvc.lock"
        return {n: (folder / n).read_bytes() for n in names if not re.search(hidden_or_timed, n)}

    def reach(self, run, folder, share, rng):
        """Wait for a random moment, about `share` of the way. The place, if it still runs."""
        count = int(share * self.pieces)
        starting = count <= len(self.work(folder))
        run.until(lambda: len(self.work(folder)) >= count)
        place = "its start" if starting else f"piece {count}"
        return run.until(bool, rng.uniform(0.1, 1) if starting else rng.uniform(0, 0.02)) and place


class Generate(Subject):
    commands, kept, outputs = (GENERATE,), "cells/*.npy", ("cells/*",)

    def fresh(self, name):
        (self.root / name).mkdir()
        return self.root / name


class Screen(Subject):
    commands, kept, outputs = (SCREEN,), "ranked.csv.cache/v1/*/*/*.npz", ("ranked.csv",)
    again = SCREEN

    def fresh(self, name):
        if not (self.root / "cells").exists():
            assert Run(self.root, GENERATE).end() == (0, 0)
        return shutil.copytree(self.root / "cells", self.root / name / "cells").parent


class Pipeline(Subject):
    commands, again = ("make repro", "dvc repro", "dvc exp run"), "dvc repro --force"
    kept, outputs = ".cache/v1/*/*/*.npz", ("data/**/*", "models/**/*", "reports/**/*")

    def fresh(self, name):
        project.create(folder := self.root / name, "smoke")
        profile = folder / "conf/profile/smoke.yaml"
        merged = OmegaConf.merge(OmegaConf.load(profile), OmegaConf.create(SMALL))
        profile.write_text("# @package _global_\n" + OmegaConf.to_yaml(merged))
        settings.write(root=folder)
        names = "config user.name drill", "config user.email drill@example.invalid"
        for command in (*names, "commit --no-gpg-sign -am Shrink"):
            assert Run(folder, f"git {command}").end()[0] == 0
        return folder

    def time(self, run):
        self.seconds, starts = {}, []
        while run.until(lambda: len(run.stages) > len(starts)):
            starts.append(time.monotonic())
        ends = [*starts[1:], time.monotonic()]
        self.seconds = {s: b - a for s, a, b in zip(run.stages, starts, ends, strict=True)}

    def reach(self, run, folder, share, rng):
        """A moment in a stage; at the latest, that at which DVC writes it to dvc.lock."""
        order = list(self.seconds)
        later = set(order[int(share * len(order)) :])
        if not run.until(lambda: later & set(run.stages)):
            return None
        stage = run.stages[-1]
        delay = rng.uniform(0, self.seconds[stage])
        ended = r"(Updating|Generating) lock file"
        writing = lambda: re.search(ended, run.output.rpartition("Running stage")[2])  # noqa: E731
        return run.until(writing, delay) and f"{stage}{' (dvc.lock)' if writing() else ''}"

    def logged(self, folder):
        queries = {
            "optuna": "SELECT count(*) FROM trials WHERE state = 'COMPLETE'",
            "mlflow": "SELECT count(*) FROM runs WHERE lifecycle_stage = 'active'",
        }
        counts = {}
        for name, query in queries.items():
            with closing(sqlite3.connect(folder / f"{name}.db")) as database:
                counts[name] = database.execute(query).fetchone()[0]
        return counts

    def partial(self, found):
        """The files that are missing from a model or a report of which others are there."""
        begun = {tuple(name.split("/")[:3]) for name in found if not name.startswith("data")}
        return [n for n in self.expected if tuple(n.split("/")[:3]) in begun and n not in found]


class Tally:
    """What a drill found in one folder."""

    def __init__(self, subject, folder):
        self.subject, self.folder = subject, folder
        self.finished, self.faults, self.problems = {}, 0, Counter()

    def note(self, what, run, statuses):
        """After a run: how it ended, and what can be seen."""
        status, left = run.end()
        found = self.subject.results(self.folder)
        wrong = [name for name in found if found[name] != self.subject.expected.get(name)]
        problems = Counter(
            {
                "wrong files": len(wrong),
                "partial results": len(self.subject.partial(found)),
                "tracebacks": run.output.count("Traceback"),
                "processes left": left,
                "other statuses": status not in statuses,
            }
        )
        self.finished = self.subject.work(self.folder) | self.finished
        self.faults += 0 not in statuses
        self.problems += problems
        print(f"    {what}: status {status}, {len(self.finished)} pieces kept", *+problems, *wrong)
        if +problems:
            print(run.output[-3000:])
        return status

    def close(self, title, run=None, work=None):
        """Finish the work, and compare."""
        subject = self.subject
        self.note("to the end", run or subject.start(self.folder), [0])
        work = work or subject.work(self.folder)
        litter = [*self.folder.rglob(".voxprop-*"), *self.folder.rglob("*.partial")]
        self.problems += Counter(
            {
                "files missing": len(subject.expected.keys() - subject.results(self.folder)),
                "pieces done twice": sum(work.get(f) != m for f, m in self.finished.items()),
                "pieces more or fewer": abs(len(work) - subject.pieces),
                "trials or runs more or fewer": subject.logged(self.folder) != subject.counts,
                "litter": len(litter),
            }
        )
        print(f"  {title}: {self.faults} faults;", dict(self.problems) or "all well", *litter)
        return not self.problems


def signalled(subject, rng, number, count):
    tally = Tally(subject, subject.fresh(number.name))
    for turn in range(count):
        command, share = subject.commands[turn % len(subject.commands)], turn + rng.random()
        run = subject.start(tally.folder, turn)
        if not (place := subject.reach(run, tally.folder, share / count, rng)) and run.end()[0]:
            print(f"    {command} stops ({run.output.strip().splitlines()[0]}), so make repro")
            command, run = subject.commands[0], subject.start(tally.folder)
            place = subject.reach(run, tally.folder, share / count, rng)
        if not place:
            tally.note("ended too soon", run, [0])
            continue
        if alone := number == signal.SIGKILL and turn % 4 == 1:
            run.kill_runner()
        else:
            os.killpg(run.process.pid, number)
        # DVC has statuses of its own for Ctrl-C, and make for a command that was killed.
        statuses = (
            [137, 2] if number == signal.SIGKILL else [252, 255] if "dvc" in command else [130]
        )
        tally.note(f"{' '.join(command.split()[:3])}{' alone' * alone}, in {place}", run, statuses)
    return tally.close(number.name)


def interrupt(subject, rng):
    return signalled(subject, rng, signal.SIGINT, 5)


def kill(subject, rng):
    return signalled(subject, rng, signal.SIGKILL, 10)


def disk(subject, rng, levels=8):
    """The folder, its temporary files and DVC's state lie on a disk that grows after each run."""
    (mount := subject.root / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "drill", mount], check=True)
    tally = Tally(subject, subject.fresh("disk/full"))
    env = {"TMPDIR": str(mount), "DVC_SITE_CACHE_DIR": str(mount / "dvc")}
    start = shutil.disk_usage(mount).used
    for level in range(levels):
        room = int((subject.full - subject.empty) * (level + rng.random()) / levels)
        size = max(start + room, shutil.disk_usage(mount).used)
        subprocess.run(["mount", "-o", f"remount,size={size}", mount], check=True)
        run = subject.start(tally.folder, **env)
        if run.until(bool, 300):  # it hangs, and its status will say so
            os.killpg(run.process.pid, signal.SIGKILL)
        if run.process.wait() == 0:
            break
        tally.note(f"{room // 1000} kB, in {(run.stages or ['-'])[-1]}", run, [2])
        if not re.search("disk is full.*; .*(space|again)", run.output):
            tally.problems["unclear messages"] += 1
            print(run.output[-3000:])
    subprocess.run(["mount", "-o", "remount,size=64m", mount], check=True)
    well = tally.close("full disk", subject.start(tally.folder, **env))
    subprocess.run(["umount", mount], check=True)
    return well


def corrupt(subject, rng):
    """The finished folder moves, and is up to date. Then a third of its entries are damaged."""
    if not hasattr(subject, "again"):
        return True
    tally = Tally(subject, subject.reference.rename(subject.root / "moved away"))
    tally.finished = subject.work(tally.folder)
    tally.note("moved", run := subject.start(tally.folder), [0])
    tally.problems += Counter({"stages after the move": len(set(run.stages) - {"plan"})})
    entries = sorted(tally.finished)
    damaged = {}
    for entry in rng.sample(entries, len(entries) // 3):
        good, other = (
            entry.read_bytes(),
            rng.choice([e for e in entries if e != entry]).read_bytes(),
        )
        at = rng.randrange(len(good))
        flipped = good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at + 1 :]
        damaged[entry] = rng.choice([b"", good[:at], flipped, other])
        del tally.finished[entry]
    for entry, content in damaged.items():
        entry.write_bytes(content)
    tally.faults = len(damaged)
    well = tally.close("corrupt entries", Run(tally.folder, subject.again))
    print(f"    {sum(e.read_bytes() != c for e, c in damaged.items())} of them were computed again")
    return well


def twice(subject, rng):
    """The same command twice at once; or two folders on one cache, and others barging into one."""
    ours = Tally(subject, subject.fresh("ours"))
    if not isinstance(subject, Pipeline):
        other, run = subject.start(ours.folder), subject.start(ours.folder)
        ours.faults, ours.problems = 1, +Counter({"other failed": other.end() != (0, 0)})
        return ours.close("two at once", run)
    theirs = Tally(subject, subject.fresh("theirs"))
    other = subject.start(theirs.folder, VOXPROP_CACHE=str(ours.folder / ".cache"))
    run, change = subject.start(ours.folder), "dataset.plates.samples=18"
    intruders = (f"make repro SET={change}", "dvc repro", f"dvc exp run -S {change}")
    for turn, command in enumerate(intruders):
        place = subject.reach(run, ours.folder, (turn + rng.random()) / 4, rng)
        status = (second := Run(ours.folder, command)).end()[0]
        print(f"    {command}, in {place}: status {status}, {second.output.strip()[:90]!r}")
        ours.faults += 1
        ours.problems += Counter({"not refused": not status or bool(second.stages)})
    other.process.wait()
    well = ours.close("a second run in the folder", run)
    computed = [sum(map(int, re.findall(r"(\d+) computed", each.output))) for each in (run, other)]
    print(f"    the two folders computed {computed[0]} and {computed[1]}")
    return theirs.close("another folder on its cache", other, subject.work(ours.folder)) and well


def used(folder):
    """The bytes that a folder would take on a tmpfs."""
    return sum(
        -(-file.stat().st_size // 4096) * 4096 for file in folder.rglob("*") if file.is_file()
    )


DRILLS = {drill.__name__: drill for drill in (interrupt, kill, disk, twice, corrupt)}
SUBJECTS = {kind.__name__.lower(): kind for kind in (Generate, Screen, Pipeline)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drills", nargs="*", default=list(DRILLS), help=", ".join(DRILLS))
    parser.add_argument("--only", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if "disk" in args.drills and "DRILL_UNSHARED" not in os.environ:
        command = ["unshare", "-rm", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {"DRILL_UNSHARED": "1"})
    for name in ("VOXPROP_SCANS", "VOXPROP_CACHE", "DVC_ROOT"):
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    well = []
    for name in args.only:
        with tempfile.TemporaryDirectory(prefix="drill-") as root:
            os.environ["DVC_SITE_CACHE_DIR"] = f"{root}/dvc"
            subject = SUBJECTS[name](Path(root))
            for drill in args.drills:
                well.append(DRILLS[drill](subject, random.Random(f"{args.seed} {name} {drill}")))
    return not all(well)


if __name__ == "__main__":
    sys.exit(main())
