"""Settings, from `redproof.toml` or `[tool.redproof]` in `pyproject.toml`. None is required."""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.model.triage import Kind
from redproof.text import decode

MAX_SETTINGS_BYTES = 1 << 20

S = TypeVar("S", bound=msgspec.Struct)
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e7)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class FenceSettings(Section, frozen=True):
    hosts: tuple[str, ...] = ()
    databases: tuple[str, ...] = ()
    branches: tuple[str, ...] | None = None  # None: the default branch
    spending: tuple[str, ...] = ()
    self_modification: tuple[str, ...] | None = None  # None: redproof's own files


class LoopSettings(Section, frozen=True):
    setup: str | None = None  # None: inferred; "": nothing
    build: str | None = None
    timeout_seconds: Positive | None = None  # None: scaled from the first run
    tests: tuple[str, ...] = ()  # test files beyond the usual names
    copy: tuple[str, ...] = ()  # ignored files that the loop needs
    inputs: tuple[str, ...] = ()  # input files that may be cut to minimise the scenario


class DiagnoseSettings(Section, frozen=True):
    budget_minutes: Positive = 15
    jobs: Annotated[int, msgspec.Meta(ge=1, le=64)] | None = None  # None: where it seems safe


class GateSettings(Section, frozen=True):
    modules: dict[str, tuple[str, ...]] = {}  # name: the files that count as one module


class TriagePattern(Section, frozen=True):
    match: str
    kind: Kind = "other"
    transient: bool = False


class TriageSettings(Section, frozen=True):
    patterns: tuple[TriagePattern, ...] = ()
    ignore: tuple[str, ...] = ()


class ModelSettings(Section, frozen=True):
    model: str | None = None  # `provider:name`, or with `base_url` the server's name for it
    base_url: str | None = None  # an OpenAI-compatible server
    key_variable: str | None = None  # the variable that holds that server's key


class RepairSettings(ModelSettings, frozen=True):
    agent: Literal["claude", "codex"] | None = None
    command: str | tuple[str, ...] | None = None  # any other coding agent
    env: tuple[str, ...] = ()  # variables that the agent may see, beyond the usual harmless ones
    timeout_seconds: Positive = 600
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 300_000


class ReviewSettings(ModelSettings, frozen=True):
    command: str | tuple[str, ...] | None = None
    timeout_seconds: Positive = 300


class NotifySettings(Section, frozen=True):
    urls: tuple[str, ...] = ()


class VerifySettings(Section, frozen=True):
    cooldown_minutes: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 30
    suite: str | None = None  # None: the command as it was given
    env: tuple[str, ...] = ()  # variables that a patch may see, beyond the usual harmless ones
    sandbox: Literal["auto", "required", "off"] = "auto"
    readable: tuple[str, ...] = ()  # more folders that the sandbox may read


class SweepSettings(Section, frozen=True):
    forge: Literal["github", "gitlab", "gitea"] | None = None  # None: told from the remote
    api_url: str | None = None
    branch: str | None = None  # None: the default branch
    command: str | None = None  # the loop: run where there is no forge, and to diagnose
    replay: tuple[str, ...] = ()  # jobs that are diagnosed by their own steps instead, as globs
    ignore: tuple[str, ...] = ()  # workflows and jobs that are not watched, as globs
    state_branch: bool = False  # keep all state on the remote's `redproof-state` branch
    contain: tuple[Literal["cancel-runs", "pause-schedule"], ...] = ()  # what L2 may stop
    rerun: bool = False  # L2 runs a flaky or infrastructure failure again, once


class HookSettings(Section, frozen=True):
    known_threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    similar_threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    fence: Literal["enforce", "shadow"] = "enforce"


class Settings(Section, frozen=True):
    fence: FenceSettings = FenceSettings()
    loop: LoopSettings = LoopSettings()
    diagnose: DiagnoseSettings = DiagnoseSettings()
    gate: GateSettings = GateSettings()
    triage: TriageSettings = TriageSettings()
    repair: RepairSettings = RepairSettings()
    notify: NotifySettings = NotifySettings()
    sweep: SweepSettings = SweepSettings()
    hooks: HookSettings = HookSettings()
    review: ReviewSettings = ReviewSettings()
    verify: VerifySettings = VerifySettings()


def load_settings(root: Path) -> Settings:
    """The settings in the working tree at `root`."""

    def read(name: str) -> bytes | None:
        try:
            with (root / name).open("rb") as file:
                return file.read(MAX_SETTINGS_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(f"{name} cannot be read: {error.strerror}.", "Fix the file.") from None

    return _settings(read, "")


def committed_settings(git: Git, revision: str) -> Settings:
    """The settings in a commit, which no uncommitted change or patch can alter."""
    return _settings(lambda name: git.read(revision, name), f" (as committed in {revision[:10]})")


def settings_from(files: dict[str, bytes | None]) -> Settings:
    """The settings in these files, by name, before any of them is saved."""
    return _settings(files.get, "")


def _settings(read: Callable[[str], bytes | None], origin: str) -> Settings:
    own, project = read("redproof.toml"), read("pyproject.toml")
    embedded = None
    # A broken pyproject.toml may be the very failure under study, and none of our business.
    if project is not None and "redproof" in decode(project):
        tools = parse_toml(project, f"pyproject.toml{origin}").get("tool")
        embedded = tools.get("redproof") if isinstance(tools, dict) else None
    if own is not None and embedded is not None:
        raise BadInput(
            f"Settings are in both redproof.toml and pyproject.toml{origin}.",
            "Keep them in one, so that neither is silently ignored.",
        )
    if own is not None:
        return convert_table(
            parse_toml(own, f"redproof.toml{origin}"), Settings, f"redproof.toml{origin}"
        )
    return convert_table({} if embedded is None else embedded, Settings, f"pyproject.toml{origin}")


def parse_toml(data: bytes, source: str, limit: int = MAX_SETTINGS_BYTES) -> dict[str, Any]:
    if len(data) > limit:
        size = f"{limit >> 20} MiB"
        raise BadInput(f"{source} is larger than {size}.", "Check that it is a settings file.")
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = _look_alike(text, str(error)) or "Fix that line."
        raise BadInput(f"{source} is not valid TOML: {error}.", advice) from None
    except RecursionError:
        raise BadInput(f"{source} is nested too deeply.", "Settings nest three deep.") from None


def _look_alike(text: str, error: str) -> str | None:
    """Pasting from a page brings spaces and quotes that look right, so name the one in the way."""
    if not (place := re.search(r"line (\d+), column (\d+)\)$", error)):
        return None
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if character.isascii() or character.isalnum():
        return None
    name = unicodedata.name(character, "unnamed").lower()
    return f"The character there is U+{ord(character):04X} ({name}): delete or retype it."


def convert_table(table: object, shape: type[S], source: str) -> S:
    _refuse_unknown(table, shape, "", source)
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "")
        raise BadInput(f"{source} has a wrong value: {problem}.", "Correct it.") from None


def _refuse_unknown(table: object, section: type[msgspec.Struct], prefix: str, source: str) -> None:
    if not isinstance(table, dict):
        return
    defaults = {field.name: field.default for field in msgspec.structs.fields(section)}
    for name, value in table.items():
        if name not in defaults:
            import difflib  # the fence hook reads settings before every edit

            close = difflib.get_close_matches(name, defaults, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(defaults)}."
            raise BadInput(f"{source} has an unknown setting {prefix + name!r}.", advice)
        if isinstance(inner := defaults[name], Section):
            _refuse_unknown(value, type(inner), f"{prefix}{name}.", source)
