"""The size that a refusal for lack of memory recommends is then accepted."""

import re

import numpy as np
import pytest
from scipy import ndimage

from voxprop.runtime import memory

SOLID = "--phase 1:E=1,nu=0.3 --phase 2:E=2,nu=0.3 --tol 0.5"
COMMANDS = [
    "info",
    "convert -o b.npy --min-size 2",
    "describe --descriptor porosity -o b.npz",
    f"stiffness {SOLID}",
    f"stiffness {SOLID} --fields b.vti",
    f"compress {SOLID} --unit MPa --voxel-size 1mm",
    "conductivity --phase 1:k=1 --phase 2:k=3 --tol 0.5 --fields b.vti",
    "tortuosity --label 1 --tol 0.5 --fields b.vti",
    "permeability --label 1 --tol 0.5 --fields b.vti",
    "morphometry --fields b.vti",
    "electrode --pore 0 --ni 1 --ysz 2 --voxel-size 1um --tol 0.5",
]


@pytest.mark.parametrize("shape", [(64, 64, 64), (200, 160, 8)])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_recommended_crop_is_accepted(cli, monkeypatch, command, shape):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.5, mode="wrap")
    np.save("a.npy", np.digitize(field, np.quantile(field, [0.25, 0.7])).astype(np.uint8))
    free = {"info": 7e5, "compress": 8e6, "permeability": 8e6}.get(command.split()[0], 4e6)
    monkeypatch.setattr(memory, "free_memory", lambda: free)
    sizes = re.search(r"enough for (\d+) x (\d+) x (\d+);", cli.refusal(command, "a.npy")).groups()
    free *= 0.8  # the solver's libraries are loaded after the first check
    cli.text(command, "a.npy", "--crop", ",".join(f":{size}" for size in sizes))
    assert np.prod(np.array(sizes, int)) > 5000
