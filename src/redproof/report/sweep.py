"""The sweeper's report and its state file, and a beat on a terminal."""

from collections.abc import Iterator, Sequence

from redproof.model.sweep import Beat, Entry, Watch
from redproof.report.diagnosis import diagnosis_parts, title_of
from redproof.report.document import Bullets, Code, Facts, Heading, Paragraph, Part, Table, Title
from redproof.report.markdown import markdown
from redproof.report.quarantine import notice_parts
from redproof.text import count, one_line

MAX_LISTED = 8  # jobs, tests or packages in one line
MAX_ON_TERMINAL = 10

_TRIPPED = (
    "The breaker has tripped, so the sweeper is back at L1. Read the repairs "
    "(`redproof breaker status`), reset it, and promote the sweeper again."
)
_DEMOTED = (
    "The breaker tripped after the last promotion. To undo that: `redproof promote --by NAME`."
)
_CANCELLED = "The last run of {} was cancelled, and gave no verdict."
_WAITING = "Another runner is at work on these failures, or died less than a lease ago."


def report_text(beat: Beat, watch: Watch) -> str:
    """The same for the same facts, so that a tick with no news changes no file."""
    as_of = f"As of {watch.looked}, at {beat.level}." if watch.looked else "It has not looked yet."
    opening = [_title(beat), Paragraph(f"{as_of} {beat.reason}"), *_notices(beat)]
    if len(beat.failures) > 1:
        rows = tuple(
            (str(number), entry.class_, one_line(entry.summary, 120), _listed(entry.jobs, 3))
            for number, entry in enumerate(beat.failures, 1)
        )
        opening.append(Table(("", "class", "failure", "jobs"), rows))
    sections = [markdown(opening)]
    sections += [_section(number, entry) for number, entry in enumerate(beat.failures, 1)]
    if closing := list(_closing(beat, watch)):
        sections.append(markdown(closing))
    return "\n".join(sections)


def state_text(beat: Beat, watch: Watch) -> str:
    entries = (*beat.failures, *watch.closed)
    rows = tuple(
        (e.id, e.status, e.class_, _listed(e.jobs, 3), one_line(e.summary, 120)) for e in entries
    )
    table = Table(("entry", "status", "class", "jobs", "failure"), rows)
    said = Paragraph(f"Each failure of {_place(beat)}. Every beat writes this file anew.")
    return markdown([Title("CI sweeper state"), said, table if rows else Paragraph("None yet.")])


def beat_parts(beat: Beat, report: str) -> Iterator[Part]:
    yield _title(beat)
    yield Paragraph(beat.reason)
    yield from _notices(beat)
    for number, entry in enumerate(beat.failures[:MAX_ON_TERMINAL], 1):
        yield _heading(number, entry)
        cause = (
            entry.diagnosis.cause if entry.diagnosis and entry.diagnosis.status == "proven" else ""
        )
        rows = [
            ("Jobs", _listed(entry.jobs)),
            ("Failed because of it", _listed(entry.followers)),
            ("Evidence", entry.evidence),
            ("Culprit", _culprit(entry)),
            ("Cause", cause or ""),
            ("Suspect", entry.suspect or ""),
            ("Fix", entry.fix.replace("the patch below", "the report's patch")),
            ("Pull request", entry.pull_request or ""),
            ("Notes", " ".join((*entry.objections, *entry.notes))),
        ]
        yield Facts(tuple(row for row in rows if row[1]))
        if entry.signature and not cause:
            yield Code(entry.diagnose, "sh")
    yield from notice_parts(beat.flakes)
    if beat.closed:
        yield Heading("Closed")
        yield Bullets(tuple(map(_ended, beat.closed)))
    yield from _done(beat)
    yield Heading(f"The whole report: {report}")


def _title(beat: Beat) -> Title:
    if beat.failures:
        is_real = any(entry.class_ == "real" for entry in beat.failures)
        number = count(len(beat.failures), "entry", "entries")
        return Title(f"CI sweeper: {number} for {_place(beat)}", "bad" if is_real else "warning")
    if beat.stop in ("success", "quiet") and beat.last_run_seen and not beat.cancelled:
        return Title(f"CI sweeper: nothing is failing on {_place(beat)}", "good")
    return Title(f"CI sweeper: no failure is known on {_place(beat)}", "warning")


def _place(beat: Beat) -> str:
    return f"{beat.branch} of {beat.repository}" if beat.repository else beat.branch


def _notices(beat: Beat) -> Iterator[Part]:
    breaker = _TRIPPED if beat.tripped else _DEMOTED if beat.demoted else ""
    cancelled = _CANCELLED.format(_listed(beat.cancelled)) if beat.cancelled else ""
    notices = (*beat.problems, cancelled, breaker, _WAITING * beat.waiting)
    if any(notices):
        yield Bullets(tuple(filter(None, notices)))


