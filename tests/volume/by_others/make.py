"""Writes the files beside it with SimpleITK 2.6 and zarr 3.1, which the tests do not need."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
import zarr

FOLDER = Path(__file__).parent
MARKED = np.zeros((7, 6, 5), np.uint16)
MARKED[5, 1, 2] = 1
EDGES = (0.5, 0.25, 3)

image = sitk.GetImageFromArray(MARKED.T)
image.SetSpacing(EDGES)
sitk.WriteImage(image, FOLDER / "frames.dcm")
for codec in ("JPEG", "JPEG2000"):
    sitk.WriteImage(image, FOLDER / f"{codec.lower()}.dcm", True, compressor=codec)
image.SetDirection((0, 0, 1, -1, 0, 0, 0, -1, 0))  # its columns are the axes
for name in ("sagittal.nii.gz", "sagittal.mha", "sagittal.nrrd"):
    sitk.WriteImage(image, FOLDER / name, True)

for version in (2, 3):
    group = zarr.open_group(FOLDER / f"ome{version}.zarr", mode="w", zarr_format=version)
    shards = {"shards": (1, 6, 8, 8)} if version == 3 else {}
    group.create_array("0", data=MARKED.T[None], chunks=(1, 3, 4, 4), **shards)
    group.create_array("1", data=MARKED.T[None, ::2, ::2, ::2])
    axes = [{"name": axis, "type": "space", "unit": "micrometer"} for axis in "zyx"]
    scales = [[1, *(factor * edge for edge in EDGES[::-1])] for factor in (1, 2)]
    pyramid = {
        "axes": [{"name": "c", "type": "channel"}, *axes],
        "datasets": [
            {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
            for level, scale in enumerate(scales)
        ],
    }
    ome = {"multiscales": [pyramid]}
    group.attrs.update({"ome": {"version": "0.5", **ome}} if version == 3 else ome)
zarr.create_array(FOLDER / "xyz.zarr", data=MARKED, dimension_names=["x", "y", "z"], overwrite=True)
