"""The scripts of npm, pnpm and Yarn, in one package or across a workspace."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from redproof.ecosystems.node.package_json import parse_object, table
from redproof.ecosystems.site import joined
from redproof.ecosystems.wrapper import Command, Route, Script, Wrapper
from redproof.shell.checks import only_checks
from redproof.shell.edits import spelled
from redproof.shell.steps import steps
from redproof.shell.words import Word

_MAX_DEPTH = 4
_HANDS_ON = ("nyc", "c8", "cross-env", "env", "dotenv", "env-cmd")
_RUNS_A_PROGRAM = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn"}
_FOLDER_OPTION = {"npm": "--prefix", "pnpm": "--dir", "yarn": "--cwd"}
_FOLDER = ("-C", *_FOLDER_OPTION.values())
_PACKAGE = ("--workspace", "--filter", "-F", "workspace")
_EVERY_PACKAGE = ("--workspaces", "-ws", "--ws", "-r", "--recursive", "workspaces", "recursive")
_PLAIN_NAME = re.compile(r"(?!.*\.\.\.)[@\w./-]+")
# When pnpm runs several packages, it starts each line with the package's folder and script.
_STARTS = re.compile(r"^(\S+ [\w:.-]+)\$ ", re.MULTILINE)


@dataclass(frozen=True)
class _Launch:
    manager: str
    script: str
    folder: str  # from where it is run
    packages: tuple[str, ...] | None  # None: the one in `folder`. Empty: all of them
    arguments: tuple[Word, ...]  # for the script
    options: tuple[Word, ...]  # all that follows the manager's name, but for the arguments

    @classmethod
    def parse(cls, words: Sequence[Word]) -> "_Launch | None":
        at = _program_at(words)
        manager = words[at].text.rpartition("/")[2]
        if manager not in _FOLDER_OPTION:
            return None
        script, folder, packages, is_all = "", "", [], False
        end, rest = len(words), iter(enumerate(words[at + 1 :], at + 1))
        for place, word in rest:
            name, _, value = word.text.partition("=")
            # npm takes options for its own wherever they stand.
            if word.text == "--" or (script and (manager != "npm" or name[:1] != "-")):
                end = place
                break
            if name in (*_FOLDER, *_PACKAGE) or (name, manager) == ("-w", "npm"):
                value = value or next(rest, (0, word))[1].text
                folder = value if name in _FOLDER else folder
                packages += [] if name in _FOLDER else [value]
            elif name in _EVERY_PACKAGE:
                is_all = True
            elif not name.startswith("-") and name not in ("run", "run-script", "foreach"):
                script = "test" if name == "t" else name
        is_all = is_all or not all(map(_PLAIN_NAME.fullmatch, packages))
        chosen = () if is_all else tuple(packages) or None
        arguments = tuple(words[end:])
        return cls(manager, script, folder, chosen, arguments, tuple(words[at + 1 : end]))

    @property
    def is_single(self) -> bool:
        return self.packages is None or len(self.packages) == 1

    @property
    def separator(self) -> str:
        """What must follow it before arguments for the script do."""
        has_one = any(word.text == "--" for word in self.arguments)
        return " --" if self.manager == "npm" and not has_one else ""


class _Place(NamedTuple):
    """A command in a script."""

    launch: _Launch
    line: str
    words: tuple[Word, ...]
    folder: str
    can_skip: bool  # all that runs before it only checks
    depth: int


class _Search:
    def __init__(self, command: Command) -> None:
        self._command, self._site = command, command.site

    @cached_property
    def _packages(self) -> dict[str, str]:
        """Each package's name, by its folder."""
        paths = [p for p in self._site.files if posixpath.basename(p) == "package.json"]
        folders = map(posixpath.dirname, sorted(paths))
        return {folder: str(self._manifest(folder).get("name", "")) for folder in folders}

    def _manifest(self, folder: str) -> dict[str, object]:
        return parse_object(self._site.read(posixpath.join(folder, "package.json")))

    def routes(self, launch: _Launch, start: str | None, here: str, depth: int) -> Iterator[Route]:
        """`start` is a command whose further arguments reach the launch, if there is one."""
        for folder in self._folders(launch, here) if depth < _MAX_DEPTH else ():
            scripts = table(self._manifest(folder), "scripts")
            line = str(scripts.get(launch.script, ""))
            every = steps(line) or []
            own = start + launch.separator if start and launch.is_single else None
            own = own or self._alone(launch, folder)
            before = steps(str(scripts.get(f"pre{launch.script}", "")))
            for at, step in enumerate(every):
                can_skip = before is not None and all(map(only_checks, [*before, *every[:at]]))
                reaching = own if step is every[-1] else None
                if len(step.commands) == 1 and step.commands[0] and (reaching or can_skip):
                    place = _Place(launch, line, step.commands[0], folder, can_skip, depth)
                    yield from self._step(place, reaching)

    def script(self, launch: _Launch) -> Script | None:
        """With the scripts that run before and after it."""
        folders = self._folders(launch, self._command.folder)
        scripts = table(self._manifest(folders[0]), "scripts") if len(folders) == 1 else {}
        if launch.script not in scripts:
            return None
        given = shlex.join(word.text for word in launch.arguments if word.text != "--")
        before, after = (scripts.get(each + launch.script) for each in ("pre", "post"))
        lines = filter(None, [before, f"{scripts[launch.script]} {given}", after])
        return Script(" && ".join(map(str, lines)), folders[0])

    def _step(self, place: _Place, start: str | None) -> Iterator[Route]:
        outer, line, words, folder, can_skip, depth = place
        inner = _Launch.parse(_unwrapped(words))
        if inner and inner.script not in ("exec", "dlx"):
            is_bare = can_skip and words[0].text == inner.manager and not inner.arguments
            if is_bare and not (start and inner.is_single and words[0].start == 0):
                yield from self.routes(inner, None, folder, depth + 1)
            elif start and inner.is_single:
                yield from self.routes(inner, start, folder, depth + 1)
            return
        given = " ".join(shlex.quote(w.text) for w in outer.arguments if w.text != "--")
        if start:
            yield Route(start, "arguments", f"{spelled(line, words)} {given}", folder)
        # The call alone, with no script around it. Changing folder would mislead a later command.
        is_last = not self._command.line[self._command.words[-1].end :].strip()
        if can_skip and (is_last or folder == self._command.folder):
            at = _program_at(words)
            program = _past_coverage(words, at)
            parts = [
                f"cd {self._place(folder)} &&" if folder != self._command.folder else "",
                self._variables(),
                spelled(line, words[:at]),
                "" if words[program].text in ("node", "npx") else _RUNS_A_PROGRAM[outer.manager],
            ]
            call = f"{spelled(line, words[program:])} {given}".strip()
            yield Route(" ".join(filter(None, parts)), "call", call, folder)

    def _folders(self, launch: _Launch, here: str) -> list[str]:
        here = joined(here, launch.folder)
        if launch.packages is None:
            above = [here, *(here[: cut.start()] for cut in re.finditer("/", here)), ""]
            held = (f for f in above if posixpath.join(f, "package.json") in self._site.files)
            return sorted(held, key=len)[-1:]
        return [
            folder
            for folder, name in self._packages.items()
            if (not launch.packages and folder != here)
            or any(each == name or joined(here, each) == folder for each in launch.packages)
        ]

    def _alone(self, launch: _Launch, folder: str) -> str:
        """A command that runs the script of one package, from where the user's command ran."""
        elsewhere = folder != self._command.folder
        parts = [self._variables(), launch.manager]
        parts += [_FOLDER_OPTION[launch.manager], self._place(folder)] if elsewhere else []
        parts += ["run", shlex.quote(launch.script), "--" if launch.manager == "npm" else ""]
        given = (shlex.quote(word.text) for word in launch.arguments if word.text != "--")
        return " ".join(filter(None, [*parts, *given]))

    def _place(self, folder: str) -> str:
        return shlex.quote(posixpath.relpath(f"/{folder}", f"/{self._command.folder}"))

    def _variables(self) -> str:
        words = self._command.words
        return spelled(self._command.line, words[: _program_at(words)])