def _heading(number: int, entry: Entry) -> Heading:
    marks = ["new"] * entry.new + ["unverified"] * bool(entry.objections)
    marked = f" ({', '.join(marks)})" if marks else ""
    return Heading(f"{number} · {entry.class_}{marked}: {one_line(entry.summary, 200)}")


def _section(number: int, entry: Entry) -> str:
    # Addresses come from the forge's API and are plain ones, so they alone may be links.
    links = (("Log", entry.url), ("Pull request", entry.pull_request))
    facts = markdown([_heading(number, entry), Facts(tuple(r for r in _facts(entry) if r[1]))])
    facts += "".join(f"- **{name}:** <{url}>\n" for name, url in links if url)
    cited = f"<!-- jobs: {' '.join(entry.sightings)} -->\n"
    if entry.follower_sightings:
        cited += f"<!-- followers: {' '.join(entry.follower_sightings)} -->\n"
    return "\n".join([facts, cited, markdown(_details(entry))])


def _facts(entry: Entry) -> Iterator[tuple[str, str]]:
    workflows = f", in {_listed(entry.workflows)}" if entry.workflows else ""
    yield "Jobs", _listed(entry.jobs) + workflows
    yield "Failed because of it", _listed(entry.followers)
    yield "Tests", _listed(entry.tests) if len(entry.tests) > 1 else ""
    yield "Why it matters", entry.why
    yield "Evidence", entry.evidence
    yield "History", entry.history
    yield from origin_facts(entry)
    yield "Related incidents", "; ".join(each.rstrip(".") for each in entry.related)
    yield "Suggested fix (not applied)", entry.fix
    yield "Notes", " ".join(entry.notes)
    yield "The verifier objects", " ".join(entry.objections)
    yield "Entry", f"{entry.id}, {'verified' if entry.verified else 'unverified'}"


def origin_facts(entry: Entry) -> Iterator[tuple[str, str]]:
    """Where the failure came from. What is not known is empty."""
    yield "Culprit", _culprit(entry)
    yield "Suspect", entry.suspect or ""
    if entry.class_ in ("real", "unknown") and entry.jobs:
        yield "Last green", (entry.last_green or "")[:10] or "None among the runs that were listed."
        yield "First red", (entry.first_red or "")[:10]
    yield "Packages that changed", _listed(entry.dependencies)


def _culprit(entry: Entry) -> str:
    if not (blame := entry.culprit):
        return ""
    place = f", at `{blame.place}`" if blame.place else ""
    return f"{blame.commit[:10]} “{blame.subject}”{place}. Proven."


def _details(entry: Entry) -> Iterator[Part]:
    if entry.excerpt:
        yield Code("\n".join(entry.excerpt))
    if entry.diagnosis:
        yield Paragraph(f"Diagnosis. {title_of(entry.diagnosis).text}:")
        for part in diagnosis_parts(entry.diagnosis, whole=True):
            yield Paragraph(f"{part.text}:") if isinstance(part, Heading) else part
    if entry.script:
        yield Paragraph("By its log, the step ran this. Read it before you run any of it:")
        yield Code("\n".join(entry.script))
    where = f"On a checkout of {entry.last_red[:10]}" if entry.last_red else "On the branch"
    yield Paragraph(
        f"{where}, this {'repeats the diagnosis' if entry.diagnosis else 'looks for the cause'}:"
    )
    yield Code(entry.diagnose, "sh")


def _closing(beat: Beat, watch: Watch) -> Iterator[Part]:
    yield from notice_parts(beat.flakes)
    if watch.closed:
        yield Heading("Closed lately")
        yield Bullets(tuple(map(_ended, watch.closed[: max(len(beat.closed), 5)])))
    if watch.contained:
        yield Heading("Stopped by the sweeper")
        stopped = reversed(watch.contained[-MAX_LISTED:])
        yield Bullets(tuple(f"{each.ts}: {each.what} To undo: `{each.undo}`" for each in stopped))
    yield from _done(beat)


def _done(beat: Beat) -> Iterator[Part]:
    if beat.actions:
        yield Heading("Done in this beat")
        yield Bullets(beat.actions)


def _ended(entry: Entry) -> str:
    summary = one_line(entry.summary, 160).rstrip(".")
    culprit = f" Culprit: {_culprit(entry)}" if entry.culprit else ""
    return f"{entry.class_}, {_listed(entry.jobs, 3)}: {summary}. {' '.join(entry.notes)}{culprit}"


def _listed(names: Sequence[str], most: int = MAX_LISTED) -> str:
    shown = ", ".join(f"`{name.replace('`', chr(39))}`" for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
