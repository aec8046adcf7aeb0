"""Where `tda`'s R² on the couplings of TD and ATTD comes from, set beside the paper's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.structures import td
from voxprop.studies.stiffness.populations import AUTHORS, index_of
from voxprop.studies.stiffness.published import PAPER

METHOD, TARGET = "tda", "offdiagonal"
NEAR = 0.06  # a difference in R² that counts as reproduced
LEAST_SHARE = 0.01  # of the variance, for a family's own R² to mean anything
_say = Prose(__file__, METHOD=METHOD, TARGET=TARGET, NEAR=NEAR, LEAST_SHARE=LEAST_SHARE)


class _Split(NamedTuple):
    """R² here and in the paper, pooled, pooled with the authors' mix of families, and by family."""

    ours: float
    theirs: float
    pooled: float
    reweighted: float | None
    families: pd.DataFrame


def couplings(results: Results, *, variants: dict[str, str]) -> str:
    """The couplings' variance and R² by family, and the R² of the methods in `variants`.

    It describes each. They are set beside `tda` on the folds that they have.
    """
    datasets = [d for d in ("td", "attd") if (d, METHOD, TARGET) in results.predictions]
    if not datasets:
        return ""
    found = {dataset: _split(results, dataset) for dataset in datasets}
    table = pd.concat({d: each.families for d, each in found.items()}, names=["dataset", "family"])
    link = results.csv("couplings", table.reset_index())
    return _say("couplings", results=results, found=found, variants=variants, link=link)


def _split(results: Results, dataset: str) -> _Split:
    sums = _by_family(results.predictions[dataset, METHOD, TARGET])
    share, reweighted = sums.variance / sums.variance.sum(), None
    own = (1 - sums.error / sums.variance).where(share >= LEAST_SHARE)
    families = sums[["structures"]].assign(r2=own, share=share)
    if dataset == "td":  # the authors' ATTD labels are not summarised
        weighted = sums[["variance", "error"]].mul(_weights(sums), axis=0)
        families["authors_share"] = weighted.variance / weighted.variance.sum()
        reweighted = _r2(weighted)
    ours = results.scores(dataset, METHOD, TARGET).r2.mean()
    theirs = PAPER.figure(dataset, "r2", METHOD, TARGET)
    return _Split(ours, theirs, _r2(sums), reweighted, families)


def _by_family(table: dict[str, np.ndarray]) -> pd.DataFrame:
    """Sums over each family's structures: of 1, of the scaled squares, and of C15²."""
    true, spread = table["true"], table["true"].var(axis=0)
    rows = {
        "structures": 1,
        "variance": ((true - true.mean(axis=0)) ** 2 / spread).mean(axis=1),
        "error": ((true - table["predicted"]) ** 2 / spread).mean(axis=1),
        "C15": true[:, table["components"].tolist().index("C15")] ** 2,
    }
    families = np.array([td.family_of(index_of(name)) for name in table["samples"]])
    return pd.DataFrame(rows).groupby(families).sum()


def _weights(sums: pd.DataFrame) -> pd.Series:
    """The factors that give each family the authors' sum of C15², or their count if that is 0."""
    weights = {}
    for family, row in sums.iterrows():
        kinds = [each for name, each in AUTHORS.items() if name.endswith(str(family))]
        squares = sum(each.structures * each.coupling**2 for each in kinds)
        count = sum(each.structures for each in kinds)
        weights[family] = squares / row.C15 if squares and row.C15 else count / row.structures
    return pd.Series(weights)


def _r2(sums: pd.DataFrame) -> float:
    return 1 - sums.error.sum() / sums.variance.sum()
