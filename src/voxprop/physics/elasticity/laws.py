"""Constitutive laws: from a strain and a voxel's parameters to a stress.

A law is plain arithmetic on tuples, so that one function serves vectors of voxels, single numbers
and NumPy's arrays. Strains and stresses are in Voigt order, with engineering shear strain.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.extending import NativeValue, is_jitted, models, register_model, typeof_impl, unbox

from voxprop.runtime.jit import inlined

Values = tuple[Any, ...]
Stress = Callable[[Values, Values], Values]


@inlined
def uncoupled(law: Any, parameters: Values, modes: Any, geometry: Values, forces: Any) -> Any:
    return forces


class Law:
    """A linear law. A kernel that takes one as an argument is compiled for it, with it inlined.

    Parameters
    ----------
    stress : callable
        An `inlined` function of the strain and of a voxel's parameters.
    size : int
        The number of those parameters.
    hourglass : callable, optional
        The same for the part of the strain that varies within an element, if it differs.
    coupling : callable, optional
        Amends an element's modal forces, where its parts act on each other, as when it yields.
    state : int
        The number of the first parameters that are always a medium's `fields`.
    """

    def __init__(
        self,
        stress: Stress,
        size: int,
        hourglass: Stress | None = None,
        coupling: Any = uncoupled,
        state: int = 0,
    ) -> None:
        self.stress, self.size, self.hourglass = stress, size, hourglass or stress
        self.coupling, self.state = coupling, state
        # Compiled kernels are stored under this name, which changes with the law's source.
        functions = [inspect.unwrap(each) for each in (self.stress, self.hourglass, coupling)]
        sources = [(f.__qualname__, Path(inspect.getfile(f)).read_bytes()) for f in functions]
        name = "law_" + hashlib.sha256(repr([size, state, sources]).encode()).hexdigest()[:16]
        _LawType.laws[name] = self
        self.numba_type = _LawType(name)


def on_arrays(function: Stress) -> Stress:
    """An `inlined` function as plain Python, with those that it calls, so that nothing compiles."""
    plain = inspect.unwrap(function)
    called = (name for name in plain.__code__.co_names if is_jitted(plain.__globals__.get(name)))
    names = plain.__globals__ | {name: on_arrays(plain.__globals__[name]) for name in called}
    return FunctionType(plain.__code__, names, closure=plain.__closure__)


class _LawType(types.Module):
    """As with a module, numba looks up a law's attributes when it compiles."""

    laws: dict[str, Law] = {}  # noqa: RUF012

    def __init__(self, name: str) -> None:
        types.Dummy.__init__(self, name)

    key = property(lambda self: self.name)
    pymod = property(lambda self: self.laws[self.name])


typeof_impl.register(Law)(lambda law, _: law.numba_type)
register_model(_LawType)(models.OpaqueModel)
unbox(_LawType)(lambda kind, law, call: NativeValue(call.context.get_dummy_value()))


@inlined
def hooke(strain: Values, lame: Values) -> Values:
    """An isotropic solid. Its parameters are Lamé's lambda and mu."""
    (xx, yy, zz, yz, xz, xy), (lam, mu) = strain, lame
    pressure, twice = lam * (xx + yy + zz), mu + mu
    normal = pressure + twice * xx, pressure + twice * yy, pressure + twice * zz
    return normal[0], normal[1], normal[2], mu * yz, mu * xz, mu * xy


@inlined
def _with_excess(stress: Values, strain: Values, excess: Any) -> Values:
    """Add the pressure of a bulk modulus that acts only at an element's centre.

    It is the last parameter of each law here. On the hourglass modes it would lock the element.
    """
    pressure = excess * (strain[0] + strain[1] + strain[2])
    normal = stress[0] + pressure, stress[1] + pressure, stress[2] + pressure
    return normal[0], normal[1], normal[2], stress[3], stress[4], stress[5]


@inlined
def _hooke_at_centre(strain: Values, p: Values) -> Values:
    return hooke(strain, (p[0] + p[2], p[1]))


@inlined
def _hooke_in_modes(strain: Values, p: Values) -> Values:
    return hooke(strain, (p[0], p[1]))


@inlined
def _dot(a: Values, b: Values) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4] + a[5] * b[5]


@inlined
def anisotropic(strain: Values, c: Values) -> Values:
    """Any solid. Its parameters are the upper triangle of the Voigt matrix, by rows."""
    return (
        _dot(strain, (c[0], c[1], c[2], c[3], c[4], c[5])),
        _dot(strain, (c[1], c[6], c[7], c[8], c[9], c[10])),
        _dot(strain, (c[2], c[7], c[11], c[12], c[13], c[14])),
        _dot(strain, (c[3], c[8], c[12], c[15], c[16], c[17])),
        _dot(strain, (c[4], c[9], c[13], c[16], c[18], c[19])),
        _dot(strain, (c[5], c[10], c[14], c[17], c[19], c[20])),
    )


@inlined
def _anisotropic_at_centre(strain: Values, c: Values) -> Values:
    return _with_excess(anisotropic(strain, c), strain, c[21])


@inlined
def fibre(strain: Values, p: Values) -> Values:
    """A transversely isotropic solid, after Spencer. Its parameters start with the unit axis n.

    With the stretch s = n·ε·n along it and the next five parameters, the stress is
    (lambda tr ε + alpha s) I + 2 mu ε + (alpha tr ε + beta s) n⊗n + shear (n⊗εn + εn⊗n).
    """
    (xx, yy, zz, yz, xz, xy), x, y, z, half = strain, p[0], p[1], p[2], np.float32(0.5)
    lam, mu, alpha, beta, shear = p[3], p[4], p[5], p[6], p[7]
    u = xx * x + half * (xy * y + xz * z)
    v = yy * y + half * (xy * x + yz * z)
    w = zz * z + half * (xz * x + yz * y)
    trace, stretch = xx + yy + zz, u * x + v * y + w * z
    pressure, along = lam * trace + alpha * stretch, half * (alpha * trace + beta * stretch)
    u, v, w = shear * u + along * x, shear * v + along * y, shear * w + along * z
    a, b, c = mu * xx + u * x, mu * yy + v * y, mu * zz + w * z
    sheared = mu * yz + v * z + w * y, mu * xz + u * z + w * x, mu * xy + u * y + v * x
    return pressure + a + a, pressure + b + b, pressure + c + c, sheared[0], sheared[1], sheared[2]


@inlined
def _fibre_at_centre(strain: Values, p: Values) -> Values:
    return _with_excess(fibre(strain, p), strain, p[8])


ISOTROPIC = Law(_hooke_at_centre, 3, _hooke_in_modes)
ANISOTROPIC = Law(_anisotropic_at_centre, 22, anisotropic)
FIBRE = Law(_fibre_at_centre, 9, fibre)
