"""What is installed for the red loop, and what a package index can say of it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from redproof.ecosystems.packages import Versions, bare, by_copy, versions_in
from redproof.loop.project import Project
from redproof.loop.registry import Answer

# How pip, uv, npm, Go and Cargo say that they got no answer from the index.
NO_CONNECTION = re.compile(
    r"Could not fetch URL \S+ (?!404)|NewConnectionError|ConnectTimeout|ProxyError|Failed to fetch"
    r"|network was disabled|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENOTCACHED|ETIMEDOUT|ECONNRESET"
    r"|dial tcp|GOPROXY=off|spurious network error|--offline was specified"
)
_MAX_ATTEMPTS = 5


class Unreachable(Exception):
    """The package index gave no answer."""


@dataclass(frozen=True)
class Package:
    version: str
    needs: Mapping[str, str] = field(default_factory=dict)  # each name with its range
    modules: tuple[str, ...] = ()  # the names under which code imports it
    installed_at: float = math.inf  # it was released before this
    was_loaded: bool = False  # the red run was seen to import it
    is_from_index: bool = True


class Packages(Protocol):
    """One ecosystem's. Each is made of the project, its first red run and that run's checkout."""

    @property
    def installed(self) -> Mapping[str, Package]:
        """By the names that `ecosystems.packages` describes."""

    @property
    def manager(self) -> str:
        """The program that installs them, such as `pnpm`."""

    def published(self, name: str) -> list[str]:
        """Its releases, oldest first, without pre-releases. Raises Unreachable."""

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        """What an install of these ranges gave at that time, or gives now. Raises Unreachable.

        Whatever could not be had then is left out.
        """

    def install_line(self, requirements: Sequence[str]) -> str | None:
        """The command with which the user installs these, once the manifests allow them."""


def locked_for(project: Project, lock: str, programs: str) -> dict[str, Package]:
    """What the nearest file of this name pins, if the loop may run one of these programs."""
    path = project.nearest(lock)
    if not (path and re.search(rf"\b({programs}|make|just|task|sh|bash)\b", project.shell_lines)):
        return {}
    pinned = versions_in(project.read(project.files, [path])[path])
    held = by_copy((name, version) for name in pinned for version in reversed(pinned[name]))
    return {name: Package(version, modules=(bare(name),)) for name, version in held.items()}


def reached(answer: Answer) -> Answer:
    if answer.timed_out or (not answer.ok and NO_CONNECTION.search(answer.out + answer.err)):
        raise Unreachable
    return answer


def as_far_as_possible(
    wanted: Mapping[str, str], attempt: Callable[[Mapping[str, str]], Versions | str]
) -> Versions:
    """Leave out what a resolver complains of, such as a tool that did not exist yet."""
    for _ in range(_MAX_ATTEMPTS):
        found = attempt(wanted) if wanted else {}
        if not isinstance(found, str):
            return found
        named = set(re.findall(r"(?:@[\w.-]+/)?\w+(?:[.-]\w+)*", found))
        rest = {name: versions for name, versions in wanted.items() if bare(name) not in named}
        if rest == wanted:
            break
        wanted = rest
    return {}
