"""The attempt loop: propose a diff, have it reviewed, verify it; on failure, try another kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from redproof.chain.case import Case, failure_of, noted, stop
from redproof.chain.gating import decide_on, self_modification, with_decision
from redproof.chain.uncommitted import Undeliverable, changes_to_keep
from redproof.config import committed_settings
from redproof.diagnose.rates import MAX_PAIRS, Sample, clean_runs_needed, compare
from redproof.git.patches import DoesNotApply, adds_mask, apply_diff, diff_between
from redproof.loop.isolation import Isolation
from redproof.loop.workspace import Workspace
from redproof.memory.progress import Progress
from redproof.model.incident import by_person
from redproof.model.repair import Attempt, Verification
from redproof.model.request import Request
from redproof.repair.checks import mechanical_findings
from redproof.repair.failing_tests import source_of_tests
from redproof.repair.proposers.base import Declined, Failed, Proposer, Task
from redproof.repair.proposers.table import proposers_for
from redproof.repair.review import is_same_mind, review
from redproof.repair.reviewers.table import reviewers_for
from redproof.repair.verify import Side, Unverifiable, Verifier
from redproof.text import count

MAX_ATTEMPTS = 3
_FROM_STORAGE = ("remembered", "fixer", "undo")


def propose_step(case: Case, progress: Progress) -> Progress:
    diagnosis, red = failure_of(progress)
    known = progress.decision and progress.decision.matched
    matched = case.memory.find(known) if known else None
    tried = {*progress.declined, *(attempt.kind for attempt in progress.attempts)}
    proposers = proposers_for(diagnosis, matched, case.settings, case.memory)
    proposer = next((each for each in proposers if each.kind not in tried), None)
    if proposer is None or len(progress.attempts) >= MAX_ATTEMPTS:
        return _give_up(progress)
    case.watcher.trying(f"proposing: {proposer.kind}")
    earlier = tuple(Failed(a.kind, a.patch, a.problems) for a in progress.attempts)
    task = Task(
        diagnosis=diagnosis,
        git=case.private,
        red_tree=red.tree,
        subfolder=red.folder,
        earlier=earlier,
    )
    offered = _offer(proposer, task, progress.attempts)
    if isinstance(offered, Declined):
        return replace(progress, declined=progress.declined | {proposer.kind: offered.reason})
    return with_attempt(case, progress, offered)


def with_attempt(case: Case, progress: Progress, attempt: Attempt) -> Progress:
    case.watcher.found(f"Attempt {len(progress.attempts) + 1}: {attempt.approach}")
    progress = replace(progress, attempts=(*progress.attempts, attempt), verification=None)
    progress = noted(
        replace(progress, step="review"),
        reviewer_model=None,
        reviewer_verdict="ABSENT",
        reviewer_findings=(),
        weaker_control=False,
    )
    return _fail(case, progress, "propose", attempt.problems) if attempt.problems else progress


def review_step(case: Case, progress: Progress) -> Progress:
    diagnosis, red = failure_of(progress)
    patch = progress.attempts[-1].patch
    private = case.private
    tree = apply_diff(private, red.tree, patch)
    if denial := self_modification(case, private, red, tree):
        advice = " Commit the fix apart from that change." if progress.author else ""
        return stop(progress, "fence", f"The fence denies the fix: {denial}.{advice}")
    decision = decide_on(case, progress, patch)
    progress = with_decision(progress, decision)
    # A person's own change is theirs to make, so its radius is only noted.
    if decision.decision != "proceed" and not progress.author:
        if decision.stop_reason == "high-radius":
            return _fail(case, progress, "radius", (decision.reason,))
        return stop(progress, decision.stop_reason or "error", decision.reason)
    if findings := tuple(mechanical_findings(private, red.tree, tree, diagnosis, case.settings)):
        progress = noted(progress, reviewer_verdict="FAIL", reviewer_findings=findings)
        return _fail(case, progress, "review", findings)
    test = source_of_tests(private, red.tree, diagnosis, case.settings)
    return _ask_reviewers(case, progress, test)


def verify_step(case: Case, progress: Progress) -> Progress:
    verified = replace(progress, step="immunise" if progress.author else "deliver")
    shown, patch = case.shown, progress.attempts[-1].patch
    if shown and shown.verification and (shown.red, shown.patch) == (progress.red, patch):
        return replace(verified, verification=shown.verification)
    problem, kept, reason = None, None, None
    red = failure_of(progress)[1]
    with verifier_for(case, progress) as verifier:
        tree = apply_diff(verifier.workspace.git, red.tree, patch)
        try:
            problem = verifier.problem_with(tree)
            if problem is None and not progress.author:
                kept = changes_to_keep(verifier, red, tree, progress.staged)
        except (Unverifiable, Undeliverable) as error:
            problem = str(error)
            reason = "unverified" if isinstance(error, Unverifiable) else "undeliverable"
        found = Verification(
            isolation=verifier.workspace.isolation_used,
            checks=tuple(verifier.checks),
            still_failing=verifier.still_failing,
            in_suite=verifier.in_suite,
            kept=kept,
        )
    progress = noted(replace(progress, verification=found), isolation=found.isolation)
    if problem is None:
        case.watcher.found("Verified: red without the fix, green with it, and the suite no worse.")
        return replace(progress, step=verified.step)
    return (
        stop(progress, reason, problem) if reason else _fail(case, progress, "verify", (problem,))
    )


@contextmanager
def verifier_for(case: Case, progress: Progress) -> Iterator[Verifier]:
    diagnosis = failure_of(progress)[0]
    request = progress.request or Request(command=diagnosis.command)
    request = request.with_own_tools() if diagnosis.own_tools else request
    settings = request.applied_to(case.settings)
    assert case.snapshot
    with Workspace.open(
        case.snapshot,
        diagnosis.command,
        settings,
        also=(diagnosis.loop, settings.verify.suite or diagnosis.command),
        isolation=Isolation.from_settings(settings.verify),
        replay=request.replay,
    ) as workspace:
        yield Verifier(
            workspace,
            diagnosis,
            request.expect,
            case.watcher,
            clean_runs=clean_runs_needed(diagnosis.rate) if diagnosis.rate else 1,
            interleave=_interleave,
            keep=partial(case.memory.save_file, progress.incident.id),
        )


def _interleave(before: Side, after: Side, clean_runs: int) -> tuple[bool, str]:
    rates = compare(
        lambda: Sample.of(before()),
        lambda: Sample.of(after()),
        least_pairs=clean_runs,
        most_pairs=max(MAX_PAIRS, clean_runs),
        to_nothing=True,
    )
    return rates.falls, str(rates)


def _offer(proposer: Proposer, task: Task, earlier: tuple[Attempt, ...]) -> Attempt | Declined:
    proposal = proposer.propose(task)
    if isinstance(proposal, Declined):
        return proposal
    attempt = Attempt(
        kind=proposer.kind, approach=proposal.approach, patch=proposal.diff, model=proposer.model
    )
    try:
        tree = apply_diff(task.git, task.red_tree, proposal.diff)
    except DoesNotApply as error:
        return replace(attempt, problems=(f"The diff does not apply: {error}",))
    if tree == task.red_tree:
        return Declined("its diff changes nothing")
    if adds_mask(proposal.diff) and proposer.kind in _FROM_STORAGE:
        return Declined("its diff would write the mask that stands for a secret in saved files")
    if same := next((each for each in earlier if each.tree == tree), None):
        return Declined(f"its diff is that of the {same.kind} attempt, which failed")
    return replace(attempt, patch=diff_between(task.git, task.red_tree, tree), tree=tree)


def _ask_reviewers(case: Case, progress: Progress, test: str) -> Progress:
    diagnosis, attempt = failure_of(progress)[0], progress.attempts[-1]
    # Uncommitted settings can add a reviewer, and cannot replace the committed one.
    sources = (committed_settings(case.git, "HEAD"), case.settings)
    person = case.person if case.person and case.person.patch == attempt.patch else None
    reviewers = [person] if person else reviewers_for(sources, case.memory)
    case.watcher.trying("reviewing: the diff")
    # The symptom as the loop showed it: the reporter's words may hold their theory of the cause.
    found = review(
        reviewers, symptom=diagnosis.symptom, loop=diagnosis.loop, diff=attempt.patch, test=test
    )
    builder = by_person(progress.author) if progress.author else attempt.model
    progress = noted(
        progress,
        reviewer_model=", ".join(dict.fromkeys(each.name for each in reviewers)) or None,
        reviewer_verdict=found.verdict,
        reviewer_findings=found.findings,
        weaker_control=bool(reviewers) and all(is_same_mind(builder, r.name) for r in reviewers),
    )
    if reviewers:
        case.watcher.found(f"Review: {found.verdict}")
    if found.verdict == "PASS":
        return replace(progress, step="verify")
    if found.verdict == "FAIL":
        return _fail(case, progress, "review", found.findings or ("The reviewer failed it.",))
    if case.attended:  # so that the person is asked only about a fix that works
        progress = verify_step(case, progress)
        if progress.step not in ("deliver", "immunise"):
            return progress
    waiting = f"No verdict, so the fix waits for a person's review. {' '.join(found.findings)}"
    return replace(noted(progress, gated_on=waiting), state="awaiting-review", step="review")


def _fail(case: Case, progress: Progress, step: str, problems: tuple[str, ...]) -> Progress:
    *before, attempt = progress.attempts
    failed = replace(attempt, problems=problems, failed_at=step)
    progress = replace(progress, attempts=(*before, failed), step="propose")
    case.watcher.found(f"It failed: {problems[0]}")
    if progress.author:
        reason = "review" if step == "review" else "unverified"
        return stop(progress, reason, f"The fix was not learnt. {' '.join(problems)}")
    return progress


def _give_up(progress: Progress) -> Progress:
    attempts = progress.attempts
    if attempts and all(attempt.failed_at == "radius" for attempt in attempts):
        return stop(progress, "high-radius", f"On the real diff: {attempts[-1].problems[0]}")
    if not attempts:
        return stop(progress, "attempts", "No kind of attempt had a diff to offer.")
    left = "none is left" if len(attempts) >= MAX_ATTEMPTS else "no other kind has a new diff"
    said = f"{count(len(attempts), 'attempt')} failed, and {left}. The fix is a person's to make."
    return stop(progress, "attempts", said)
