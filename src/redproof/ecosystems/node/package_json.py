"""Read a `package.json`. A broken one is for the user's own tools to report."""

import json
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
