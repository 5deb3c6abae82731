"""What only a person may do to an incident: teach its fix, approve its repair, review a diff."""

import dataclasses
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.chain.attempts import verifier_for, with_attempt
from redproof.chain.case import Case, failure_of, noted, stop
from redproof.chain.cures import is_worth_a_run, recheck
from redproof.chain.handled import Handled
from redproof.chain.lineage import Lineage, lineage_of
from redproof.chain.since import since_stop
from redproof.chain.steps import advance, begin, failed
from redproof.code.reapply import file_diffs
from redproof.errors import BadInput
from redproof.fence import Fence
from redproof.git.command import Git
from redproof.git.patches import apply_diff, diff_between
from redproof.git.trees import tree_of
from redproof.memory.progress import Progress, hold
from redproof.model.journal import JournalEntry, require_person
from redproof.model.repair import Approval, Attempt, RedState
from redproof.model.request import Notice, Watcher
from redproof.repair.persons_fix import readings
from redproof.repair.reviewers.base import Review
from redproof.repair.reviewers.person import PersonReviewer
from redproof.repair.verify import Unverifiable
from redproof.text import one_line


def learn(
    git: Git,
    cwd: Path,
    incident_id: str,
    watcher: Watcher,
    *,
    fix: str | None,
    by: str,
    attended: bool = False,
) -> Handled:
    """Put a person's own fix through review and verification, which makes its cause known.

    Without `fix`, it is the commit that turned the loop green.
    """
    case, by = _open(git, cwd, watcher, attended), _person("teach a fix", by)
    with _alone(case, incident_id) as lineage:
        waiting = lineage.unfinished
        _refuse_settled(lineage, unless="awaiting-review")
        fix = fix or _cure(case, lineage.named)
        commit = git.commit(fix)
        # A record kept by hand does not say what failed; it is what its fix was made on.
        progress = _continuation(case, lineage.named, git.find_commit(f"{commit}^"))
        progress = replace(progress, author=by, step="propose")
        red = failure_of(progress)[1]
        if commit != red.commit and git.succeeds("merge-base", "--is-ancestor", commit, red.commit):
            raise BadInput(
                f"{fix} comes before the failure, which was seen on {red.commit[:10]}.",
                "Commit your fix, and name that commit.",
            )
        patches = _patches_in(case, progress, commit)
        case.memory.decide(
            "learn",
            by=by,
            reason="Offered their own fix.",
            subjects=(incident_id, progress.incident.id),
            details={"fix": commit},
        )
        if waiting:
            said = f"{by} offered another fix in its place, in {progress.incident.id}."
            with hold(case.memory, waiting.incident.id):
                advance(case.where_it_ran(waiting), stop(waiting, "superseded", said))
        with hold(case.memory, progress.incident.id):
            begin(case, progress)
            try:
                progress = _with_own_fix(case, progress, commit, patches)
            except Exception as error:
                progress = failed(progress, error)
            return advance(case, progress)


def approve(
    git: Git,
    cwd: Path,
    incident_id: str,
    watcher: Watcher,
    *,
    by: str,
    reason: str = "",
    accept_radius: bool = False,
    attended: bool = False,
) -> Handled:
    """Let a stopped incident go on to a repair, though its cause is novel."""
    case, by = _open(git, cwd, watcher, attended), _person("approve a repair", by)
    with _alone(case, incident_id) as lineage:
        _refuse_settled(lineage)
        named = lineage.named
        progress = _continuation(case, named, None)
        wide = (attempt.patch for attempt in named.attempts if attempt.failed_at == "radius")
        shown = (failure_of(progress)[0].patch, *wide)
        case.memory.decide(
            "approve",
            by=by,
            reason=reason.strip() or "Approved a repair.",
            subjects=(incident_id, progress.incident.id),
            details={"radius": named.incident.blast_reasoning} if accept_radius else None,
        )
        approval = Approval(by=by, accepted=shown if accept_radius else ())
        with hold(case.memory, progress.incident.id):
            progress = replace(progress, approval=approval, step="classify")
            begin(case, progress)
            return advance(case, progress)


