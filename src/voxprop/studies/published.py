"""A paper's results."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Paper:
    """`figures[dataset, metric][method]` has a value for each of `targets`.

    The metric `p` is the uncorrected p-value of a test that `method` errs less than each other
    method. `tables` has the paper's number for each table.
    """

    title: str
    method: str
    targets: tuple[str, ...]
    figures: dict[tuple[str, str], dict[str, tuple[float, ...]]]
    tables: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def tests(self) -> dict[tuple[str, str, str], float]:
        """The uncorrected p-values by dataset, other method and target."""
        return {
            (dataset, other, target): p
            for (dataset, metric), rows in self.figures.items()
            if metric == "p"
            for other, values in rows.items()
            for target, p in zip(self.targets, values, strict=True)
        }

    def figure(self, dataset: str, metric: str, method: str, target: str) -> float:
        """NaN if the paper has none."""
        values = self.figures.get((dataset, metric), {}).get(method, ())
        return dict(zip(self.targets, values, strict=False)).get(target, math.nan)

    def row(self, dataset: str, metric: str, method: str, targets: list[str]) -> list[str]:
        """Markdown cells in italics; none if the paper has no such row."""
        if method not in self.figures.get((dataset, metric), {}):
            return []
        found = (self.figure(dataset, metric, method, target) for target in targets)
        return ["–" if math.isnan(value) else f"*{value:g}*" for value in found]
