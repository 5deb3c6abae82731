"""What follows a run that failed: rerun its failed tests, record them, decide, and say why."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date

from redproof.config import load_settings
from redproof.errors import BadInput, RedproofError
from redproof.fence import QUARANTINE_FILE
from redproof.git.command import Git
from redproof.loop.outcome import Outcome, read_outcome
from redproof.loop.recording import runner_of
from redproof.loop.world import Run
from redproof.memory.state_branch import on_runner
from redproof.model.moment import utc_now
from redproof.model.quarantine import Quarantined, Retried
from redproof.quarantine import evidence, file
from redproof.quarantine.commands import adding
from redproof.quarantine.decide import Standing, decide
from redproof.quarantine.reports import keeping_reports
from redproof.quarantine.rerun import Reruns, failed_tests
from redproof.quarantine.steps import NotLast, last_call
from redproof.quarantine.whole import failed_reports, why_broken, why_partial
from redproof.redact import redact
from redproof.text import count, printable

MAX_UNLISTED = 10  # more than this are a break, and rerunning them would only delay the news

Say = Callable[[str], None]


def settle(run: Run, base: str | None, say: Say) -> int:
    """No trouble of ours takes the place of the command's exit code."""
    assert run.exit_code

    def tell(text: str) -> None:
        say(printable(redact(f"redproof: {text}")))

    try:
        return _settle(run, run.exit_code, base, tell, say)
    except (RedproofError, OSError) as error:
        tell(f"Nothing is excused. {error}")
        return run.exit_code


def _settle(run: Run, code: int, base: str | None, tell: Say, say: Say) -> int:
    site, today = run.site, utc_now().date()
    settings = load_settings(site.root).triage
    outcome = read_outcome(run, settings)
    failed = failed_tests(outcome)
    if not failed or not failed_reports(outcome):
        return code
    git = Git.discover(site.root)
    entries, origin = _entries(git, base, tell)
    listed = {entry.test for entry in entries if not entry.has_expired(today)}
    runner = runner_of(failed_reports(outcome)[0])
    try:
        call = last_call(outcome.command, runner, site, outcome.text)
    except NotLast as why:
        tell(f"No test is run again or excused, because {why}.")
        tell(f"Put `redproof run --` directly before the command that starts {runner.name}.")
        return code
    if doubt := why_broken(outcome) or _too_many(failed, listed):
        tell(f"No test is run again or excused, because {doubt}.")
        return code
    doubt = why_partial(outcome, call, site)
    reruns = Reruns(outcome, site.root / site.subfolder, settings, tell)
    with keeping_reports(site, f"{outcome.command} {' '.join(call)}"):
        failed = reruns.of(failed, listed)
    doubt = doubt or reruns.doubt
    verdict = decide(code, doubt is None, failed, entries, today)
    for test, standing in zip(failed, verdict.standings, strict=True):
        for line in _told(test, standing, entries, today, _uncounted(git, test, origin), outcome):
            tell(line)
    if doubt:
        tell(f"Nothing is excused, because {doubt}.")
    elif verdict.exit_code == 0:
        tell("Only quarantined flakes failed, so the exit code is 0.")
    if on_runner(os.environ):
        for test in failed:
            say(evidence.log_line(test))
    try:
        evidence.keep(git, failed, reruns.passed_with, site.subfolder)
    except (RedproofError, OSError) as error:
        tell(f"This run could not be recorded. {error}")
    return verdict.exit_code


def _entries(git: Git, base: str | None, tell: Say) -> tuple[Sequence[Quarantined], str]:
    """Those that count, and where an entry must be to do so."""
    branch = file.base_branch(os.environ)
    origin = f"in {base or branch}" if base or branch else "committed"
    try:
        revision = git.commit(base) if base else file.tip_of(git, branch) if branch else "HEAD"
        return file.committed_entries(git, revision), origin
    except BadInput as error:  # the reruns are still worth recording
        tell(f"No quarantine counts in this run. {error}")
        return (), origin


def _too_many(failed: Sequence[Retried], listed: set[str]) -> str | None:
    unlisted = sum(each.test not in listed for each in failed)
    return f"{unlisted} tests fail that are not quarantined" if unlisted > MAX_UNLISTED else None


def _uncounted(git: Git, test: Retried, origin: str) -> str | None:
    """Why its entry in the working tree does not count, if it has one there."""
    with suppress(BadInput):
        if any(entry.test == test.test for entry in file.entries(git)):
            return f"Its entry in {QUARANTINE_FILE} counts once it is {origin}."
    return None


def _told(
    test: Retried,
    standing: Standing,
    entries: Sequence[Quarantined],
    today: date,
    uncounted: str | None,
    outcome: Outcome,
) -> Iterator[str]:
    ours = sorted((e for e in entries if e.test == test.test), key=lambda entry: entry.until)
    if not test.passed:
        if test.failures > 1:
            also = ", so its quarantine does not apply" if ours else ""
            yield f"{test.test} was red in all {count(test.failures, 'run')}{also}."
            yield f"Find the cause: redproof diagnose -- {shlex.quote(outcome.command)}"
        return
    seen = f"{test.test} passed on rerun {test.failures}."
    if standing == "excused":
        yield f"{seen} {ours[-1].by} quarantined it until {ours[-1].until}."
    elif standing == "unlisted" and uncounted:
        yield f"{seen} {uncounted}"
    else:
        if standing == "new-error":
            new = next(e for e in test.errors if not any(each.names(e) for each in ours))
            yield f"{seen} Its quarantine does not cover this: {new.message}"
        else:
            ended = f"Its quarantine ended on {ours[-1].until}." if ours else ""
            yield f"{seen} {ended or 'It is not quarantined.'}"
        yield f"If it is a flake, a person can let it through: {adding(test.test, today)}"
