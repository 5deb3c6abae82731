"""A person's decision on an incident, and at a terminal their review of the fix that follows."""

import sys
from collections.abc import Callable
from pathlib import Path

import typer

from redproof.chain import people
from redproof.chain.handled import Handled
from redproof.cli.handled import show_handled
from redproof.cli.output import at_terminal, show_parts
from redproof.cli.progress import progress
from redproof.cli.sharing import shared
from redproof.errors import Exit
from redproof.git.command import Git
from redproof.model.request import Watcher

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False, "l": None, "later": None, "": None}


def decide(
    git: Git, act: Callable[[Watcher, bool], Handled], *, by: str, as_json: bool, asks: bool = True
) -> Exit:
    """`act` is told whether the person can be asked."""
    attended, seen = asks and at_terminal() and not as_json, False
    with shared(git):
        with progress() as watcher:
            result = act(watcher, attended)
        while attended and result.state == "awaiting-review":
            show_parts(result.parts_to_review())
            seen, passed = True, _verdict(result)
            if passed is None:
                break
            reason = "" if passed else _line("What is wrong with it? (optional) ")
            with progress() as watcher:
                result = people.review(
                    git,
                    Path.cwd(),
                    result.incident.id,
                    watcher,
                    by=by,
                    passed=passed,
                    reason=reason,
                    shown=result.progress,
                )
    return show_handled([result], as_json=as_json, seen=seen)


def _verdict(result: Handled) -> bool | None:
    assert result.progress
    then = "learn it" if result.progress.author else "put it on a side branch"
    question = f"\nDoes this diff pass your review? Yes will {then}.\n[yes/no/Later] "
    while (answer := _line(question).lower()) not in _ANSWERS:
        question = "Answer yes, no or later: "
    return _ANSWERS[answer]


def _line(question: str) -> str:
    typer.echo(question, nl=False)
    try:
        return sys.stdin.readline().strip()
    except KeyboardInterrupt:
        typer.echo("\nThe fix waits for review. `redproof review` asks again.")
        raise
