"""Runs written down in a line each, for the decisions that need no process."""

from redproof.ecosystems.runner import Report, Result, Tally
from redproof.loop.outcome import Outcome
from redproof.model.triage import Failure

STATUS = {"+": "passed", "-": "failed", "~": "skipped", "?": "unfinished"}


def result(word):
    """`+a` passed, `-a` failed, `~a` was skipped and `?a` never ended. `-a:+x,-y` has subtests."""
    name, _, parts = word[1:].partition(":") if "::" not in word else (word[1:], "", "")
    subtests = tuple((part[1:], STATUS[part[0]]) for part in parts.split(",") if part)
    file, _, name = name.rpartition("@")
    return Result((name,), STATUS[word[0]], file, subtests=subtests)


def report(words="", tally=(), runner="pytest", **fields):
    """The tally is (passed, failed, skipped), or None; if it is not given, that of the words."""
    results = tuple(map(result, words.split()))
    counted = Tally.of(each.status for each in results) if tally == () else tally and Tally(*tally)
    return Report(runner=runner, results=results, tally=counted, **fields)


def failure(test=None, message="boom", tool="pytest", **fields):
    fields.setdefault("signature", f"{test}: {message}")
    return Failure(tool=tool, message=message, test=test, **fields)


def run(*parts, code=None, command="check", **fields):
    """Of reports and failures. Unless a code is given, it exits 1 if there is a failure."""
    failures = tuple(part for part in parts if isinstance(part, Failure))
    reports = tuple(part for part in parts if isinstance(part, Report))
    code = None if code == "timeout" else int(bool(failures)) if code is None else code
    return Outcome(command=command, exit_code=code, failures=failures, reports=reports, **fields)
