"""Options that mean the same in every command that has them."""

from typing import TYPE_CHECKING, Annotated

import typer

from redproof.shell.words import shell_line

if TYPE_CHECKING:
    from redproof.model.request import Request

Command = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="-- COMMAND",
        help="The failing command. One word is a shell line; several are an argument list.",
        show_default=False,
    ),
]
Good = Annotated[
    str | None,
    typer.Option(metavar="REV", help="A commit that passed. Without it, search backwards."),
]
GoodFreeze = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The package versions of a run that passed, or its log."),
]
Expect = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="Text that the failure shows. Any other is another failure."),
]
Tries = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Runs to wait for a first red one, if it is flaky."),
]
Budget = Annotated[
    float | None,
    typer.Option(min=0.001, max=1e6, metavar="MINUTES", help="Time for it all. Default: 15."),
]
Timeout = Annotated[
    float | None,
    typer.Option(min=0.001, max=1e7, metavar="SECONDS", help="Time for one run of the command."),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, max=64, metavar="N", help="Runs at once, if that is safe."),
]
Full = Annotated[
    bool | None,
    typer.Option(
        "--full/--brief",
        help="The whole report, or one screen of it. Default: brief on a terminal.",
        show_default=False,
    ),
]
Repository = Annotated[
    str | None,
    typer.Option("--repo", metavar="OWNER/NAME", help="The repository, if not the remote's."),
]
Branch = Annotated[
    str | None, typer.Option(metavar="NAME", help="The branch to watch, if not the default.")
]


def request(
    command: Command,
    expect: Expect,
    tries: Tries,
    budget: Budget,
    timeout: Timeout,
    jobs: Jobs,
    *,
    good: Good = None,
    good_freeze: GoodFreeze = None,
) -> "Request":
    from redproof.model.request import Request

    return Request(
        command=shell_line(command),
        good=good,
        good_freeze=good_freeze,
        expect=expect,
        tries=tries,
        budget_minutes=budget,
        timeout_seconds=timeout,
        jobs=jobs,
    )
