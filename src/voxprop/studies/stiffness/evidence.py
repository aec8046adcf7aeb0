"""What a claim of the stiffness study is judged on: one dataset's scores and paired tests."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from voxprop.descriptors.tensors import SOLVES
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.elasticity.estimates.coarse import CELLS
from voxprop.pipeline.report.findings import Finding, first_folds, listed, not_tested
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.studies.comparison import paired_tests, shared_folds
from voxprop.studies.stiffness import networks
from voxprop.studies.stiffness.published import COUNTS, SHAPE

COUPLINGS = "offdiagonal"
NOTHING = 0.1  # an R² below this explains next to nothing
_say = Prose(__file__)


class UntestedError(Exception):
    """The run cannot test a claim, for the reason given."""


@dataclass(frozen=True)
class Evidence:
    """Asking for what the run lacks raises `UntestedError`. `tests` are those of the report."""

    results: Results
    dataset: str
    tests: Mapping[tuple[str, str, str, str], Any]  # by dataset, method, other method and target

    def ran(self, methods: Iterable[str]) -> list[str]:
        return [method for method in methods if (self.dataset, method) in self.results.runs]

    def require(self, methods: Sequence[str], targets: Sequence[str] = (COUPLINGS,)) -> None:
        if missing := [f"`{method}`" for method in methods if not self.ran([method])]:
            raise UntestedError(f"{listed(missing)} {'were' if missing[1:] else 'was'} not run")
        for method in methods:
            for target in targets:
                if (self.dataset, method, target) not in self.results.predictions:
                    raise UntestedError(f"`{method}` was not scored on {target}")

    def r2(self, methods: Sequence[str], targets: Sequence[str] = (COUPLINGS,)) -> dict[str, float]:
        """Each method's mean over the target groups, on the folds that all the methods have."""
        self.require(methods, targets)
        folds = shared_folds(self.results, self.dataset, methods)
        found = {
            method: float(
                np.mean([self.results.scores(self.dataset, method, t).r2[:folds] for t in targets])
            )
            for method in methods
        }
        if not np.isfinite(list(found.values())).all():
            raise UntestedError("R² is undefined, as the targets do not vary")
        return found

    def extent(self, methods: Sequence[str]) -> str:
        """Words for the folds that all the methods have, if these are not all."""
        self.require(methods, ())
        folds = shared_folds(self.results, self.dataset, methods)
        return f" on {first_folds(folds)}" if folds else ""

    def couplings(self, methods: Sequence[str]) -> str:
        return f"coupling R²{self.extent(methods)} is {scores(self.r2(methods))}"

    def test(self, method: str, other: str, target: str = COUPLINGS) -> Any:
        """A row of `paired_tests`."""
        self.require([method, other], [target])
        if (key := (self.dataset, method, other, target)) not in self.tests:
            raise UntestedError(f"the report has no test of `{method}` against `{other}`")
        return self.tests[key]

    def better(self, method: str, other: str, target: str = COUPLINGS) -> bool:
        """Whether `method` has significantly smaller errors."""
        test = self.test(method, other, target)
        return test.family.significant(test.p)

    def worse(self, method: str, other: str, target: str = COUPLINGS) -> bool:
        """Whether `method` has significantly larger errors, by the two-sided test."""
        test = self.test(method, other, target)
        return test.p_reverse < test.p and test.family.significant(test.p_two_sided)

    def compared(self, method: str, other: str, target: str = COUPLINGS) -> str:
        """The outcome of a test, in words."""
        case = method, other, target
        outcome = {"better": self.better(*case), "worse": self.worse(*case)}
        return _say("compared", test=self.test(*case), **outcome)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.results.structure(self.dataset, self.results.tested(self.dataset)[0]).shape

    @cached_property
    def full_resolution(self) -> str:
        """Why the descriptor `tensors` has no coarse solve of these volumes, if it has none."""
        if not (tensors := self.results.params["descriptor"].get("tensors")):
            return ""
        options = tensors.get("options", {})
        layered = options.get("blocks") == "layered"
        if layered and options.get("least_edge", 1) > 1:
            return ""
        blocks, names = SOLVES["fine"][0] if layered else CELLS, self.results.tested(self.dataset)
        cells = (smallest_cell(self.results.structure(self.dataset, name)) for name in names)
        small = any(min(cell.shape) <= blocks for cell in cells)
        return _say("not_coarse", blocks=blocks) if small else ""

    def require_coarse(self) -> None:
        """For a claim about a method that starts from the coarse solve."""
        if reason := self.full_resolution:
            raise UntestedError(reason)

    def require_size(self, found: str) -> None:
        """For an outcome that fewer or smaller structures than the paper's could have caused."""
        count = len(self.results.tested(self.dataset))
        if count < COUNTS.get(self.dataset, 0) or np.prod(self.shape) < np.prod(SHAPE):
            raise UntestedError(_say("too_small", found=found, count=count, shape=self.shape))

    def require_trained(self, method: str, targets: Sequence[str], found: str) -> None:
        """For a claim about a network, which only one that finished its training can settle."""
        fits = [
            f for t in targets for f in networks.progress(self.results, self.dataset, method, t)
        ]
        if unfinished := [fit for fit in fits if not fit.finished]:
            raise UntestedError(_say("unfinished", method=method, fit=unfinished[0], found=found))


Judge = Callable[[Evidence], Finding]


def evidence(results: Results) -> list[Evidence]:
    """That of each dataset. The tests are those of the section `signed_ranks`, so the two agree."""
    sections = [s for s in results.job.settings["sections"] if s["path"] == "section.signed_ranks"]
    tests = paired_tests(results, **(sections[0]["options"] if sections else {"methods": []}))
    rows = {(t.dataset, t.method, t.against, t.target): t for t in tests.itertuples()}
    return [Evidence(results, dataset, rows) for dataset in results.datasets]


def on_each(judge: Judge, given: Sequence[Evidence], datasets: Iterable[str]) -> list[Finding]:
    """A finding for each of these datasets, whether or not it was run."""
    ran, findings = {each.dataset: each for each in given}, []
    for dataset in datasets:
        try:
            if dataset not in ran:
                raise UntestedError("this dataset was not run")
            finding = judge(ran[dataset])
        except UntestedError as reason:
            finding = not_tested(str(reason))
        findings.append(Finding(finding.verdict, finding.evidence, dataset))
    return findings


def scores(values: Mapping[str, float], form: str = ".3f") -> str:
    return listed(f"{value:{form}} for `{name}`" for name, value in values.items())
