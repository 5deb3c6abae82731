"""A CI job's log is the control: only an error that it shows is studied."""

import io
import re
from collections.abc import Iterator, Sequence

from redproof.diagnose.causes.twin.control import Disagreement
from redproof.diagnose.experiments import Experiments
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom, symptoms
from redproof.loop.twin import listed
from redproof.model.replay import Logged
from redproof.model.request import Request
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.triage.last_words import SILENT
from redproof.triage.reader import read_log
from redproof.triage.signature import mask

IN_THE_JOB = (
    "Diagnose it inside the job, where nothing differs: `redproof init` writes a step for that."
)
DIFFERS = " What differs: "

_ADVICE = f"Check the command, and that your files are those that the job tested. {IN_THE_JOB}"
_WORD = re.compile(r"-?\w+")
_CUT = re.compile(r"\w*(\.\.\.|…)$")
_UNSAID = {"AssertionError", "failed"}  # one runner's summary has these, and its report does not


def as_logged(experiments: Experiments, outcome: Outcome, logged: Logged) -> list[Symptom]:
    """The run's symptoms that the log shows too. Raises Disagreement if there is none."""
    every = symptoms(outcome, None)
    # The same reader on both outputs words an error alike, where a runner's own record may not.
    printed = read_log(io.BytesIO(outcome.text.encode()), settings=experiments.settings.triage)
    same = [each for each in every if _is_logged(each, printed.failures, logged)]
    if others := [each.text for each in every if each not in same] if same else None:
        experiments.workspace.notes.append(f"not in the log, so not diagnosed: {listed(others)}")
    if same:
        return same
    here = f"fails another way: {every[0].text}" if every else "passes"
    wanted = logged.failures[0] if logged.failures else None
    there = ": ".join(filter(None, (wanted.test, wanted.message))) if wanted else "a time-out"
    problem = f"This does not show the log's error, so it proves nothing. Here it {here}."
    differs = what_differs(experiments.request, *_other_versions(experiments, logged))
    raise Disagreement(f"{problem} The log has: {there.rstrip('.')}.{differs}", _ADVICE)


def what_differs(request: Request, *more: str) -> str:
    differences = [*(request.logged.differences if request.logged else ()), *more]
    return f"{DIFFERS}{'; '.join(differences)}." if differences else ""


def same_test(first: str, second: str) -> bool:
    """One runner has several spellings for a test, with more or less of its path."""
    few, many = sorted(
        (set(re.findall(r"\w+", name)) - {"py"} for name in (first, second)), key=len
    )
    return bool(few) and few <= many


def same_error(here: Failure, there: Failure) -> bool:
    if here.signature == there.signature:
        return True
    if here.test and there.test and not same_test(here.test, there.test):
        return False
    # A path that is not the project's, such as that of a step's script, is another on a runner.
    is_placed = here.path and there.path and not here.path.startswith("/")
    if is_placed and not (here.test or there.test) and _file(here) != _file(there):
        return False
    few, many = sorted((_words(here.message), _words(there.message)), key=len)
    if not few:  # one of the two names only the test
        return bool(here.test and there.test)
    if "{" in here.message and sorted(few) == sorted(many):  # a set or a map, in any order
        return True
    return f" {' '.join(few)} " in f" {' '.join(many)} "


def _is_logged(symptom: Symptom, printed: Sequence[Failure], logged: Logged) -> bool:
    if symptom.hang:
        return logged.timed_out
    ours = [*symptom.failures, *(f for f in printed if _belongs(f, symptom))]
    if any(same_error(here, there) for here in ours for there in logged.failures if there.tool):
        return True
    if logged.exit_code not in (None, symptom.red.exit_code):
        return False
    # No reader knows the tool, so the line that the log's error was taken from must be here too.
    said = [SILENT.sub("", each.message) for each in logged.failures if not each.tool]
    lines = redact(symptom.red.text[-200_000:]).splitlines() if said else []
    whole = " ".join(filter(None, map(mask, lines)))
    if any(text and mask(_CUT.sub("", text)) in whole for text in said):
        return True
    return "" in said and not symptom.failures


def _belongs(failure: Failure, symptom: Symptom) -> bool:
    return any(same_test(failure.test or "", test) for test in symptom.tests)


def _words(message: str) -> list[str]:
    return [word for word in _WORD.findall(mask(_CUT.sub("", message))) if word not in _UNSAID]


def _file(failure: Failure) -> str:
    return re.split(r"[/\\]", failure.path or "")[-1]


def _other_versions(experiments: Experiments, logged: Logged) -> Iterator[str]:
    yield from experiments.workspace.unlike_the_job
    ours = experiments.workspace.installed()
    others = [
        f"{name} {theirs[-1]} (here {ours[name]})"
        for name, theirs in logged.versions.items()
        if name in ours and ours[name] not in theirs
    ]
    if others:
        yield f"the job had {listed(others)}"
