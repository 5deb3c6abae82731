"""Whether a version lies in one of npm's ranges."""

import operator
import re

_MAX_LENGTH = 1000
_RELEASE = re.compile(r"\d+\.\d+\.\d+")
_TERM = re.compile(r"(\^|~|[<>]?=?)v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})(-[\w.-]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def satisfies(version: str, wanted: str) -> bool:
    """False for what only npm can judge: pre-releases, tags, aliases and addresses."""
    if len(version) + len(wanted) > _MAX_LENGTH or not _RELEASE.fullmatch(version):
        return False
    have = _numbers(version)
    wanted = re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", wanted)
    choices = re.sub(r"(?<=[<>=~^]) +", "", wanted).split("||")
    return any(all(_meets(have, term) for term in choice.split()) for choice in choices)


def _meets(have: list[int], term: str) -> bool:
    match = _TERM.fullmatch(term)
    if not match:
        return False
    sign, bound = match[1], _numbers(match[2])
    if match[3] and have == bound:  # a release comes after its pre-releases
        return sign in ("^", "~", ">", ">=")
    if sign in _ORDERS:
        return bool(_ORDERS[sign](have[: len(bound)], bound))
    fixed = len(bound)
    if sign == "^":
        fixed = next((at + 1 for at, part in enumerate(bound) if part), fixed)
    elif sign == "~":
        fixed = min(fixed, 2)
    return have >= bound and have[:fixed] == bound[:fixed]


def _numbers(version: str) -> list[int]:
    """Those before any wildcard."""
    return [int(part) for part in re.findall(r"\d+", re.split(r"[xX*]", version)[0])]
