"""What a failing job leaves in its log, for the comment on its pull request.

That job runs the pull request's code, so whoever reads this takes it for anybody's text.
"""

import re

import msgspec

from redproof.model.diagnosis import Diagnosis, Whose
from redproof.redact import redact, redact_fields
from redproof.text import one_line

MAX_FINDINGS = 4
MAX_PATCH_CHARS = 6000  # Gitea cuts a log's line at 64 KiB, and a comment holds about as much
MAX_TEXT_CHARS = 400
MAX_BROKEN_TESTS = 5

_MARK = "redproof-result-1 "  # with the format's version
_LINE = re.compile(rf"{_MARK}(\[.*\])\s*$".encode(), re.MULTILINE)
_GITLAB_CONTINUATION = re.compile(rb"\r?\n\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]\+")


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    symptom: str
    whose: Whose | None = None
    whose_reason: str = ""
    cause: str = ""  # only if it is proven
    commit: str = ""
    place: str = ""
    patch: str = ""
    patch_chars: int = 0  # a forge that masks a secret in the patch changes its length
    patch_breaks: tuple[str, ...] | None = None


def result_line(diagnosis: Diagnosis) -> str:
    """Plain JSON and nothing encoded, so that the forge's own masking still sees every secret."""
    failures = (each for each in (diagnosis, *diagnosis.others) if each.loop_built)
    found = msgspec.to_builtins([_finding(each) for each in failures][:MAX_FINDINGS])
    return _MARK + msgspec.json.encode(redact_fields(found)).decode()


def findings_in(log: bytes) -> list[Finding]:
    lines = _LINE.findall(_GITLAB_CONTINUATION.sub(b"", log))
    try:
        found = msgspec.json.decode(lines[-1], type=list[Finding]) if lines else []
    except (msgspec.DecodeError, UnicodeDecodeError):
        return []
    return [_bounded(each) for each in found[:MAX_FINDINGS]]


def _finding(diagnosis: Diagnosis) -> Finding:
    found = Finding(
        symptom=diagnosis.symptom, whose=diagnosis.whose, whose_reason=diagnosis.whose_reason or ""
    )
    if diagnosis.status != "proven":
        return _bounded(found)
    places = (f"{each.path}:{each.start}" for each in diagnosis.evidence if each.start)
    proven = msgspec.structs.replace(
        found,
        cause=diagnosis.cause or "",
        commit=(diagnosis.commit or "")[:10],
        place=next(places, ""),
        patch=diagnosis.patch or "",
        patch_chars=len(diagnosis.patch or ""),
        patch_breaks=diagnosis.patch_breaks,
    )
    return _bounded(proven)


def _bounded(found: Finding) -> Finding:
    """A patch is kept whole or not at all."""

    def short(text: str) -> str:
        return one_line(redact(text), MAX_TEXT_CHARS).encode(errors="replace").decode()

    patch, broken = found.patch, found.patch_breaks
    is_whole = len(patch) == found.patch_chars <= MAX_PATCH_CHARS and redact(patch) == patch
    is_text = patch.encode(errors="replace").decode() == patch
    return msgspec.structs.replace(
        found,
        symptom=short(found.symptom),
        whose_reason=short(found.whose_reason),
        cause=short(found.cause),
        commit=short(found.commit),
        place=short(found.place),
        patch=patch if is_whole and is_text else "",
        patch_breaks=broken and tuple(map(short, broken[:MAX_BROKEN_TESTS])),
    )
