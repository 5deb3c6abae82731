"""What the clients of all forges share."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec

from redproof.forge.address import Address
from redproof.forge.base import Conflict, ForgeError, ForgeKind, PullRequest, Run
from redproof.forge.tokens import Token
from redproof.forge.transport import Routes, Transport
from redproof.redact import redact
from redproof.text import one_line, printable

MAX_RUN_PAGES = 10  # GitHub lists no more than 1,000 runs for a filter
MAX_TITLE = 250
MAX_DESCRIPTION = 65_000


class _Repository(msgspec.Struct):
    default_branch: str


class Client:
    """A subclass lists runs and finds and creates pull requests; the rules about them are here."""

    def __init__(self, address: Address, token: Token | None, routes: Routes) -> None:
        self.kind: ForgeKind = address.kind
        self.repository = address.repository
        self.api_url = address.api_url
        self._token = token
        self._http = Transport(address, token, routes)
        self._default_branch: str | None = None

    @property
    def requests(self) -> int:
        return self._http.requests

    def close(self) -> None:
        self._http.close()

    def default_branch(self) -> str:
        if self._default_branch is None:
            self._default_branch = self._http.get("").read(_Repository).default_branch
        return self._default_branch

    def runs(self, branch: str, more: Callable[[list[Run]], bool] | None = None) -> list[Run]:
        found: dict[int, Run] = {}  # a run that starts meanwhile shifts the pages
        runs: list[Run] = []
        for number, page in enumerate(self._run_pages(branch), 1):
            found |= {run.id: run for run in page if _belongs(run, branch)}
            runs = sorted(found.values(), key=lambda run: -run.id)
            if number == MAX_RUN_PAGES or more is None or not more(runs):
                break
        return runs

    def expanded_file(self, run: Run) -> bytes | None:
        return None

    def find_pull_request(self, head: str, base: str) -> PullRequest | None:
        found = self._pull_requests(head, base)
        return max(found, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        title, body = one_line(printable(redact(title)), MAX_TITLE), printable(redact(body))
        if len(body) > MAX_DESCRIPTION:
            body = body[:MAX_DESCRIPTION] + "\n\n(Cut: the forge takes no more.)"
        try:
            return self._create_pull_request(head, base, title, body)
        except ForgeError as error:
            # It may exist already, or have been created although the answer was lost.
            try:
                existing = self.find_pull_request(head, base)
            except ForgeError:
                raise error from None
            if existing and existing.state == "open":
                return existing
            if isinstance(error, Conflict):
                raise Conflict(error.problem, "Check that the branch is pushed.") from None
            raise

    def starts_ci(self) -> bool:
        return self._token is not None and not self._token.of_the_job

    def _run_pages(self, branch: str) -> Iterable[list[Run]]:
        raise NotImplementedError

    def _pull_requests(self, head: str, base: str) -> list[PullRequest]:
        raise NotImplementedError

    def _create_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        raise NotImplementedError


def _belongs(run: Run, branch: str) -> bool:
    """The forge's filter goes by name alone, and a fork's branch may be called `main` too."""
    return run.branch == branch and not run.fork and not run.proposed


def segment(name: str) -> str:
    return quote(name, safe="", errors="replace")


def web_url(text: str | None) -> str:
    """It will be a link, so it is a plain http(s) address or nothing."""
    plain = text and re.fullmatch(r"https?://[\w.:/%#?&=~+@\[\]-]{1,500}", text, re.ASCII)
    return text if text and plain and redact(text) == text else ""


def moment(text: str | None) -> datetime | None:
    try:
        found = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    if found.year <= 1970:  # Gitea's way to say "not yet"
        return None
    return found if found.tzinfo else found.replace(tzinfo=UTC)
