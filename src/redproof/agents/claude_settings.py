"""Our entries in Claude Code's JSON files, among the user's own."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, NoReturn

from redproof.agents.tool_names import EDIT_TOOLS, GUARDED_TOOLS, SHELL_TOOLS
from redproof.errors import BadInput
from redproof.text import decode

Document = dict[str, Any]

# Each event, and the tools for which it must reach us.
_EVENTS: dict[str, tuple[str, ...]] = {
    "PreToolUse": GUARDED_TOOLS,
    "PostToolUse": (*EDIT_TOOLS, *SHELL_TOOLS),
    "PostToolUseFailure": SHELL_TOOLS,
    "UserPromptSubmit": (),
    "Stop": (),
}
_TIMEOUT_SECONDS = 30
_PROJECT = "${CLAUDE_PROJECT_DIR:-.}"
_OUR_HOOK = re.compile(r'(?:PATH=(?P<folder>.+):"\$PATH" )?redproof hook(?: \|\| exit 2)?')
_ANY_HOOK = re.compile(r"""\bredproof(\.exe)?["']? hook\b""")
_LEFT_ALONE = "Nothing was changed. Fix the file and try again."


def find_launcher(root: Path) -> str:
    """The redproof program, spelt so that an agent finds it with no environment activated."""
    on_path = shutil.which("redproof")
    if on_path and not (Path(on_path).parent.parent / "pyvenv.cfg").exists():
        return "redproof"
    folders = (sysconfig.get_path("scripts"), str(Path(sys.argv[0]).absolute().parent))
    found = shutil.which("redproof", path=os.pathsep.join(folders)) or on_path
    if not found:
        raise BadInput(
            "There is no `redproof` program for the hooks to run.",
            "Install redproof with pip or uv, so that it has one, and try again.",
        )
    program = Path(found).parent.resolve() / Path(found).name
    if os.name == "posix" and program.is_relative_to(root.resolve()):
        return f"{_PROJECT}/{program.relative_to(root.resolve())}"
    return program.as_posix()


def can_start(program: str, root: Path) -> bool:
    return shutil.which(program.replace(_PROJECT, str(root))) is not None


