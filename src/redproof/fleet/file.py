"""The fleet file: which repositories are swept, how often, and through which Temporal."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from redproof.config import MAX_SETTINGS_BYTES, Section, convert_table, parse_toml
from redproof.errors import BadInput
from redproof.fleet.messages import TICK_REQUESTS
from redproof.fleet.quota import HOUR, steady_rate
from redproof.fleet.repositories import (
    Defaults,
    Listed,
    Repository,
    check_variable,
    label,
    resolve,
)
from redproof.redact import names_a_secret

FORMAT_VERSION = 1
MAX_BYTES = 8 * MAX_SETTINGS_BYTES
REQUESTS_PER_HOUR = 4000  # of the 5,000 that GitHub gives a token

S = TypeVar("S", bound=msgspec.Struct)


class TemporalSettings(Section, frozen=True):
    address: str | None = None  # None, here and next: as Temporal's own variables say
    namespace: str | None = None
    api_key_variable: str | None = None  # None: TEMPORAL_API_KEY, if it is set
    tls: bool | None = None  # None: on with an API key or any of the settings below
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    server_name: str | None = None


class _Top(msgspec.Struct, frozen=True):
    version: int = FORMAT_VERSION
    name: str = "default"
    takeover_seconds: Annotated[int, msgspec.Meta(ge=3, le=3600)] = 120
    temporal: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    requests_per_hour: dict[str, Annotated[int, msgspec.Meta(ge=10, le=10**9)]] = {}
    repository: list[Any] | None = None


@dataclass(frozen=True)
class Fleet:
    path: Path
    name: str
    takeover_seconds: int
    temporal: TemporalSettings
    requests_per_hour: dict[str, int]  # by the variable that holds the token
    repositories: dict[str, Repository]  # by name, in the file's order

    @property
    def secret_variables(self) -> set[str]:
        tokens = {each.token_variable for each in self.repositories.values()}
        own = {self.temporal.api_key_variable, "TEMPORAL_API_KEY", "REDPROOF_WEBHOOK_SECRET"}
        return {name for name in tokens | own if name}

    def allowance(self, repository: Repository) -> int:
        return self.requests_per_hour.get(repository.token_variable or "", REQUESTS_PER_HOUR)

    def overbooked(self) -> list[str]:
        """A warning for each token whose repositories' schedules alone outrun its limit."""
        booked: defaultdict[tuple[str, int], float] = defaultdict(float)
        for each in self.repositories.values():
            if each.quota:
                booked[each.quota, self.allowance(each)] += (
                    TICK_REQUESTS * HOUR / each.every_seconds
                )
        return [
            f"The schedules on {quota} book {round(wanted)} requests an hour, and are let through "
            f"at {round(steady_rate(allowed))}, so beats will be late. "
            "Raise `every_minutes` or [requests_per_hour], or use more tokens."
            for (quota, allowed), wanted in booked.items()
            if wanted > steady_rate(allowed)
        ]

    def find(self, name: str) -> Repository:
        if name not in self.repositories:
            raise BadInput(
                f"{self.path} lists no repository {name[:100]!r}.",
                "`redproof fleet check` shows the names.",
            )
        return self.repositories[name]


def load_fleet(path: Path) -> Fleet:
    source = str(path)
    top = _section(parse_toml(_read(path), source, MAX_BYTES), _Top, source)
    if top.version != FORMAT_VERSION:
        raise BadInput(f"{source} has version {top.version}.", "Upgrade redproof, or write 1.")
    if top.repository is None:
        raise BadInput(
            f"{source} lists no repository.",
            "Add a [[repository]] with its `url`. To end a fleet, write `repository = []`.",
        )
    temporal = _section(top.temporal, TemporalSettings, f"[temporal] in {source}")
    check_variable(temporal.api_key_variable, f"[temporal] in {source}", "api_key_variable")
    defaults = _section(top.defaults, Defaults, f"[defaults] in {source}")
    fleet = Fleet(
        path,
        label(top.name, source, "name"),
        top.takeover_seconds,
        temporal,
        top.requests_per_hour,
        _repositories(top.repository, defaults, path),
    )
    _check_variables(fleet)
    return fleet


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(
            f"{path} cannot be read: {error.strerror}.",
            "Name the fleet file with --file. `redproof fleet --help` shows one.",
        ) from None


def _section(table: object, shape: type[S], where: str) -> S:
    for key in filter(names_a_secret, table if isinstance(table, dict) else ()):
        raise BadInput(
            f"{where} has `{key}`, but a secret does not belong in this file.",
            "Put it in a variable, and name that in `token_variable` or `api_key_variable`.",
        )
    return convert_table(table, shape, where)


def _repositories(tables: list[Any], defaults: Defaults, path: Path) -> dict[str, Repository]:
    found: dict[str, Repository] = {}
    numbers: dict[tuple[str, str], int] = {}
    for number, table in enumerate(tables, 1):
        where = f"Repository {number} in {path}"
        listed = _section({"url": table} if isinstance(table, str) else table, Listed, where)
        repository = resolve(listed, defaults, path.absolute().parent, where)
        if (first := numbers.setdefault(("place", repository.place), number)) != number:
            raise BadInput(f"{where} is the same as repository {first}.", "List it once.")
        if (first := numbers.setdefault(("name", repository.name.lower()), number)) != number:
            raise BadInput(
                f"{where} is called {repository.name}, like repository {first}.",
                "Give one of them another `name`.",
            )
        found[repository.name] = repository
    return found


def _check_variables(fleet: Fleet) -> None:
    secret = fleet.secret_variables
    for name in fleet.requests_per_hour:
        check_variable(name, str(fleet.path), "[requests_per_hour]")
        if fleet.repositories and name not in secret:
            raise BadInput(
                f"[requests_per_hour] in {fleet.path} names {name}, which no repository uses.",
                "Spell it as in `token_variable`, or remove it.",
            )
    for repository in fleet.repositories.values():
        for name in sorted(secret.intersection(repository.env)):
            raise BadInput(
                f"`env` in {fleet.path} would show {name} to the tests of {repository.name}.",
                "Remove it: a repository gets its own token anyway, and no other.",
            )
