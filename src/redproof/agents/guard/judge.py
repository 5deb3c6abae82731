"""What the fence denies: of a call, and of a change to a file."""

import os
import re
from itertools import pairwise
from pathlib import Path

from redproof.agents.guard import decisions
from redproof.agents.guard.calls import UNKNOWN, Call, Files, Write
from redproof.agents.guard.git_writes import git_writes
from redproof.agents.guard.programs import git_command, only_handles_text
from redproof.agents.guard.project import EVIDENCE, INCIDENTS, JOURNAL, GuardedProject, below
from redproof.agents.guard.writes import writes
from redproof.agents.places import project_root
from redproof.errors import Denied
from redproof.fence import SELECTS_TESTS, changes_embedded_settings, current_branches
from redproof.git.command import Git
from redproof.shell import push_targets

STATE_BRANCH = "redproof-state"
FINAL = "The denial is final: do not look for another way. If it is needed, ask the user to do it."
_INSTALLS = re.compile(
    r"(pip3?|pipx|uv|poetry|npm|pnpm|yarn|bun|gem|brew) (pip )?(install|add|show)\b"
)
_EMBEDDED = re.compile(r"tool\.redproof|^\s*redproof\s*[.=]", re.MULTILINE)


class Judge:
    """Judges the effects of one tool call, in their order."""

    def __init__(self, project: GuardedProject, said: str = "") -> None:
        self.project, self.files = project, Files()
        self._fence = project.fence
        self._said = said  # the whole command, for changes whose result is unknown
        self._named = self._fence.mentions(said)
        self._branches: dict[str, list[str]] = {}

    def call(self, call: Call) -> None:
        if not only_handles_text(call):
            decisions.check(call)
            self._check_reach(call)
        if call.program == "git" or not only_handles_text(call):
            self._check_push(call)
        for write in git_writes(git_command(call)) if call.program == "git" else writes(call):
            self.write(write)

    def write(self, write: Write) -> None:
        if write.path == os.devnull:
            return
        self._check_file(write)
        if write.kind == "remove" and not os.path.islink(write.path):
            for path in self.project.guarded_under(write.path):
                self._check_file(Write(path, "remove"))
        self.files.note(write)

    def _check_reach(self, call: Call) -> None:
        if call.program == "redproof":  # its words are prose, and the loop is judged by itself
            return
        words = [word for last, word in pairwise(["", *call.words]) if last not in SELECTS_TESTS]
        # Input counts if the line spells it out. A file that is piped in is only being read.
        typed = [name for name in self._named if name in self._fence.mentions(call.stdin)]
        if named := self._fence.mentions(" ".join([*call.around, *words])) or typed:
            raise Denied(f"it names the fenced {named[0]}.", FINAL)
        installs = _INSTALLS.match(" ".join([call.program, *call.words[1:]]))
        if not installs and (rule := self._fence.spends(call.words)):
            raise Denied(f"it spends money ({rule}).", FINAL)

    def _check_push(self, call: Call) -> None:
        if {"push", "checkout", "switch"}.isdisjoint(call.words):
            return
        folder = project_root((git_command(call) if call.program == "git" else call).folder)
        if folder not in self._branches:
            self._branches[folder] = list(current_branches(Git(Path(folder))))
        for target in push_targets(call.words, self._branches[folder]):
            if target == STATE_BRANCH:
                raise Denied(f"it pushes to {STATE_BRANCH}, which holds redproof's state.", FINAL)
            if branch := self.project.push_fence.fenced_branch(target):
                verb = "could push" if "*" in target else "pushes"
                raise Denied(
                    f"it {verb} to the fenced branch {branch}.",
                    "Push to a side branch, by name, and open a pull request.",
                )

    def _check_file(self, write: Write) -> None:
        folder, last = os.path.split(write.path)
        real = os.path.realpath(write.path)
        if write.kind == "remove" and os.path.islink(write.path):  # its target stays
            real = os.path.join(os.path.realpath(folder), last)
        if below(real, self.project.private) is not None:
            raise Denied("it changes redproof's own state.", FINAL)
        # The user's own agent settings can switch every hook off.
        names = [*self.project.names(write.path, real), *_in_agent_home(real)]
        for name in names:
            self._check_name(name, write)

    def _check_name(self, name: str, write: Write) -> None:
        # A folder that only running the line would tell may be the top of the project.
        name = name.removeprefix(f"{UNKNOWN}/")
        name = re.split(r"/\.git(?:/|$)", name)[0]  # a repository inside this one is not ours
        folded = name.lower()
        if folded == ".git/index.lock":  # left by a git that was killed
            return
        if folded == JOURNAL:
            raise Denied("it changes the journal of people's decisions.", FINAL)
        is_folder = os.path.isdir(write.path) or folded == ".git"
        if self._fence.protects(f"{name}/" if is_folder else name):
            raise Denied(f"it changes {name}, which is on the self-modification list.", FINAL)
        if folded == INCIDENTS:
            from redproof.agents.guard import records

            records.check_change(self.files.before_change(write.path), write)
        elif folded.startswith(f"{EVIDENCE}/inc-") and os.path.lexists(write.path):
            raise Denied(f"it changes {name}, which is an incident's evidence.", FINAL)
        elif folded == "pyproject.toml" and self._fence.protects("redproof.toml"):
            self._check_embedded_settings(write)

    def _check_embedded_settings(self, write: Write) -> None:
        old = self.files.before_change(write.path)
        new = {"append": old + write.text, "replace": write.text, "remove": ""}[write.kind]
        if UNKNOWN in new and _EMBEDDED.search(f"{old}\n{self._said}"):
            raise Denied(
                "it could change [tool.redproof] in pyproject.toml.",
                "Use the Edit tool for the rest of that file: its changes can be checked.",
            )
        if _EMBEDDED.search(f"{old}\n{new}") and changes_embedded_settings(_data(old), _data(new)):
            raise Denied("it changes or breaks [tool.redproof] in pyproject.toml.", FINAL)


def _data(text: str) -> bytes:
    return text.encode(errors="replace")


def _in_agent_home(path: str) -> list[str]:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    is_settings = below(path, os.path.realpath(home)) == "settings.json"
    return [".claude/settings.json"] if is_settings else []
