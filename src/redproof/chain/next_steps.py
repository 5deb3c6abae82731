"""The commands that a report ends with. Each can be pasted where redproof was run."""

import shlex

from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import Incident
from redproof.model.request import Request
from redproof.redact import redact
from redproof.report.incident import NextStep


def after_diagnosis(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.status == "green":
        purpose = "If it fails only now and then, wait for a red run:"
        return [(purpose, command_line("diagnose", request, "--tries", "30"))] * (not request.tries)
    if diagnosis.status == "proven":
        saved = "the patch and this report" if diagnosis.patch else "this report"
        return [(f"Record it, and save {saved}:", command_line("heal", request))]
    return _unproven(diagnosis, request)


def after_stop(
    incident: Incident, diagnosis: Diagnosis | None, request: Request, to_root: str
) -> list[NextStep]:
    """`to_root` leads from the user's folder to the top of the repository."""
    if incident.outcome == "breaker-tripped":
        reset = "redproof breaker reset --by \"$(git config user.name)\" --reason 'Repairs checked'"
        return [
            ("See which repairs tripped it:", "redproof breaker status"),
            ("Once you have checked them, let it run again:", reset),
        ]
    if incident.stop_reason == "unreadable-memory":
        return [("See the line, and how to acknowledge it:", "redproof memory check")]
    if diagnosis is None:
        return []
    if diagnosis.status != "proven":
        return _unproven(diagnosis, request)
    if incident.diff and diagnosis.patch and redact(diagnosis.patch) == diagnosis.patch:
        git = "git" if to_root == "." else f"git -C {shlex.quote(to_root)}"
        purpose = "Apply the patch (it undoes part of a change, so check what that was for):"
        return [(purpose, f"{git} apply {shlex.quote(incident.diff)}")]
    return [("Make the change above, then see the loop pass:", diagnosis.loop)]


def _unproven(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.stop_reason == "budget":
        minutes = max(30, round(diagnosis.seconds / 15))
        longer = command_line("diagnose", request, "--budget", str(minutes))
        return [("Give it more time:", longer)]
    if diagnosis.stop_reason == "denied":
        return []
    return [("See the failure for yourself:", diagnosis.loop)]


def command_line(name: str, request: Request, *extra: str) -> str:
    given = {
        "--good": request.good,
        "--good-freeze": request.good_freeze,
        "--expect": request.expect,
        "--tries": request.tries,
        "--timeout": request.timeout_seconds,
    }
    options = [word for flag, value in given.items() if value for word in (flag, str(value))]
    return shlex.join(["redproof", name, *options, *extra, "--", request.command])
