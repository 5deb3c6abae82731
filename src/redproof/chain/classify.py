"""Gather the facts for the gate. Nothing is written in the working tree."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from redproof.chain.breaker import breaker_status, note_remediations
from redproof.code.files import ProjectFiles
from redproof.code.impact import Survey, find_impact
from redproof.code.patch import Unusable, apply_patch
from redproof.code.paths import tests_among
from redproof.config import Settings, committed_settings
from redproof.fence import Fence
from redproof.gate.decide import Facts, decide, failed
from redproof.gate.known import bearing_on
from redproof.gate.radius import judge_radius, unassessed
from redproof.gate.surfaces import PIPELINE
from redproof.git.command import Git
from redproof.memory.remote import Unreachable
from redproof.memory.search import similar
from redproof.memory.state_branch import preview
from redproof.memory.store import INCIDENTS, Memory
from redproof.model.gate import Decision, Radius, Similar
from redproof.model.repair import Waiver
from redproof.redact import redact, redact_fields
from redproof.text import one_line


def classify(
    git: Git,
    memory: Memory,
    *,
    cause: str | None,
    cause_key: str | None = None,
    proven: bool,
    rejected: Sequence[str] = (),
    patch: str | None,
    reasoning: str = "",
    radius: Radius | None = None,
    waiver: Waiver | None = None,
) -> Decision:
    """Decide on a cause and its patch, a unified diff against the working tree.

    For a patch against some other state, give the `radius` that was assessed there.
    """
    tripped = False
    try:
        breaker = breaker_status(memory)
        tripped = breaker.tripped
        if tripped:  # a trip that only this has seen must outlast time and a stash, too
            note_remediations(memory)
        # Only committed settings may group files or call them tests: both can lower the radius.
        fence, settings = Fence.load(git, "HEAD"), committed_settings(git, "HEAD")
        stored = redact(cause or "")  # records are redacted, so compare like with like
        alike = similar(memory.incidents(), stored, 5)
        facts = Facts(
            breaker_tripped=tripped,
            remediations=breaker.count,
            unreadable=tuple(
                f"line {u.line} of {INCIDENTS} {u.problem}" for u in memory.unreadable()
            ),
            cause=stored,
            cause_key=cause_key,
            proven=proven,
            rejected=tuple(map(redact, rejected)),
            incidents=bearing_on(memory.incidents(), stored, cause_key),
            similar=tuple(Similar(found.id, one_line(found.cause, 300)) for found in alike),
            radius=radius or assess_radius(git.root, patch, fence, settings),
            reasoning=reasoning,
            waiver=waiver,
        )
        decision = decide(facts)
    except BaseException as error:
        # A panic in the parser's native code is not an Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        decision = failed(one_line(str(error) or type(error).__name__, 500), tripped)
    return msgspec.convert(redact_fields(msgspec.to_builtins(decision)), Decision)


def assess_radius(
    root: Path, patch: str | None, fence: Fence, settings: Settings, original: Path | None = None
) -> Radius:
    """The blast radius of a diff against the git working tree at `root`.

    If that is a checkout, `original` is the user's tree, whose ignored files may hold callers.
    """
    if patch is None:
        return unassessed("there is no patch to assess")
    try:
        applied = apply_patch(root, patch)
    except Unusable as problem:
        return unassessed(f"the patch {problem}")
    # As a file was before the patch, which could otherwise dress it up as a test.
    sides = {change.path: change.old or change.new for change in applied.changes}
    files = ProjectFiles(root, original)
    is_test = tests_among(lambda path: sides.get(path) or files.read(path), settings.loop.tests)
    survey = Survey(
        groups=settings.gate.modules,
        is_test=is_test,
        runs=lambda path: bool(PIPELINE.path and PIPELINE.path.search(path)),
        follow_uses=bool(fence.hosts or fence.databases or fence.spending),
    )
    return judge_radius(applied, find_impact(files, applied, survey), fence, is_test)


def ask_gate(
    git: Git,
    *,
    cause: str,
    cause_key: str | None,
    proven: bool,
    patch: str | None,
    reasoning: str = "",
) -> Decision:
    """Writes nothing in the working tree, so it reads the state branch without pulling it."""
    memory = Memory.open(git)
    decide = partial(
        classify,
        git,
        cause=cause,
        cause_key=cause_key,
        proven=proven,
        patch=patch,
        reasoning=reasoning,
    )
    try:
        with preview(memory) as latest:
            return decide(latest)
    except Unreachable as error:
        decision = decide(memory)
        if decision.decision != "proceed":
            return decision
        reason = f"The breaker may have tripped on another runner. {error}"
        return replace(decision, decision="stop", stop_reason="error", reason=reason)
