"""What a replay runs: the failing step, and of the steps before it those that it may need. Pure."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

from redproof.ecosystems.table import gathered
from redproof.errors import BadInput, Denied
from redproof.fence import Fence
from redproof.forge.workflows.expressions import is_settled
from redproof.forge.workflows.model import JobDefinition, Read
from redproof.replay.ran import TEMP, WORKSPACE, NotReplayable, Ran, secrets_in, settled
from redproof.replay.roles import Role, builds_or_tests, role_of, sounds_like_shipping
from redproof.shell.pieces import pieces
from redproof.shell.statements import statements
from redproof.shell.steps import Step, rebuild
from redproof.text import decode, one_line

MAX_FILES = 20  # of the project's, that one statement may name

_STEPS = '. "$REDPROOF_STARTUP/redproof_steps.sh"'
_RUNNERS_FILES = re.compile(r"GITHUB_(ENV|PATH)|RUNNER_TEMP")
_SYSTEM_WIDE = re.compile(rf"(?<!\S)({'|'.join(gathered('system_switches'))})(=\S*)?(?!\S)")
_OUTPUT = re.compile(r"(echo|printf) .*(>> *\S*GITHUB_(OUTPUT|STEP_SUMMARY)\S*|::set-output .*)")
_SHELL_SCRIPT = re.compile(rb"#!.*\b(ba|z|da)?sh\b")
_REASONS = {
    Role.SERVICE: "it drives containers",
    Role.MACHINE: "it changes the machine",
    Role.SHIP: "it may deploy or publish",
}


@dataclass(frozen=True)
class Plan:
    step: str  # the failing one's name
    setup: str  # the installs with which the job begins
    command: str
    without_installs: str  # the command, for where the user's own packages stand in
    only_checks: bool  # it installs nothing, and calls only test runners and checkers
    left_out: tuple[str, ...]  # each with the reason
    secrets: tuple[str, ...]
    unknown: tuple[str, ...]  # variables whose values only the run knew


@dataclass(frozen=True)
class _Kept:
    ran: Ran
    every: list[Step]
    roles: Mapping[str, Role]  # of the statements that stay, by their text

    @property
    def role(self) -> Role:
        return max(self.roles.values(), default=Role.IDLE)

    @property
    def statements(self) -> list[Step]:
        """With the conditions before them, as in `[ -f a ] && make`."""
        kept: list[Step] = []
        is_awaited = False
        for each in reversed(self.every):
            stays = each.text in self.roles or (is_awaited and role_of(each.text) == Role.IDLE)
            kept += [each] * stays
            is_awaited = stays and each.needs_previous
        return kept[::-1]

    @property
    def script(self) -> str:
        return rebuild(self.every, self.statements)

    def only(self, *roles: Role) -> "_Kept":
        return replace(self, roles={k: v for k, v in self.roles.items() if v in roles})


def plan(
    ran: Sequence[Ran], job: JobDefinition, fence: Fence, read: Read, *, one_shell: bool
) -> Plan:
    """`ran` ends with the failing step. On GitLab, they all share `one_shell`."""
    return _Planner(ran, job, fence, read, one_shell).plan()


class _Planner:
    def __init__(
        self, ran: Sequence[Ran], job: JobDefinition, fence: Fence, read: Read, one_shell: bool
    ) -> None:
        self._ran, self._job, self._fence, self._read = ran, job, fence, cache(read)
        self._one_shell = one_shell
        self._deploys = bool(job.environment) or sounds_like_shipping(job.name)
        self._left_out: list[str] = []
        self._unknown: dict[str, None] = {}
        checkouts = (each.step.inputs for each in ran if "/checkout@" in each.step.uses)
        self._top = next(
            (own.get("path", "") for own in checkouts if not own.get("repository")), ""
        )

    def plan(self) -> Plan:
        *earlier, last = self._ran
        failing = self._failing(last)
        kept = [each for ran in earlier if ran.step.run and (each := self._earlier(ran, failing))]
        first = list(takewhile(lambda each: _only_prepares(each.roles.values()), kept))
        installs = first if any(each.role == Role.INSTALL for each in first) else []
        again = [each.only(Role.SHAPE) for each in first if self._lasts(each)]
        loop = [*again, *kept[len(first) :], failing]
        rest = [role for role in Role if role != Role.INSTALL]
        bare = [each.only(*rest) for each in loop[:-1]]
        has_more = any(role > Role.SHAPE for role in failing.only(*rest).roles.values())
        command = self._line(loop, is_loop=True)
        self._fence.require_allowed([command])
        used = (each.ran for each in (*kept, failing))
        return Plan(
            step=last.step.name,
            setup=self._line(installs, is_loop=False) if installs else "",
            command=command,
            without_installs=self._line(
                [*bare, failing.only(*rest) if has_more else failing], is_loop=True
            ),
            only_checks=not installs and all(each.role <= Role.CHECK for each in loop),
            left_out=tuple(self._left_out),
            secrets=tuple(
                dict.fromkeys(
                    [*secrets_in(*self._job.env.values()), *(s for e in used for s in e.secrets)]
                )
            ),
            unknown=tuple(self._unknown),
        )

    def _failing(self, ran: Ran) -> _Kept:
        name, found = one_line(ran.step.name), self._sorted(ran)
        if reason := self._fenced(ran):
            raise Denied(f"The step `{name}` was not run: {reason}.", "The fence is final.")
        if not is_settled(ran.script + ran.step.working_directory):
            raise NotReplayable(f"The step `{name}` has an expression that only CI can fill in.")
        # Where the failure is switched off, the script would go on to its deploy.
        before = dict(takewhile(lambda each: each[1] != Role.SHIP, found.roles.items()))
        roles = {each: role for each, role in before.items() if role != Role.MACHINE}
        dropped = {each: role for each, role in found.roles.items() if each not in roles}
        if dropped and max(roles.values(), default=Role.IDLE) <= Role.SHAPE:
            raise Denied(f"The step `{name}` was not run: {_REASONS[found.role]}.")
        for each, role in dropped.items():
            self._leave_out(each, _REASONS.get(role, "it follows a deploy"))
        return replace(found, roles=roles)

    def _earlier(self, ran: Ran, failing: _Kept) -> _Kept | None:
        found = self._sorted(ran)
        reason = self._fenced(ran)
        if found.role == Role.SHIP:
            reason = reason or _REASONS[Role.SHIP]
        elif ran.secrets and not all(map(builds_or_tests, found.only(Role.WORK).roles)):
            reason = reason or "it uses a secret"
        elif not is_settled(ran.script + ran.step.working_directory) and found.role > Role.IDLE:
            reason = reason or "it has an expression that only CI can fill in"
        if reason:
            self._leave_out(ran.step.name, reason)
            return None
        for each, role in found.roles.items():
            if role > Role.WORK:
                self._leave_out(each, _REASONS[role])
        # A report of coverage needs the tests before it. One check needs no other.
        checks = [] if failing.role <= Role.INSTALL else [Role.CHECK]
        found = found.only(Role.SHAPE, Role.INSTALL, Role.WORK, *checks)
        # Its outputs are taken from the log.
        heard = {k: v for k, v in found.roles.items() if not _OUTPUT.fullmatch(k)}
        found = replace(found, roles=heard)
        return found if found.role > Role.SHAPE or self._lasts(found) else None

    def _lasts(self, kept: _Kept) -> bool:
        """Whether it sets something for the steps after it."""
        texts = list(kept.only(Role.SHAPE).roles)
        return bool(texts) and (self._one_shell or any(map(_RUNNERS_FILES.search, texts)))

    def _sorted(self, ran: Ran) -> _Kept:
        script = ran.script
        if _shell(ran)[0] not in ("bash", "sh", "pwsh", "powershell", "cmd"):
            whole = Step(script, 0, len(script), (), needs_previous=False)
            return _Kept(ran, [whole], {script: self._in_its_place(ran, script, Role.WORK)})
        every = [_for_this_run_only(each) for each in statements(script)]
        roles = {s.text: self._in_its_place(ran, s.text, role_of(s.text)) for s in every}
        return _Kept(ran, every, roles)

    def _in_its_place(self, ran: Ran, text: str, role: Role) -> Role:
        """What is unknown is judged by the names of its step and job, and by its scripts."""
        calls_out = role == Role.IDLE and re.search(r"\bcurl\b", text)  # a hook, perhaps
        if role not in (Role.WORK, Role.SERVICE) and not calls_out:
            return role
        names = (name for name in (ran.step.name, ran.listed) if not self._is_unnamed(ran, name))
        if any(map(sounds_like_shipping, names)) or (self._deploys and not builds_or_tests(text)):
            return Role.SHIP
        inner = (role_of(each.text) for s in self._scripts(ran, text) for each in statements(s))
        return max([role, *(each for each in inner if each >= Role.MACHINE)])

    def _is_unnamed(self, ran: Ran, name: str) -> bool:
        return ran.step.run.strip().startswith(name.removeprefix("Run "))

    def _scripts(self, ran: Ran, text: str) -> Iterator[str]:
        for name, data in self._files(ran, text):
            if name.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(data):
                yield decode(data)

    def _files(self, ran: Ran, text: str) -> Iterator[tuple[str, bytes]]:
        """Those of the project's that it names."""
        words = (word.replace(f"{WORKSPACE}/", "") for word in pieces(text))
        names = [word for word in words if re.fullmatch(r"[\w.][\w./-]*[./][\w-]+", word)]
        for name in list(dict.fromkeys(names))[:MAX_FILES]:
            tried = (
                posixpath.normpath(posixpath.join(top, name)) for top in (self._folder(ran), "")
            )
            inside = (path for path in dict.fromkeys(tried) if not path.startswith(".."))
            with suppress(BadInput):  # a link, or a folder
                yield name, next(filter(None, map(self._read, inside)), b"")

    def _fenced(self, ran: Ran) -> str | None:
        texts = (ran.script, *self._scripts(ran, ran.script), _exports(self._own_variables(ran)))
        lines = (re.sub(r"(?m)^\s*#.*", "", text) for text in texts)
        return next(filter(None, map(self._fence.deny_command, lines)), None)

    def _leave_out(self, what: str, reason: str) -> None:
        self._left_out.append(f"`{one_line(what, 80)}` ({reason})")

    def _line(self, kept: Sequence[_Kept], *, is_loop: bool) -> str:
        kept = [each for each in kept if each.roles]
        shared = _exports(self._variables(self._job.env, self._ran[-1]), all_expand=self._one_shell)
        if self._one_shell:
            parts = ["set -eo pipefail", shared, *(each.script for each in kept)]
            return _joined(parts)
        earlier = kept[:-1] if is_loop else kept
        last = self._in_this_shell(kept[-1], ["set -e"] if earlier else []) if is_loop else ""
        said = (text for each in kept for text in self._with_files(each))
        has_files = any(map(_RUNNERS_FILES.search, (shared, last, *said)))
        steps = ["step " * has_files + self._apart(each) for each in earlier]
        return _joined(["set -e" * bool(earlier), _STEPS * has_files, shared, *steps, last])

    def _with_files(self, kept: _Kept) -> Iterator[str]:
        yield self._in_this_shell(kept)
        yield from (decode(data) for _, data in self._files(kept.ran, kept.script))

    def _apart(self, kept: _Kept) -> str:
        """As one command, which leaves this shell as it is."""
        line = self._in_this_shell(kept)
        found = statements(line)
        is_one = len(found) == 1 and len(found[0].commands) == 1
        is_simple = is_one and not re.search(r"[<>]|^(\w+=|(cd|exit|exec|source|\.) )", line)
        line = line if is_simple else f"bash -c {shlex.quote(line)}"
        return line + " || true" * bool(kept.ran.step.continue_on_error)

    def _in_this_shell(self, kept: _Kept, already: Sequence[str] = ()) -> str:
        (program, *options), script = _shell(kept.ran), kept.script
        folder = self._folder(kept.ran)
        start = [
            _exports(self._own_variables(kept.ran)),
            folder and f"cd {_quoted(folder)} || exit",
        ]
        is_plain = kept.role <= Role.INSTALL and all(each.commands for each in kept.statements)
        if program == "bash" or is_plain:
            flags = _flags(options, script)
            stops = not already or "e" in _letters(options) or program != "bash"
            return _joined([*start, "set +e" * (not stops), flags * (flags not in already), script])
        if program == "sh":
            return _joined([*start, shlex.join(["sh", *options[:-1], "-c", script])])
        file = f'"{TEMP}/step"'
        call = " ".join(shlex.quote(word).replace("'{0}'", file) for word in (program, *options))
        return _joined([*start, f"printf %s {shlex.quote(kept.ran.script)} > {file}", call])

    def _folder(self, ran: Ran) -> str:
        folder = ran.step.working_directory.removeprefix(WORKSPACE).lstrip("/")
        folder = posixpath.relpath(f"/{folder}", f"/{self._top}")
        return "" if folder == "." else folder

    def _own_variables(self, ran: Ran) -> dict[str, str]:
        return self._variables({**self._set_by_actions(ran), **ran.step.env}, ran)

    def _set_by_actions(self, ran: Ran) -> dict[str, str]:
        """Those that the script reads, and that only the log has. It is left to fill them in."""
        said = "\n".join(each.step.run for each in self._ran[: self._ran.index(ran)])
        read = re.findall(r"\$\{?([A-Za-z_]\w*)", ran.script)
        logged = ran.logged.env if ran.logged else {}
        theirs = (name for name in read if name in logged and name not in self._job.env)
        return {name: "${{ }}" for name in theirs if not re.search(rf"\b{name}(=|<<)", said)}

    def _variables(self, written: Mapping[str, str], ran: Ran) -> dict[str, str]:
        found = {}
        for name, text in written.items():
            value = settled(text, ran.logged.env.get(name) if ran.logged else None)
            if not is_settled(value):
                self._unknown[name] = None
            elif re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _SYSTEM_WIDE.match(name):
                found[name] = value
        return found


