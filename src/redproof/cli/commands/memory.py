"""`redproof memory`: the incident file."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.incident_options import By, incident_ids, person
from redproof.cli.output import JsonFlag, show_json
from redproof.errors import BadInput, Exit
from redproof.git.command import Git
from redproof.redact import redact_fields
from redproof.text import count, printable

if TYPE_CHECKING:
    from redproof.memory.store import Memory
    from redproof.model.incident import Record


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="List, search and add to past incidents. They are in .harness/incidents.jsonl.\n\n"
        "Example: redproof memory search timeout",
        no_args_is_help=True,
    )
    group.command()(add)
    group.command("list")(list_records)
    for command in (show, search, check, acknowledge):
        group.command()(command)
    app.add_typer(group, name="memory")


def add(
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSON or JSON lines; - is stdin.")],
    as_json: JsonFlag = False,
) -> None:
    """Append records: all of them, or none.

    Example: redproof memory add incident.json
    """
    from redproof.chain.breaker import note_remediations
    from redproof.cli.sharing import send
    from redproof.memory.intake import MAX_BYTES, parse_incidents, refuse_idle_corrections
    from redproof.model.moment import utc_now

    memory = _memory()
    source = "standard input" if file == "-" else file
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}.", "Check the path.") from None
    incidents = parse_incidents(data, source, utc_now())
    refuse_idle_corrections(incidents, memory.incidents())
    records = memory.append(*incidents)
    note_remediations(memory)
    send(memory)
    _show_all(records, as_json, "")


def list_records(as_json: JsonFlag = False) -> None:
    """Print every record, in the file's order.

    Example: redproof memory list --json
    """
    _show_all(_records(_memory()), as_json, "No incident is recorded yet.")


def show(
    incident_id: Annotated[
        str, typer.Argument(metavar="ID", help="The record's id.", autocompletion=incident_ids)
    ],
    as_json: JsonFlag = False,
) -> None:
    """Print one record in full.

    Example: redproof memory show INC-20260301T140500Z-3fa2c81d
    """
    from redproof.chain.naming import ids_like
    from redproof.model.incident import read_incident, withdrawn_ids
    from redproof.report.records import record_page

    memory, found, later = _memory(), [], []
    if len(like := ids_like(memory, incident_id)) > 1:
        raise BadInput(f"{incident_id!r} fits several records.", "Give more of the id.")
    incident_id = like[0] if like else incident_id
    for record in _records(memory):
        incident = read_incident(record)
        if incident.id == incident_id:
            found.append(redact_fields(record))
        elif incident_id in withdrawn_ids(incident):
            later.append({"withdrawn by": incident.id or "a record with no id"})
        elif incident_id == incident.continues:
            later.append({"continued by": incident.id or "a record with no id"})
    if not found:
        raise BadInput(f"There is no record {incident_id!r}.", "See `redproof memory list`.")
    if as_json:
        _show_all(found, as_json, "")
    else:
        typer.echo("\n\n".join(map(record_page, found + redact_fields(later))))


def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT...", help="The words to look for.")],
    as_json: JsonFlag = False,
) -> None:
    """Print the records that hold every word, in any field or case.

    Example: redproof memory search "time zone"
    """
    from redproof.memory.search import mentions

    text = " ".join(words)
    if not text.strip():
        raise BadInput("There is nothing to search for.", "Give a word, or use `memory list`.")
    matches = (record for record in _records(_memory()) if mentions(record, text))
    _show_all(matches, as_json, "No record matches.")


def check(as_json: JsonFlag = False) -> None:
    """Find rewritten or deleted records, and unreadable lines. Exits 1 if there are any.

    Example: redproof memory check
    """
    from redproof.memory.check import check as find_problems
    from redproof.memory.store import Memory

    git = Git.discover(Path.cwd())
    memory = Memory.open(git)
    problems = find_problems(memory, git)
    records = sum(entry.record is not None for entry in memory.entries())
    shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    if as_json:
        show_json(
            {"ok": not problems, "records": records, "shallow": shallow, "problems": problems}
        )
    else:
        lines = [problem.message for problem in problems]
        lines.append(f"{count(records, 'record')}, {count(len(problems), 'problem')}.")
        if shallow:
            lines.append("This clone is shallow, so older changes were not checked.")
        if problems:
            lines.append("Put each right, or: redproof memory acknowledge --by NAME --reason TEXT")
        typer.echo(printable("\n".join(lines)))
    raise typer.Exit(Exit.STOP if problems else Exit.DONE)


def acknowledge(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why nothing is hidden.")],
    lines: Annotated[
        list[int] | None,
        typer.Argument(metavar="[LINE]...", help="Only these lines of the incident file."),
    ] = None,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Accept what `memory check` reports. Only a person may.

    Example: redproof memory acknowledge 12 --by Ada --reason "torn by a power cut"
    """
    from redproof.cli.sharing import latest, send
    from redproof.memory.check import check as find_problems
    from redproof.memory.store import INCIDENTS
    from redproof.model.journal import require_person

    require_person("acknowledge a line")
    git = Git.discover(Path.cwd())
    by, memory = person(git, by), latest(git)
    problems = find_problems(memory, git)
    if lines:
        problems = [p for p in problems if p.path == INCIDENTS and p.line in lines]
        if sound := set(lines) - {problem.line or 0 for problem in problems}:
            raise BadInput(
                f"Line {min(sound)} needs no acknowledging.", "See `redproof memory check`."
            )
    if problems:
        subjects = [problem.fingerprint for problem in problems]
        memory.decide("acknowledge", by=by, reason=reason, subjects=subjects)
        send(memory)
    if as_json:
        show_json({"acknowledged": problems})
    else:
        told = "\n".join(f"Acknowledged: {problem.message}" for problem in problems)
        typer.echo(printable(told) or "There is nothing to acknowledge.")


def _memory() -> "Memory":
    from redproof.cli.sharing import latest

    return latest(Git.discover(Path.cwd()))


def _records(memory: "Memory") -> Iterator["Record"]:
    acknowledged = memory.acknowledged()
    for entry in memory.entries():
        if entry.record is not None:
            yield entry.record
        elif entry.fingerprint not in acknowledged:
            warning = f"redproof: line {entry.line} {entry.problem}; see `redproof memory check`."
            typer.echo(warning, err=True)


def _show_all(records: Iterable["Record"], as_json: bool, if_none: str) -> None:
    from redproof.report.records import record_line

    shown = False
    for record in map(redact_fields, records):
        shown = True
        if as_json:
            show_json(record)
        else:
            typer.echo(record_line(record))
    if not shown and not as_json:
        typer.echo(if_none)
