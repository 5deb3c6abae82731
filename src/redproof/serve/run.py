"""Listen, and serve an app with uvicorn."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

from redproof.errors import BadInput

MAX_CONNECTIONS = 200


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # To the system an empty host means every interface, which an unset variable must not.
        return socket.create_server((host.strip("[]") or "127.0.0.1", port), family=family)
    except (OSError, TypeError) as error:
        raise BadInput(
            f"Cannot listen on {host} port {port}: {error}.", "Choose another --host or --port."
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(app: Starlette, listener: socket.socket) -> Iterator[None]:
    """In a thread, which leaves the main one to work that a signal must be able to interrupt."""
    server = _server(app)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        proxy_headers=False,  # or a header could pass for the peer's address
        server_header=False,
        lifespan="off",
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
