"""A property: what the commands, the tables, the page and the pipeline know of a measurement."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import ConvergenceError, InputError, require_tolerance
from voxprop.physics.phases import each_label
from voxprop.properties.cores import AlongCore, Core, measure_core
from voxprop.properties.options import COMMON, Materials, Option
from voxprop.properties.phases import on_labels, reading_for
from voxprop.properties.resolution import Margin
from voxprop.properties.result import Origin, Result
from voxprop.properties.sample import box_in_place_of, find_sample, is_box_inside, with_even_ends
from voxprop.properties.specimen import Use
from voxprop.runtime.code import resolve
from voxprop.runtime.memory import recommending_for
from voxprop.volume import Volume, load
from voxprop.volume.loading import in_memory

P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Source = Volume | ArrayLike | str | os.PathLike[str]
Options = Mapping[str, Any]
_IN_MEMORY = inspect.signature(in_memory).parameters.keys() - {"source"}
_READING = inspect.signature(load).parameters.keys() - {"path", "bytes_per_voxel"}

MOST_BYTES_PER_VOXEL = 1000
"""More than any measurement of voxprop takes."""


class Targets(NamedTuple):
    """A study's labels for one structure. With `gaps`, a NaN leaves it out for that target."""

    names: tuple[str, ...]
    values: np.ndarray
    gaps: bool = True


