"""tox, nox and the scripts of Hatch, PDM and Poe, which pass arguments on to their commands."""

import configparser
import re
import shlex
from collections.abc import Iterator

from redproof.ecosystems.site import joined
from redproof.ecosystems.wrapper import Command, Route, Script, Wrapper
from redproof.shell.edits import option
from redproof.shell.launchers import after
from redproof.shell.words import Word

_FAILED_ENVIRONMENT = re.compile(r"^(?:  (\S+): FAIL code|ERROR: +(\S+): commands failed)", re.M)
_TOX_RUNS = re.compile(r"^(\S+?)(?::| run-test:) commands\[\d+\](?:>| \|| \S+>) (.*)", re.M)
_NOX_FAILED = re.compile(r"^nox > Session (.+) failed\b", re.MULTILINE)
_NOX_RUNS = re.compile(r"^nox > Running session (.+)", re.MULTILINE)


def routes(command: Command) -> Iterator[Route]:
    texts = command.texts
    if at := after(texts, "tox"):
        yield from _tox(command, command.words[at:])
    elif at := after(texts, "nox"):
        yield from _nox(command, command.words[at:])
    elif after(texts, "poe") or (after(texts, "hatch|pdm") and {"run", "test"} & set(texts)):
        yield Route(command.without())


def _tox(command: Command, arguments: tuple[Word, ...]) -> Iterator[Route]:
    own, passed = _split(arguments)
    failed = [new or old for new, old in _FAILED_ENVIRONMENT.findall(command.output)]
    # A run that was stopped has no summary, and was in the environment that it named last.
    failed += [name for name, _ in _TOX_RUNS.findall(command.output)][-1:]
    runs = [(name, line) for name, line in _TOX_RUNS.findall(command.output) if name in failed]
    chosen = next((name for name, line in runs if "test" in line), next(iter(failed), ""))
    choice = option(own, "-e", "-f", "-m") if chosen else []
    start = command.without([*choice, *passed]) + (f" -e {shlex.quote(chosen)}" if chosen else "")
    yield Route(f"{start} --")
    # Its commands may have no place for arguments.
    yield Route(f"{start} --override testenv.set_env+=", "variable")


def script(command: Command) -> Script | None:
    """tox's failed command, if its settings show it to be the last of its environment."""
    failed = [new or old for new, old in _FAILED_ENVIRONMENT.findall(command.output)]
    if not after(command.texts, "tox") or len(failed) != 1:
        return None
    text = command.site.read(joined(command.folder, "tox.ini"))
    if re.search(r"fail.fast|^\[testenv:.*[{,]", f"{command.line}\n{text}", re.MULTILINE):
        return None
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(text)
    except configparser.Error:
        return None
    general = settings.get("testenv", "commands", fallback="")
    commands = settings.get(f"testenv:{failed[0]}", "commands", fallback=general)
    due = [line for line in commands.replace("\\\n", " ").splitlines() if line.strip()]
    ran = [line for name, line in _TOX_RUNS.findall(command.output) if name == failed[0]]
    is_sure = ran and len(ran) == len(due) and "{[" not in commands
    return Script(ran[-1], command.folder) if is_sure else None


def _nox(command: Command, arguments: tuple[Word, ...]) -> Iterator[Route]:
    own, passed = _split(arguments)
    sessions = _NOX_FAILED.findall(command.output) or _NOX_RUNS.findall(command.output)[-1:]
    sessions.sort(key=lambda name: "test" not in name)
    choice, is_choosing = [], False
    for word in own if sessions else ():
        if word.text.startswith("-"):
            is_choosing = re.match(r"-[sekt]$|--(sessions?|keywords|tags)\b", word.text) is not None
        choice += [word] if is_choosing else []
    chosen = f" -s {shlex.quote(sessions[0])}" if sessions else ""
    yield Route(f"{command.without([*choice, *passed])}{chosen} --")


def _split(arguments: tuple[Word, ...]) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
    """Its own arguments, and those from `--` on."""
    at = next((at for at, word in enumerate(arguments) if word.text == "--"), len(arguments))
    return arguments[:at], arguments[at:]


WRAPPER = Wrapper(routes=routes, script=script)
