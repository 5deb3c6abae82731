"""HTTP to one forge: bounded in size and time, and keeping the token at home."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlsplit

import httpx

from redproof.forge.address import Address, origin
from redproof.forge.base import ForgeError, Gone, Log, NotFound, RateLimited
from redproof.forge.replies import Reply, asked_wait, error_for, limit_wait
from redproof.forge.tokens import Token, how_to_give_token
from redproof.redact import MASK

MAX_BODY = 32 << 20  # of a longer one, the first eighth and the end are kept
MAX_DOWNLOAD = 512 << 20
MAX_PAGES = 50
MAX_REDIRECTS = 5
SILENCE_SECONDS = 20.0
REQUEST_SECONDS = 120.0
PATIENCE_SECONDS = 30.0  # in all, for pauses and for tries that came to nothing
BACKOFF = (0.2, 0.8)

Query = Mapping[str, str | int]

# Shared by a process's clients, so that `serve` spends no quota on what has not changed.
_unchanged: dict[str, Reply] = {}
_MAX_UNCHANGED = 16


@dataclass(frozen=True)
class Routes:
    """How one kind of forge is spoken to."""

    prefix: str  # the repository's path in the API
    token_header: str
    token_scheme: str
    headers: Mapping[str, str]


class _NoAnswer(ForgeError):
    pass


class Transport:
    def __init__(self, address: Address, token: Token | None, routes: Routes) -> None:
        self.requests = 0
        self._api_url = address.api_url
        self._base = address.api_url + routes.prefix
        self._secret = token.secret if token else ""
        self._token = {routes.token_header: routes.token_scheme + token.secret} if token else {}
        self._advice = (
            f"Check that the token from {token.source} is valid and has the permission."
            if token
            else f"No token was sent. {how_to_give_token(address)}"
        )
        self._patience = PATIENCE_SECONDS
        self._limit: RateLimited | None = None
        self._client = httpx.Client(
            headers={"User-Agent": "redproof", "Accept-Encoding": "gzip", **routes.headers},
            timeout=SILENCE_SECONDS,
            # A proxy cannot reach our loopback, and would see the token in the clear.
            mounts={f"http://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")},
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, query: Query | None = None) -> Reply:
        url = self._url(path, query)
        key = hashlib.sha256(f"{url} {self._secret}".encode()).hexdigest()
        known = _unchanged.pop(key, None)
        reply = self._read(url, {"If-None-Match": known.headers["etag"]} if known else {})
        reply = known if known and reply.status == 304 else self._accepted(reply)
        if (etag := reply.headers.get("etag")) and etag.isascii():
            _unchanged[key] = reply
            for old in list(_unchanged)[:-_MAX_UNCHANGED]:
                _unchanged.pop(old, None)
        return reply

    def user(self) -> Reply:
        """Whose token it is."""
        return self._accepted(self._read(httpx.URL(f"{self._api_url}/user"), {}))

    def pages(self, path: str, query: Query) -> Iterator[Reply]:
        """Only the query of a `Link` is used: behind a proxy its host is often not ours."""
        for _ in range(MAX_PAGES):
            yield (reply := self.get(path, query))
            if reply.next_query is None:
                return
            query = {**query, **dict(parse_qsl(reply.next_query))}
        raise ForgeError(f"{reply.request} has more than {MAX_PAGES} pages.")

    def download(self, path: str) -> Reply:
        return self._accepted(self._read(self._url(path), {}))

    def log(self, path: str) -> Log:
        try:
            reply = self.download(path)
        except NotFound as error:
            return Log("expired" if isinstance(error, Gone) else "missing")
        if not reply.body.removeprefix(b"\xef\xbb\xbf").strip():
            return Log("empty")
        return Log("present", reply.body, reply.cut)

    def write(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Reply:
        """Never repeated: one that seems to have failed may have taken effect."""
        return self._accepted(self._follow(method, self._url(path), {}, body))

    def _url(self, path: str, query: Query | None = None) -> httpx.URL:
        try:
            return httpx.URL(self._base + path, params=query)
        except (httpx.InvalidURL, UnicodeError):
            raise ForgeError("A name is unfit for an address.", "Check the branch.") from None

    def _read(self, url: httpx.URL, headers: Mapping[str, str]) -> Reply:
        for backoff in BACKOFF:
            began = time.monotonic()
            try:
                reply = self._follow("GET", url, headers)
            except _NoAnswer:
                self._patience -= time.monotonic() - began
                if not self._wait(backoff):
                    raise
                continue
            wait = limit_wait(reply, time.time())
            if wait is None and reply.status >= 500:
                self._patience -= time.monotonic() - began
                asked = asked_wait(reply, time.time())
                wait = backoff if asked is None else asked
            if wait is None or not self._wait(wait):
                return reply
        return self._follow("GET", url, headers)

    def _wait(self, seconds: float) -> bool:
        if seconds > self._patience:
            return False
        self._patience -= seconds
        time.sleep(seconds)
        return True

    def _accepted(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        if (wait := limit_wait(reply, now := time.time())) is not None:
            until = time.strftime("%H:%M:%S", time.gmtime(now + wait))
            self._limit = RateLimited(
                f"{reply.request} met the forge's rate limit ({reply.status}).",
                f"Try again after {until} UTC." + ("" if self._token else f" {self._advice}"),
                now + wait,
            )
            raise self._limit
        if self._secret:  # one from `gh` is in no variable, so `redact` does not know it
            reply = replace(reply, body=reply.body.replace(self._secret.encode(), MASK.encode()))
        raise error_for(reply, self._advice)

    def _follow(
        self,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        body: Mapping[str, object] | None = None,
    ) -> Reply:
        if self._limit and time.time() < self._limit.retry_at:
            raise self._limit
        name, home, at_home = f"{method} {url.path}", origin(str(url)), True
        for _ in range(MAX_REDIRECTS + 1):
            sent = {**headers, **self._token} if at_home else {}
            reply = self._exchange(name, method, url, sent, body)
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return reply
            try:
                url = url.join(reply.headers["location"])
                at_home = at_home and origin(str(url)) == home
            except (httpx.InvalidURL, ValueError):
                break
            if url.scheme not in ("https", home[0]) or (method != "GET" and not at_home):
                break
        raise ForgeError(f"{name} was redirected in a circle, or to an unsafe address.")

    def _exchange(
        self,
        name: str,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        body: Mapping[str, object] | None,
    ) -> Reply:
        self.requests += 1
        self._client.cookies.clear()  # cookies ignore ports, and a session is as good as a token
        try:
            with self._client.stream(method, url, headers=headers, json=body) as response:
                data, cut = _bounded(response.iter_bytes())
                following = _next_query(response)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise _NoAnswer(
                f"{name} got no whole answer from {url.host} ({type(error).__name__}).",
                "Check the address, the network and the server's certificate.",
            ) from None
        return Reply(name, response.status_code, dict(response.headers), data, cut, following)


def _next_query(response: httpx.Response) -> str | None:
    if link := response.links.get("next", {}).get("url"):
        return urlsplit(link).query
    page = response.headers.get("x-next-page", "")
    return f"page={page}" if page.isdigit() else None


def _bounded(chunks: Iterator[bytes]) -> tuple[bytes, bool]:
    deadline = time.monotonic() + REQUEST_SECONDS
    kept, size, head = bytearray(), 0, MAX_BODY // 8
    for chunk in chunks:
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("too slow")
        kept += chunk
        size += len(chunk)
        if len(kept) > 2 * MAX_BODY:
            del kept[head : head - MAX_BODY]
        if size > MAX_DOWNLOAD:
            break
    del kept[head : max(head, len(kept) + head - MAX_BODY)]
    return bytes(kept), size > MAX_BODY
