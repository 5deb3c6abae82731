"""The quarantine, and what is to be said of flaky tests."""

import shlex
from collections.abc import Iterator, Sequence

from redproof.fence import QUARANTINE_FILE
from redproof.model.quarantine import Listing, Notice, Quarantined, Release
from redproof.report.document import Bullets, Code, Facts, Heading, Paragraph, Part, Title
from redproof.text import count

# For each kind of notice: its title, and what leads to its command.
WORDING = {
    "steady": ("A quarantined test now fails steadily", "Find the cause:"),
    "expired": ("A quarantine has ended", "If the test is fixed, prove it:"),
    "expiring": ("A quarantine is about to end", "If the test is fixed, prove it:"),
    "candidate": ("A flake that could be quarantined", "To let it through `redproof run`:"),
}


def added_parts(entry: Quarantined) -> Iterator[Part]:
    yield Title(f"Quarantined {entry.test}", "good")
    yield _facts(entry)
    yield from _committing(f"Quarantine {entry.test}", "It counts once it is committed:")


def release_parts(done: Release) -> Iterator[Part]:
    if done.released:
        yield Title(f"Released {done.test}", "good")
    else:
        yield Title(f"Still quarantined: {done.test}", "warning")
        yield Paragraph(done.why)
    if done.changes:
        if done.released:
            yield Paragraph("You accepted what may ask less:")
        yield Bullets(done.changes)
    if done.rates and done.before:
        yield Facts((("Failed", done.rates), ("Before", done.before[:10])))
    if done.released:
        yield from _committing(f"Release {done.test}", "Commit that, with or after the fix:")


def _committing(subject: str, lead: str) -> Iterator[Part]:
    path = f":/{QUARANTINE_FILE}"  # from any folder
    yield Paragraph(lead)
    yield Code(f"git add {path} && git commit -m {shlex.quote(subject)} {path}", "sh")


def listing_parts(listing: Listing) -> Iterator[Part]:
    entries = listing.entries
    yield Title(
        f"{count(len(entries), 'test')} in quarantine" if entries else "No test is in quarantine"
    )
    for entry in entries:
        yield Heading(entry.test)
        yield _facts(entry)
    yield from notice_parts(listing.notices)


def notice_parts(notices: Sequence[Notice]) -> Iterator[Part]:
    for notice in notices:
        title, lead = WORDING[notice.kind]
        yield Heading(f"{title}: {notice.test}")
        yield Paragraph(notice.why)
        yield Paragraph(lead)
        yield Code(notice.command, "sh")


def _facts(entry: Quarantined) -> Facts:
    errors = (each.message + " (with any values)" * bool(each.shape) for each in entry.errors)
    rows = [("Until", str(entry.until)), ("Owner", entry.by), ("Reason", entry.reason)]
    return Facts((*rows, *(("Error", error) for error in errors)))