def review(
    git: Git,
    cwd: Path,
    incident_id: str,
    watcher: Watcher,
    *,
    by: str,
    passed: bool,
    reason: str = "",
    shown: Progress | None = None,
) -> Handled:
    """A person's verdict on the diff that is waiting for one.

    `shown` is the chain as this process has just verified it and shown it to them.
    """
    case, by = _open(git, cwd, watcher, shown is not None), _person("review a fix", by)
    with _alone(case, incident_id) as lineage:
        waiting = _awaiting_review(lineage)
        if shown and shown.patch != waiting.patch:
            raise BadInput("Another diff has taken that one's place.", "Run `redproof review`.")
        case = case.where_it_ran(waiting)
        findings = (reason.strip(),) if reason.strip() else ()
        answer = Review("PASS" if passed else "FAIL", findings)
        with hold(case.memory, waiting.incident.id):
            case.memory.decide(
                "review",
                by=by,
                reason=reason.strip() or "Reviewed the diff.",
                subjects=(waiting.incident.id,),
                details={"verdict": answer.verdict, "tree": waiting.attempts[-1].tree or ""},
            )
            person = PersonReviewer(by, waiting.attempts[-1].patch, answer)
            resumed = replace(noted(waiting, gated_on=""), state="running")
            return advance(dataclasses.replace(case, person=person, shown=shown), resumed)


def prepare_review(git: Git, cwd: Path, incident_id: str, watcher: Watcher) -> Handled:
    """Verify the diff that waits, for a person who is at the terminal to give their verdict."""
    require_person("review a fix")
    case = _open(git, cwd, watcher, attended=True)
    with _alone(case, incident_id) as lineage:
        waiting = _awaiting_review(lineage)
        with hold(case.memory, waiting.incident.id):
            resumed = replace(noted(waiting, gated_on=""), state="running")
            return advance(case.where_it_ran(waiting), resumed)


def dismiss(
    git: Git, cwd: Path, incident_id: str, watcher: Watcher, *, by: str, reason: str = ""
) -> JournalEntry:
    """Close an incident and all that continues it. No cause becomes known, and no trip is reset."""
    case, by = Case.open(git, cwd, watcher), _person("dismiss an incident", by)
    with _alone(case, incident_id) as lineage, ExitStack() as held:
        if lineage.named.incident.outcome == "breaker-tripped":
            advice = "See `redproof breaker status`."
            raise BadInput(f"{incident_id} is a halt, which only a reset ends.", advice)
        chain = lineage.unfinished
        if chain and chain.state == "running":
            raise BadInput(f"{incident_id} has a repair in progress.", "Run `redproof resume`.")
        if chain:
            held.enter_context(hold(case.memory, chain.incident.id))
        reason = reason.strip() or "It was meant, or no longer matters."
        decision = case.memory.decide("dismiss", by=by, reason=reason, subjects=lineage.members)
        if chain:
            said = f"{by} dismissed it: {reason}"
            advance(case.where_it_ran(chain), stop(chain, "dismissed", said))
    return decision


def _open(git: Git, cwd: Path, watcher: Watcher, attended: bool) -> Case:
    return dataclasses.replace(Case.open(git, cwd, watcher), attended=attended)


def _awaiting_review(lineage: Lineage) -> Progress:
    if lineage.unfinished is None or lineage.unfinished.state != "awaiting-review":
        name = lineage.named.incident.id
        raise BadInput(f"{name} has no fix waiting for review.", "See `redproof status`.")
    return lineage.unfinished


def _cure(case: Case, named: Progress) -> str:
    if is_worth_a_run(case, named):
        recheck(case, named)
    since = since_stop(case.git, case.memory, named.incident, named)
    if since.commit is None:
        raise BadInput(
            f"No commit was found that cures {named.incident.id}.",
            "Commit your fix, or name its commit with --fix.",
        )
    case.watcher.found(Notice(since.told))
    return since.commit


def _person(action: str, name: str) -> str:
    require_person(action)
    if not name.strip():
        raise BadInput("--by is empty.", "Give your name, as in `--by Ada`.")
    return one_line(name, 100)


