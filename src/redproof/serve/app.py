"""The routes: `POST /webhook`, `GET /healthz`, and the dashboard at `/`."""

import asyncio
import time
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from redproof.errors import BadInput, RedproofError
from redproof.report.document import safe
from redproof.serve.viewers import is_local, knows_token
from redproof.serve.webhooks import Event, authentic, read_event

MAX_BODY = 4 << 20
BODY_SECONDS = 10.0
PAGE_SECONDS = 5.0

# The page carries the rest of its policy itself; this part counts only in a header.
_PAGE_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}


def make_app(
    secret: str,
    wake: Callable[[Event], bool],
    page: Callable[[], str] | None = None,
    page_token: str | None = None,
) -> Starlette:
    """`wake` runs in a thread and must be quick. It may get an event twice, late or never.

    It returns False for an event that is not its business, and raises `RedproofError` if it
    cannot take one now.
    """
    routes = [
        Route("/webhook", _Receiver(secret, wake).answer, methods=["POST"]),
        Route("/healthz", lambda request: _say(200, "Running.")),
    ]
    if page:
        routes.append(Route("/", _Dashboard(page, page_token).answer))
    return Starlette(routes=routes)


class _Receiver:
    def __init__(self, secret: str, wake: Callable[[Event], bool]) -> None:
        self._secret, self._wake = secret, wake

    async def answer(self, request: Request) -> Response:
        if not self._secret:
            return _say(403, "Webhooks are off. Start the server with REDPROOF_WEBHOOK_SECRET set.")
        try:
            body = await asyncio.wait_for(_body(request), BODY_SECONDS)
        except (TimeoutError, ClientDisconnect):
            return _say(408, "The body did not arrive in time.")
        if body is None:
            return _say(413, f"The body is larger than {MAX_BODY >> 20} MiB.")
        if not authentic(request.headers, body, self._secret, time.time()):
            return _say(401, "The signature is missing or wrong. Check the webhook's secret.")
        try:
            event = read_event(request.headers, body)
            if event is None:
                return _say(200, "Ignored: no run of the repository's own code has finished.")
            if not await run_in_threadpool(self._wake, event):
                return _say(200, "Ignored: that repository or branch is not watched.")
        except RedproofError as error:
            return _say(400 if isinstance(error, BadInput) else 503, str(error))
        return _say(202, "A sweep will follow.")


class _Dashboard:
    def __init__(self, page: Callable[[], str], token: str | None) -> None:
        self._page, self._token = page, token
        self._text, self._fresh_until, self._making = "", 0.0, asyncio.Lock()

    async def answer(self, request: Request) -> Response:
        if self._token and not knows_token(request.headers, self._token):
            refusal = _say(401, "Give the dashboard's token as the password, with any name.")
            refusal.headers["WWW-Authenticate"] = 'Basic realm="redproof", charset="UTF-8"'
            return refusal
        peer = request.client.host if request.client else ""
        if not self._token and not is_local(peer, request.headers):
            return _say(403, "This page is shown on localhost, or with REDPROOF_DASHBOARD_TOKEN.")
        async with self._making:  # or many viewers would take every thread from the webhooks
            if (began := time.monotonic()) >= self._fresh_until:
                try:
                    self._text = await run_in_threadpool(self._page)
                except RedproofError as error:
                    return _say(503, str(error))
                # A long history is slow to draw, and must leave the beats most of the time.
                ended = time.monotonic()
                self._fresh_until = ended + max(PAGE_SECONDS, 5 * (ended - began))
        return HTMLResponse(self._text.encode(errors="replace"), headers=_PAGE_HEADERS)


async def _body(request: Request) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            return None
    return bytes(body)


def _say(status: int, text: str) -> Response:
    return PlainTextResponse(safe(text) + "\n", status, {"X-Content-Type-Options": "nosniff"})
