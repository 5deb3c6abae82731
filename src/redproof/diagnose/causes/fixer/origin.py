"""The commit that brought a finding. Blame only suggests it: the rule may be the newer one."""

from collections.abc import Sequence

from redproof.diagnose.causes.code.blame import origins
from redproof.diagnose.causes.code.hints import Hints
from redproof.diagnose.causes.code.history import History
from redproof.diagnose.causes.code.timeline import Revision, main_line
from redproof.diagnose.inquiry import Inquiry

MAX_SUSPECTS = 2


def origin(inquiry: Inquiry, cured: str, paths: Sequence[str]) -> Revision | None:
    """A revision that is red while the one before it is green."""
    workspace = inquiry.experiments.workspace
    line = main_line(workspace, inquiry.experiments.request.good)
    made = origins(workspace.git, cured, inquiry.red.tree, workspace.head)
    touching = [at for at in range(len(line) - 1, 0, -1) if set(paths) & set(line[at].paths)]
    blamed = [at for at in touching if line[at].id in made]
    history = History(inquiry, Hints(), None)
    for at in list(dict.fromkeys([*blamed[:1], *touching]))[:MAX_SUSPECTS]:
        if history.probe(line[at - 1]) == "green":
            inquiry.last_green = line[at - 1].commit
            if history.probe(line[at]) == "red":
                return line[at]
    return None