@dataclass(frozen=True)
class Property:
    """A measurement. `measurement` says what the fields are, and makes one from a function."""

    function: Callable[..., Result]
    declared: Mapping[str, Option]
    bytes_per_voxel: float | Callable[[Options], float] = 0
    check: Callable[[Options], object] | None = None
    for_fields: Callable[[Volume, Options], Options] | None = None
    takes_mask: bool = False
    along_core: AlongCore | None = None
    most_bytes_per_voxel: float | Callable[[Options], float] = MOST_BYTES_PER_VOXEL
    use: Use = "fractions"
    pores: str | None = None
    finder: Callable[[Volume], Volume] | None = None  # in place of `use` and `pores`
    resolution: Margin | Callable[[Options], Margin] | None = None

    @staticmethod
    def of(function: Any) -> "Property":
        """That of a function under `measurement`."""
        if not isinstance(found := getattr(function, "property", None), Property):
            raise InputError(f"{function!r} is no property; put it under @measurement")
        return found

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Each keyword's default, or `inspect.Parameter.empty`."""
        _, *keywords = inspect.signature(self.function).parameters.values()
        return {keyword.name: keyword.default for keyword in keywords}

    @cached_property
    def options(self) -> dict[str, Option]:
        known = COMMON | dict(self.declared)
        return {keyword: known[keyword] for keyword in self.defaults if keyword in known}

    @property
    def materials(self) -> Materials | None:
        """The kind that its `phases` are, if it takes any."""
        kind = self.options["phases"].gather if "phases" in self.options else None
        return kind if isinstance(kind, Materials) else None

    def checked(self, options: Options) -> dict[str, Any]:
        """All keywords, validated. Those of `COMMON` that the function lacks are dropped."""
        unused = {*COMMON, "progress"} - self.defaults.keys()
        given = {keyword: value for keyword, value in options.items() if keyword not in unused}
        complete = self.defaults | given
        if missing := [k for k, value in complete.items() if value is inspect.Parameter.empty]:
            raise InputError(f"`{missing[0]}` is missing; give it a value")
        if unknown := given.keys() - self.defaults.keys():
            known = ", ".join(self.defaults)
            raise InputError(f"there is no option {min(unknown)}; choose from {known}")
        for keyword, option in self.options.items():
            complete[keyword] = option.checked(keyword, complete[keyword], self.defaults[keyword])
        if self.check:
            self.check(complete)
        return complete

    def measure(
        self, source: Source, options: Options, reading: Options | None = None, fields: bool = False
    ) -> Result:
        """Measure a volume, or a file that is read with the keywords `reading` of `load`.

        With `fields`, the result keeps those that its pictures show. Of `reading`, a volume takes
        those that need no file.
        """
        file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        with naming(file):
            options = self.checked(options)
        reading = {**(reading or {}), **(reading_for(options) if self.materials else {})}
        most = self.most_bytes_per_voxel
        most = most(options) if callable(most) else most
        if file is None:
            given = {key: value for key, value in reading.items() if key in _IN_MEMORY}
            volume = in_memory(cast(Volume, source), **given)
        else:
            need = self.bytes_per_voxel
            need = need(options) if callable(need) else need
            with recommending_for(most):
                volume = load(file, **reading, bytes_per_voxel=need)
        with naming(file), recommending_for(most):
            if self.materials:
                volume, options = on_labels(volume, options)
            volume = self.sample(volume, options)
            if fields and self.for_fields:
                options = {**options, **self.for_fields(volume, options)}
            result = self._on_sample(volume, options)
            if "tol" in options:
                require_tolerance(result.error, options["tol"])
        kept = {keyword: value for keyword, value in options.items() if keyword != "progress"}
        return replace(result, origin=Origin(self, kept, file))

    def sample(self, volume: Volume, options: Options) -> Volume:
        """The voxels of an image that this measurement is about."""
        if self.finder:
            return self.finder(volume)
        pores = each_label(options[self.pores]) if self.pores else ()
        boundary, phases, axis = map(options.get, ("boundary", "phases", "axis"))
        return find_sample(volume, boundary, phases, self.use, pores, axis)

    def _on_sample(self, volume: Volume, options: Options) -> Result:
        if self.along_core:
            volume = with_even_ends(volume)
        if volume.mask is not None and not self.takes_mask:
            if self.along_core and (core := Core.of(volume, options)):
                void = self.materials.void if self.materials else None
                return measure_core(core, self.function, options, self.along_core, void)
            volume = box_in_place_of(volume)
        if not is_box_inside(volume):
            return self.function(volume, **options)
        boundary = self.options.get("boundary")
        if boundary and options["boundary"] == "auto" and "mixed" in (boundary.choices or ()):
            options = {**options, "boundary": "mixed"}  # its faces can match only by chance
        result = self.function(volume, **options)
        note = "The result and the fractions are of the largest box inside the sample."
        return replace(result, notes=(note, *result.notes))

    def label(self, volume: Volume, **options: Any) -> Targets:
        """The pipeline's labeller. `materials` has each label's constants by name."""
        if "materials" in options:
            assert self.materials
            options["phases"] = self.materials.stored(options.pop("materials"))
        targets = self.measure(volume, {"threads": 1, **options}).targets()
        values = np.array(list(targets.values()), float)
        return Targets(tuple(targets), np.where(np.isfinite(values), values, np.nan))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle finds a function by its name, under which the decorated one stands."""
        return Property.of, (resolve(f"{self.function.__module__}:{self.function.__name__}"),)


def measurement(
    *,
    bytes_per_voxel: float | Callable[[Options], float] = 0,
    check: Callable[[Options], object] | None = None,
    for_fields: Callable[[Volume, Options], Options] | None = None,
    takes_mask: bool = False,
    along_core: AlongCore | None = None,
    most_bytes_per_voxel: float | Callable[[Options], float] = MOST_BYTES_PER_VOXEL,
    use: Use = "fractions",
    pores: str | None = None,
    resolution: Margin | Callable[[Options], Margin] | None = None,
    **options: Option,
) -> Callable[[Callable[Concatenate[Volume, P], R]], Callable[Concatenate[Source, P], R]]:
    """Make a property of a function from a `Volume` and keywords to a `Result`.

    The function then takes a path or an array too, and gets its keywords validated. `tol`,
    `device`, `threads`, `fields` and `progress` need no declaration. It gets only the sample in
    the image, and takes the keywords of `load`, unless it has its own of the same name. Those
    that choose a part of a file, such as `crop`, need a path.

    Parameters
    ----------
    bytes_per_voxel : float or callable
        The least memory that it takes, or a function of the options that gives it. A file whose
        header shows that this cannot fit is refused unread.
    check : callable, optional
        Gets all options before a file is read, and raises `InputError` if they clash.
    for_fields : callable, optional
        From the volume and the options to further options, under which the result keeps fields.
    takes_mask : bool
        The function heeds `volume.mask` itself. Otherwise it never meets one: it gets the largest
        box inside the sample, and the result describes that box.
    along_core : callable, optional
        For a property with directions. On a core the function is called twice, for that box and
        for the whole core in void; this gets the `Core` and both results, and joins them.
    most_bytes_per_voxel : float or callable
        The most that it takes on an ordinary image. A refusal recommends a size by this.
    use : {"fractions", "mechanics", "conduction", "flow"}
        How it takes a specimen in air; see `find_sample`.
    pores : str, optional
        The keyword that gives the pores' label. Without one that is label 0.
    resolution : Margin or callable, optional
        Two constants, or a function of the options that gives them. The result then has a
        resolution uncertainty, from how `Result.compared` changes on voxels of twice the size.
    **options : Option
        One for each keyword that the command line shall offer.
    """

    def decorate(
        function: Callable[Concatenate[Volume, P], R],
    ) -> Callable[Concatenate[Source, P], R]:
        measured = Property(
            function,
            options,
            bytes_per_voxel,
            check,
            for_fields,
            takes_mask,
            along_core,
            most_bytes_per_voxel,
            use,
            pores,
            resolution=resolution,
        )
        signature = inspect.signature(function)

        @wraps(function)
        def public(*args: Any, **keywords: Any) -> Any:
            of_load = keywords.keys() & (_READING - signature.parameters.keys())
            reading = {key: keywords.pop(key) for key in sorted(of_load)}
            given = signature.bind(*args, **keywords).arguments
            source = given.pop(next(iter(signature.parameters)))
            unused = [key for key in reading if key not in _IN_MEMORY]
            if unused and not isinstance(source, str | os.PathLike):
                raise InputError(f"`{unused[0]}` is for reading a file; give a path with it")
            _refuse_axis_order(given.get("axes"))
            if given.get("voxel_size"):  # it bears on reading and on `bin`
                reading["voxel_size"] = given.pop("voxel_size")
            return measured.measure(source, given, reading)

        vars(public)["property"] = measured
        return public

    return decorate


def _refuse_axis_order(axes: object) -> None:
    """In `load` and on the command line, `axes="zyx"` is the order of a file's dimensions."""
    if isinstance(axes, str) and (axes == "yx" or sorted(axes) == [*"xyz"] != [*axes]):
        raise InputError(
            f"here `axes` chooses the axes to solve along, in the order x, y, z; if {axes!r} is "
            f'the order of the dimensions, measure voxprop.load(path, axes="{axes}"), or transpose '
            "the array"
        )


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a file's name, if there is one, in front of the errors raised inside."""
    try:
        yield
    except (InputError, ConvergenceError) as error:
        if subject is None:
            raise
        raise type(error)(f"{subject}: {error}") from None
