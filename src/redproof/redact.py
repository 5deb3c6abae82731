"""Remove tokens, keys and passwords from text before it is stored, shown or sent."""

import re

MASK = "[redacted]"

_TOKEN = re.compile(r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|AKIA[A-Z0-9]{16})")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]+:)[^/\s@]+(?=@)")


def redact(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1{MASK}", _TOKEN.sub(MASK, text))
