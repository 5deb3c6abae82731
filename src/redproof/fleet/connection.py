"""Reach the Temporal server that the settings name. There is no default address."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from redproof.errors import BadInput
from redproof.fleet.file import Fleet
from redproof.text import one_line

PATIENCE = timedelta(seconds=20)
_AT_ONCE = 16
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}", re.ASCII)
_ADVICE = {
    RPCStatusCode.NOT_FOUND: "Create the namespace, or correct [temporal] namespace.",
    RPCStatusCode.UNAUTHENTICATED: "Check the API key.",
    RPCStatusCode.PERMISSION_DENIED: "Check the API key, and that it is for this namespace.",
}
_CHECK = "Check that it runs, and [temporal] address and tls."

Item = TypeVar("Item")
Result = TypeVar("Result")


@asynccontextmanager
async def connected(fleet: Fleet, environ: Mapping[str, str]) -> AsyncIterator[Client]:
    address, key = _address(fleet, environ), _api_key(fleet, environ)
    namespace = fleet.temporal.namespace or environ.get("TEMPORAL_NAMESPACE") or "default"
    connecting = Client.connect(address, namespace=namespace, api_key=key, tls=_tls(fleet, key))
    try:
        client = await asyncio.wait_for(connecting, PATIENCE.total_seconds())
    except (RuntimeError, ValueError, TimeoutError) as error:
        said = _words(str(error), key) or "no answer"
        raise BadInput(f"Temporal cannot be reached at {address}: {said}.", _CHECK) from None
    try:
        request = DescribeNamespaceRequest(namespace=namespace)
        await client.workflow_service.describe_namespace(request, timeout=PATIENCE)
        yield client
    except RPCError as error:
        problem = f"Temporal at {address} says: {_words(error.message, key)}."
        raise BadInput(problem, _ADVICE.get(error.status, _CHECK)) from None


async def for_each(items: Iterable[Item], ask: Callable[[Item], Awaitable[Result]]) -> list[Result]:
    """Several at a time, and the results in order."""
    places = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(item: Item) -> Result:
        async with places:
            return await ask(item)

    return await asyncio.gather(*map(in_turn, items))


async def unless_absent(asking: Awaitable[Result]) -> Result | None:
    try:
        return await asking
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


def _address(fleet: Fleet, environ: Mapping[str, str]) -> str:
    address = (fleet.temporal.address or environ.get("TEMPORAL_ADDRESS", "")).strip()
    advice = f"Set [temporal] address in {fleet.path}, or TEMPORAL_ADDRESS, to HOST:PORT."
    if not address:
        raise BadInput("Nothing says where Temporal is.", advice)
    if not _ADDRESS.fullmatch(address):
        raise BadInput("The address of Temporal is not a host and a port.", advice)
    return address


def _api_key(fleet: Fleet, environ: Mapping[str, str]) -> str | None:
    named = fleet.temporal.api_key_variable
    key = environ.get(named or "TEMPORAL_API_KEY", "").strip()
    if named and not key:
        raise BadInput(f"{named} is not set.", "Put Temporal's API key in it.")
    return key or None


def _tls(fleet: Fleet, key: str | None) -> TLSConfig | bool:
    settings = fleet.temporal
    details = (settings.ca_file, settings.certificate_file, settings.key_file, settings.server_name)
    if settings.tls is False and any(details):
        raise BadInput("[temporal] has settings for TLS, and tls = false.", "Remove either.")
    if bool(settings.certificate_file) != bool(settings.key_file):
        raise BadInput("[temporal] certificate_file and key_file go together.", "Give both.")
    if not any(details):
        return bool(key) if settings.tls is None else settings.tls
    return TLSConfig(
        server_root_ca_cert=_pem(fleet, settings.ca_file),
        client_cert=_pem(fleet, settings.certificate_file),
        client_private_key=_pem(fleet, settings.key_file),
        domain=settings.server_name,
    )


def _pem(fleet: Fleet, name: str | None) -> bytes | None:
    try:
        return (fleet.path.parent / name).read_bytes() if name else None
    except OSError as error:
        raise BadInput(
            f"A file that [temporal] names cannot be read: {error.filename}: {error.strerror}.",
            "Give its path, from the folder of the fleet file.",
        ) from None


def _words(text: str, key: str | None) -> str:
    """The SDK prints nested Rust values, of which the innermost text says the most."""
    if fault := re.search(r"InvalidCertificate\((\w+)", text):
        return f"its certificate was refused ({fault[1]})"
    quoted = re.findall(r'"((?:[^"\\]|\\.)+)"', text) if text.startswith("Failed client") else []
    said = quoted[-1] if quoted else text
    return one_line(said.replace(key, "the key") if key else said).rstrip(".")
