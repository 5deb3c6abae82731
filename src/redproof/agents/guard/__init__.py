"""The PreToolUse hook: hold a coding agent's edits and commands to the fence."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from redproof.agents import places
from redproof.agents.guard import tools
from redproof.agents.guard.project import GuardedProject
from redproof.agents.tool_names import GUARDED_TOOLS
from redproof.errors import Denied, RedproofError

DENY = 2
# An agent goes ahead when a hook times out, so ours must give up before the installed 30 seconds.
PATIENCE_SECONDS = 20.0
_ASK = "Tell the user, who can run `redproof doctor`."


def pre_tool_use(event: dict[str, object]) -> int:
    """The hook's exit code. It never answers "allow", which would skip the user's own prompt."""
    if isinstance(tool := event.get("tool_name"), str) and tool not in GUARDED_TOOLS:
        return 0
    # The agent may have moved to a worktree, or out of the project that it was started in.
    started_in = os.environ.get("CLAUDE_PROJECT_DIR")
    roots = [places.root_of(event), *([places.project_root(started_in)] if started_in else [])]
    for root in dict.fromkeys(roots):
        if reason := refusal(event, root):
            print(reason, file=sys.stderr)
            return DENY
    return 0


def refusal(event: dict[str, object], root: str) -> str | None:
    """What to tell the agent if the fence at `root` denies its call. Denials are logged."""
    project = GuardedProject(root)
    if (denial := _denial(event, project)) is None:
        return None
    from redproof.agents.guard import denials

    enforced = not project.in_shadow()
    with suppress(OSError):  # a full disk must not change the answer
        denials.log(project.private, event, denial.problem, enforced=enforced)
    return f"redproof's fence denies this call: {denials.shown(str(denial))}" if enforced else None


def _denial(event: dict[str, object], project: GuardedProject) -> Denied | None:
    try:
        _in_time(lambda: tools.check(event, project))
    except Denied as denial:
        return denial
    except RedproofError as error:
        return Denied(f"the fence cannot be read. {error}", _ASK)
    except Exception as error:  # its own words may quote a secret
        return Denied(f"the fence failed itself ({type(error).__name__}).", _ASK)
    return None


def _in_time(work: Callable[[], None]) -> None:
    outcome: list[BaseException | None] = []

    def run() -> None:
        try:
            work()
            outcome.append(None)
        except BaseException as error:
            outcome.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if not outcome:
        raise Denied("it took too long to check.", "Split it into simpler commands.")
    if outcome[0]:
        raise outcome[0]
