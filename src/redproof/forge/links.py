"""The address of a run's or a job's page, as a person copies it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec.structs import replace

from redproof.config import SweepSettings
from redproof.errors import BadInput
from redproof.forge.address import Address, Remote, kind_of_api, kind_of_remote, locate, named_apis
from redproof.forge.base import ForgeKind
from redproof.text import one_line

_NUMBER = r"\d{1,18}"
_ACTIONS = re.compile(
    rf"/(?P<repository>.+?)/actions/runs/(?P<run>{_NUMBER})(?:/attempts/(?P<attempt>{_NUMBER}))?"
    rf"(?:/jobs?/(?P<job>{_NUMBER}))?(?:/[a-z_]+)?/?"
)
_GITLAB = re.compile(
    rf"/(?P<repository>.+?)(?:/-)?/(?:pipelines/(?P<run>{_NUMBER})|jobs/(?P<job>{_NUMBER}))"
    r"(?:/[a-z_]+)?/?"
)
_ADVICE = (
    "Copy it from the page of the failed run or job: it has /actions/runs/NUMBER in it, "
    "or on GitLab /-/pipelines/NUMBER or /-/jobs/NUMBER."
)


@dataclass(frozen=True)
class Link:
    url: str  # without a password, a query or a fragment
    remote: Remote
    kinds: tuple[ForgeKind, ...]  # the forges that have such pages
    run: int | None  # None: only the job is named
    job: int | None = None
    attempt: int | None = None

    def is_of(self, page: str) -> bool:
        """Whether it is this page, or one below it."""
        return f"{urlsplit(self.url).path}/".lower().startswith(f"{urlsplit(page).path}/".lower())


def is_address(text: str) -> bool:
    return bool(re.match(r"\s*https?://", text, re.IGNORECASE))


def parse_link(text: str) -> Link:
    wrong = BadInput(f"{one_line(text)!r} is not the address of a CI run.", _ADVICE)
    try:
        parts = urlsplit(text.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise wrong from None
    found = _ACTIONS.fullmatch(parts.path) or _GITLAB.fullmatch(parts.path)
    if not (found and host and is_address(text)):
        raise wrong
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    numbers = {k: int(v) for k, v in found.groupdict().items() if v and k != "repository"}
    return Link(
        server + parts.path.rstrip("/"),
        Remote(host, server, found["repository"]),
        ("github", "gitea") if found.re is _ACTIONS else ("gitlab",),
        numbers.get("run"),
        numbers.get("job"),
        numbers.get("attempt"),
    )


def address_of(link: Link, settings: SweepSettings, environ: Mapping[str, str]) -> Address:
    """As for a sweep, with the link in place of the remote. So a link attracts no token."""
    named = {kind: url for kind, url in named_apis(environ).items() if kind in link.kinds}
    configured = settings.forge or kind_of_api(settings.api_url)
    told = (kind_of_remote(link.remote, named), configured, *named, *link.kinds)
    kind = next(each for each in told if each in link.kinds)
    own = replace(settings, forge=kind, api_url=settings.api_url if configured == kind else None)
    # The link names the repository, also inside a job of another one.
    others = {k: v for k, v in environ.items() if k not in ("GITHUB_REPOSITORY", "CI_PROJECT_PATH")}
    address = locate(link.remote, own, None, others)
    assert address, "it has a kind and a remote"
    return address
