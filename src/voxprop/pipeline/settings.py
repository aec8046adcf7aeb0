"""params.yaml: composed from conf/, and sealed so that an edit to either is never lost.

The seal records digests of conf/ and of the settings as they were composed. Hydra computes it
through a resolver, so `dvc exp run` seals the file as `make repro` does.
"""

import atexit
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from voxprop.errors import InputError
from voxprop.pipeline import modules, plan, running, sharing, store
from voxprop.pipeline.schema import FORMAT, Options
from voxprop.runtime.cache import digest
from voxprop.runtime.files import replacing

_DERIVED = ("uses", "seal")
_LOG = logging.getLogger(__name__)
_WOULD_OVERWRITE = (
    "params.yaml was edited by hand, and composing it from conf/ would lose the edit; "
    "run `dvc repro` to use it, or make the edit in conf/, delete params.yaml and run `make params`"
)


def compose(overrides: Sequence[str] = (), root: Path = Path()) -> Options:
    """The validated settings in `root`/conf, under Hydra overrides such as `profile=smoke`."""
    params = unchecked(overrides, root)
    return params | _derived(params, root)


def unchecked(overrides: Sequence[str], root: Path) -> Options:
    """What Hydra composes, with None for the derived keys."""
    import hydra

    sharing.refuse_passwords(overrides)  # before Hydra can repeat one in an error
    for name in _DERIVED:
        OmegaConf.register_new_resolver(name, lambda: None, replace=True)
    try:
        with hydra.initialize_config_dir(str(root.resolve() / "conf"), version_base=None):
            return _plain(hydra.compose("config", list(overrides)))
    except (hydra.errors.HydraException, yaml.YAMLError) as error:
        cause = " ".join(str(error).split("Config search path")[0].split())
        raise InputError(f"conf/ does not compose: {cause}") from error


def write(overrides: Sequence[str] = (), root: Path = Path()) -> None:
    """Compose params.yaml. An edit by hand stays if nothing else changed, and is refused if so."""
    params, file = compose(overrides, root), root / "params.yaml"
    text = OmegaConf.to_yaml(params).encode()
    found = file.read_bytes() if file.exists() else b""
    if found == text:
        return
    # `dvc exp run` writes the file in place, so a kill or a full disk can leave only its start.
    torn = text.startswith(found) and not found.endswith(b"\n")
    if torn or (kept := edited(file)) is None:
        if not torn:
            _note_overridden_edits(params["profile"], root)
        with replacing(file) as part:
            part.write_bytes(text)
    elif kept.get("seal") == params["seal"]:
        _LOG.warning("params.yaml was edited by hand; using it as it is")
        with store.editing(file) as document:
            document["uses"] = plan.uses(kept)
    else:
        raise InputError(_WOULD_OVERWRITE)


def read(root: Path = Path()) -> Options:
    """params.yaml, if conf/ has not changed since it was composed."""
    params = _load(root / "params.yaml")
    require_format(store.read_yaml(root / "conf/config.yaml"))
    sealed = params.get("seal", {})
    if sealed.get("conf") != seal(params, root)["conf"]:
        raise InputError(
            "conf/ has changed since params.yaml was composed; "
            "run `make repro` or `dvc exp run`, which compose it again"
        )
    if sealed["profile"] != params["profile"]:
        raise InputError(
            f"params.yaml says profile {params['profile']} but holds the settings of "
            f"{sealed['profile']}; undo that edit and run `make repro PROFILE={params['profile']}`"
        )
    return params


def register(root: Path) -> None:
    """Give `dvc exp run` the derived keys' resolvers, which spare an edit by hand and a run."""

    def resolver(name: str) -> Any:
        def resolve(*, _root_: DictConfig) -> DictConfig:
            running.experiment(root)
            params = {str(key): _plain(_root_[key]) for key in _root_ if key not in _DERIVED}
            require_format(params)
            if edited(root / "params.yaml") is not None:
                raise InputError(_WOULD_OVERWRITE)
            if name == "seal":
                _include_new_files(params, root)
                _note_overridden_edits(params["profile"], root)
            return DictConfig(_derived(params, root)[name])

        return resolve

    for name in _DERIVED:
        OmegaConf.register_new_resolver(name, resolver(name), replace=True)


