"""Lay out `--help`: commands by task, nothing cut short, and examples that can be pasted.

typer keeps its context, formatter and parameter classes private, so they are `Any` here.
"""

import re
from collections.abc import Iterator
from typing import Any

from typer.core import TyperCommand, TyperGroup

SECTIONS = {
    "Find the cause": ("diagnose", "probe", "triage", "annotate", "comment", "demo"),
    "Repair": (
        *("status", "heal", "approve", "review", "learn", "dismiss"),
        *("resume", "classify", "breaker", "memory"),
    ),
    "Flaky tests": ("run", "quarantine"),
    "Watch CI": (
        *("init", "doctor", "sweep", "dashboard"),
        *("serve", "promote", "pause", "sync", "fleet"),
    ),
    "Coding agents": ("hook", "mcp", "classes", "rules"),
}
_EXAMPLES = re.compile(r"^(?:\x08\n)?Examples?:", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=\.)\s+(?=[A-Z])|\n\n")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Whatever follows the user's program is that program's, as with `env` or `time`.
        if any(each.metavar == "-- COMMAND" for each in _parameters(self, ctx, "argument")):
            ctx.allow_interspersed_args = False
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = _parameters(self, ctx, "argument")
        return ["[OPTIONS]", *(argument.metavar for argument in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx, formatter)

    def get_short_help_str(self, limit: int = 0) -> str:
        return summary(self)  # what a shell shows beside a completion


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx, formatter)

    def get_short_help_str(self, limit: int = 0) -> str:
        return summary(self)


def summary(command: Any) -> str:
    """The first sentence of its help."""
    return " ".join(_SENTENCE_END.split(command.help)[0].split())


def examples(command: Any) -> list[str]:
    _, *listed = _EXAMPLES.split(command.help, maxsplit=1)
    return [line.strip() for line in "".join(listed).splitlines() if line.strip()]


def _write(command: Any, ctx: Any, formatter: Any) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    with formatter.indentation():
        formatter.write_text(_EXAMPLES.split(command.help)[0].strip())
    for title, rows in _tables(command, ctx):
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
    with formatter.section("Examples"):
        formatter.write("".join(f"  {line}\n" for line in examples(command)))  # never wrapped


def _tables(command: Any, ctx: Any) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    children = getattr(command, "commands", {})
    sections = SECTIONS if children and ctx.parent is None else {}
    listed = {name for names in sections.values() for name in names}
    others = tuple(name for name in children if name not in listed)
    width = max(map(len, children), default=0)
    for title, names in [*sections.items(), ("Commands", others)]:
        yield title, [(name.ljust(width), summary(children[name])) for name in names]
    arguments = _parameters(command, ctx, "argument")
    yield "Arguments", [(each.metavar, each.help or "") for each in arguments]
    yield "Options", [_option(each) for each in _parameters(command, ctx, "option")]


def _parameters(command: Any, ctx: Any, kind: str) -> list[Any]:
    return [each for each in command.get_params(ctx) if each.param_type_name == kind]


def _option(option: Any) -> tuple[str, str]:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    notes = ["Required."] if option.required else []
    if not option.is_flag and option.default not in (None, ""):
        variable = f"${option.envvar}, or " if option.envvar else ""
        notes.append(f"Default: {variable}{option.default}.")
    return names if option.is_flag else f"{names} {option.metavar}", " ".join([option.help, *notes])
