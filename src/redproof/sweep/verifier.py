"""Grade a beat's files against the evidence that it stored.

It reads text and plain data, writes nothing, and imports nothing of redproof's, so that a fault
in how entries are made cannot also be a fault in how they are checked.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

Data = Mapping[str, Any]
Seen = tuple[Data, Data]  # a run, and a failed job of it

_ORDER = ["real", "unknown", "infrastructure", "flaky"]
_NEEDED = ("Evidence", "Why it matters", "Suggested fix (not applied)", "Entry")
_COUNTS = ("duration_s", "items_found", "actions_taken", "escalations", "tokens_estimate")
_HEADING = re.compile(r"## (\d+) · (\w+)")
_FACT = re.compile(r"- \*\*([^*]+):\*\* ?(.*)")
_CITED = re.compile(r"<!-- (jobs|followers): ([\d/ ]*) -->")
_CHECKS = ("test", "lint", "type", "format")


@dataclass
class Grade:
    entries: dict[str, list[str]] = field(default_factory=dict)  # objections, by entry
    overall: list[str] = field(default_factory=list)


@dataclass
class _Claim:
    number: int
    class_: str
    facts: dict[str, str] = field(default_factory=dict)
    cited: list[str] = field(default_factory=list)
    followers: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.facts.get("Entry", "").partition(",")[0]


def grade(*, report: str, state: str, log_line: Data, evidence: Data) -> Grade:
    """`evidence` is the stored watch: its runs, and what their logs said."""
    claims, runs = list(_claims(report)), sorted(evidence["runs"].values(), key=lambda r: r["id"])
    result = Grade(overall=[*_in_log(log_line, claims), *_left_out(claims, runs, evidence)])
    for at, claim in enumerate(claims):
        result.entries[claim.id] = [
            *_format(claim, claims[:at]),
            *_in_state(claim, state),
            *_class(claim, runs, evidence),
            *_followers(claim, runs, evidence),
            *_last_green(claim, runs),
        ]
    return result


def _claims(report: str) -> Iterator[_Claim]:
    claim, fence, block = None, "", list[str]()
    for line in report.split("\n"):
        if fence and line == fence.rstrip("abcdefghijklmnopqrstuvwxyz"):
            if claim and fence.endswith("`sh"):
                claim.commands.append("\n".join(block))
            fence = ""
        elif fence:
            block.append(line)
        elif line.startswith("```"):
            fence, block = line, []
        elif line.startswith("## "):
            heading = _HEADING.match(line)
            claim = _Claim(int(heading[1]), heading[2]) if heading else None
            yield from filter(None, [claim])
        elif claim and (fact := _FACT.fullmatch(line)):
            claim.facts.setdefault(fact[1], fact[2].strip())
        elif claim and (cited := _CITED.fullmatch(line)):
            (claim.cited if cited[1] == "jobs" else claim.followers).extend(cited[2].split())


def _format(claim: _Claim, earlier: list[_Claim]) -> Iterator[str]:
    yield from (f"It has no “{name}”." for name in _NEEDED if not claim.facts.get(name))
    try:
        words = shlex.split(claim.commands[-1]) if claim.commands else []
    except ValueError:
        words = []
    # All that follows `--` is one word, or pasting it would run more than redproof.
    options = " ".join(words[2:-2])
    is_sound = words[:2] == ["redproof", "diagnose"] and words[-2:-1] == ["--"]
    if (
        not is_sound
        or not re.fullmatch(r"[\w -]*", options)
        or shlex.join(words) != claim.commands[-1]
    ):
        yield "It has no diagnose command that is safe to paste."
    if claim.class_ not in _ORDER:
        yield f"{claim.class_} is not a class."
    elif any(each.class_ in _ORDER[_ORDER.index(claim.class_) + 1 :] for each in earlier):
        yield "It is ranked below a lesser class."
    if claim.number != len(earlier) + 1 or any(each.id == claim.id for each in earlier):
        yield "It is numbered wrongly, or listed twice."


def _in_state(claim: _Claim, state: str) -> Iterator[str]:
    if f"\n| {claim.id} | open | {claim.class_} |" not in state:
        yield "The state file does not have it as open, in this class."


def _in_log(line: Data, claims: list[_Claim]) -> Iterator[str]:
    wrong = [name for name in _COUNTS if not isinstance(line.get(name), int | float)]
    if wrong := wrong + [name for name in ("run_id", "pattern", "outcome") if not line.get(name)]:
        yield f"The run log's line lacks {', '.join(wrong)}."
    elif line["items_found"] != len(claims):
        yield f"The run log counts {line['items_found']} items, and the report has {len(claims)}."


def _left_out(claims: list[_Claim], runs: list[Data], evidence: Data) -> Iterator[str]:
    cited = {key for claim in claims for key in (*claim.cited, *claim.followers)}
    if evidence["problem"] and not any(c.class_ == "unknown" and not c.cited for c in claims):
        yield "The branch could not be read, and no entry says so."
    watched = [run for run in runs if not _ignored([run.get("workflow", "")], evidence)]
    for run in {run.get("workflow_id"): run for run in watched}.values():
        whole = {"id": 0, "attempt": run.get("attempt", 1)}
        if run["result"] == "failed" and not _failed(run) and _key(run, whole) not in cited:
            yield f"Run {run['id']} failed, and no entry has it."
    last = {(r.get("workflow_id"), j["name"]): (r, j) for r in watched for j in _failed(r)}
    for run, job in last.values():
        if _key(run, job) not in cited and not _may_be_left_out(run, job, runs, evidence):
            yield f"{job['name']} failed in run {run['id']}, and no entry has it."


def _may_be_left_out(run: Data, job: Data, runs: list[Data], evidence: Data) -> bool:
    same = [each for each in runs if each.get("workflow_id") == run.get("workflow_id")]
    for later in (each for each in same if each["id"] >= run["id"]):
        checks = [check for j in _named(later, job) for check in j.get("checks", {}).values()]
        gone = later.get("removed", {}).get(job["name"]) or "removed" in checks
        moment = (run["id"], job.get("attempt", 1))
        if gone or any((later["id"], at) > moment for at in _passes(later, job)):
            return True
    others = [each for each in run["jobs"] if each["name"] != job["name"]]
    was_tolerated = job.get("tolerated") is None and any(
        each.get("tolerated") for r in same if r["id"] < run["id"] for each in _named(r, job)
    )
    # What it followed may have been cancelled, be ignored, or have been reported and be over.
    has_leader = any(each["result"] == "failed" or each.get("ending") for each in others)
    is_excused = has_leader and (was_tolerated or not _has_own_error(job, evidence))
    return is_excused or _ignored([job["name"]], evidence)


def _followers(claim: _Claim, runs: list[Data], evidence: Data) -> Iterator[str]:
    for key in claim.followers:
        run = _run_of(key, runs)
        job = next((each for each in _failed(run) if _key(run, each) == key), None)
        if job is None or not any(_run_of(each, runs) is run for each in claim.cited):
            yield "It lists a job under it that did not fail in the same run."
        elif _has_own_error(job, evidence):
            yield f"It lists {job['name']} under it, though that has an error of its own."


def _last_green(claim: _Claim, runs: list[Data]) -> Iterator[str]:
    commit = claim.facts.get("Last green", "")
    run = _run_of(claim.cited[0], runs) if claim.cited else {}
    job = next((each for each in _failed(run) if _key(run, each) == claim.cited[0]), None)
    if job and re.fullmatch(r"[0-9a-f]+", commit):
        same = (each for each in runs if each.get("workflow_id") == run.get("workflow_id"))
        if not any(_passes(each, job) for each in same if each["commit"].startswith(commit)):
            yield "No run of its last green commit ran the failing check and passed it."


def _only_followed(run: Data, job: Data, evidence: Data) -> bool:
    lost = (each for each in _failed(run) if each.get("attempt", 1) == job.get("attempt", 1))
    waited = any(each["name"] in (job.get("needs") or ()) for each in lost)
    is_plain = job.get("signature") and not (job.get("ending") or job.get("infrastructure"))
    return waited and bool(is_plain) and not _has_own_error(job, evidence)


def _has_own_error(job: Data, evidence: Data) -> bool:
    log = evidence["readings"].get(job.get("signature"), {})
    return any(each["tool"] and each["kind"] in _CHECKS for each in log.get("failures", ()))


def _class(claim: _Claim, runs: list[Data], evidence: Data) -> Iterator[str]:
    failed = {
        _key(r, j): (r, j) for r in runs for j in r.get("jobs", ()) if j["result"] == "failed"
    }
    known = {str(run["id"]) for run in runs}
    whole = [
        key for key in claim.cited if key.split("/")[1:2] == ["0"] and key.split("/")[0] in known
    ]
    if any(key not in failed and key not in whole for key in claim.cited):
        yield "It cites a job that did not fail."
    seen = [failed[key] for key in claim.cited if key in failed]
    latest = list({(r.get("workflow_id"), j["name"]): (r, j) for r, j in seen}.values())
    logs = [
        None if j.get("problem") else evidence["readings"].get(j.get("signature"))
        for _, j in latest
    ]
    blamed = bool(latest) and all(job.get("infrastructure") for _, job in latest)
    if whole and claim.class_ == "real" and _run_of(whole[-1], runs).get("defect"):
        return
    if (
        claim.class_ in ("real", "unknown")
        and latest
        and all(_only_followed(*each, evidence) for each in latest)
    ):
        yield "It failed only because a job that it waited for did."
    if claim.class_ == "unknown" or (claim.class_ == "infrastructure" and blamed):
        reruns = (test for _, job in latest for test in job.get("retried") or ())
        clear = logs and all(log and _is_telling(log) for log in logs)
        clear = clear and not any(test.get("passed") for test in reruns)
        if claim.class_ == "unknown" and clear and not any(run.get("problem") for run in runs):
            yield "Its log was read and names an error, so its class can be told."
    elif not logs or not all(logs) or whole:
        yield f"Without a log that was read, it cannot be called {claim.class_}."
    elif len({job.get("signature") for _, job in seen}) > 1:
        yield "It puts different errors together."
    elif claim.class_ == "flaky":
        yield from _flaky(latest, seen, list(failed.values()), runs, evidence["readings"])
    else:
        yield from _real_or_not(claim.class_, latest, runs, logs[0] or {})


def _real_or_not(class_: str, latest: list[Seen], runs: list[Data], log: Data) -> Iterator[str]:
    if class_ == "infrastructure" and not (log.get("transient") or log["kind"] == "infrastructure"):
        yield "Nothing in its log blames the network, the machine or a service."
    if class_ == "real" and (log.get("transient") or log.get("vague")):
        yield "Its log shows no error of the project's own."
    if class_ == "real" and all(_passed(*each, runs, later=True, same_run=True) for each in latest):
        yield "Each of its jobs passed on a retry."


def _flaky(
    latest: list[Seen], seen: list[Seen], failed: list[Seen], runs: list[Data], readings: Data
) -> Iterator[str]:
    if all(_passed(*each, runs) for each in latest):
        return
    log = readings[latest[0][1]["signature"]]
    flipped = {
        failure["signature"]
        for run, job in failed
        if run["id"] < latest[-1][0]["id"] and _passed(run, job, runs, later=True)
        for failure in readings.get(job.get("signature", ""), {}).get("failures", ())
    }
    errors = {failure["signature"] for failure in log.get("failures", ())}
    if not errors or not errors <= flipped or not log.get("complete", True):
        yield "No commit both passed and failed with this error."
    elif sum(not _passed(*each, runs, later=True) for each in seen) > 2:
        yield "It has failed too often with no pass for its past to excuse it."


def _passed(
    run: Data, job: Data, runs: list[Data], *, later: bool = False, same_run: bool = False
) -> bool:
    """Whether its check passed in some other attempt on the same commit."""
    for other in runs:
        twin = run["commit"] and all(other.get(k) == run.get(k) for k in ("commit", "workflow_id"))
        if other is not run and (same_run or not twin):
            continue
        moment = (run["id"], job.get("attempt", 1)) if later else (0, 0)
        if any((other["id"], at) > moment for at in _passes(other, job)):
            return True
    return False


def _passes(run: Data, job: Data) -> list[int]:
    """The attempts of `run` in which every job of that name ran the failed step, and passed it."""
    attempts: dict[int, bool] = {}
    for each in _named(run, job):
        got_past = {job.get("step"), job.get("script")} & {*each.get("passed", ())}
        is_other_error = each.get("signature") != job.get("signature") or not each.get("signature")
        passed = each["result"] == "passed" or bool(got_past and is_other_error)
        ran = each.get("checks", {}).get(job.get("signature"), "ran") == "ran"
        green = passed and ran and job.get("step") not in each.get("skipped", ())
        attempts[each.get("attempt", 1)] = green and attempts.get(each.get("attempt", 1), True)
    return [attempt for attempt, green in attempts.items() if green]


def _failed(run: Data) -> list[Data]:
    return [job for job in run.get("jobs", ()) if job["result"] == "failed"]


def _named(run: Data, job: Data) -> list[Data]:
    return [each for each in run.get("jobs", ()) if each["name"] == job["name"]]


def _run_of(key: str, runs: list[Data]) -> Data:
    return next((run for run in runs if str(run["id"]) == key.partition("/")[0]), {})


def _is_telling(log: Data) -> bool:
    if log.get("transient"):
        return True
    return not log.get("vague") and log["kind"] not in ("infrastructure", "other", "none")


def _ignored(names: list[str], evidence: Data) -> bool:
    return any(n == glob or fnmatchcase(n, glob) for n in names for glob in evidence["ignore"])


def _key(run: Data, job: Data) -> str:
    return f"{run['id']}/{job['id']}/{job.get('attempt', 1)}"
