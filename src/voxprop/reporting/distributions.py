"""How the components of a stiffness are distributed."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from voxprop.physics.elasticity.coordinates import COLUMNS, COMPONENTS, ROWS


def components(datasets: Mapping[str, np.ndarray], unit: str) -> Figure:
    """Histograms laid out as the Voigt matrix, from each dataset's array of shape (n, 21)."""
    figure = Figure(figsize=(13, 10), layout="constrained")
    grid = figure.add_gridspec(6, 6)
    for k, name in enumerate(COMPONENTS):
        axes = figure.add_subplot(grid[ROWS[k], COLUMNS[k]], title=name, yticks=[])
        bins = np.histogram_bin_edges(np.hstack([each[:, k] for each in datasets.values()]), 40)
        for dataset, values in datasets.items():
            label = f"{dataset} ({len(values)})"
            axes.hist(values[:, k], bins.tolist(), density=True, alpha=0.5, label=label)
        axes.tick_params(labelsize=8)
    figure.legend(*axes.get_legend_handles_labels(), loc="lower left", bbox_to_anchor=(0.1, 0.15))
    figure.supxlabel(f"stiffness ({unit})")
    return figure
