"""`redproof fleet`."""

import os
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from redproof.cli.commands.serve import Host, Port
from redproof.cli.extras import require_extra
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import BadInput, Exit
from redproof.report.document import Table, Title, safe
from redproof.text import count

if TYPE_CHECKING:
    from temporalio.client import Client

    from redproof.fleet.file import Fleet

_HELP = """Sweep many repositories on many machines, through Temporal.

\b
They are listed in fleet.toml:
  [temporal]
  address = "127.0.0.1:7233"
  [[repository]]
  url = "https://github.com/octo/shop.git"
  token_variable = "GITHUB_TOKEN"

Example: redproof fleet apply
"""
_FILE = Path("fleet.toml")

File = Annotated[
    Path,
    typer.Option("--file", "-f", metavar="FILE", envvar="REDPROOF_FLEET", help="The fleet file."),
]
Result = TypeVar("Result")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help=_HELP, no_args_is_help=True)
    for command in (check, apply, worker, serve, wake, status):
        group.command()(command)
    app.add_typer(group, name="fleet")


def check(file: File = _FILE, as_json: JsonFlag = False) -> None:
    """Show how the fleet file is read. Nothing is contacted.

    Example: redproof fleet check --file fleet.toml
    """
    from redproof.fleet.file import load_fleet

    fleet = load_fleet(file)
    rows = [
        {
            "repository": each.name,
            "url": each.url,
            "forge": each.address.kind if each.address else None,
            "api_url": each.address.api_url if each.address else None,
            "token_variable": each.token_variable,
            "branch": each.branch,
            "every_minutes": each.every_seconds / 60,
            "pool": each.pool,
        }
        for each in fleet.repositories.values()
    ]
    warnings = fleet.overbooked()
    if as_json:
        show_json({"fleet": fleet.name, "repositories": rows, "warnings": warnings})
        return
    cells = tuple(
        (
            each.name,
            each.address.api_url if each.address else "no forge",
            each.token_variable or "none",
            each.branch or "its default",
            f"{each.every_seconds / 60:g} min",
            each.pool,
        )
        for each in fleet.repositories.values()
    )
    title = Title(f"Fleet {fleet.name}: {count(len(rows), 'repository', 'repositories')}")
    show_parts([title, Table(("repository", "API", "token in", "branch", "every", "pool"), cells)])
    for warning in warnings:
        _say(warning)


def apply(
    file: File = _FILE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make, update and remove schedules until they match the file. Safe to repeat.

    Example: redproof fleet apply --dry-run
    """
    require_extra("fleet", "temporalio")
    from redproof.fleet import schedules

    async def applying(client: "Client", fleet: "Fleet") -> list[schedules.Applied]:
        for warning in fleet.overbooked():
            _say(warning)
        return await schedules.apply(client, fleet, dry_run=dry_run)

    applied = _ask(file, applying)
    if as_json:
        show_json({"dry_run": dry_run, "repositories": applied})
        return
    for each in applied:
        if each.change != "unchanged":
            typer.echo(safe(f"{each.change:8} {each.repository}"))
    tally = ", ".join(f"{n} {change}" for change, n in Counter(a.change for a in applied).items())
    typer.echo(f"{tally or 'No schedules'}.{' Nothing was done: a dry run.' if dry_run else ''}")


def worker(
    file: File = _FILE,
    pool: Annotated[str, typer.Option(metavar="NAME", help="Whose beats to take.")] = "default",
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=64, metavar="N", help="Beats at once.")
    ] = 4,
    clones: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where to keep clones. Default: redproof's cache."),
    ] = None,
    namespaces: Annotated[
        bool,
        typer.Option(help="Hide others' tokens from each beat, in a user namespace. Default: on."),
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Run beats until stopped, and print a line for each. Start as many as you like, anywhere.

    Example: redproof fleet worker --jobs 8
    """
    require_extra("fleet", "temporalio")
    import asyncio
    from dataclasses import asdict

    from redproof.fleet.messages import Outcome
    from redproof.fleet.report import beat_line
    from redproof.fleet.watched_file import WatchedFile
    from redproof.fleet.worker import work

    def done(repository: str, outcome: Outcome) -> None:
        if as_json:
            show_json({"repository": repository, **asdict(outcome)})
        else:
            print(safe(beat_line(repository, outcome)), flush=True)

    watched = WatchedFile(file, _say)
    asyncio.run(
        work(watched, pool=pool, jobs=jobs, home=clones, namespaces=namespaces, say=_say, done=done)
    )


def serve(
    file: File = _FILE,
    host: Host = "127.0.0.1",
    port: Port = 8765,
) -> None:
    """Take webhooks, and start beats. They must be signed with REDPROOF_WEBHOOK_SECRET.

    Example: redproof fleet serve --port 8765
    """
    require_extra("fleet", "temporalio", "starlette", "uvicorn")
    import asyncio

    from redproof.fleet.watched_file import WatchedFile
    from redproof.fleet.webhooks import take_webhooks
    from redproof.serve.run import listen

    watched = WatchedFile(file, _say)
    if not (secret := os.environ.get("REDPROOF_WEBHOOK_SECRET", "").strip()):
        raise BadInput("REDPROOF_WEBHOOK_SECRET is not set.", "Put the webhook's secret in it.")
    with listen(host, port) as listener:
        asyncio.run(take_webhooks(watched, secret, listener, _say))


def wake(
    names: Annotated[
        list[str], typer.Argument(metavar="REPOSITORY...", help="As `fleet check` names it.")
    ],
    file: File = _FILE,
    as_json: JsonFlag = False,
) -> None:
    """Ask for a beat now, as a webhook would.

    Example: redproof fleet wake octo/shop
    """
    require_extra("fleet", "temporalio")
    from redproof.fleet import schedules
    from redproof.fleet.messages import schedule_id

    async def waking(client: "Client", fleet: "Fleet") -> None:
        for repository in [fleet.find(name) for name in names]:
            if not await schedules.wake(client, schedule_id(fleet.name, repository.name)):
                raise BadInput(f"{repository.name} has no schedule.", "Run `redproof fleet apply`.")

    _ask(file, waking)
    if as_json:
        show_json({"woken": names})
    else:
        typer.echo("A beat will follow. See how it went with: redproof fleet status")


def status(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[REPOSITORY]...", help="Default: all of them.")
    ] = None,
    file: File = _FILE,
    as_json: JsonFlag = False,
) -> None:
    """Show every repository. Exits 1 if one is not being swept, and 3 if a breaker is tripped.

    Example: redproof fleet status --json
    """
    require_extra("fleet", "temporalio")
    from redproof.fleet.report import status_parts, troubles, unstaffed
    from redproof.fleet.status import fleet_status
    from redproof.model.moment import utc_now

    found = _ask(file, lambda client, fleet: fleet_status(client, fleet, names or []))
    if as_json:
        show_json(found)
    else:
        show_parts(status_parts(found, utc_now()))
    if any(row.tripped for row in found.repositories):
        raise typer.Exit(Exit.BREAKER)
    if unstaffed(found) or any(map(troubles, found.repositories)):
        raise typer.Exit(Exit.STOP)


def _ask(file: Path, question: Callable[["Client", "Fleet"], Awaitable[Result]]) -> Result:
    import asyncio

    from redproof.fleet.connection import connected
    from redproof.fleet.file import load_fleet

    async def asking(fleet: "Fleet") -> Result:
        async with connected(fleet, os.environ) as client:
            return await question(client, fleet)

    return asyncio.run(asking(load_fleet(file)))


def _say(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)
