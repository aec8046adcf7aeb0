"""A paper's results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    """`figures[dataset, metric][method]` has a value for each of `targets`."""

    title: str
    protocol: str
    targets: tuple[str, ...]
    figures: dict[tuple[str, str], dict[str, tuple[float, ...]]]
