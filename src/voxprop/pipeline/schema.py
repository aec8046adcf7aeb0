"""The settings' types. A key that nothing reads is an error, so a typo is never ignored."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic import NonNegativeInt as Count

from voxprop.errors import InputError
from voxprop.evaluation.metrics import METRICS
from voxprop.runtime.compute import Compute

FORMAT = 3
"""The version of a study folder's layout, which is `format` in conf/config.yaml."""

Options = dict[str, Any]
T = TypeVar("T", bound=BaseModel)


class Entry(BaseModel):
    """A mapping in conf/."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Call(Entry):
    """A function, by stable name or import path. With `materials` it gets the dataset's too."""

    path: str
    options: Options = {}
    materials: bool = False


class Part(Entry, extra="allow"):
    """More structures for a dataset. Further keys are options of its generator.

    No fit sees a part whose `role` is neither `scored` nor `tuning`; a report section can use it.
    """

    role: str
    samples: Count
    seed: int


class Dataset(Entry):
    """Generated structures: `samples` to score, and `tuning_samples` to tune hyperparameters on."""

    generator: Call
    labeller: Call
    samples: Count = 0
    seed: int = 0
    tuning_samples: Count = 0
    tuning_seed: int = 1
    parts: dict[str, Part] = {}
    materials: dict[str, Options] = {}

    @property
    def all_parts(self) -> dict[str, Part]:
        """Each part that has structures, by the name that its files start with."""
        scored = Part(role="scored", samples=self.samples, seed=self.seed)
        tuning = Part(role="tuning", samples=self.tuning_samples, seed=self.tuning_seed)
        parts = {"scored": scored, "tuning": tuning} | self.parts
        return {name: part for name, part in parts.items() if part.samples}


class OwnDataset(Entry):
    """The user's volumes. Their targets are the labeller's or, if that is null, the table's.

    Paths are relative to the study's folder, and `reading` has the options of `voxprop.load`.
    `features` are the table's columns that every method gets beside its descriptors. Without a
    group column, a subfolder is a group. Where `ignore_subfolders` is null, that holds only if it
    leaves enough groups. The volumes of `test_folder`, with their rows in `test_table`, are only
    scored.
    """

    folder: str
    reading: Options = {}
    table: str | None = None
    test_folder: str | None = None
    test_table: str | None = None
    sheet: str | None = None
    features: list[str] = []
    file_column: str | None = None
    group_column: str | None = None
    ignore_subfolders: bool | None = None
    decimal: Literal[".", ","] | None = None
    skip_unmatched: bool = False
    tuning_share: float = Field(0.25, ge=0, lt=1)
    seed: int = 0
    materials: dict[str, Options] = {}
    labeller: Call | None

    @property
    def finding(self) -> Options:
        """The keywords of `survey.read_sample` that say how the sample is found in an image."""
        labeller = self.labeller and self.labeller.model_dump(include={"path", "options"})
        return {"labeller": labeller, "materials": self.materials}


class Range(Entry):
    """The values of a hyperparameter that a search tries."""

    default: Any
    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: list[Any] | None = None


def is_range(setting: object) -> bool:
    return isinstance(setting, dict) and bool({"low", "high", "choices"} & set(setting))


def _checked(setting: Any) -> Any:
    if is_range(setting):
        Range.model_validate(setting)
    return setting


Hyperparameters = dict[str, Annotated[Any, BeforeValidator(_checked)]]


class Model(Entry):
    """A model class, by stable name or import path. A setting is a value or a Range.

    With `transform: false` it learns the targets in their units, whatever the study's scale.
    """

    path: str
    transform: bool = True
    settings: Hyperparameters = {}


class Search(Entry):
    """An Optuna study on the tuning structures of `dataset`, or of each dataset if None.

    A `protocol` runs the trials in another way than as one TPE study. The `metric` is of the test
    part, but for `validation_loss`, which is the least of the curve that the model's fit returns.
    """

    trials: Count
    target: str
    metric: Literal[*METRICS, "validation_loss"] = "r2"  # type: ignore[valid-type]
    folds: int = 2
    random_trials: int = 4
    dataset: str | None = None
    protocol: Call | None = None


