"""A stored replay, planned again from its workflow file.

Whoever can push to the state branch can alter a stored command, so the sweeper runs none.
"""

from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from redproof.config import Settings
from redproof.errors import RedproofError
from redproof.fence import Fence
from redproof.forge.base import matrix_of
from redproof.forge.workflows.files import at_commit
from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis
from redproof.model.replay import Replay
from redproof.model.request import Request
from redproof.replay.job import Planned, definitions, with_plan
from redproof.replay.plan import plan
from redproof.replay.ran import flattened
from redproof.replay.runner import contexts_of


def is_allowed(job: str, settings: Settings) -> bool:
    """Whether the owner lets the sweeper replay it."""
    names = (job, matrix_of(job))
    return any(fnmatchcase(name, glob) for glob in settings.sweep.replay for name in names)


def swept_request(
    git: Git, settings: Settings, stored: Request | None, diagnosis: Diagnosis
) -> Request | None:
    """What the sweeper may run for a chain of its own. None if there is nothing."""
    plain = Request(command=settings.sweep.command or "", withhold_tokens=True, swept=True)
    if not (stored and (replay := stored.replay)):
        return plain if plain.command else None
    if not ((origin := replay.origin) and is_allowed(replay.job, settings)):
        return None
    with suppress(RedproofError, IndexError):
        commit = git.commit(origin.commit)
        read, fence = partial(git.read, commit), Fence.load(git, commit)
        workflow = at_commit(git, commit, origin.forge, origin.path, contexts_of(origin.github))
        job = (definitions(workflow, replay.job) if workflow else [])[origin.cell]
        every = flattened(job.steps, read, job.contexts)
        ran = [every[at] for at in origin.steps]
        found = Planned(job, ran, plan(ran, job, fence, read, one_shell=origin.forge == "gitlab"))
        request = with_plan(
            replace(plain, replay=Replay(job=replay.job)), found, origin, git.root, replay.tools
        )
        return request.with_own_tools() if diagnosis.own_tools else request
    return None
