"""Take off what terminals and CI services add to a program's output. No line is added or lost.

Every pattern starts with a literal and runs over a whole chunk, which is what makes this fast.
"""

import re

from redproof.ecosystems.go.plain import events_as_text
from redproof.redact import MASK

_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B|[\]_][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))"
)
_PASTED_ESCAPE = re.compile(rb"\^\[\[[0-9;]{0,40}[mK]")
# Zero bytes are here too: they are what is left of UTF-16 appended to a UTF-8 log.
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
_JENKINS_NOTE = re.compile(rb"ha:////[A-Za-z0-9+/=]+\x1b\[0m")

_ISO = rb"\d\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z"
_JOB_AND_STEP = re.compile(rb"\n[^\t\n]{1,200}\t[^\t\n]{1,200}\t")  # gh run view --log
_JOB_STEP_AND_TIME = re.compile(_JOB_AND_STEP.pattern + _ISO)
_PREFIXES = tuple(
    re.compile(rb"\n" + prefix)
    for prefix in (
        _ISO + rb"(?: \d\d[OE][ +]| ?)",  # Actions, Azure, and GitLab with its stream number
        rb"\[" + _ISO + rb"\] ?",  # Jenkins pipelines, and Buildkite's downloads
        rb"(?:\^\[)?_bk;t=\d+(?:\^G)?",  # Buildkite's, once a paste has lost its escapes
    )
)
_CLOCK = re.compile(rb"\n\d\d:\d\d:\d\d( {1,2})")
_MARKERS = (
    re.compile(rb"travis_(?:time|fold):(?:start|end):[\w.:,=-]*"),
    re.compile(rb"section_(?:start|end):\d+:[\w.-]*(?:\[collapsed=\w+\])?"),
)
_SAMPLE_BYTES = 16 << 10
# Tools that relay other tools' output, each line behind a label: Docker, Compose, Turborepo, pnpm.
_RELAYS = (
    (b"\n#", re.compile(rb"\n#\d{1,4} \d{1,6}\.\d{1,3} ")),
    (b"Attaching to ", re.compile(rb"\n[\w.-]{1,60}[_-]\d{1,2} {1,40}\| ?")),
    (b" Packages in scope: ", re.compile(rb"\n[@\w/.-]{1,80}:[a-z][\w:-]{1,40}: ")),
    (b" workspace projects\n", re.compile(rb"\n[\w.-]{1,40}/[\w./-]{1,80} [a-z][\w:-]{1,40}: ")),
)
# Docker repeats the end of a step that failed, with the seconds alone before each line.
_BUILD_RECAP = re.compile(rb"\n------\n > [^\n]*:(?:\n\d{1,6}\.\d{1,3} [^\n]*|\n)+")
_SECONDS = re.compile(rb"\n\d{1,6}\.\d{1,3} ")
_MASKED_ERROR = re.compile(
    rb"##\[\*\*\*\](?=Process completed|The operation was|The process |\w*Error)"
)
_KEY_BODY = re.compile(
    rb"(PRIVATE KEY(?: BLOCK)?-----\n)((?:[ \t]{0,40}[\w+/=:, -]{0,100}\n){1,200})"
)
_BASE64_LINE = re.compile(rb"[A-Za-z0-9+/=]{16,}")


def clean(chunk: bytes) -> bytes:
    chunk = events_as_text(chunk)
    if b"\x1b" in chunk:
        chunk = _ESCAPE.sub(b"", _JENKINS_NOTE.sub(b"", chunk))
    if b"^" in chunk:
        chunk = _PASTED_ESCAPE.sub(b"", chunk)
    if not chunk.isascii():  # each writer that appends to a log may start with a mark
        chunk = chunk.replace("\ufeff".encode(), b"").replace("\ufeff".encode("utf-16-le"), b"")
    chunk = _without_prefixes(b"\n" + chunk.translate(None, _CONTROLS))[1:]
    if b"##[***]" in chunk:  # the secret that Actions masked is a word of its own markers
        chunk = chunk.replace(b"##[***]Run ", b"##[group]Run ")
        chunk = _MASKED_ERROR.sub(b"##[error]", chunk.replace(b"##[end***]", b"##[endgroup]"))
    if b"\r" in chunk:
        chunk = _last_drawn(chunk)
    for marker in _MARKERS:
        chunk = marker.sub(b"", chunk)
    if b"\n------\n" in chunk:
        chunk = _BUILD_RECAP.sub(lambda recap: _SECONDS.sub(b"\n", recap[0]), chunk)
    if b"PRIVATE KEY" in chunk:
        # Lines are redacted one by one later, when a key's body can no longer be recognised.
        chunk = _KEY_BODY.sub(lambda m: m[1] + _BASE64_LINE.sub(MASK.encode(), m[2]), chunk)
    return chunk


def without_escapes(text: str) -> str:
    return _ESCAPE.sub(b"", text.encode(errors="replace")).decode() if "\x1b" in text else text


def _without_prefixes(chunk: bytes) -> bytes:
    if _JOB_STEP_AND_TIME.search(chunk, 0, _SAMPLE_BYTES):
        chunk = _JOB_AND_STEP.sub(b"\n", chunk)
    sample = chunk[:_SAMPLE_BYTES] + chunk[-_SAMPLE_BYTES:]
    for prefix in _PREFIXES:
        if prefix.search(sample):
            chunk = prefix.sub(b"\n", chunk)
            break
    else:
        # Jenkins' timestamper puts one space after the time or two, the same on every line.
        if gaps := _CLOCK.findall(sample):
            chunk = re.sub(rb"\n\d\d:\d\d:\d\d" + min(gaps), b"\n", chunk)
    for banner, prefix in _RELAYS:
        if banner in chunk:
            chunk = prefix.sub(b"\n", chunk)
    return chunk


def _last_drawn(chunk: bytes) -> bytes:
    """Of a line that was redrawn after carriage returns, keep the last text drawn."""
    kept = []
    drawn = b""
    for piece in chunk.replace(b"\r\n", b"\n").split(b"\r"):
        if piece[:1] in (b"", b"\n"):
            piece = drawn + piece
        end = piece.rfind(b"\n") + 1
        kept.append(piece[:end])
        drawn = piece[end:]
    return b"".join(kept) + drawn
