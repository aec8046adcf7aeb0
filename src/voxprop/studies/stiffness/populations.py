"""Our structures beside the stiffness paper's, family by family.

`AUTHORS` summarises the labels that the paper's authors publish, in structures/stiffness_td.csv
and stiffness_rtp.csv of github.com/dioscuri-tda/direction-aware-tda-for-porous-materials (commit
68ea88a). It is from 570 of the 2,376 TD rows and 97 of the 500 RTP rows, read in runs of about 23
at even steps through each file, and rounded. A run at either end of the rows that are sorted by
solid fraction is weighted by the stretch that it stands for. The names give the solid fraction of
most rows, and mark the Voronoi, zeolite and spline cells. Diamond and cubic cells differ in their
date and their Zener ratio, which is above 1 for diamond. Their struts come in whole voxels, so
they cluster in the sorted file, and their quantiles are the least certain.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from voxprop.pipeline import store
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.structures import td

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
TOLERANCE = 0.25
THIN = 0.2  # the solid fraction that parts the zeolites of thin struts from those of thick


class Population(NamedTuple):
    """One family of the authors'. Stiffness is in GPa, and the tuples hold `QUANTILES`."""

    structures: int  # as the paper gives it
    rows: int  # how many were read
    coupling: float  # the root mean square of C15
    stiffness: tuple[float, ...]  # C11
    solid_fraction: tuple[float, ...] | None


AUTHORS = {
    "rtp": Population(500, 97, 1.08, (21.8, 26.8, 42.0, 60.0, 69.9), None),
    "voronoi": Population(
        600, 155, 0.22, (3.37, 4.55, 7.17, 13.0, 17.0), (0.128, 0.188, 0.283, 0.413, 0.487)
    ),
    "thin zeolite": Population(
        281, 70, 0.0, (1.42, 1.51, 1.98, 2.93, 3.61), (0.064, 0.072, 0.081, 0.100, 0.117)
    ),
    "thick zeolite": Population(
        300, 82, 0.0, (7.29, 11.1, 14.0, 19.5, 29.4), (0.344, 0.395, 0.458, 0.524, 0.566)
    ),
    "diamond": Population(
        299, 64, 0.16, (1.38, 2.26, 4.18, 10.8, 14.2), (0.039, 0.128, 0.233, 0.372, 0.451)
    ),
    "cubic": Population(
        300, 85, 0.11, (3.38, 4.27, 9.01, 15.4, 23.0), (0.087, 0.131, 0.249, 0.412, 0.531)
    ),
    "spline": Population(
        596, 114, 0.47, (12.2, 13.3, 15.3, 17.8, 20.1), (0.451, 0.474, 0.492, 0.514, 0.549)
    ),
}

# In their labels an RTP cell is long along x, and ours along z.
_COMPONENTS = {"rtp": ["C33", "C35"], "td": ["C11", "C15"]}
_say = Prose(__file__, AUTHORS=AUTHORS, TOLERANCE=TOLERANCE)


def index_of(sample: str) -> int:
    """A generated structure's index, which ends its name."""
    return int(sample.rpartition("-")[2])


def _ours(results: Results, dataset: str) -> pd.DataFrame:
    """A row for each scored structure: `family`, `stiffness`, `solid_fraction` and `coupling`."""
    labels = store.read_arrays(results.job.data("labels") / dataset / "labels.npz")
    rows = pd.DataFrame(labels["values"], labels["samples"], labels["names"])
    rows = rows.loc[labels["parts"] == "scored", _COMPONENTS[dataset]]
    rows.columns = ["stiffness", "coupling"]
    rows["solid_fraction"] = [(results.structure(dataset, n) != 0).mean() for n in rows.index]
    rows["family"] = [td.family_of(index_of(n)) if dataset == "td" else "rtp" for n in rows.index]
    kind = np.where(rows.solid_fraction < THIN, "thin zeolite", "thick zeolite")
    return rows.assign(family=rows.family.where(rows.family != "zeolite", kind))


def populations(results: Results) -> str:
    """C11, the solid fraction and the couplings of each family, here and in the authors' labels."""
    if not (datasets := [name for name in _COMPONENTS if name in results.datasets]):
        return ""
    found = dict(list(pd.concat([_ours(results, name) for name in datasets]).groupby("family")))
    ours = {family: found[family] for family in AUTHORS if family in found}
    ratios = {f: each.stiffness.median() / AUTHORS[f].stiffness[2] for f, each in ours.items()}
    off = [f"{f} ({ratio - 1:+.0%})" for f, ratio in ratios.items() if abs(ratio - 1) > TOLERANCE]
    values = {"datasets": datasets, "ours": ours, "ratios": ratios, "off": off}
    return _say("populations", results=results, figure=_figure(ours), **values)


def _figure(ours: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(10, 1.6 + 0.55 * len(ours)), layout="constrained")
    labels = {"stiffness": "C11 (GPa)", "solid_fraction": "solid fraction"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        for row, (family, each) in enumerate(ours.items()):
            _bar(axes, row - 0.16, tuple(each[key].quantile(QUANTILES)), "C0", "ours")
            if theirs := getattr(AUTHORS[family], key):
                _bar(axes, row + 0.16, theirs, "C1", "the authors'")
        axes.set(xlabel=label, yticks=range(len(ours)), yticklabels=list(ours))
        axes.set_ylim(len(ours) - 0.5, -0.5)
        axes.grid(axis="x", alpha=0.3)
    panels[0].set(xscale="log", xlim=(1, 100))
    panels[0].set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles[:2], names[:2], loc="outside lower center", ncols=2)
    figure.suptitle("The median, the quartiles, and the 10th and 90th percentiles")
    return figure


def _bar(axes: Axes, at: float, quantiles: tuple[float, ...], colour: str, label: str) -> None:
    axes.hlines(at, quantiles[0], quantiles[4], colour, linewidth=1.5)
    axes.hlines(at, quantiles[1], quantiles[3], colour, linewidth=9, label=label)
    axes.plot(quantiles[2], at, "k|", markersize=9)
