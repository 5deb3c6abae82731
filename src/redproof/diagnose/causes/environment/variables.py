"""Read and change the variables of a world, wherever they are set, and say so without leaking."""

import os
import re
import shlex
from dataclasses import dataclass, replace

from redproof.loop.world import World
from redproof.redact import redact, suggests_a_secret
from redproof.shell.steps import Word, commands

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASSIGNMENT = re.compile(rf"({NAME.pattern})=(.*)", re.DOTALL)
_SETTERS = ("env", "export", "cross-env")
_PLAIN = re.compile(r"[A-Za-z_./+-]{0,32}|[\w.:,/+-]{1,12}", re.ASCII)


@dataclass(frozen=True)
class Setting:
    name: str
    value: str | None  # None: unset

    def __str__(self) -> str:
        if self.value is None:
            return f"`{self.name}` unset"
        return f"`{self.name}={self.value}`" if self.is_public else f"`{self.name}` set"

    @property
    def is_public(self) -> bool:
        value = self.value or ""
        plain = _PLAIN.fullmatch(value) and redact(value) == value
        return bool(plain) and not suggests_a_secret(self.name.upper())


def inline(command: str) -> list[tuple[Word, Setting]]:
    """What a shell line sets for its commands, as in `TZ=UTC pytest` or `export TZ=UTC`."""
    found = []
    for words in commands(command):
        for word in words:
            if match := _ASSIGNMENT.fullmatch(word.text):
                found.append((word, Setting(match[1], match[2])))
            elif word.text not in _SETTERS:
                break
    return found


def current(world: World, name: str) -> Setting:
    written = [setting for _, setting in inline(world.command) if setting.name == name]
    return written[-1] if written else Setting(name, dict(world.env).get(name, os.getenv(name)))


def changed(world: World, *settings: Setting) -> World:
    """The world with these settings, which its command no longer overrides."""
    values = {setting.name: setting.value for setting in settings}
    line = world.command
    for word, setting in reversed(inline(line)):
        if setting.name in values:
            before, after = line[: word.start], line[word.end :].lstrip(" \t")
            line = before + after
            if not after or after[0] in ";&|\n":  # nothing is left of the command
                line = re.sub(r"export\s+$", "", before) + _filler(before) + after
    env = {**dict(world.env), **values}
    return replace(world, command=line, env=tuple(sorted(env.items(), key=lambda pair: pair[0])))


def written_in(world: World, name: str, value: str) -> World:
    """The setting in the command itself, so that whoever pastes that gets it too."""
    line, assignment = changed(world, Setting(name, None)).command, f"{name}={shlex.quote(value)}"
    simple = len(commands(line)) == 1
    return replace(
        world, command=f"{assignment} {line}" if simple else f"export {assignment}; {line}"
    )


def _filler(before: str) -> str:
    """`true`, unless other assignments still make up a command."""
    return "" if re.search(r"=[^;&|\n]*\s$", before) else "true "
