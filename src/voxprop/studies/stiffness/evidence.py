"""What a claim of the stiffness study is judged on: one dataset's scores and paired tests."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.pipeline.report.findings import Claim, Finding, listed, not_tested
from voxprop.pipeline.report.results import Results
from voxprop.studies.comparison import first_folds, paired_tests, shared_folds
from voxprop.studies.stiffness import networks
from voxprop.studies.stiffness.published import COUNTS, SHAPE

COUPLINGS = "offdiagonal"
NOTHING = 0.1  # an R² below this explains next to nothing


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
        test = self.test(method, other, target)
        label = test.family.label
        if self.worse(method, other, target):
            return f"`{method}` errs more than `{other}` (two-sided, {label(test.p_two_sided)})"
        verb = "errs" if self.better(method, other, target) else "is not shown to err"
        return f"`{method}` {verb} less than `{other}` ({label(test.p)})"

    def require_size(self, found: str) -> None:
        """For an outcome that fewer or smaller structures than the paper's could have caused."""
        names = self.results.tested(self.dataset)
        shape, count = (
            self.results.structure(self.dataset, names[0]).shape,
            COUNTS.get(self.dataset, 0),
        )
        if len(names) < count or np.prod(shape) < np.prod(SHAPE):
            raise UntestedError(
                f"{found}. That is on {len(names)} structures of {'×'.join(map(str, shape))} "
                "voxels, and the paper has more or larger ones"
            )

    def require_trained(self, method: str, targets: Sequence[str], found: str) -> None:
        """For a claim about a network, which only one that finished its training can settle."""
        fits = [
            f for t in targets for f in networks.progress(self.results, self.dataset, method, t)
        ]
        if unfinished := [fit for fit in fits if not fit.finished]:
            raise UntestedError(
                f"`{method}` had its lowest validation loss at epoch {unfinished[0].best} of "
                f"{unfinished[0].epochs}, so the paper's rule would have trained it on. By then, "
                f"{found}"
            )


Judge = Callable[[Evidence], Finding]


def evidence(results: Results) -> list[Evidence]:
    """That of each dataset. The tests are those of the section `signed_ranks`, so the two agree."""
    sections = [s for s in results.job.settings["sections"] if s["path"] == "section.signed_ranks"]
    tests = paired_tests(results, **(sections[0]["options"] if sections else {"methods": []}))
    rows = {(t.dataset, t.method, t.against, t.target): t for t in tests.itertuples()}
    return [Evidence(results, dataset, rows) for dataset in results.datasets]


def claim(
    statement: str, rule: str, judge: Judge, given: Sequence[Evidence], datasets: Iterable[str]
) -> Claim:
    """A claim about some datasets, with a finding for each, whether or not it was run."""
    ran, findings = {each.dataset: each for each in given}, []
    for dataset in datasets:
        try:
            if dataset not in ran:
                raise UntestedError("this dataset was not run")
            finding = judge(ran[dataset])
        except UntestedError as reason:
            finding = not_tested(str(reason))
        findings.append(Finding(finding.verdict, finding.evidence, dataset))
    return Claim(statement, rule, findings)


def scores(values: dict[str, float]) -> str:
    return listed(f"{value:.3f} for `{method}`" for method, value in values.items())
