"""A coding agent edits a throwaway checkout, and what it leaves there is its proposal."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from redproof.config import RepairSettings, Settings
from redproof.errors import RedproofError
from redproof.git.patches import diff_between
from redproof.llm import delimited
from redproof.loop.checkout import Checkout
from redproof.loop.injection import MARKER
from redproof.loop.processes import Processes
from redproof.loop.scratch import scratch_folder
from redproof.loop.variables import NETWORK, allowed_variables
from redproof.loop.working_tree import LITTER
from redproof.memory.store import Memory
from redproof.memory.tokens import reserve
from redproof.model.journal import CHAIN_VARIABLE
from redproof.model.moment import utc_now
from redproof.redact import redact
from redproof.repair.proposers.agent_output import read_output
from redproof.repair.proposers.base import Declined, Proposal, Task
from redproof.repair.proposers.briefing import GOAL, facts
from redproof.text import decode, one_line, printable

RESERVED_TOKENS = 50_000  # also what an agent is charged if it does not say what it used

# Each one's command, and the variables that it needs. Without --bare, Claude Code would run the
# hooks and servers that the checkout names.
READY = {
    "claude": (
        "claude --bare -p --output-format json --permission-mode dontAsk "
        "--allowedTools Read,Edit --max-turns 20 --max-budget-usd 2",
        ("ANTHROPIC_*", "CLAUDE_CODE_USE_*"),
    ),
    "codex": (
        "codex exec --json --sandbox workspace-write --ephemeral -",
        ("CODEX_*", "OPENAI_*"),
    ),
}


@dataclass(frozen=True)
class AgentProposer:
    line: str
    variables: tuple[str, ...]
    settings: RepairSettings
    memory: Memory
    kind: str = "agent"
    model: str | None = None

    def propose(self, task: Task) -> Proposal | Declined:
        try:
            with scratch_folder() as folder:
                return self._propose(task, folder)
        except RedproofError as error:
            return Declined(_shown(str(error)))

    def _propose(self, task: Task, folder: Path) -> Proposal | Declined:
        checkout = Checkout(task.git, folder / "checkout", folder / "index")
        commit = task.git.text("commit-tree", "-m", "The failing state", task.red_tree, env=_AUTHOR)
        checkout.switch(task.red_tree, commit)
        prompt, log = folder / "prompt", folder / "log"
        text = f"{GOAL} Edit the files in this folder.\n\n{delimited(facts(task))}\n"
        prompt.write_bytes(text.encode())
        env = allowed_variables(os.environ, (*NETWORK, *self.variables)) | {
            CHAIN_VARIABLE: "1",
            MARKER: str(folder),
            "REDPROOF_CHECKOUT": str(checkout.root),
            "REDPROOF_PROMPT_FILE": str(prompt),
            # The forge's token is also to be had from git's credential helpers, and from gh.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GH_CONFIG_DIR": str(folder / "gh"),
        }
        line, timeout = f'exec <"$REDPROOF_PROMPT_FILE"\n{self.line}', self.settings.timeout_seconds
        reservation = reserve(self.memory, RESERVED_TOKENS, self.settings.daily_tokens, utc_now())
        code = Processes().run(line, cwd=checkout.root, env=env, log=log, timeout=timeout)
        output = read_output(decode(log.read_bytes()))
        if output.tokens is not None or code == _NOT_FOUND:
            reservation.settle(output.tokens or 0)
        if code is None:
            return Declined(f"The agent did not finish within {timeout:g} s.")
        if code or output.failed:
            return Declined(_shown(f"The agent failed (exit code {code}): {output.words}"))
        if not (diff := diff_between(task.git, task.red_tree, checkout.current_tree(LITTER))):
            return Declined("The agent changed nothing.")
        return Proposal(diff, _shown(f"a coding agent: {output.words}".removesuffix(": ")))


_NOT_FOUND = 127
_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "redproof"), ("EMAIL", "redproof@localhost"))
}


def from_settings(settings: Settings, memory: Memory) -> AgentProposer | None:
    repair = settings.repair
    line, variables = READY[repair.agent] if repair.agent else ("", ())
    if command := repair.command:
        line = command if isinstance(command, str) else shlex.join(command)
    return AgentProposer(line, (*variables, *repair.env), repair, memory) if line else None


def _shown(text: str) -> str:
    return printable(one_line(redact(text), 300))