@contextmanager
def _alone(case: Case, incident_id: str) -> Iterator[Lineage]:
    """One person at a time works on an incident and all that continues it."""
    original = lineage_of(case.memory, incident_id).original
    with case.memory.lock(f"incident {original}", seconds=1):
        yield lineage_of(case.memory, incident_id)


def _refuse_settled(lineage: Lineage, unless: str = "") -> None:
    name, chain = lineage.named.incident.id, lineage.unfinished
    if chain and chain.state == "awaiting-review" != unless:
        advice = f"Run `redproof review {name}`, with `--pass` or `--fail`."
        raise BadInput(f"{name} has a fix waiting for review.", advice)
    if chain and chain.state != unless:
        doing = f"in cooldown on {chain.branch}" if chain.state == "cooldown" else "in progress"
        raise BadInput(f"{name} has a repair {doing}.", "See `redproof status`.")
    if correction := lineage.withdrawn_by:
        advice = "Run `redproof heal` where it fails, and name the incident that it prints."
        raise BadInput(f"The diagnosis of {name} was withdrawn by {correction}.", advice)
    if fixed := lineage.fixed:
        advice = "If the failure is back, run `redproof heal`."
        raise BadInput(f"{name} is already fixed, as {fixed.id} records.", advice)


def _continuation(case: Case, named: Progress, red_commit: str | None) -> Progress:
    """A new chain on the same failure. `red_commit` serves where nothing says what failed."""
    earlier, diagnosis = named.incident, named.diagnosis
    again = "Run `redproof heal` where it fails, and name the incident that it prints."
    if diagnosis is None or not diagnosis.loop_built:
        raise BadInput(f"{earlier.id} has no red loop, so no fix could be verified.", again)
    red = named.red or _recorded_state(case, named, red_commit)
    if red is None:
        raise BadInput(f"The files that failed in {earlier.id} are not in this clone.", again)
    incident = records.opened(diagnosis.loop, earlier.symptom, continues=earlier.id)
    return Progress(
        incident=records.with_red_state(records.with_diagnosis(incident, diagnosis), red),
        diagnosis=diagnosis,
        request=named.request,
        red=red,
        secret_files=named.secret_files,
        staged=named.staged,
        beside=named.beside,
    )


def _recorded_state(case: Case, named: Progress, otherwise: str | None) -> RedState | None:
    recorded, folder = named.incident.red_commit, posixpath.normpath(named.incident.folder or ".")
    commit = (recorded and case.git.find_commit(recorded)) or otherwise
    if commit is None or folder.startswith(("/", "..")):
        return None
    return RedState(
        commit=commit, tree=tree_of(case.git, commit), folder="" if folder == "." else folder
    )


def _patches_in(case: Case, progress: Progress, commit: str) -> dict[str, str]:
    """What the person's commit may mean as a change to the red state, by the tree it gives."""
    diagnosis, red = failure_of(progress)
    suspects = [diff.path for diff in file_diffs(diagnosis.patch or "") if diff.path]
    with case.holding(red) as held:
        private, red = held.private, held.red
        trees = readings(private, red, commit, suspects, Fence.load(case.git, red.commit).protects)
        return {tree: diff_between(private, red.tree, tree) for tree in trees}


def _with_own_fix(case: Case, progress: Progress, commit: str, patches: dict[str, str]) -> Progress:
    if not patches:
        said = (
            f"The fix was not learnt: {commit[:10]} changes nothing in the state that failed. "
            "Is your fix committed?"
        )
        return stop(progress, "unverified", said)
    trees = list(patches)
    tree = trees[0] if len(trees) == 1 or _cures(case, progress, patches[trees[0]]) else trees[-1]
    approach = f"The fix that {progress.author} made in {commit[:10]}"
    attempt = Attempt(kind="person", approach=approach, patch=patches[tree], tree=tree)
    return with_attempt(case, progress, attempt)


def _cures(case: Case, progress: Progress, patch: str) -> bool:
    with case.holding(failure_of(progress)[1]) as held, verifier_for(held, progress) as verifier:
        tree = apply_diff(verifier.workspace.git, verifier.workspace.red.tree, patch)
        try:
            return verifier.cures(verifier.symptom_on(held.red.tree), tree)
        except Unverifiable:
            return False  # verification will say so
