"""Signatures: equal for the same error in another run, different for another error.

Plain numbers are kept, because `3 == 4` is not `5 == 4`. Only what varies by itself is masked.
A mask that changes a signature which was stable, and so may be stored, needs a new `VERSION`.
"""

import hashlib
import re

VERSION = "v1"
MAX_CHARS = 2000

_PATH = re.compile(
    r"(?:file://|(?<![\w./\\:>~-]))(?:[A-Za-z]:|~)?(?:[/\\]{1,2}[\w.@+~=%-]+){2,}[/\\]?"
)
_MACHINE_ROOT = re.compile(
    r"file:|[A-Za-z]:|~|/(?:tmp|var|private|home|Users|root|work\w*|builds?|opt|usr|mnt|srv|run"
    r"|dev/shm|__w|github)/"
)
_FILE_NAME = re.compile(r"(?!te?mp)[\w.@+-]+\.[A-Za-z]\w{0,7}")
_DATE = r"\d{4}[-/]\d\d[-/]\d\d"
_DAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3})"
_UNIT = r"(?:[nµum]?s|secs?|(?:milli)?seconds?)"
_NUMBERED = r"port|pid|process|thread|goroutine|worker|seed"
_MASKS = tuple(
    (re.compile(pattern), mark)
    for pattern, mark in (
        (rf"\b{_DATE}[T _]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?", "<time>"),
        (rf"\b{_DAY}(?: \d{{4}})? \d\d:\d\d:\d\d(?: \w+)?", "<time>"),
        (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
        (r"datetime\(\d{4}(?:, \d+){5,6}", "datetime(<time>"),
        (r"(?<![\w.])1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b", "<time>"),
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
        (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
        (r"(\bid='|\bstarted (?:daemon )?)\d{10,15}\b", r"\1<address>"),  # mocks and threads
        (r"(?i)\b((?:request|trace|correlation)[ _-]?id\W{1,4})[\w:-]*\d[\w:-]*", r"\1<id>"),
        (r"(ETIMEDOUT|ENETUNREACH|EHOSTUNREACH) (?!127\.)[\da-f.:]{7,}", r"\1 <host>"),
        (r"(?<=\w)@[0-9a-f]{6,8}\b", "@<address>"),
        (r"(?<![\w.])(?=[0-9a-f]{0,63}[a-f])(?=[a-f]{0,63}\d)[0-9a-f]{12,64}\b", "<id>"),
        (r"\btmp(?=[a-z_]{0,7}\d)[a-z0-9_]{8}\b", "<temp>"),
        # A duration that opens a quoted string is a value under test, not a measurement.
        (rf"(?<![\w.'\"])(?:\d+[hm] ?){{0,2}}\d+(?:\.\d+)? ?{_UNIT}\b", "<duration>"),
        (r"(localhost|\b\d{1,3}(?:\.\d{1,3}){3}|::1?\]?)(?::|', )\d{2,5}\b", r"\1:<port>"),
        (r"(://[\w.-]+):\d{2,5}\b", r"\1:<port>"),
        (r"(\b(?:on|to|at|tcp) [a-z][\w-]{0,40}):[3-6]\d{4}\b", r"\1:<port>"),
        (rf"(?i)\b({_NUMBERED})([ =:#]{{1,3}}'?)\d{{3,}}\b", r"\1\2<n>"),
        (r"(\.[A-Za-z]\w{0,7}|<anonymous>)(?::\d+(?::\d+)?|\(\d+,\d+\)|:\[\d+,\d+\])", r"\1"),
        (r"(?<=[,(] line )\d+|(?<=\bon line )\d+|(?<=\bat line )\d+|(?<=\bin line )\d+", "<n>"),
    )
)  # fmt: skip


def mask(text: str) -> str:
    """`text` without its times, ids, addresses, folders, ports and line numbers."""
    text = mask_folders(" ".join(text[:MAX_CHARS].split()))
    if any(map(str.isdigit, text)):
        for pattern, mark in _MASKS:
            text = pattern.sub(mark, text)
    return text


def mask_folders(text: str) -> str:
    return _PATH.sub(_without_folder, text)


def sign(*parts: str) -> str:
    """Sign the parts as they are: `mask` those that need it first."""
    digest = hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()
    return f"{VERSION}:{digest[:16]}"


def _without_folder(match: re.Match[str]) -> str:
    steps = re.split(r"[/\\]+", match[0].rstrip("/\\"))
    if _FILE_NAME.fullmatch(steps[-1]):
        return f"<folder>/{steps[-1]}"
    # Anything else may be a route such as /api/users, which is part of the error.
    return "<folder>" if _MACHINE_ROOT.match(match[0]) else match[0]
