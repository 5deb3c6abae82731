"""`go test -json` wraps each line of the usual output in an event."""

import msgspec

from redproof.ecosystems.wrapper import Wrapper


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    output: str = ""


def without_json(text: str) -> str:
    """Packages run side by side, so each one's lines are put together."""
    if '"Action":"' not in text:
        return text
    outputs: dict[str, list[str]] = {}
    for line in text.splitlines(keepends=True):
        try:
            event = msgspec.json.decode(line, type=_Event)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            event = _Event("output", output=line)
        outputs.setdefault(event.package, []).append(event.output)
    return "".join(line for lines in outputs.values() for line in lines)


WRAPPER = Wrapper(plain=without_json)
