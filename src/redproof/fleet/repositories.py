"""One entry of the fleet file, checked and with its defaults filled in."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from redproof.config import Section, SweepSettings
from redproof.errors import BadInput
from redproof.forge.address import API_PATHS, Address, Remote, locate, origin, parse_remote

DEFAULT_POOL = "default"
_LABEL = re.compile(r"[A-Za-z0-9][\w.-]{0,39}", re.ASCII)
_NAME = re.compile(r"[\w.+/-]{1,150}", re.ASCII)
_BRANCH = re.compile(r"(?![-/.])(?!.*(\.\.|//|@\{))[^\x00-\x20\x7f~^:?*\[\\]{1,250}(?<![/.])")
# Capitals only: most tokens would pass for the name of a variable otherwise.
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]{0,99}")
_ANY_VARIABLE = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_KINDS = 'Set `forge` to "github", "gitlab" or "gitea", or to "none" to run its own command.'

# At most half a day, because `status` reads the last beat and Temporal may forget it after one.
Minutes = Annotated[float, msgspec.Meta(ge=1 / 60, le=720)]


class Defaults(Section, frozen=True, kw_only=True):
    token_variable: str | None = None  # "": none, whatever the defaults say
    forge: str | None = None  # None: told from the url
    api_url: str | None = None
    branch: str | None = None
    every_minutes: Minutes | None = None
    timeout_minutes: Minutes | None = None
    pool: str | None = None
    env: tuple[str, ...] = ()


class Listed(Defaults, frozen=True, kw_only=True):
    url: str
    name: str | None = None


@dataclass(frozen=True)
class Repository:
    name: str
    url: str
    place: str  # the same for every spelling of `url`
    address: Address | None  # None: it has no forge, so its `[sweep] command` is run
    token_variable: str | None
    branch: str | None
    every_seconds: int
    timeout_seconds: int
    pool: str
    env: tuple[str, ...]

    @property
    def quota(self) -> str | None:
        """The same for all that spend one rate limit."""
        if self.address is None:
            return None
        _, host, port = origin(self.address.api_url)
        return f"{host}:{port}/{self.token_variable or 'anonymous'}"


def resolve(listed: Listed, defaults: Defaults, folder: Path, where: str) -> Repository:
    given = msgspec.structs.asdict(listed)
    inherited = {k: v for k, v in msgspec.structs.asdict(defaults).items() if given[k] is None}
    own = msgspec.structs.replace(listed, **inherited)
    url, remote = _location(own.url.strip(), folder, where)
    path = remote.path if remote else "/".join(Path(url).parts[1:][-2:]).removesuffix(".git")
    name = own.name or path
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{where} has no usable name.", "Give it a `name` of letters, digits and . _ + - /"
        )
    if own.branch is not None and not _BRANCH.fullmatch(own.branch):
        raise BadInput(f"{where} has a `branch` that git does not allow.", "Correct it.")
    check_variable(own.token_variable or None, where, "token_variable")
    env = (*defaults.env, *listed.env)
    if not all(map(_ANY_VARIABLE.fullmatch, env)):
        raise BadInput(f"{where} has more than names in `env`.", "List no values or patterns.")
    return Repository(
        name=name,
        url=url,
        place=f"{remote.host}/{remote.path}".lower() if remote else url,
        address=_address(own, remote, name, where),
        token_variable=own.token_variable or None,
        branch=own.branch,
        every_seconds=round((own.every_minutes or 10) * 60),
        timeout_seconds=round((own.timeout_minutes or 60) * 60),
        pool=label(own.pool or DEFAULT_POOL, where, "pool"),
        env=env,
    )


def label(text: str, where: str, setting: str) -> str:
    if not _LABEL.fullmatch(text):
        raise BadInput(f"{where} has an unfit `{setting}`.", "Use up to 40 letters, digits, . _ -")
    return text


def check_variable(name: str | None, where: str, setting: str) -> None:
    """What was written is not repeated, as it may be the secret itself."""
    if name is not None and not _VARIABLE.fullmatch(name):
        raise BadInput(
            f"{where} has a `{setting}` that is not the name of a variable.",
            "Write a name in capitals, such as GITHUB_TOKEN, and never the secret itself.",
        )


def _location(url: str, folder: Path, where: str) -> tuple[str, Remote | None]:
    advice = "Write it as for `git clone`: https://HOST/OWNER/NAME, an ssh address, or ./FOLDER."
    if url.isprintable() and url.startswith(("/", "./", "../", "file:///")):
        return os.path.normpath(folder / url.removeprefix("file://")), None
    remote = parse_remote(url)
    scheme = url.partition("://")[0] if "://" in url else "ssh"
    is_plain = re.fullmatch(r"\w[!-~]*", url) and not re.search(r"[?#]|\w::", url)
    if not (remote and remote.path and is_plain and scheme in ("https", "http", "ssh", "git")):
        raise BadInput(f"{where} has a `url` that is not a repository's address.", advice)
    parts = urlsplit(url if "://" in url else "")
    if parts.password or (parts.username and scheme != "ssh"):
        raise BadInput(
            f"{where} has a user or a password in its `url`.",
            "Take it out, put the token in a variable, and name that in `token_variable`.",
        )
    return url, remote


def _address(own: Listed, remote: Remote | None, name: str, where: str) -> Address | None:
    named = (own.forge or "").lower()
    kind = next((kind for kind in API_PATHS if kind == named), None)
    if named == "none":
        return None
    if named and not kind:
        raise BadInput(f"{where} has a `forge` that is not known.", _KINDS)
    if remote is None and own.api_url is None:
        if kind:
            raise BadInput(f"{where} is a folder, so its forge needs an `api_url`.", "Add one.")
        return None
    settings = SweepSettings(forge=kind, api_url=own.api_url)
    try:
        address = locate(remote, settings, None if remote else name, {})
    except BadInput as error:
        problem = error.problem.replace("[sweep] ", "")
        raise BadInput(f"{where}: {problem}", "Check its `url`, `name` and `api_url`.") from None
    if address is None:
        raise BadInput(f"{where} is on a server whose kind is not known.", _KINDS)
    return address
