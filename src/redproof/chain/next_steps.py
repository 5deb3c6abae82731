"""The commands that a report ends with. Each can be pasted where redproof was run."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.chain.since import UNKNOWN, Since
from redproof.memory.progress import Progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import Incident
from redproof.model.replay import Logged
from redproof.model.request import Request
from redproof.redact import redact
from redproof.report.incident import NextStep

# Where nobody is at a terminal, a decision must name its person.
BY_ME = '--by "$(git config user.name || whoami)"'
BY_AUTHOR = '--by "$(git log -1 --format=%an)"'

RESET_THE_BREAKER = (
    ("See which repairs tripped it:", "redproof breaker status"),
    (
        "Once you have checked them, let it run again:",
        f"redproof breaker reset {BY_ME} --reason 'Repairs checked'",
    ),
)
CHECK_THE_MEMORY = (("See the line, and how to acknowledge it:", "redproof memory check"),)

_CLOSED = ("duplicate", "superseded", "dismissed")
_TO_BEGIN_AGAIN = {
    "crash": "Start again:",
    "undeliverable": "Once you have done that, start again:",
    "new-failure": "See how it stands now:",
}


@dataclass(frozen=True)
class Here:
    """Where the reader is."""

    root: Path
    cwd: Path

    def git(self, *words: str) -> str:
        """git, at the top of the repository: below it, `git apply` skips files in silence."""
        top = os.path.relpath(self.root.resolve(), self.cwd.resolve())
        return shlex.join(["git", *([] if top == "." else ["-C", top]), *words])

    def at_the_loop(self, progress: Progress, line: str) -> str:
        folder = self.root / progress.red.folder if progress.red else self.cwd
        way = os.path.relpath(folder.resolve(), self.cwd.resolve())
        return line if way == "." else f"(cd {shlex.quote(way)} && {line})"


def after_diagnosis(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.status == "green":
        purpose = "If it fails only now and then, wait for a red run:"
        again = command_line("diagnose", replace(request, tries=30))
        return [(purpose, again)] * (not request.tries)
    if diagnosis.status == "proven":
        if not diagnosis.patch:
            return [("Record it, and save this report:", command_line("heal", request))]
        return [
            ("Apply the patch to your files:", command_line("diagnose --apply", request)),
            ("Or record it, to have it repaired on a side branch:", command_line("heal", request)),
        ]
    return _unproven(diagnosis, request)


def after_chain(progress: Progress, here: Here, since: Since = UNKNOWN) -> list[NextStep]:
    incident, diagnosis = progress.incident, progress.diagnosis
    if progress.state == "awaiting-review":
        review = f"redproof review {shlex.quote(incident.id)}"
        then = "learnt" if progress.author else "put on a side branch"
        return [
            (f"If the diff is right, have it verified and {then}:", f"{review} --pass {BY_ME}"),
            ("If it is not:", f"{review} --fail {BY_ME}"),
        ]
    if progress.branch and incident.stop_reason is None:
        return _delivered(progress, progress.branch, here)
    if incident.outcome == "breaker-tripped":
        return list(RESET_THE_BREAKER)
    if incident.stop_reason == "unreadable-memory":
        return list(CHECK_THE_MEMORY)
    if incident.outcome == "fixed" or incident.stop_reason in _CLOSED:
        return []
    if since.is_over:
        return _teach_the_cure(incident, since)
    request = progress.request or Request(command=incident.loop)
    again = here.at_the_loop(progress, command_line("heal", request))
    if incident.stop_reason in _TO_BEGIN_AGAIN and not progress.author:
        return [(_TO_BEGIN_AGAIN[incident.stop_reason], again)]
    if diagnosis is None:
        return []
    if not since.patch_applies:
        return [("It is still red, and the patch no longer applies. Diagnose it again:", again)]
    if diagnosis.status != "proven":
        steps = _unproven(diagnosis, request)
        return [(purpose, here.at_the_loop(progress, line)) for purpose, line in steps]
    return _repair_it(progress, diagnosis, here)


def after_record(incident: Incident, since: Since) -> list[NextStep]:
    """For a stop of which this clone has only the record."""
    if not _can_be_named(incident):
        return []
    if not incident.loop:  # without one, no fix can be verified
        return [("Read the record:", shlex.join(["redproof", "memory", "show", incident.id]))]
    if since.is_over:
        return _teach_the_cure(incident, since)
    return [("Commit a fix, then teach it to redproof:", _learn_head(incident))]


def dismissal(incident: Incident) -> list[NextStep]:
    line = f"redproof dismiss {shlex.quote(incident.id)} {BY_ME}"
    return [("If it was meant, or no longer matters:", line)] * _can_be_named(incident)


def merging(branch: str) -> NextStep:
    return "If you agree with the fix, merge it:", shlex.join(["git", "merge", "--no-edit", branch])


def _can_be_named(incident: Incident) -> bool:
    return bool(incident.id) and not incident.id.startswith("-")


def _learn_head(incident: Incident) -> str:
    return f"redproof learn {shlex.quote(incident.id)} --fix HEAD {BY_AUTHOR}"


def _teach_the_cure(incident: Incident, since: Since) -> list[NextStep]:
    if since.commit is None:
        return []
    purpose = "Teach that fix" if since.state == "green" else "If that cured it, teach it"
    line = f"redproof learn {shlex.quote(incident.id)} --fix {since.commit[:12]} {BY_ME}"
    return [(f"{purpose} to redproof:", line)]


def _delivered(progress: Progress, branch: str, here: Here) -> list[NextStep]:
    kept = progress.verification and progress.verification.kept
    if kept or (kept is None and progress.red and progress.red.dirty):
        purpose = "The branch also holds your uncommitted changes. To take the fix alone:"
        # From the branch: the saved patch may have a secret masked.
        fix = here.git("diff-tree", "--patch", "--binary", f"{branch}~", branch)
        take = (purpose, f"{fix} |\n{here.git('apply')}")
    elif here.cwd.resolve().is_relative_to(here.root.resolve()):
        take = merging(branch)
    else:  # it ran in another worktree, whose branch the fix is for
        take = (merging(branch)[0], here.git("merge", "--no-edit", branch))
    finish = ("After the cooldown, this or any `heal` records it as fixed:", "redproof status")
    return [take, finish] if progress.state == "cooldown" else [take]


def _repair_it(progress: Progress, diagnosis: Diagnosis, here: Here) -> list[NextStep]:
    """The shortest way first, unless verification is sure to refuse the patch."""
    incident, by_hand = progress.incident, _fix_it(progress, diagnosis, here)
    if incident.stop_reason not in ("novel", "high-radius") or not progress.patch:
        return by_hand
    # A constraint cures nothing until it is installed from, which verification may not do.
    is_doubtful = diagnosis.patch_breaks or diagnosis.family == "dependency"
    if is_doubtful and progress.patch == diagnosis.patch:
        return by_hand
    is_wide = incident.blast_radius == "high"
    purpose = "Have it verified and put on a side branch" + ", accepting its blast radius" * is_wide
    approve = f"redproof approve {shlex.quote(incident.id)} {BY_ME}" + " --accept-radius" * is_wide
    (first, line), *rest = by_hand
    return [(f"{purpose}:", approve), (f"Or {first[0].lower()}{first[1:]}", line), *rest]


def _fix_it(progress: Progress, diagnosis: Diagnosis, here: Here) -> list[NextStep]:
    incident, patch, learn = progress.incident, progress.patch, _learn_head(progress.incident)
    teach = ("Then teach redproof your fix, so that it knows this cause next time:", learn)
    if progress.author:
        return [("Put that right, commit, and teach it again:", learn)]
    breaks_tests = diagnosis.patch_breaks and patch == diagnosis.patch
    if breaks_tests or (progress.attempts and not progress.fix):
        return [("Commit a fix of your own, then teach it to redproof:", learn)]
    # As for a cause inside a submodule, where the patch cannot simply be committed here.
    is_advised = (
        diagnosis.family in ("code", "dependency")
        and diagnosis.suggestion
        and diagnosis.patch == patch
    )
    if is_advised or not (incident.diff and patch and redact(patch) == patch):
        make = "Make and commit the change above, and see the loop pass:"
        see = (make, here.at_the_loop(progress, diagnosis.loop))
        return [see] if _is_denied(progress) else [see, teach]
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


def _is_denied(progress: Progress) -> bool:
    return progress.incident.stop_reason in ("fence", "denied")


def _unproven(diagnosis: Diagnosis, request: Request) -> list[NextStep]:
    if diagnosis.stop_reason == "budget":
        minutes = max(30, round(diagnosis.seconds / 15))
        longer = command_line("diagnose", replace(request, budget_minutes=minutes))
        return [("Go on, with more time:", longer)]
    # A replay's loop is for the job's commit, and for a shell that is set up as its runner's.
    if diagnosis.stop_reason == "denied" or request.replay:
        return []
    return [("See the failure for yourself:", diagnosis.loop)]


def command_line(name: str, request: Request) -> str:
    given = {
        "--good": request.good,
        "--good-freeze": request.good_freeze,
        "--base": request.base,
        "--expect": request.expect,
        "--tries": request.tries,
        "--budget": request.budget_minutes and f"{request.budget_minutes:g}",
        "--timeout": request.timeout_seconds and f"{request.timeout_seconds:g}",
        "--jobs": request.jobs,
    }
    logged = request.logged or Logged(options=("--",))
    wanted = {flag: str(value) for flag, value in given.items() if value}
    options = [word for each in wanted.items() if each not in logged.implied for word in each]
    # Whoever reads this line has agreed to what it runs.
    last = request.command if logged.options[-1] == "--" else "--yes"
    return shlex.join(["redproof", *name.split(), *options, *logged.options, last])
