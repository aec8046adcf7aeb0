"""A paired test between two methods' errors, and the finding that follows from it."""

from dataclasses import dataclass

import pandas as pd

from voxprop.evaluation.significance import Family, wilcoxon
from voxprop.pipeline.report.findings import Finding, judged, not_tested
from voxprop.pipeline.report.prose import Prose

_say = Prose(__file__)


@dataclass(frozen=True)
class Paired:
    """Wilcoxon's two-sided signed-rank test of the errors of `method` against those of `rival`.

    `error` and `rival_error` are means over the `samples` that both were scored on. `p` is not
    corrected, and `ahead` says whether the ranks favour `method`.
    """

    method: str
    rival: str
    error: float
    rival_error: float
    samples: int
    p: float
    ahead: bool

    @classmethod
    def of(cls, errors: dict[str, pd.Series]) -> "Paired":
        """From the errors of the method and then of its rival, each by the sample's name."""
        (method, first), (rival, second) = errors.items()
        first, second = first.align(second, "inner")
        test = wilcoxon([(first.to_numpy(), second.to_numpy())]).iloc[0]
        means, ahead = (first.mean(), second.mean()), bool(test["p"] < test["p_reverse"])
        return cls(method, rival, *means, len(first), test["p_two_sided"], ahead)

    def wins(self, family: Family) -> bool:
        """Whether the test shows `method` to be the more accurate."""
        return self.ahead and family.significant(self.p)

    def finding(self, family: Family, where: str, form: str) -> Finding:
        """On the claim that `method` is the more accurate. `form` formats an error."""
        if not family.significant(2.0 ** (1 - self.samples)):  # the least p that can occur
            return not_tested(f"{self.samples} test samples are too few", where)
        return judged(self.wins(family), _say("found", test=self, family=family, form=form), where)
