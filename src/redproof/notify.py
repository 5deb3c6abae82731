"""Tell the owner, through apprise. A message is kept until every address has taken it."""

import hashlib
import os
import re
from contextlib import suppress

import msgspec

from redproof.config import Settings
from redproof.errors import RedproofError
from redproof.memory.files import Busy
from redproof.memory.store import Memory
from redproof.model.moment import timestamp, utc_now
from redproof.redact import MASK, redact
from redproof.text import one_line, printable

OUTBOX = "outbox"
_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Z_][A-Z0-9_]*))")


class Message(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    incident: str
    title: str
    markdown: str  # emptied once it is sent
    ts: str
    taken_by: tuple[str, ...] = ()  # digests: an address is a secret
    sent: bool = False


def notify(
    memory: Memory, settings: Settings, incident_id: str, title: str, markdown: str
) -> list[str]:
    """Send a message, once for each incident and title. Returns what went wrong; never raises."""
    if not settings.notify.urls:
        return []
    name = f"{OUTBOX}/{_digest(incident_id, title)}.json"
    message = Message(
        incident=incident_id,
        title=one_line(_fit_to_send(title, settings)),
        markdown=_fit_to_send(markdown, settings),
        ts=timestamp(utc_now()),
    )
    try:
        with memory.lock(OUTBOX):
            if _read(memory, name) is None:
                memory.write_state(name, msgspec.json.encode(message))
    except (OSError, RedproofError):
        problems = _send(message, settings.notify.urls)[1]
        return [f"{problem} It could not be kept for a retry." for problem in problems]
    return _deliver(memory, settings, name)


def retry_pending(memory: Memory, settings: Settings) -> list[str]:
    """Send what is still waiting, oldest first. Returns what went wrong; never raises."""
    names = _waiting(memory) if settings.notify.urls else []
    return list(dict.fromkeys(p for name in names for p in _deliver(memory, settings, name)))


def _waiting(memory: Memory) -> list[str]:
    messages = {name: _read(memory, name) for name in memory.list_state(OUTBOX)}
    return [name for _, name in sorted((m.ts, n) for n, m in messages.items() if m and not m.sent)]


def _deliver(memory: Memory, settings: Settings, name: str) -> list[str]:
    try:
        with memory.lock(name, seconds=0):
            message = _read(memory, name)
            if message is None or message.sent:
                return []
            message, problems = _send(message, settings.notify.urls)
            memory.write_state(name, msgspec.json.encode(message))
            return [f"{problem} `redproof resume` tries again." for problem in problems]
    except Busy:
        return []  # another process is sending it
    except OSError as error:
        return [f"The outbox cannot be written: {error.strerror}."]


def _send(message: Message, urls: tuple[str, ...]) -> tuple[Message, list[str]]:
    taken, problems = list(message.taken_by), []
    for number, url in enumerate(urls, 1):
        if _digest(url) in taken:
            continue
        if problem := _post(url, message):
            problems.append(f"The notification to address {number} of [notify] urls {problem}.")
        else:
            taken.append(_digest(url))
    markdown = message.markdown if problems else ""
    changes = {"taken_by": tuple(taken), "sent": not problems, "markdown": markdown}
    return msgspec.structs.replace(message, **changes), problems


def _post(url: str, message: Message) -> str | None:
    """What went wrong, in our own words: apprise's may quote the address."""
    if unset := [name for name in _variables(url) if not os.environ.get(name)]:
        return f"needs ${unset[0]}, which is not set"
    try:
        import apprise
    except ImportError:
        return "needs redproof to be installed with its `notify` extra"
    try:
        services = apprise.Apprise()
        if not services.add(_VARIABLE.sub(lambda m: os.environ[m[1] or m[2]].strip(), url)):
            return "has an address that apprise does not know"
        for service in services:
            # Left alone, a service with a size limit would cut the diagnosis short.
            if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
                service.overflow_mode = apprise.OverflowMode.SPLIT
        taken = services.notify(
            body=message.markdown,
            title=message.title,
            notify_type=apprise.NotifyType.WARNING,
            body_format=apprise.NotifyFormat.MARKDOWN,
        )
    except Exception as error:  # a hundred plug-ins, each with its own ways to fail
        return f"failed with {type(error).__name__}"
    return None if taken else "was not accepted"


def _read(memory: Memory, name: str) -> Message | None:
    with suppress(msgspec.DecodeError, OSError):
        return msgspec.json.decode(memory.read_state(name) or b"", type=Message)
    return None


def _fit_to_send(text: str, settings: Settings) -> str:
    """A failing job may have printed its variables, our addresses among them."""
    for url in settings.notify.urls:
        for secret in (url, *(os.environ.get(name, "").strip() for name in _variables(url))):
            if len(secret) >= 8 and not _VARIABLE.fullmatch(secret):
                text = text.replace(secret, MASK)
    return printable(redact(text))


def _variables(url: str) -> list[str]:
    return [braced or bare for braced, bare in _VARIABLE.findall(url)]


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:24]
