"""How the components of a stiffness are distributed."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from voxprop.physics.elasticity.coordinates import COLUMNS, COMPONENTS, ROWS


def components(datasets: Mapping[str, np.ndarray], unit: str) -> Figure:
    """Histograms laid out as the Voigt matrix, from each dataset's array of shape (n, 21).

    Each dataset's highest bin has the same height. The outermost 0.5% on each side is left out.
    """
    figure = Figure(figsize=(13, 10), layout="constrained")
    grid = figure.add_gridspec(6, 6)
    for k, name in enumerate(COMPONENTS):
        axes = figure.add_subplot(grid[ROWS[k], COLUMNS[k]], yticks=[], ylim=(0, 1.05))
        axes.set_xlabel(f"{name} ({unit})")
        for number, (dataset, values) in enumerate(datasets.items()):
            low, high = np.quantile(values[:, k], [0.005, 0.995])
            counts, edges = np.histogram(values[:, k], 24, (low, high))
            label, line = f"{dataset} ({len(values)})", ("-", "-", "--")[number % 3]
            axes.stairs(counts / counts.max(), edges, label=label, linestyle=line, linewidth=1.3)
        if ROWS[k] == COLUMNS[k]:
            axes.set_ylabel("count / highest count", fontsize=8)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=5)
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, title="dataset (structures)", loc="center", bbox_to_anchor=(0.2, 0.3)
    )
    return figure
