"""Run a stopped failure's loop on HEAD and, if it has gone green, find the commit that cured it."""

from redproof.chain.attempts import verifier_for
from redproof.chain.case import Case, failure_of
from redproof.chain.since import holds
from redproof.diagnose.search import boundary
from redproof.errors import RedproofError
from redproof.git.trees import tree_of
from redproof.memory.origins import Recheck, is_our_own, note_recheck, origin_of
from redproof.memory.progress import Progress
from redproof.model.request import Notice
from redproof.repair.verify import Unverifiable


def is_worth_a_run(case: Case, chain: Progress) -> bool:
    """Once for each HEAD that has moved on from the failure, until it is green."""
    if not (chain.red and chain.diagnosis and chain.diagnosis.loop_built):
        return False
    head, last = case.git.find_commit("HEAD"), origin_of(case.memory, chain.incident.id).recheck
    if last and (last.at == head or (last.verdict == "green" and holds(case.git, last.at))):
        return False
    is_later = head != chain.red.commit and holds(case.git, chain.red.commit)
    return is_later and is_our_own(case.memory, chain)


def recheck(case: Case, chain: Progress) -> None:
    """Notes what it finds. It is only advice: `learn` verifies the commit in full."""
    head = case.git.commit("HEAD")
    case.watcher.found(f"Running the loop of {chain.incident.id} on {head[:10]}.")
    try:
        found = _search(case, chain, head)
    except (Unverifiable, RedproofError) as error:
        case.watcher.found(Notice(f"It could not be tried. {error}"))
        found = Recheck(at=head, verdict="other")
    note_recheck(case.memory, chain.incident.id, found)


def _search(case: Case, chain: Progress, head: str) -> Recheck:
    red = failure_of(chain)[1]
    listed = ("--first-parent", "--ancestry-path", "--reverse", f"{red.commit}..{head}")
    commits = [red.commit, *(case.git.text("rev-list", *listed).split() or [head])]
    with case.holding(red) as held, verifier_for(held, chain) as verifier:
        symptom = verifier.symptom_on(held.red.tree)

        def verdict(at: int) -> str:
            return verifier.verdict_on(symptom, tree_of(held.private, commits[at]), commits[at])

        if (now := verdict(-1)) != "green":
            return Recheck(at=head, verdict=now)
        if red.dirty and verdict(0) == "green":  # the failure was never committed
            return Recheck(at=head, verdict="green")
        _, first = boundary([1.0] * (len(commits) - 1), lambda at: verdict(at) == "green")
    return Recheck(at=head, verdict="green", cured_by=commits[first])
