"""Put a chain's cause and patch to the gate: the proven patch first, then every real diff."""

import posixpath
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.chain.case import Case, failure_of, stop
from redproof.chain.classify import assess_radius, classify
from redproof.config import committed_settings
from redproof.fence import Fence
from redproof.git.command import Git
from redproof.git.trees import changed_entries
from redproof.loop.checkout import Checkout
from redproof.memory.progress import Progress
from redproof.model.gate import Decision, Radius
from redproof.model.repair import RedState, Waiver
from redproof.shell import commands


def classify_step(case: Case, progress: Progress) -> Progress:
    decision = decide_on(case, progress, failure_of(progress)[0].patch)
    progress = with_decision(progress, decision)
    if decision.decision != "proceed":
        return stop(progress, decision.stop_reason or "error", decision.reason)
    case.watcher.found(decision.reason)
    return replace(progress, step="propose")


def decide_on(case: Case, progress: Progress, patch: str | None) -> Decision:
    """The gate's decision on a patch against the red state, however the user's tree has moved."""
    red, approval = failure_of(progress)[1], progress.approval
    fence, settings = Fence.load(case.git, red.commit), committed_settings(case.git, red.commit)
    root = _check_out(case.private, red)
    assess = partial(assess_radius, root, fence=fence, settings=settings, original=case.git.root)
    radius = assess(patch)
    # A diff that could not be assessed has no radius that a person could have accepted.
    accepted = approval.accepted if approval and (radius.files or patch is None) else ()
    shown = [radius if p == patch else assess(p) for p in accepted]
    return _classify(
        case, progress, radius, Waiver(approval.by, tuple(shown)) if approval else None
    )


def with_decision(progress: Progress, decision: Decision) -> Progress:
    incident = records.with_decision(progress.incident, decision)
    return replace(progress, incident=incident, decision=decision)


def self_modification(case: Case, private: Git, red: RedState, tree: str) -> str | None:
    """How a fix would change what judges it. Read from the trees, so no diff can disguise it."""
    fence, review = Fence.load(case.git, red.commit), case.settings.review.command or ""
    words = [w for each in commands(review) for w in each] if isinstance(review, str) else review
    for change in changed_entries(private, red.tree, tree):
        path = change.new_path
        if fence.protects(path):
            return f"{path} is on the self-modification list"
        if path.lower().partition("/")[0] == ".harness":
            return f"{path} is part of redproof's memory"
        if any(posixpath.normpath(word) in (path, str(case.git.root / path)) for word in words):
            return f"{path} is the reviewer"
    edited = committed_settings(private, tree) != committed_settings(private, red.tree)
    return "it changes redproof's settings" if edited else None


def _classify(case: Case, progress: Progress, radius: Radius, waiver: Waiver | None) -> Decision:
    diagnosis = failure_of(progress)[0]
    return classify(
        case.git,
        case.memory,
        cause=diagnosis.cause,
        cause_key=diagnosis.cause_key,
        proven=diagnosis.status == "proven",
        rejected=diagnosis.rejected,
        patch=diagnosis.patch,
        radius=radius,
        waiver=waiver,
    )


def _check_out(private: Git, red: RedState) -> Path:
    """Beside the private repository, and removed with it."""
    folder = private.root.parent
    checkout = Checkout(private, folder / "red", folder / "red-index")
    checkout.switch(red.tree, red.commit)
    return checkout.root
