"""Where `tda`'s R² on the couplings of TD and ATTD comes from, set beside the paper's."""

import numpy as np
import pandas as pd

from voxprop.pipeline.report.results import Results, markdown
from voxprop.structures import td
from voxprop.studies.comparison import first_folds
from voxprop.studies.stiffness.populations import AUTHORS, index_of
from voxprop.studies.stiffness.published import PAPER

METHOD, TARGET = "tda", "offdiagonal"
NEAR = 0.06  # a difference in R² that counts as reproduced
LEAST_SHARE = 0.01  # of the variance, for a family's own R² to mean anything


def couplings(results: Results, *, variants: dict[str, str]) -> str:
    """The couplings' variance and R² by family, and the R² of the methods in `variants`.

    It describes each. They are set beside `tda` on the folds that they have.
    """
    datasets = [d for d in ("td", "attd") if (d, METHOD, TARGET) in results.predictions]
    if not datasets:
        return ""
    parts = [
        "## The couplings by family",
        "Each coupling is scaled by its variance, as in R², and the test folds are pooled. A "
        "family's share is its part of that variance, so `tda`'s R² is the families' own, weighted "
        f"by their shares. A family with under {LEAST_SHARE:.0%} has no R² of its own, but its "
        "errors count.",
    ]
    for dataset in datasets:
        parts += _dataset(results, dataset)
        parts += [
            _variant(results, dataset, m, variants[m]) for m in results.ran(dataset, variants)
        ]
    return "\n\n".join(parts)


def _dataset(results: Results, dataset: str) -> list[str]:
    sums = _by_family(results.predictions[dataset, METHOD, TARGET])
    ours = results.scores(dataset, METHOD, TARGET).r2.mean()
    theirs = PAPER.figures[dataset, "r2"][METHOD][PAPER.targets.index(TARGET)]
    side = "above" if ours > theirs else "below"
    text = (
        f"**{dataset}**: {results.origin(dataset)}. The mean R² of the folds is {ours:.3f}, which "
        f"is {abs(ours - theirs):.3f} {side} the paper's *{theirs:g}*, and so "
        f"{'within' if abs(ours - theirs) <= NEAR else 'not within'} {NEAR:g} of it. "
    )
    shares = sums.variance / sums.variance.sum()
    own = (1 - sums.error / sums.variance)[shares >= LEAST_SHARE]
    text += (
        f"The {shares.idxmax()} cells hold {shares.max():.0%} of the variance. R² runs from "
        f"{own.min():z.3f} for {own.idxmin()} to {own.max():.3f} for {own.idxmax()}."
    )
    columns = {
        "structures": sums.structures.map(str),
        "R²": own.map("{:z.3f}".format),
        "share of the variance": shares.map("{:.0%}".format),
    }
    if dataset == "td":  # the authors' ATTD labels are not summarised
        weighted = sums[["variance", "error"]].mul(_weights(sums), axis=0)
        columns["*the authors' share*"] = (weighted.variance / weighted.variance.sum()).map(
            "*{:.0%}*".format
        )
        change = _r2(weighted) - _r2(sums)
        text += (
            " With each family's errors and variance scaled to the authors' count and spread of "
            f"C15, the pooled R² would go from {_r2(sums):.3f} to {_r2(weighted):.3f}. "
            f"{_accounts(change, theirs - ours, 'The mix of families')}"
        )
    table = pd.DataFrame(columns).reindex(sums.index).fillna("–")
    return [text.rstrip(), markdown(["family", *table.columns], table.itertuples())]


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


def _accounts(change: float, gap: float, cause: str) -> str:
    """How much of the gap from our R² to the paper's a change would close."""
    if abs(gap) <= NEAR:
        return ""
    share = change / gap
    amount = "all" if share >= 1 else f"{share:.0%}" if share > 0 else "none"
    return f"{cause} accounts for {amount} of the difference from the paper."


def _variant(results: Results, dataset: str, method: str, description: str) -> str:
    found = results.scores(dataset, method, TARGET).r2
    base = results.scores(dataset, METHOD, TARGET).r2[: len(found)].mean()
    return (
        f"- {description} (`{method}`): R² {found.mean():.3f}, against {base:.3f} for `tda`, on "
        f"{first_folds(len(found))}: a change of {found.mean() - base:+.3f}."
    )
