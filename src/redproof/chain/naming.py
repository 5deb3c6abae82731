"""Which incident a person means, by a whole id, a part of one, or none."""

import re
from itertools import chain
from pathlib import PurePosixPath

from redproof.chain.breaker import breaker_status
from redproof.chain.history import read_history
from redproof.chain.lineage import lineage_of
from redproof.chain.waiting import Kind, waiting
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.moment import utc_now
from redproof.text import one_line

MIN_LENGTH = 3
MAX_LISTED = 5

_OURS = re.compile(r"INC-\d{8}T\d{6}Z-([0-9a-f]{8})")


def short_id(incident_id: str) -> str:
    return found[1] if (found := _OURS.fullmatch(incident_id)) else incident_id


def ids_like(memory: Memory, given: str) -> list[str]:
    """That very id; or those that start with it, or whose random suffix does."""
    found, wanted = [], given.strip().casefold()
    saved = (PurePosixPath(name).stem for name in memory.list_state("chains"))
    for name in chain((incident.id for incident in memory.incidents()), saved):
        if name and name == given:
            return [name]
        forms = (name.casefold(), name.casefold().removeprefix("inc-"), short_id(name))
        if len(wanted) >= MIN_LENGTH and any(form.startswith(wanted) for form in forms):
            found.append(name)
    return sorted(set(found))


def incident_meant(git: Git, given: str | None, kinds: list[Kind], purpose: str) -> str:
    """`kinds` are the tasks that the command could settle, and `purpose` completes "waits ..."."""
    memory = Memory.open(git)
    like = None if given is None else ids_like(memory, given)
    if like == []:
        raise BadInput(
            f"There is no incident {one_line(given or '', 80)!r}.", "See `redproof status`."
        )
    if like and len(like) == 1:
        return like[0]
    tasks = waiting(git, read_history(memory).items, breaker_status(memory), utc_now())
    fitting = {t.item.incident.id: t.about for t in tasks if t.item and t.kind in kinds}
    fitting = {name: about for name, about in fitting.items() if name and name in (like or [name])}
    if len(fitting) == 1:
        return next(iter(fitting))
    if (
        like
        and len(like) <= MAX_LISTED
        and len({lineage_of(memory, n).original for n in like}) == 1
    ):
        return like[-1]
    choices = fitting or dict.fromkeys(like or (), "")
    if not choices:
        raise BadInput(f"No incident waits {purpose}.", "See `redproof status`, or give an id.")
    listed = [f"  {short_id(name)}  {one_line(about, 100)}" for name, about in choices.items()]
    problem = f"{given!r} fits several incidents." if like else f"Several incidents wait {purpose}."
    raise BadInput(problem, "\n".join(["Name one of them:", *map(str.rstrip, listed[:MAX_LISTED])]))
