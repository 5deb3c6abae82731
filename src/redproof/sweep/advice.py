"""Why an entry matters, what to do about it, and the command that diagnoses it. Pure.

A command from a log is only ever shown, with each word quoted, for a person to read and paste.
"""

import re
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from redproof.forge.base import EXTERNAL
from redproof.model.sweep import Entry
from redproof.model.triage import Failure
from redproof.sweep.history import Sighting
from redproof.text import count, one_line

PLACEHOLDER = "YOUR-TEST-COMMAND"
FLAKY_TRIES = 30
LASTING = 3  # runs in a row, after which an outage is no longer waited out

_STAKES = {
    "test": "Either the code or the test is wrong",
    "build": "The code does not build, so nothing after that is tested",
    "lint": "A check that gates changes is failing",
    "type": "The type check is failing",
    "format": "The format check is failing",
    "dependency": "Dependencies do not install or resolve, so a fresh checkout does not work",
    "config": "The job is set up wrongly, and no rerun will mend that",
}
_FIXES = {
    "test": "Make {what} pass, or change it if the new behaviour is meant.",
    "build": "Correct the build error in {what}.",
    "lint": "Correct {what}, or run the linter's own fixer on it.",
    "type": "Correct the types in {what}.",
    "format": "Run the formatter on {what}, and commit the result.",
    "dependency": "Pin or correct the requirement behind {what}, and refresh the lock file.",
    "config": "Correct the setting, secret or permission behind {what}.",
}


def advised(entry: Entry, group: Sequence[Sighting], branch: str, loop: str | None) -> Entry:
    lead = group[-1] if group else None
    own = lead.reading.command if lead and lead.reading else None
    if lead and own and lead.job.folder:
        own = f"cd {shlex.quote(lead.job.folder)} && {own}"
    command = (loop if entry.kind == "test" and entry.class_ != "flaky" else None) or own or loop
    options = ["--tries", str(FLAKY_TRIES)] if entry.class_ == "flaky" else []
    if entry.class_ != "flaky" and (good := good_commit(entry)):
        options = ["--good", good[:12]]
    step = lead.job.step if lead else ""
    run_by = f"the step `{step}`" if step else "the job"
    missing = f"Put what {run_by} runs in place of {PLACEHOLDER}, or set `command` under [sweep]."
    if lead and lead.job.url:
        replay = shlex.join(["redproof", "diagnose", "--run", lead.job.url])
        missing += f" Or replay the job: `{replay}`."
    return replace(
        entry,
        why=_why(entry, branch),
        fix=_fix_by_ending(entry, group) or _fix(entry, lead),
        diagnose=shlex.join(["redproof", "diagnose", *options, "--", command or PLACEHOLDER]),
        script=lead.reading.script if lead and lead.reading and not command else (),
        notes=(*entry.notes, *([missing] if lead and lead.reading and not command else [])),
    )


def good_commit(entry: Entry) -> str | None:
    return entry.last_green if entry.last_green != entry.last_red else None


def _why(entry: Entry, branch: str) -> str:
    if not entry.jobs:
        return f"Nothing is known of new runs, so {branch} may be red."
    runs = len(entry.runs)
    extent = f"{count(len(entry.jobs), 'job')}, in {count(runs, 'run')}"
    if entry.class_ == "flaky":
        return f"It turns {branch} red by chance ({extent}), and teaches people to ignore red."
    if entry.class_ == "infrastructure":
        return f"The code on {branch} went unchecked ({extent}), so this may hide a real failure."
    if entry.class_ == "unknown":
        return f"It may be a real failure of {branch} ({extent}), and nothing shows that it is not."
    stakes = _STAKES.get(entry.kind, "The job ends in an error")
    return f"{stakes}. Work that starts from {branch} inherits the failure ({extent})."


def _fix_by_ending(entry: Entry, group: Sequence[Sighting]) -> str:
    """For what the forge ended or never started, and for an outage that lasts."""
    if not group:
        return ""
    run, job = group[-1].run, group[-1].job
    runs = len(entry.runs)
    if job.ending == "unpaid":
        return "Raise the spending limit, or settle the account. Until then no rerun will start."
    if job.ending == "time-limit" and entry.class_ == "unknown":
        return f"See in its log what `{job.name}` did last. If nothing hung, raise its limit."
    if not job.id and run.looked_up and not run.jobs and run.event != EXTERNAL:
        file = f"`{run.path}`" if run.path else "the pipeline's files"
        return f"Correct {file}, or what that calls. The run's page has the forge's own message."
    if entry.class_ == "infrastructure" and runs >= LASTING:
        return (
            f"It has lasted for {runs} runs, so a rerun will hardly help. Check whether the "
            f"runner, host or service that `{job.name}` depends on has moved or gone."
        )
    return ""


def _fix(entry: Entry, lead: Sighting | None) -> str:
    if lead is None:
        return "Put right what the evidence names. The next beat looks again."
    job = f"`{lead.job.name}`" + (f" of run {lead.run.id}" if lead.run.url else "")
    failures = lead.reading.failures if lead.reading else ()
    if entry.class_ == "unknown":
        step = f", at the step `{lead.job.step}`" if lead.job.step else ""
        return f"Read {job}{step}. If that shows nothing, run it again and see if it repeats."
    if entry.class_ == "infrastructure":
        if len(entry.sightings) > len(entry.jobs):
            return f"It has repeated, so check the runner or service that {job} depends on."
        return f"Run {job} again. If it repeats, check the runner or service that it names."
    what = _what(failures[0]) if failures else job
    if entry.class_ == "flaky":
        if lead.reading and lead.reading.transient:
            return (
                f"Let {job} retry or cache what it fetches: the error is of the network or machine."
            )
        return (
            f"Find what {what} leaves to chance (time, order, randomness, the network), and pin it."
        )
    # Where no test or file is named, the kind is a guess, and advice by kind could mislead.
    is_placed = failures and (failures[0].test or failures[0].path or entry.kind == "dependency")
    step = f"the step `{lead.job.step}` of {job}" if lead.job.step else job
    general = f"Correct what {step} reports: {what}."
    fix = _FIXES[entry.kind].format(what=what) if is_placed and entry.kind in _FIXES else general
    said = " ".join([*entry.excerpt, entry.summary]).lower().replace("_", "-")
    for package, old, *_ in map(str.split, entry.dependencies):
        if re.search(rf"(?<![\w-]){re.escape(package.lower())}(?!\w)", said):
            return f"Try `{package}` at {old} again: it changed, and the error names it. Or: {fix}"
    return fix


def _what(failure: Failure) -> str:
    place = failure.path and (f"{failure.path}:{failure.line}" if failure.line else failure.path)
    if failure.test:
        return f"`{failure.test}`" + (f" (it fails at `{place}`)" if failure.line and place else "")
    if place:
        rule = failure.rule not in (None, "format")
        return f"`{place}`" + (f" ({failure.rule})" if rule else "")
    return f"“{one_line(failure.message, 120).rstrip('.')}”"
