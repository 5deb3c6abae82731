"""From a file name to its triage: standard input, compressed logs, archives and reports."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.model.triage import Triage
from redproof.redact import redact
from redproof.text import count, one_line, printable
from redproof.triage.envelopes import enclosed_log, is_api_reply
from redproof.triage.reader import Baseline, read_baseline, read_log
from redproof.triage.reports import read_report
from redproof.triage.reports.answer import answer
from redproof.triage.reports.source import Source
from redproof.triage.signature import sign
from redproof.triage.unpack import HEAD, Member, Unpacker

MAX_SAVED_BYTES = 64 << 20

_DEFAULTS = TriageSettings()
_NOT_LOGS = tuple(
    (re.compile(magic, re.DOTALL), what)
    for magic, what in (
        (rb"\x28\xb5\x2f\xfd", "packed with zstd"),
        (rb"7z\xbc\xaf|Rar!\x1a", "a 7-Zip or RAR archive"),
        (rb".{257}ustar(?:\x0000|  \0)", "a tar archive"),
        (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-|\x1aE\xdf\xa3", "a picture, video or PDF"),
        (rb"\x7fELF|\xca\xfe\xba\xbe|\xcf\xfa\xed\xfe", "a program"),
    )
)
_JOB_NUMBER = re.compile(r"^-?\d+_")
_BINARY = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f]")
_FORMATS = (
    "Give the job's log, or a report: JUnit, TRX, NUnit, CTRF, TAP, "
    "or the JSON of Jest, Mocha or `go test`."
)
_NAMED = 5


class _NotALog(BadInput):
    """In an archive, such a file is named and passed over."""


def triage_file(
    path: str | Path, *, settings: TriageSettings = _DEFAULTS, baseline: Baseline | None = None
) -> Triage:
    """Read a log, a report or an archive of them. `-` is standard input."""
    with _open(str(path)) as file:
        return triage_stream(file, str(path), settings=settings, baseline=baseline)


def triage_stream(
    file: IO[bytes],
    source: str,
    *,
    settings: TriageSettings = _DEFAULTS,
    baseline: Baseline | None = None,
) -> Triage:
    unpacker = Unpacker(source)
    answers: list[tuple[str, Triage]] = []
    unread: list[str] = []
    lost: list[BadInput] = []
    for member in unpacker.members(file):
        try:
            answers.append((member.name, _read(member, source, settings, baseline)))
        except BadInput as error:
            if not member.name or unpacker.refused:
                raise
            unread.append(_shown(member.name))
            if not isinstance(error, _NotALog):
                lost.append(error)
    if unpacker.cut_off:
        lost.append(BadInput(f"{source} is cut off.", "Download it again."))
    failed = [(name, found) for name, found in answers if found.kind != "none"]
    if lost and not failed:  # the failure may be in the part that is lost
        raise lost[0]
    if not answers:
        raise BadInput(f"{source} holds no log or report{_not_read(unread)}.", _FORMATS)
    found = combined(by_importance(failed)) if failed else answers[0][1]
    summary = found.summary
    if not failed and (unread or len(answers) > 1):
        summary = f"No failure found in {count(len(answers), 'file')}{_not_read(unread)}."
    elif lost:
        summary += f" ({_shown(lost[0].problem.removesuffix('.'))})"
    return replace(
        found,
        source=source,
        summary=summary,
        transient=found.transient and not (lost or unread),
        cut_off=found.cut_off or unpacker.cut_off,
        unread=tuple(unread),
    )


def recovered_tests(data: bytes, source: str) -> list[str]:
    """The tests in a report that failed, and passed when the runner tried them again."""
    report = read_report(Source(Member("", data[:HEAD], iter([data])), source))
    return [redact(case.name) for case in report.recovered] if report else []


def _not_read(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return f"; not read: {', '.join(names[:_NAMED])}{more}" if names else ""


def _shown(text: str) -> str:
    return printable(one_line(redact(text)))


def baseline_file(path: str | Path) -> Baseline:
    """What a green run printed, from any container that `triage_file` opens."""
    with _open(str(path)) as file:
        members = Unpacker(str(path)).members(file)
        return read_baseline(Member("", b"", _joined(members, str(path))).stream())


def saved_log(path: str) -> bytes:
    """Unpacked. Of an archive with many logs, the one whose failure leads."""
    logs: dict[str, bytes] = {}
    answers: list[tuple[str, Triage]] = []
    with _open(path) as file:
        for member in Unpacker(path).members(file):
            data = member.stream().read(MAX_SAVED_BYTES + 1)
            if len(data) > MAX_SAVED_BYTES:
                raise BadInput(f"{path} holds a log of over 64 MiB.", "Save only the failing step.")
            if not member.name:
                return data
            with suppress(_NotALog):
                found = _read(Member(member.name, data[:HEAD], iter([data])), path, _DEFAULTS, None)
                answers += [(member.name, found)] * (found.kind != "none")
            logs[member.name] = data
            logs = {name: logs[name] for name, _ in by_importance(answers)[:1]}
    return next(iter(logs.values()), b"")


def _joined(members: Iterator[Member], source: str) -> Iterator[bytes]:
    for member in members:
        try:
            _refuse_binary(member, source)
        except _NotALog:
            if not member.name:
                raise
        else:
            yield from member.chunks
            if member.name:
                yield b"\n"


def _read(
    member: Member, source: str, settings: TriageSettings, baseline: Baseline | None
) -> Triage:
    source = f"{member.name} in {source}" if member.name else source
    _refuse_binary(member, source)
    file = Source(member, source)
    if file.root == "!DOCTYPE":
        raise BadInput(
            f"{source} declares XML entities or other DTD rules, which are refused.",
            "No test runner writes them: remove the DOCTYPE.",
        )
    if report := read_report(file):
        return answer(report, source)
    if (enclosed := enclosed_log(file)) is not None:
        return read_log(io.BytesIO(enclosed), source, settings=settings, baseline=baseline)
    unknown = _unknown_form(file)
    # A log may open with a tag or a line of JSON, so a failure in it still counts.
    if is_api_reply(file) or not (file.document or file.head.lstrip().startswith("<?xml")):
        embedded = file.embedded()
        found = read_log(file.member.stream(), source, settings=settings, baseline=baseline)
        with suppress(BadInput):
            if found.kind == "none" and embedded and (report := read_report(embedded)):
                return answer(report, source)
        if not unknown or found.kind != "none":
            return found
    raise _NotALog(f"{source} is {unknown or 'XML with no element'}.", _FORMATS)


def _unknown_form(file: Source) -> str:
    if file.root:
        return f"XML, but no report that triage reads: it opens with <{file.root[:40]}>"
    if file.opens_like_json:
        return "JSON, but no report that triage reads"
    return "not text" if len(_BINARY.findall(file.head)) > len(file.head) / 50 else ""


def _refuse_binary(member: Member, source: str) -> None:
    for magic, what in _NOT_LOGS:
        if magic.match(member.head):
            raise _NotALog(f"{source} is {what}.", "Give a log as text, gzip, xz, bzip2 or zip.")


def by_importance(failed: list[tuple[str, Triage]]) -> list[tuple[str, Triage]]:
    """A real failure leads the jobs that it got cancelled."""
    return sorted(failed, key=lambda item: (_rank(item[1]), _JOB_NUMBER.sub("", item[0])))


def _rank(found: Triage) -> tuple[bool, bool, bool]:
    return found.transient, found.kind == "infrastructure", found.kind == "other"


def combined(failed: list[tuple[str, Triage]]) -> Triage:
    """One answer for a run, from those of its jobs, each with its name. The first leads."""
    name, lead = failed[0]
    if not name:
        return lead
    answers = [found for _, found in failed]
    # Which jobs get cancelled differs from run to run, so only the lead's peers are signed.
    signatures = sorted({found.signature for found in answers if _rank(found) == _rank(lead)})
    more = f" (and {len(failed) - 1} more failed)" if len(failed) > 1 else ""
    return replace(
        lead,
        transient=all(found.transient for found in answers),
        summary=f"{_shown(name)}: {lead.summary}{more}",
        tests=tuple(dict.fromkeys(test for found in answers for test in found.tests)),
        signature=signatures[0] if len(signatures) == 1 else sign(*signatures),
        failures=tuple({f.signature: f for found in answers for f in found.failures}.values()),
    )


@contextmanager
def _open(source: str) -> Iterator[IO[bytes]]:
    try:
        if source == "-":
            yield sys.stdin.buffer
        else:
            with Path(source).open("rb") as file:
                yield file
    except IsADirectoryError:
        raise BadInput(f"{source} is a folder.", "Name the files in it.") from None
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}.", "Check the path.") from None
