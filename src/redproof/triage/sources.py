"""From a file name to its triage: standard input, compressed logs, archives and JUnit reports."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.model.triage import Triage
from redproof.redact import redact
from redproof.text import one_line
from redproof.triage.reader import Baseline, read_baseline, read_log
from redproof.triage.signature import sign
from redproof.triage.unpack import Member, Unpacker
from redproof.triage.xml_text import refuse_entities, root_tag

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


class _NotALog(BadInput):
    """In an archive, such a file is passed over."""


def triage_file(
    path: str | Path, *, settings: TriageSettings = _DEFAULTS, baseline: Baseline | None = None
) -> Triage:
    """Read a log, a JUnit report or an archive of them. `-` is standard input."""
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
    unread: list[BadInput] = []
    for member in unpacker.members(file):
        try:
            answers.append((member.name, _read(member, source, settings, baseline)))
        except BadInput as error:
            if not member.name or unpacker.refused:
                raise
            if not isinstance(error, _NotALog):
                unread.append(error)
    if unpacker.cut_off:
        unread.append(BadInput(f"{source} is cut off.", "Download it again."))
    failed = [(name, answer) for name, answer in answers if answer.kind != "none"]
    if unread and not failed:  # the failure may be in the part that is lost
        raise unread[0]
    if not answers:
        raise BadInput(
            f"{source} holds no log or JUnit report.", "Check that it is the right file."
        )
    answer = _combine(failed) if failed else answers[0][1]
    if len(answers) > 1 and not failed:
        answer = replace(answer, summary=f"No failure found in {len(answers)} files.")
    if unread:
        note = one_line(redact(unread[0].problem.removesuffix(".")))
        answer = replace(answer, transient=False, summary=f"{answer.summary} ({note})")
    return replace(answer, source=source, cut_off=answer.cut_off or unpacker.cut_off)


def baseline_file(path: str | Path) -> Baseline:
    """What a green run printed, from any container that `triage_file` opens."""
    with _open(str(path)) as file:
        members = Unpacker(str(path)).members(file)
        return read_baseline(Member("", b"", _joined(members, str(path))).stream())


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
    root = root_tag(member.head)
    if root is None:
        return read_log(member.stream(), source, settings=settings, baseline=baseline)
    refuse_entities(member.head, source)
    if root not in ("testsuites", "testsuite", "testcase") and b"<testcase" not in member.head:
        raise _NotALog(
            f"{source} is XML, but not a JUnit report: it opens with <{root[:40]}>.",
            "Ask the tool for JUnit XML, or give the job's log.",
        )
    from redproof.triage.junit import read_junit

    return read_junit(member.head, member.chunks, source)


def _refuse_binary(member: Member, source: str) -> None:
    for magic, what in _NOT_LOGS:
        if magic.match(member.head):
            raise _NotALog(f"{source} is {what}.", "Give a log as text, gzip, xz, bzip2 or zip.")


def _combine(failed: list[tuple[str, Triage]]) -> Triage:
    """One answer for a run. A real failure leads the jobs that it got cancelled."""

    def rank(item: tuple[str, Triage]) -> tuple[bool, bool, bool, str]:
        name, answer = item
        vague, outside = answer.kind == "other", answer.kind == "infrastructure"
        return answer.transient, outside, vague, _JOB_NUMBER.sub("", name)

    failed = sorted(failed, key=rank)
    name, lead = failed[0]
    if not name:
        return lead
    answers = [answer for _, answer in failed]
    # Which jobs get cancelled differs from run to run, so only the lead's peers are signed.
    signatures = sorted(
        {item[1].signature for item in failed if rank(item)[:3] == rank(failed[0])[:3]}
    )
    more = f" (and {len(failed) - 1} more failed)" if len(failed) > 1 else ""
    return replace(
        lead,
        transient=all(answer.transient for answer in answers),
        summary=f"{one_line(redact(name))}: {lead.summary}{more}",
        tests=tuple(dict.fromkeys(test for answer in answers for test in answer.tests)),
        signature=signatures[0] if len(signatures) == 1 else sign(*signatures),
        failures=tuple({f.signature: f for answer in answers for f in answer.failures}.values()),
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