def _only_prepares(roles: Iterable[Role]) -> bool:
    return all(role in (Role.SHAPE, Role.INSTALL) for role in roles)


def _for_this_run_only(statement: Step) -> Step:
    """An install for the whole of a runner becomes one for the replay's own environment."""
    text = _SYSTEM_WIDE.sub("", statement.text)
    return replace(statement, text=text) if role_of(text) == Role.INSTALL else statement


def _shell(ran: Ran) -> list[str]:
    """Its program and arguments, as the runner starts it."""
    usual = {"": "bash -e {0}", "bash": "bash -eo pipefail {0}", "sh": "sh -e {0}"}
    written = settled(ran.step.shell, None).strip()
    program, *options = usual.get(
        written, written if "{0}" in written else f"{written} {{0}}"
    ).split()
    return [program.rpartition("/")[2], *options]


def _flags(options: Sequence[str], script: str) -> str:
    """Those that change how this script ends. A login shell would read the user's own profile."""
    letters, found = _letters(options), statements(script)
    is_one = len(found) == 1 and bool(found[0].commands)
    wanted = {"e": not is_one, "u": "$" in script}
    flags = "".join(letter for letter, matters in wanted.items() if matters and letter in letters)
    if "pipefail" in options and not (is_one and "|" not in script):
        return f"set -{flags}o pipefail"
    return f"set -{flags}" if flags else ""


def _letters(options: Sequence[str]) -> str:
    return "".join(word[1:] for word in options if re.fullmatch(r"-[a-z]+", word))


def _exports(variables: Mapping[str, str], *, all_expand: bool = False) -> str:
    """In GitLab's files a value may name other variables. In Actions' it is plain text."""
    said = (f"{name}={_quoted(value, all_expand=all_expand)}" for name, value in variables.items())
    return f"export {' '.join(said)}" if variables else ""


def _quoted(value: str, *, all_expand: bool = False) -> str:
    parts = re.split(r"(\$\{\w+\}|\$\w+)" if all_expand else r"(\$\{\w+\})", value)
    quoted = (f'"{p}"' if at % 2 else shlex.quote(p) for at, p in enumerate(parts) if p)
    return "".join(quoted) or "''"


def _joined(parts: Iterable[str]) -> str:
    return "; ".join(filter(None, parts))
