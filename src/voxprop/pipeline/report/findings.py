"""How a report states a finding: a claim holds, does not hold, or was not tested."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from voxprop.pipeline.report.results import markdown


class Verdict(StrEnum):
    HOLDS = "Holds"
    FAILS = "Does not hold"
    NOT_TESTED = "Not tested"


@dataclass(frozen=True)
class Finding:
    """A verdict, the figures or the reason behind it, and where it applies, such as a dataset."""

    verdict: Verdict
    evidence: str
    where: str = ""

    def __str__(self) -> str:
        return f"**{self.verdict}**{f' on {self.where}' if self.where else ''}: {self.evidence}."


def judged(holds: bool, evidence: str, where: str = "") -> Finding:
    """The finding on a claim that the run could test. `evidence` has no full stop."""
    return Finding(Verdict.HOLDS if holds else Verdict.FAILS, evidence, where)


def not_tested(reason: str, where: str = "") -> Finding:
    """The finding on a claim that the run could not test, as when a method was left out."""
    return Finding(Verdict.NOT_TESTED, reason, where)


@dataclass(frozen=True)
class Claim:
    """A sentence to judge, the `rule` that completes "It holds if", and what was found."""

    statement: str
    rule: str
    findings: Sequence[Finding]

    def __str__(self) -> str:
        lines = "\n".join(f"- {finding}" for finding in self.findings)
        return f"*{self.statement}* It holds if {self.rule}.\n\n{lines}"

    @property
    def outcome(self) -> str:
        """The verdicts in a line, as "Holds on a and b. Not tested on c."."""
        places: dict[Verdict, list[str]] = {}
        for finding in self.findings:
            places.setdefault(finding.verdict, []).extend(filter(None, [finding.where]))
        sentences = [
            f"{verdict} on {listed(places[verdict])}." if places[verdict] else f"{verdict}."
            for verdict in Verdict
            if verdict in places
        ]
        return " ".join(sentences) or f"{Verdict.NOT_TESTED}."


def overview(claims: Iterable[Claim]) -> str:
    """A Markdown table with a row for each claim, to open a report with."""
    return markdown(["claim", "verdict"], [[claim.statement, claim.outcome] for claim in claims])


def details(claims: Iterable[Claim]) -> str:
    """Each claim with its rule and its evidence, as Markdown."""
    return "\n\n".join(map(str, claims))


def listed(names: Iterable[str]) -> str:
    """Names as a sentence lists them: "a", "a and b", "a, b and c"."""
    *first, last = list(names) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def first_folds(count: int) -> str:
    return "the first fold" if count == 1 else f"the first {count} folds"