def _include_new_files(params: Options, root: Path) -> None:
    """See to it that an experiment holds the user's modules, or refuse it."""
    if running.experiment_in_copy() or not plan.always_runs(root):
        modules.require_in_git(params, root)
    # The stage plan stages them in time. But DVC then resets the index, and the next may need them.
    atexit.register(modules.add_to_git, params, root)


def require_format(config: Options) -> None:
    """Refuse a study folder of another format version than this release's."""
    if config.get("format", 1) in range(FORMAT):
        raise InputError("this study folder is in an older format; run `make params` to upgrade it")
    if config["format"] != FORMAT:
        raise InputError(
            f"this study folder has format version {config['format']}, not {FORMAT}; "
            "upgrade voxprop"
        )


def _derived(params: Options, root: Path) -> Options:
    require_format(params)
    sharing.stores(params)
    masked = " ".join(f"{mark[0]}={mark[1]}" for *_, mark in _overridden(root, "*"))
    return {"uses": plan.uses(params), "seal": seal(params, root) | {"overridden": masked}}


def seal(params: Options, root: Path) -> Options:
    """The profile, and digests of conf/ and of the settings."""
    conf = root / "conf"
    files = {f.relative_to(conf).as_posix(): f.read_text("utf-8") for f in conf.rglob("*.yaml")}
    digests = {"conf": _short(sorted(files.items())), "settings": _settings_digest(params)}
    return {"profile": params["profile"], **digests}


def edited(file: Path) -> Options | None:
    """The contents of params.yaml, if they are not what was sealed."""
    if not file.exists() or not file.stat().st_size:
        return None
    params = _load(file)
    return None if params.get("seal", {}).get("settings") == _settings_digest(params) else params


def _note_overridden_edits(profile: str, root: Path) -> None:
    """Warn of each setting that was edited since the last composition, to no effect."""
    file = root / "params.yaml"
    sealed = _load(file)["seal"] if file.exists() and file.stat().st_size else {}
    before = dict(pair.split("=") for pair in sealed.get("overridden", "").split())
    for source, key, (name, value) in _overridden(root, profile):
        if before.get(name, value) != value:
            notice = "%s: the edit to %s has no effect, as conf/profile/%s.yaml overrides it"
            _LOG.warning(notice, source.relative_to(root), key, profile)


def _overridden(root: Path, profile: str) -> Iterator[tuple[Path, str, tuple[str, str]]]:
    """The settings of conf/ that a profile overrides: file, key, and digests of key and value."""
    conf = root / "conf"
    profiles = map(store.read_yaml, conf.glob(f"profile/{profile}.yaml"))
    masks = {key for values in profiles for key, _ in _leaves(values, ())}
    for file in sorted(conf.rglob("*.yaml")):
        for key, value in _leaves(store.read_yaml(file), file.relative_to(conf).parts[:-1]):
            if key[:1] != ("profile",) and any(key[: n + 1] in masks for n in range(len(key))):
                yield file, ".".join(key), (digest(key)[:6], digest(str(value))[:4])


def _leaves(value: Any, key: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, (*key, str(name)))
    else:
        yield key, value


def _load(file: Path) -> Options:
    try:
        params = _plain(OmegaConf.load(file))
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split())
    else:
        if isinstance(params, dict) and isinstance(params.get("seal", {}), dict):
            return params
        cause = "it is cut short"
    raise InputError(
        f"params.yaml is damaged ({cause}); mend it, or delete it and run `make params`"
    )


def _settings_digest(params: Options) -> str:
    return _short({key: value for key, value in params.items() if key not in _DERIVED})


def _short(value: object) -> str:
    return f"sha256:{digest(value)[:16]}"


def _plain(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
