"""Remove tokens, keys and passwords from text before it is stored, shown or sent."""

import re
from typing import Any

MASK = "[redacted]"

_TOKEN = re.compile(r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|AKIA[A-Z0-9]{16})")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]+:)[^/\s@]+(?=@)")


def redact(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1{MASK}", _TOKEN.sub(MASK, text))


def redact_fields(value: Any) -> Any:
    """Redact every text in a value made of JSON's types."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact(key): redact_fields(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_fields(item) for item in value]
    return value
