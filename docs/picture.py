"""The README's picture: `python docs/picture.py` solves a cell and writes docs/picture.png."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

import voxprop
from voxprop.physics.elasticity.tensors import young_moduli
from voxprop.reporting.structures import render

SIZE = 80
cell = voxprop.generate(
    "rtp", size=SIZE, seed=0, index=0, n_max=6, scales=(1, 1, 0.6), porosity=(0.45, 0.5)
)
result = voxprop.stiffness(cell, {1: voxprop.Isotropic(E=70, nu=0.33)}, tol=1e-4, load="zz")

figure = Figure(figsize=(10.4, 3.1), layout="constrained")
axes = figure.add_subplot(131, title=f"A segmented image, {SIZE}³ voxels")
axes.imshow(render(cell, 420)[25:-25, 25:-25])
axes.set_axis_off()

axes = figure.add_subplot(132, title="Stress under a pull along z", xticks=[], yticks=[])
stress = np.where(cell, result.fields.von_mises, np.nan)[:, SIZE // 2].T
shades = colormaps["inferno"].with_extremes(bad="0.92")
image = axes.imshow(stress, shades, vmin=0, vmax=np.nanquantile(stress, 0.995), origin="lower")
figure.colorbar(image, label="von Mises, over the mean stress", shrink=0.9, extend="max")

axes = figure.add_subplot(133, projection="3d", title="Young's modulus by direction")
around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 145), np.linspace(1e-3, np.pi - 1e-3, 73))
units = np.array([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
moduli = young_moduli(result.matrix, np.moveaxis(units, 0, 2))
scale = Normalize(moduli.min(), moduli.max())
surface = axes.plot_surface(
    *(units * moduli),
    facecolors=colormaps["viridis"](scale(moduli)),
    rstride=1,
    cstride=1,
    linewidth=0,
    antialiased=False,
)
axes.set(**{f"{axis}lim": (-moduli.max(), moduli.max()) for axis in "xyz"})
axes.set_box_aspect((1, 1, 1), zoom=1.6)
axes.view_init(25, -35)
axes.set_axis_off()
surface.set(cmap="viridis", norm=scale)
figure.colorbar(surface, label="GPa, for a solid of 70", shrink=0.9)

figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
