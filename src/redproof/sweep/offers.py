"""Offer a delivered fix as a pull request: one for a cause, and none that nobody needs."""

from msgspec.structs import replace

from redproof.chain.case import Case, failure_of
from redproof.errors import BadInput, RedproofError
from redproof.forge.base import Forge, RateLimited
from redproof.git.patches import apply_diff
from redproof.memory import remote
from redproof.memory.progress import Progress
from redproof.model.sweep import Offer
from redproof.repair.deliver import OWN_BRANCH, deliver, has_branch
from redproof.replay.again import swept_request
from redproof.report.document import Paragraph
from redproof.report.incident import incident_parts
from redproof.report.markdown import markdown
from redproof.sweep.investigate import explains
from redproof.sweep.own_loop import failure_on
from redproof.sweep.readings import storable
from redproof.sweep.session import Session

NO_CI = (
    "The token that opened this pull request does not start CI on it. To run the checks, approve "
    "them there, or close and reopen it; or give the sweeper an app's or a person's token."
)


def offer(session: Session, chain: Progress) -> None:
    """Safe to run again after a crash at any point, on any machine."""
    assert chain.branch
    name, offers = chain.incident.id, session.watch().offers
    start = offers.get(name) or Offer(cause=chain.incident.cause_key or name, branch=chain.branch)
    try:
        if (settled := _offered(session, chain, start, list(offers.values()))) is None:
            return
        result = replace(settled, settled=True)
    except RedproofError as error:
        said = storable(f"The fix of {name} is not offered yet. {error}", 600)
        session.problems.append(said)
        result = replace(start, note=said, tries=start.tries + 1)
        session.retry_at = error.retry_at if isinstance(error, RateLimited) else session.retry_at
    session.change(lambda _, watch: watch.offers.update({name: result}))


def _offered(session: Session, chain: Progress, start: Offer, others: list[Offer]) -> Offer | None:
    """None if it is left to the stage `record`."""
    forge, base = session.forge, session.branch
    if session.stage == "prove":
        return _overtaken(session, chain, start)
    if not OWN_BRANCH.fullmatch(start.branch):  # the state may come from a job that ran the code
        return replace(start, note="The fix names a branch that is not redproof's.")
    if forge and (own := forge.find_pull_request(start.branch, base)):
        return replace(start, url=own.url, note="" if forge.starts_ci() else NO_CI)
    # Also one that has no address: its pull request may exist, and only the answer be lost.
    for other in (each for each in others if each.cause == start.cause and each != start):
        pull = forge.find_pull_request(other.branch, base) if forge else None
        if pull and pull.state == "open":
            return replace(start, url=pull.url, note="This cause has an open pull request already.")
    if session.stage is None and (overtaken := _overtaken(session, chain, start)):
        return overtaken
    _publish(session, chain, start.branch)
    if forge is None:
        session.actions.append(f"Delivered the fix of {chain.incident.id} on {start.branch}.")
        return replace(start, note=f"The fix is on the branch {start.branch}.")
    return _open(session, forge, chain, start)


def _overtaken(session: Session, chain: Progress, start: Offer) -> Offer | None:
    git, base, red = session.git, session.branch, failure_of(chain)[1]
    tip = remote.fetch_tip(git, base) or git.find_commit(f"refs/heads/{base}")
    if tip and tip != red.commit and (now := _changed_on(session, tip, chain)):
        said = f"{base} has moved on to {tip[:10]}, where the loop {now}, so no fix is offered."
        return replace(start, note=said)
    return None


def _changed_on(session: Session, tip: str, chain: Progress) -> str:
    diagnosis = failure_of(chain)[0]
    if not (request := swept_request(session.git, session.settings, chain.request, diagnosis)):
        return "cannot be run"
    if (reading := failure_on(session.git, tip, request, session.settings)) is None:
        return "passes"
    is_whole = reading.complete and any(failure.test for failure in reading.failures)
    return "fails in another way" if is_whole and not explains(diagnosis, reading) else ""


def _publish(session: Session, chain: Progress, branch: str) -> None:
    git = session.git
    if remote.fetch_tip(git, branch):
        return
    if not has_branch(git, branch):  # it was made on a machine that is gone
        red, fix = failure_of(chain)[1], chain.attempts[-1]
        with Case.open(git, git.root, session.watcher).holding(red) as case:
            tree = apply_diff(case.private, red.tree, fix.patch)
            if tree != fix.tree:
                raise BadInput(
                    "The stored patch is not the verified one: a secret in it was masked."
                )
            deliver(git, case.private, red, tree, chain.incident, branch)
    if name := remote.remote_name(git):
        remote.push(git, name, git.commit(f"refs/heads/{branch}"), branch)
    elif session.forge:
        raise BadInput("This clone has no remote to push the fix to.", "Add one as `origin`.")


def _open(session: Session, forge: Forge, chain: Progress, start: Offer) -> Offer:
    note = "" if forge.starts_ci() else NO_CI
    story = (chain.incident, chain.diagnosis, chain.decision, ())
    opening = f"A known cause came back on {session.branch}. " * (not chain.approval)
    opening += f"This fix was reviewed and verified, and only a person merges it. {note}"
    body = markdown([Paragraph(opening), *incident_parts(*story, whole=True, progress=chain)])
    title = f"Repair {storable(chain.incident.symptom, 100)}"
    pull = forge.open_pull_request(start.branch, session.branch, title, body)
    session.actions.append(f"Opened pull request {pull.number} for {chain.incident.id}.")
    return replace(start, url=pull.url, note=note)