class Selection(Entry):
    parts: list[str] | None = None
    directions: list[list[float]] | None = None


class Method(Entry):
    """Descriptors and a model, or a variant that is `like` another method.

    With `fit_on`, one fit of that target group serves all groups. `select` narrows the features.
    `split` overrides options of the study's split, which only a sensitivity analysis should do.
    """

    like: str | None = None
    descriptors: list[str] = []
    model: str = ""
    settings: Hyperparameters = {}
    search: Search | None = None
    fit_on: str | None = None
    train_share: float = 1.0
    select: Selection = Selection()
    split: Options = {}

    @model_validator(mode="after")
    def _is_base_or_variant(self) -> "Method":
        if self.like is None and not {"descriptors", "model"} <= self.model_fields_set:
            raise ValueError("it lacks descriptors or a model; give both, or `like`")
        if self.like and (self.model or self.search or any(map(is_range, self.settings.values()))):
            raise ValueError(
                f"it shares the model and search of {self.like}; give it fixed settings only, "
                "or make it a method of its own"
            )
        return self


class Block(Entry):
    """Methods to run on datasets for target groups, on the first `folds`; None is all of them."""

    methods: list[str]
    datasets: list[str] | None = None
    targets: list[str] | None = None
    folds: int | None = None


class Scan(Entry, extra="allow"):
    """`path(job, run)` explores a method on tuning structures. Further keys are its options."""

    path: str
    method: str
    dataset: str
    target: str


class Study(Entry):
    """`scale` names a class with `fit` and `apply`, on whose scale each target is scored.

    On `scale.auto`, the default with the user's own volumes, the models learn too, and `transforms`
    can fix a target's kind. `dvc metrics` shows the method `rival` beside the one that is saved.
    """

    title: str
    unit: str
    seed: int
    targets: dict[str, list[str]]
    split: Call
    evaluate: list[Block]
    train: list[Block]
    report: list[Call]
    rival: str | None = None
    scan: Scan | None = None
    scale: str | None = None
    transforms: dict[str, Literal["auto", "log", "linear"]] = {}


class Run(Entry):
    """The studies to run, and their datasets as study/dataset."""

    studies: list[str]
    datasets: list[str]


def _dataset(values: Any) -> Dataset | OwnDataset:
    own = isinstance(values, dict) and "folder" in values
    return (OwnDataset if own else Dataset).model_validate(values)


class Params(Entry):
    """All of params.yaml. `stores` is checked in sharing.py, and the last two are derived."""

    format: Literal[3]
    profile: str
    run: Run
    compute: Compute
    study: dict[str, Study]
    dataset: dict[str, Annotated[Dataset | OwnDataset, BeforeValidator(_dataset)]]
    descriptor: dict[str, Call]
    method: dict[str, dict[str, Method]]
    model: dict[str, Model]
    stores: Any = None
    uses: Any = None
    seal: Any = None


def validated(kind: type[T], values: object, *where: str) -> T:
    """`values` as an entry. A refusal names the key, and never repeats its value."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = min(error.errors(), key=lambda found: found["type"] == "missing")
    key = ".".join(map(str, (*where, *first["loc"])))
    if first["type"] == "value_error":
        raise InputError(f"{key}: {first['ctx']['error']}")
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        raise InputError(f"{key} is not a known setting; correct or remove it")
    raise InputError(f"{key}: {first['msg']}; correct that setting")


def known(name: str, names: Iterable[str], what: str) -> str:
    """`name`, if it is among `names` and can serve as a folder and in a command."""
    if name not in names:
        raise InputError(f"there is no {what} {name!r} in the settings; use {', '.join(names)}")
    # DVC reads a dot in a parameter's key as a separator.
    form = r"\w[\w-]*" if what in ("study", "dataset") else r"\w[\w.-]*"
    if not re.fullmatch(form, name, flags=re.ASCII):
        raise InputError(f"{name!r} cannot name a {what}; use letters, digits and underscores")
    return name
