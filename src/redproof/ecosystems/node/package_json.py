"""Read and edit a `package.json`. A broken one is for the user's own tools to report."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redproof.text import decode

PACKAGE_NAME = r"(?:@\w[\w.-]{0,200}/)?\w[\w.-]{0,200}"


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
    """Written as npm would write it: with the indentation and line ends that it has."""
    package = inner = parse_object(text)
    for key in keys[:-1]:
        inner[key] = table(inner, key)
        inner = inner[key]
    inner[keys[-1]] = value
    indent = re.search(r'\n([ \t]+)"', text)
    written = json.dumps(package, indent=indent[1] if indent else None, ensure_ascii=False)
    return written.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[len(text.rstrip()) :]