def parse(data: bytes | None, name: str) -> Document:
    text = decode(data or b"")
    if not text.strip():
        return {}
    try:
        document = json.loads(text, object_pairs_hook=_unique, parse_constant=_refuse_constant)
        _check_shape(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{name} is not JSON at {place}: {error.msg}.", _LEFT_ALONE) from None
    except ValueError as error:
        raise BadInput(f"{name} cannot be used: {error}.", _LEFT_ALONE) from None
    except RecursionError:
        raise BadInput(f"{name} is nested too deeply.", _LEFT_ALONE) from None
    return dict(document)


def dump(document: Document, like: bytes | None) -> bytes:
    """In UTF-8, with the indent and line ends of the file that it replaces."""
    old = decode(like or b"")
    indent = re.search(r'^[ \t]+(?=")', old, re.MULTILINE)
    text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode(errors="backslashreplace")


def with_hooks(document: Document, launcher: str) -> Document:
    hooks = dict(document.get("hooks") or {})
    for event, tools in _EVENTS.items():
        command, groups = _hook_command(launcher, event), hooks.get(event) or []
        present, missed = _commands(document, event), _missed_tools(document, event)
        if all(map(_OUR_HOOK.fullmatch, present)):
            if missed or present != [command]:
                hooks[event] = [*_others(groups), _group(command, tools)]
        elif missed:  # whoever starts the hook in a way of their own keeps that way
            hooks[event] = [*groups, _group(present[0], missed)]
    return document | {"hooks": hooks}


def without_hooks(document: Document) -> Document:
    hooks = {
        event: groups and _others(groups)
        for event, groups in (document.get("hooks") or {}).items()
        if not groups or _others(groups)
    }
    return _with_table(document, "hooks", hooks)


def with_server(document: Document, launcher: str) -> Document:
    servers = document.get("mcpServers") or {}
    if "redproof" in servers and not server_program(document):
        return document
    return document | {"mcpServers": servers | {"redproof": {"command": launcher, "args": ["mcp"]}}}


def without_server(document: Document) -> Document:
    if not server_program(document):
        return document
    rest = {name: entry for name, entry in document["mcpServers"].items() if name != "redproof"}
    return _with_table(document, "mcpServers", rest)


def server_program(document: Document) -> str | None:
    """The program that our entry starts. An entry that the user has changed is theirs."""
    entry = (document.get("mcpServers") or {}).get("redproof")
    program = entry.get("command") if isinstance(entry, dict) else None
    ours = isinstance(program, str) and entry == {"command": program, "args": ["mcp"]}
    return program if ours else None


def runs_hooks(document: Document) -> bool:
    return any(_commands(document, event) for event in _EVENTS)


def hook_problems(document: Document, root: Path) -> list[str]:
    if not runs_hooks(document):
        return []
    found = [f"The {event} hook is missing." for event in _EVENTS if not _commands(document, event)]
    for event in _EVENTS:
        if _commands(document, event) and (missed := _missed_tools(document, event)):
            hook = "The fence" if event == "PreToolUse" else f"The {event} hook"
            found.append(f"{hook} does not cover these tools: {', '.join(missed)}.")
    commands = [command for event in _EVENTS for command in _commands(document, event)]
    folders = {ours["folder"] or "" for ours in map(_OUR_HOOK.fullmatch, commands) if ours}
    if not all(_finds_redproof(folder, root) for folder in folders):
        found.append("The hooks cannot find `redproof`, so every edit and command is denied.")
    return found


def _finds_redproof(quoted_folder: str, root: Path) -> bool:
    try:
        folder = _native("".join(shlex.split(quoted_folder)))
    except ValueError:
        return False
    return can_start("redproof", root) or bool(folder and can_start(f"{folder}/redproof", root))


def _hook_command(launcher: str, event: str) -> str:
    folder = launcher.rpartition("/")[0]
    if folder.startswith(_PROJECT):
        folder = f'"{_PROJECT}"{shlex.quote(folder.removeprefix(_PROJECT))}'
    elif folder:
        folder = shlex.quote(re.sub(r"^(\w):", r"/\1", folder))  # as Git Bash spells a drive
    # PATH stays as the second choice, for whoever else clones these settings.
    command = f'PATH={folder}:"$PATH" redproof hook' if folder else "redproof hook"
    # The agent goes ahead on any exit code but 2, also when the program is missing.
    return f"{command} || exit 2" if event == "PreToolUse" else command


def _native(folder: str) -> str:
    return re.sub(r"^/(\w)/", r"\1:/", folder) if os.name == "nt" else folder


def _commands(document: Document, event: str) -> list[str]:
    groups = (document.get("hooks") or {}).get(event) or []
    commands = (str(hook.get("command")) for group in groups for hook in group.get("hooks", []))
    return [command for command in commands if _ANY_HOOK.search(command)]


def _group(command: str, tools: tuple[str, ...]) -> Document:
    entry = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
    return ({"matcher": "|".join(tools)} if tools else {}) | {"hooks": [entry]}


def _missed_tools(document: Document, event: str) -> tuple[str, ...]:
    matchers = [
        str(group.get("matcher") or "*")
        for group in (document.get("hooks") or {}).get(event) or []
        if any(_ANY_HOOK.search(str(hook.get("command"))) for hook in group.get("hooks", []))
    ]
    return tuple(tool for tool in _EVENTS[event] if not any(_matches(m, tool) for m in matchers))


def _matches(matcher: str, tool: str) -> bool:
    """Plain names match whole; anything else is a regular expression, found anywhere."""
    if re.fullmatch(r"[\w|, -]+", matcher):
        return tool in re.split(r"[|, ]+", matcher)
    try:
        return matcher == "*" or bool(re.search(matcher, tool))
    except re.error:
        return False


def _others(groups: list[Document]) -> list[Document]:
    kept = []
    for group in groups:
        hooks = group.get("hooks", [])
        theirs = [hook for hook in hooks if not _OUR_HOOK.fullmatch(str(hook.get("command")))]
        if theirs == hooks:
            kept.append(group)
        elif theirs:
            kept.append(group | {"hooks": theirs})
    return kept


def _with_table(document: Document, key: str, table: Document) -> Document:
    if table == (document.get(key) or {}):
        return document
    changed = document | {key: table}
    return {name: value for name, value in changed.items() if name != key or table}


def _check_shape(document: object) -> None:
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    for key in ("hooks", "mcpServers"):
        if not isinstance(document.get(key), dict | None):
            raise ValueError(f"`{key}` is not an object")
    for event, groups in (document.get("hooks") or {}).items():
        if groups is not None and not (
            _is_objects(groups) and all(_is_objects(group.get("hooks", [])) for group in groups)
        ):
            raise ValueError(f"`hooks.{event}` is not a list of matchers with their hooks")


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _unique(pairs: list[tuple[str, Any]]) -> Document:
    found: Document = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice, and one would be lost")
        found[key] = value
    return found


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
