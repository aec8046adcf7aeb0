"""The effective stiffness tensor."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.constants import CONSTANTS, elastic
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.materials import VOID, Phases, assign, has_fibres
from voxprop.physics.elasticity.tensors import VOIGT
from voxprop.physics.scan import measured_axes
from voxprop.properties import waves
from voxprop.properties.base import Options, measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import FieldSlices, Picture
from voxprop.properties.elastic_tensor import (
    CONSTANT_ROWS,
    CONVENTION,
    ElasticTensor,
    tensor_quantities,
)
from voxprop.properties.options import Materials, Option, boundary_option
from voxprop.properties.resolution import ELASTICITY
from voxprop.properties.result import absent_notes, boundary_row, solver_rows
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume

ELASTIC = Materials(elastic, VOID, {"E": 70, "nu": 0.33}, CONSTANTS)
_VTK_ORDER = [0, 1, 2, 5, 3, 4]


def vtk_fields(fields: ElasticFields) -> dict[str, np.ndarray]:
    """The von Mises stress, and the tensors as ParaView takes them, with tensor shear strains."""
    strain, stress = fields.strain[..., _VTK_ORDER], fields.stress[..., _VTK_ORDER]
    strain[..., 3:] /= 2
    return {"von_mises": fields.von_mises, "stress": stress, "strain": strain}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stiffness(ElasticTensor):
    """The solver's `ElasticTensor`.

    Attributes
    ----------
    steps : tuple of int
        The iterations of each load case.
    percolates : tuple of bool
        Whether the solid carries a load along x, y and z, or None across a 2D image.
    load, fields : str, ElasticFields
        The stress and strain under a unit mean stress in the component `load`, or None.
    element, device : str
        What was used.
    preconditioner : {"fft", "multigrid"} or None
        The one that the finite elements chose, if they ran.
    """

    element: str
    preconditioner: str | None
    steps: tuple[int, ...]
    percolates: tuple[bool | None, ...]
    load: str | None
    fields: ElasticFields | None
    device: str

    def export(self, file: str | os.PathLike[str]) -> None:
        """Write a material card for Abaqus and CalculiX, whose name ends in .inp."""
        from voxprop.properties.card import export

        export(self, Path(file))

    def method(self) -> dict[str, str]:
        scheme = self.origin.options["scheme"]
        scheme = f"{self.element} elements" if scheme == "fem" else scheme
        if self.preconditioner:
            scheme += {"fft": ", FFT", "multigrid": ", multigrid"}[self.preconditioner]
        rows = boundary_row(self) | solver_rows(self, scheme, sum(self.steps))
        load = {"fields": f"under a unit mean stress {self.load}"} if self.load else {}
        return rows | {"convention": CONVENTION} | load

    def details(self) -> dict[str, Any]:
        asked = self.origin.options
        return super().details() | {
            "boundary_requested": asked["boundary"],
            "scheme": asked["scheme"],
            "element": self.element if asked["scheme"] == "fem" else None,
            "preconditioner": self.preconditioner,
            "device": self.device,
            "tol": asked["tol"],
            "steps": self.steps,
            "percolates": dict(zip("xyz", self.percolates, strict=True)),
            "load": self.load,
        }

    def compared(self) -> dict[str, list[float | None]]:
        names = CONSTANT_ROWS["Young's moduli"] + CONSTANT_ROWS["shear moduli"]
        return {"moduli": [self.quantities[name] for name in names]}

    def options_for_parts(self) -> dict[str, Any]:
        return super().options_for_parts() | {"scheme": "fem", "load": None}

    def pictures(self) -> list[Picture]:
        *young, bounds = super().pictures()
        if not self.fields:
            return [*young, bounds]
        caption = f"The von Mises stress under a unit mean stress {self.load}."
        return [*young, FieldSlices({"von_mises": self.fields.von_mises}, caption), bounds]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        if self.fields is None:
            raise InputError(
                "only finite elements give fields, and only if the solid carries a load along an "
                "axis; leave out `fields`"
            )
        return vtk_fields(self.fields)


def material_notes(
    volume: Volume, phases: Any, materials: dict[int, Any], element: str
) -> tuple[str, ...]:
    """On what was given and has no effect, and on an element that locks."""
    notes = absent_notes(phases, materials)
    if volume.directions is not None and not has_fibres(materials.values()):
        notes += ("No phase is transversely isotropic, so the directions have no effect.",)
    if element == "hex8" and any(getattr(each, "nu", 0) > 0.47 for each in materials.values()):
        notes += ("Near nu = 0.5 hex8 locks, and is far too stiff; leave out `element`.",)
    return notes


def _check(options: Options) -> None:
    if options["scheme"] != "fem" and options["load"]:
        raise InputError("only the finite elements give fields; leave out `scheme`")
    if options["scheme"] != "fem" and options["device"] != "cpu":
        raise InputError(
            f"the {options['scheme']} scheme runs only on the cpu; leave out `scheme` or `device`"
        )


def _most_bytes(options: Options) -> float:
    if options["scheme"] != "fem":
        return 420
    return 220 if options["load"] else 90 if options["device"] == "cpu" else 100


def _of_core(core: Core, box: Stiffness, whole: Stiffness) -> Stiffness:
    """Young's modulus along the axis is the whole core's, between sliding platens."""
    moduli = (result.quantities[f"E_{core.name}"] or 0.0 for result in (box, whole))
    matrix, loaded = core.tensor(box.matrix, *moduli), whole if whole.load else box
    fields, scale = loaded.fields, core.share if whole.load else 1.0
    if fields:
        fields = ElasticFields(*(core.placed(f) * scale for f in (fields.stress, fields.strain)))
    density = waves.mean_density(core.volume.fractions(), whole.phases)
    return replace(
        box,
        **core.shared(box, whole),
        **tensor_quantities(matrix, shape=box._extent, density=density),
        matrix=matrix,
        preconditioner=box.preconditioner or whole.preconditioner,
        load=loaded.load,
        fields=fields,
    )


@measurement(
    phases=ELASTIC.option(),
    boundary=boundary_option(),
    element=Option(
        "hex8 is fully integrated, so it is stiffer on thin features, and locks near nu = 0.5; "
        "selective is hex8 without the locking",
        choices=("blended", "hex8", "selective"),
    ),
    scheme=Option(
        "finite elements, or a spectral scheme as a cross-check",
        choices=("fem", "augmented-lagrangian"),
    ),
    load=Option(
        "the fields are under a unit mean stress in this component; auto takes the first that "
        "the solid can carry",
        choices=("auto", *VOIGT),
    ),
    prism=Option("a 2D image is the section of a prism: give its moduli along that too", bool),
    # The least that the solver takes on the host. It makes the exact check itself.
    bytes_per_voxel=10,
    check=_check,
    along_core=_of_core,
    use="mechanics",
    for_fields=lambda _, o: {"load": o["load"] or "auto"} if o["scheme"] == "fem" else {},
    most_bytes_per_voxel=_most_bytes,
    resolution=ELASTICITY,
)
def stiffness(
    volume: Volume,
    phases: Phases,
    *,
    boundary: str = "auto",
    element: str = "blended",
    scheme: str = "fem",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    load: str | None = None,
    prism: bool = False,
) -> Stiffness:
    """Solve for the effective stiffness, by homogenisation with one finite element a voxel.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to material, or one material
        Each label's `Isotropic`, `Cubic`, `TransverselyIsotropic`, `Anisotropic` or `PowerLaw`.
        Label 0 is void unless named. A single material, or that of the key "all", is that of all
        other labels. `directions` and `orientations`, which are keywords of `load`, turn them.
    boundary : {"auto", "periodic", "mixed", "interior"}
        `periodic` for a unit cell, `mixed` for a scan under mixed uniform conditions, and
        `interior` for the middle of that scan. `auto` compares opposite faces.
    element : {"blended", "hex8", "selective"}
        Half-weighted hourglass modes; full integration, which locks near nu = 0.5; or full
        integration of all but the part of the bulk modulus that would lock.
    scheme : {"fem", "augmented-lagrangian"}
        The second is the spectral scheme of Michel, Moulinec and Suquet, as a cross-check.
    tol : float
        The relative distance to the converged result on this grid: of each modulus, and of the
        tensor in the Frobenius norm.
    threads : int, optional
        The default is all cores.
    device : {"cpu", "cuda", "cuda:N"}
        Where to solve.
    progress : callable, optional
        Is called with the share of the work that is done.
    load : {"auto", "xx", "yy", "zz", "yz", "xz", "xy"}, optional
        Keep the fields under a unit mean stress in this component.
    prism : bool
        A 2D image is the section of a prism, such as a bundle of fibres, so the quantities across
        it are given too.

    Returns
    -------
    Stiffness
        In the unit of `E`.

    References
    ----------
    Ladecký et al., arXiv:2203.02962, for finite elements with an FFT preconditioner.
    Pahr and Zysset (2008), doi:10.1007/s10237-007-0109-7, for mixed uniform conditions.
    """
    from voxprop.physics.elasticity.homogenisation import homogenise  # loads FFTW and numba
    from voxprop.physics.elasticity.solids import Settings

    materials = assign(volume.counts(), phases)
    settings = Settings(element, tol, threads or 1, part_of(progress), device, scheme)
    solved = homogenise(volume, materials, boundary, load, settings)
    axes = measured_axes(shape := () if prism else volume.labels.shape)
    density = waves.mean_density(solved.fractions, materials)
    shown: dict[str, Any] = {
        "percolates": tuple(solved.percolates[a] if a in axes else None for a in range(3)),
        "notes": solved.notes + material_notes(volume, phases, materials, element),
    }
    return Stiffness(
        **vars(solved) | shown,
        **tensor_quantities(solved.matrix, shape=shape, density=density),
        volume=volume,
        phases=materials,
        element=element if scheme == "fem" else "spectral",
        device=device,
    )
