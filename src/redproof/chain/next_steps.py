"""The commands that a report ends with. Each can be pasted where redproof was run."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from redproof.memory.progress import Progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.request import Request
from redproof.redact import redact
from redproof.report.incident import NextStep

_ME = '"$(git config user.name || whoami)"'
_AUTHOR = '"$(git log -1 --format=%an)"'


def after_diagnosis(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.status == "green":
        purpose = "If it fails only now and then, wait for a red run:"
        return [(purpose, command_line("diagnose", request, "--tries", "30"))] * (not request.tries)
    if diagnosis.status == "proven":
        saved = "the patch and this report" if diagnosis.patch else "this report"
        return [(f"Record it, and save {saved}:", command_line("heal", request))]
    return _unproven(diagnosis, request)


def after_chain(progress: Progress, root: Path, cwd: Path) -> list[NextStep]:
    incident, diagnosis = progress.incident, progress.diagnosis
    here = _Here(root, cwd, root / (progress.red.folder if progress.red else cwd))
    if progress.state == "awaiting-review":
        review = f"redproof review {shlex.quote(incident.id)}"
        then = "learnt" if progress.author else "put on a side branch"
        return [
            (
                f"If the diff above is right, have it verified and {then}:",
                f"{review} --pass --by {_ME}",
            ),
            ("If it is not:", f"{review} --fail --by {_ME}"),
        ]
    if progress.branch and incident.stop_reason is None:
        return _delivered(progress, progress.branch, here)
    if incident.outcome == "fixed":
        return []
    if incident.outcome == "breaker-tripped":
        reset = f"redproof breaker reset --by {_ME} --reason 'Repairs checked'"
        return [
            ("See which repairs tripped it:", "redproof breaker status"),
            ("Once you have checked them, let it run again:", reset),
        ]
    if incident.stop_reason == "unreadable-memory":
        return [("See the line, and how to acknowledge it:", "redproof memory check")]
    request = progress.request or Request(command=incident.loop)
    if incident.stop_reason == "crash" and not progress.author:
        return [("Start again:", here.in_folder(command_line("heal", request)))]
    if diagnosis is None or incident.stop_reason in ("duplicate", "superseded"):
        return []
    if diagnosis.status != "proven":
        return [(purpose, here.in_folder(line)) for purpose, line in _unproven(diagnosis, request)]
    return [*_fix_it(progress, diagnosis, here), *_approve_it(progress)]


@dataclass(frozen=True)
class _Here:
    root: Path
    cwd: Path
    folder: Path  # where the loop runs

    def git(self, *words: str) -> str:
        """git, at the top of the repository: below it, `git apply` skips files in silence."""
        top = os.path.relpath(self.root.resolve(), self.cwd.resolve())
        return shlex.join(["git", *([] if top == "." else ["-C", top]), *words])

    def in_folder(self, line: str) -> str:
        way = os.path.relpath(self.folder.resolve(), self.cwd.resolve())
        return line if way == "." else f"(cd {shlex.quote(way)} && {line})"


def _delivered(progress: Progress, branch: str, here: _Here) -> list[NextStep]:
    if progress.red and progress.red.dirty:
        purpose = "The branch also holds your uncommitted changes. To take the fix alone:"
        # From the branch: the saved patch may have a secret masked.
        fix = here.git("diff-tree", "--patch", "--binary", f"{branch}~", branch)
        take = (purpose, f"{fix} |\n{here.git('apply')}")
    else:
        take = ("If you agree with the fix, merge it:", f"git merge --no-edit {branch}")
    finish = ("Once the cooldown is over, record it as fixed:", "redproof resume")
    return [take, finish] if progress.state == "cooldown" else [take]


def _fix_it(progress: Progress, diagnosis: Diagnosis, here: _Here) -> list[NextStep]:
    incident, patch = progress.incident, progress.patch
    learn = f"redproof learn {shlex.quote(incident.id)} --fix HEAD --by {_AUTHOR}"
    teach = ("Then teach redproof your fix, so that it knows this cause next time:", learn)
    if progress.author:
        return [("Put that right, commit, and teach it again:", learn)]
    if progress.attempts and not progress.fix:
        return [("Commit a fix of your own, then teach it to redproof:", learn)]
    # As for a cause inside a submodule, where the patch cannot simply be committed here.
    is_advised = diagnosis.family == "code" and diagnosis.suggestion and diagnosis.patch == patch
    if is_advised or not (incident.diff and patch and redact(patch) == patch):
        make = "Make and commit the change above, and see the loop pass:"
        return [(make, here.in_folder(diagnosis.loop)), teach][: 1 if _is_denied(progress) else 2]
    undoes = diagnosis.patch == patch and diagnosis.mechanism == "code"
    caution = " (it undoes part of a change, so check what that was for)" if undoes else ""
    message = ("--quiet", "--message", f"Fix {incident.id}")
    if progress.red and progress.red.dirty:
        purpose = f"Apply the patch{caution}, and commit it with your other changes:"
        lines = [("apply", incident.diff), ("commit", "--all", "--allow-empty", *message)]
    else:
        purpose = f"Apply the patch{caution}, and commit it:"
        lines = [("apply", "--index", incident.diff), ("commit", *message)]
    apply = (purpose, " &&\n".join(here.git(*words) for words in lines))
    return [apply] if _is_denied(progress) else [apply, teach]


def _approve_it(progress: Progress) -> list[NextStep]:
    incident = progress.incident
    if incident.stop_reason not in ("novel", "high-radius") or not progress.patch:
        return []
    approve = f"redproof approve {shlex.quote(incident.id)} --by {_ME}"
    purpose = "Or let redproof repair it on a side branch"
    if incident.blast_radius == "high":
        return [(f"{purpose}, accepting the blast radius above:", f"{approve} --accept-radius")]
    return [(f"{purpose}:", approve)]


def _is_denied(progress: Progress) -> bool:
    return progress.incident.stop_reason in ("fence", "denied")


def _unproven(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.stop_reason == "budget":
        minutes = max(30, round(diagnosis.seconds / 15))
        longer = command_line("diagnose", request, "--budget", str(minutes))
        return [("Go on, with more time:", longer)]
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
