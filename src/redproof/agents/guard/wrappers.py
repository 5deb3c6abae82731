"""Programs that only start another: `env`, `uv run`, `python -m`, `sh -c` and their like."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from redproof.agents.guard.calls import Arguments, Call
from redproof.agents.guard.powershell import as_posix

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)


class _Wrapper(NamedTuple):
    with_value: str = ""  # its options that take one
    verbs: str = ""  # it wraps only after one of these
    operands: int = 0  # its own, before the command


_UV = (
    "-p -w --python --with --from --project --directory --package --extra --group --only-group "
    "--env-file --index --with-requirements --with-editable --cache-dir --config-file"
)
_PYTHON_TOOL = _Wrapper("-C -P -p -n -e --directory --project --spec --name --prefix --env", "run")
_NODE_TOOL = _Wrapper("-C -F --dir --filter --prefix --package --cwd", "exec dlx x")
_WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "nohup", "setsid", "chronic"), _Wrapper()),
    **dict.fromkeys(("sudo", "doas"), _Wrapper("-u -g -h -p -C -D --user --group --chdir")),
    **dict.fromkeys(("nice", "ionice"), _Wrapper("-n -c")),
    **dict.fromkeys(("npx", "bunx"), _Wrapper("-p --package")),
    **dict.fromkeys(("poetry", "pipenv", "pdm", "hatch", "pipx", "rye", "pixi"), _PYTHON_TOOL),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _PYTHON_TOOL),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "bundle"), _NODE_TOOL),
    "env": _Wrapper("-u -C --unset --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w -E --timeout", operands=1),
    "stdbuf": _Wrapper("-i -o -e"),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-s -k --signal --kill-after", operands=1),
    "uv": _Wrapper(_UV, "run tool"),
    "uvx": _Wrapper(_UV),
    "watch": _Wrapper("-n --interval"),
    "xargs": _Wrapper("-I -n -P -d -L -a -s -E"),
}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su"}
_RUNS_REST = re.compile(r"(?i)-c(?:om\w*)?|//?[ck]")


def unwrap(call: Call) -> Call | None:
    """The call that a wrapper makes, or None if this is no wrapper."""
    start = _module_start(call.words) if call.program == "python" else _command_start(call)
    if start is None or start >= len(call.words):
        return None
    own, words = call.words[:start], list(call.words[start:])
    if call.program == "python":
        words[0] = words[0].removeprefix("-m").removesuffix(".__main__")
    options = Arguments.of(own[1:], ("-C", "-I", "--chdir", "--directory", "--cwd", "--dir"))
    if call.program == "command" and options.has("-v", "-V"):
        return None
    if call.program == "xargs":
        words = _with_items(words, options.values("-I"), call.stdin.split())
    elif len(words) == 1 or call.program == "env":  # `watch 'a b'`, `env -S 'a b'`
        words = ["eval", *words] if " " in words[0] else words
    moved = options.values("-C", "--chdir", "--directory", "--cwd", "--dir")
    folder = call.path(moved[-1]) if moved else call.folder
    return replace(call, words=words, folder=folder, around=[*call.around, *own[1:]])


def inner_line(call: Call) -> str | None:
    """The shell line that the call has a shell run."""
    if call.program == "eval":
        return " ".join(call.words[1:])
    if call.program == "ssh":
        return next((word for word in reversed(call.words) if " " in word), None)
    if call.program in ("pwsh", "powershell", "cmd"):
        # cmd's own commands have the names of PowerShell's aliases.
        flags = [at for at, word in enumerate(call.words) if _RUNS_REST.fullmatch(word)]
        return as_posix(" ".join(call.words[flags[0] + 1 :])) if flags else None
    if call.program not in _SHELLS:
        return None
    given = Arguments.of(call.words[1:], ("-o", "-O"))
    if given.has("-c"):
        return given.operands[-1 if call.program == "su" else 0] if given.operands else None
    return call.stdin if given.has("-s") or given.operands in ([], ["-"]) else None


def line_after_dashes(call: Call) -> str | None:
    """Wrappers that we do not know mostly end their own words with `--`."""
    rest = call.words[call.words.index("--") + 1 :] if "--" in call.words else ()
    return rest[0] if len(rest) == 1 and " " in rest[0] else shlex.join(rest) or None


def _command_start(call: Call) -> int | None:
    if not (wrapper := _WRAPPERS.get(call.program)):
        return None
    verbs, operands = wrapper.verbs.split(), wrapper.operands
    places = iter(range(1, len(call.words)))
    for place in places:
        word = call.words[place]
        if word in wrapper.with_value.split():
            next(places, None)
        elif word.startswith("-") or ASSIGNMENT.fullmatch(word):
            continue
        elif verbs:
            if word not in verbs:
                return None
            verbs = ["run"] if word == "tool" else []
        elif operands:
            operands -= 1
        else:
            return place
    return None


def _module_start(words: Sequence[str]) -> int | None:
    for place, word in enumerate(words[1:], 1):
        if re.fullmatch(r"-[A-Za-z]*m", word):
            return place + 1
        if word.startswith("-m"):
            return place
        if not word.startswith("-") and words[place - 1] not in ("-X", "-W"):
            break
    return None


def _with_items(words: list[str], placeholders: list[str], items: list[str]) -> list[str]:
    if not placeholders:
        return words + items
    mark = placeholders[-1]
    return [w.replace(mark, item) for w in words for item in (items if mark in w else [mark])]
