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
_CITED = re.compile(r"<!-- jobs: ([\d/ ]*) -->")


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
            claim.cited = cited[1].split()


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
    cited = {key for claim in claims for key in claim.cited}
    if evidence["problem"] and not any(c.class_ == "unknown" and not c.cited for c in claims):
        yield "The branch could not be read, and no entry says so."
    for run in {run.get("workflow_id"): run for run in runs}.values():
        failed = [job for job in run.get("jobs", ()) if job["result"] == "failed"]
        names = [run.get("workflow", "")]
        if run["result"] != "failed" or _ignored(names, evidence):
            continue
        last = {job["name"]: job.get("attempt", 1) for job in run.get("jobs", ())}
        failed = [job for job in failed if job.get("attempt", 1) >= last[job["name"]]]
        for job in failed or [{"id": 0, "name": names[0], "attempt": run.get("attempt", 1)}]:
            if _key(run, job) not in cited and not _ignored([job["name"]], evidence):
                yield f"{job['name']} failed in run {run['id']}, and no entry has it."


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
    if claim.class_ == "unknown" or (claim.class_ == "infrastructure" and blamed):
        clear = logs and all(log and _is_telling(log) for log in logs)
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
    """Whether every job of that name passed in some other attempt on the same commit."""
    for other in runs:
        twin = run["commit"] and all(other.get(k) == run.get(k) for k in ("commit", "workflow_id"))
        if other is not run and (same_run or not twin):
            continue
        results: dict[int, set[str]] = {}
        for each in (each for each in other.get("jobs", ()) if each["name"] == job["name"]):
            result = "skipped" if job.get("step") in each.get("skipped", ()) else each["result"]
            results.setdefault(each.get("attempt", 1), set()).add(result)
        if other.get("looked_up") and not other.get("jobs"):
            results[other.get("attempt", 1)] = {other["result"]}
        moment = (run["id"], job.get("attempt", 1)) if later else (0, 0)
        if any(got == {"passed"} and (other["id"], at) > moment for at, got in results.items()):
            return True
    return False


def _is_telling(log: Data) -> bool:
    if log.get("transient"):
        return True
    return not log.get("vague") and log["kind"] not in ("infrastructure", "other", "none")


def _ignored(names: list[str], evidence: Data) -> bool:
    return any(n == glob or fnmatchcase(n, glob) for n in names for glob in evidence["ignore"])


def _key(run: Data, job: Data) -> str:
    return f"{run['id']}/{job['id']}/{job.get('attempt', 1)}"
