"""What the simplest commands print, since that may be the next one's path, record or script."""

import os
import re
from collections.abc import Sequence

from redproof.agents import places
from redproof.agents.guard.calls import UNKNOWN, Arguments, Call
from redproof.shell.words import unescape

_OWN_BRANCH = (["branch", "--show-current"], ["rev-parse", "--abbrev-ref", "HEAD"])
_FORMAT = re.compile(r"%%|%[-\d.]*[a-z]")


def printed(call: Call) -> str:
    arguments = list(call.words[1:])
    operands = Arguments.of(arguments).operands
    match call.program:
        case "echo":
            flags = arguments.pop(0) if arguments and re.fullmatch("-[neE]+", arguments[0]) else ""
            text = " ".join(arguments) + ("" if "n" in flags else "\n")
            return unescape(text) if "e" in flags else text
        case "printf" if operands:
            return _formatted(unescape(operands[0]), operands[1:])
        case "cat" if operands == arguments:
            return "".join(map(call.read, operands or ["-"]))
        case "tee":
            return call.stdin
        case "jq" if operands[:1] == ["."] and set(arguments) - set(operands) == {"-c"}:
            return re.sub(r"\s*\n\s*", "", "".join(map(call.read, operands[1:] or ["-"]))) + "\n"
        case "which" | "command":
            return "\n".join(operands)
        case "realpath" | "readlink":
            return "\n".join(call.paths(operands))
        case "pwd":
            return call.folder
        case "mktemp":
            return os.path.join(places.temp_folder(), "tmp.XXXXXXXXXX")
        case "git":
            return _from_git(call, arguments)
    return UNKNOWN


def _from_git(call: Call, arguments: list[str]) -> str:
    if arguments == ["rev-parse", "--show-toplevel"]:
        return places.project_root(call.folder)
    return "HEAD" if arguments in _OWN_BRANCH else UNKNOWN  # which pushes to the same place


def _formatted(form: str, values: Sequence[str]) -> str:
    """printf uses its format again until the values are used up."""
    left = list(reversed(values))

    def fill(match: re.Match[str]) -> str:
        return "%" if match[0] == "%%" else left.pop() if left else ""

    text = _FORMAT.sub(fill, form)
    while 0 < len(left) < len(values):
        text += _FORMAT.sub(fill, form)
    return text
