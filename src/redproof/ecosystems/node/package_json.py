"""Read and edit a `package.json`. A broken one is for the user's own tools to report."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redproof.text import decode

PACKAGE_NAME = r"(?:@\w[\w.-]{0,200}/)?\w[\w.-]{0,200}"
_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')


def parse_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def manifest(package: Path) -> dict[str, Any]:
    try:
        return parse_object(decode((package / "package.json").read_bytes()))
    except OSError:
        return {}


def table(package: dict[str, Any], name: str) -> dict[str, Any]:
    value = package.get(name)
    return value if isinstance(value, dict) else {}


def with_entry(text: str, keys: Sequence[str], value: str) -> str:
    """The same text but for that entry, and the objects that it needs around it."""
    if not parse_object(text):
        return text
    start, end, left = text.index("{"), 0, list(keys)
    while left and left[0] in (members := _members(text, start)):
        start, end = members[left.pop(0)]
    if not left:
        return text[:start] + json.dumps(value) + text[end:]
    new: object = value
    for key in reversed(left):
        new = {key: new}
    space = re.search(r'(\r?\n)([ \t]+)"', text)
    newline, indent = space.groups() if space else ("", None)
    written = json.dumps(new, indent=indent)
    margin = newline + (indent or "") * (len(keys) - len(left))
    if not members:
        return text[:start] + written.replace("\n", margin) + text[end:]
    last = max(end for _, end in members.values())
    return text[:last] + "," + written[1:-1].rstrip().replace("\n", margin) + text[last:]


def _members(text: str, start: int) -> dict[str, tuple[int, int]]:
    """Where each value of the object at `start` begins and ends. The text is valid JSON."""
    found = {}
    while key := _KEY.match(text, start):
        start = json.JSONDecoder().raw_decode(text, key.end())[1]
        found[json.loads(key[1])] = key.end(), start
    return found