def _unwrapped(words: Sequence[Word]) -> Sequence[Word]:
    """Without a program in front that hands all further arguments to a package manager."""
    if words[_program_at(words)].text not in _HANDS_ON:
        return words
    return words[next((at for at, word in enumerate(words) if word.text in _FOLDER_OPTION), 0) :]


def _past_coverage(words: Sequence[Word], at: int) -> int:
    """Measuring it is most of one test's time, and hides from us which lines ran."""
    if words[at].text not in ("nyc", "c8"):
        return at
    options = list(takewhile(lambda word: re.match(r"--[\w-]+=", word.text), words[at + 1 :]))
    after = at + 1 + len(options)
    is_plain = all(re.match("--(reporter|exclude|include)", word.text) for word in options)
    return after if is_plain and words[after:] and words[after].text[0] != "-" else at


def _program_at(words: Sequence[Word]) -> int:
    return next((at for at, word in enumerate(words) if not re.match(r"\w+=", word.text)), 0)


def routes(command: Command) -> Iterator[Route]:
    launch = _Launch.parse(command.words)
    if launch is None:
        return iter(())
    start = command.without()
    # Without `run`, pnpm takes the options for its own.
    if launch.manager == "pnpm" and all(word.text != "run" for word in launch.options):
        start = re.sub(rf" (?={re.escape(launch.script)}(?: |$))", " run ", start, count=1)
    return _Search(command).routes(launch, start, command.folder, 0)


def script(command: Command) -> Script | None:
    launch = _Launch.parse(command.words)
    return _Search(command).script(launch) if launch else None


def without_prefixes(text: str) -> str:
    """Packages run side by side, so each one's lines are put together."""
    starts = set(_STARTS.findall(text)) if "Scope: " in text[:100_000] else ()
    if not starts:
        return text
    outputs: dict[str, list[str]] = {}
    for line in text.splitlines():
        prefix, _, rest = line.partition(": ") if ": " in line else line.rpartition(":")
        is_prefixed = prefix in starts
        outputs.setdefault(prefix if is_prefixed else "", []).append(rest if is_prefixed else line)
    return "".join(f"{line}\n" for lines in outputs.values() for line in lines)


WRAPPER = Wrapper(routes=routes, script=script, plain=without_prefixes)
