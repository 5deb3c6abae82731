"""Turn a tool call into the calls and writes that the judge understands."""

import json
import os
import shlex
from typing import Any

from redproof.agents.guard.calls import UNKNOWN, Call, Files, Write
from redproof.agents.guard.judge import Judge
from redproof.agents.guard.project import GuardedProject
from redproof.agents.tool_names import SHELL_TOOLS
from redproof.errors import BadInput, Denied
from redproof.fence import changes_embedded_settings
from redproof.shell.words import MAX_NESTING, TooDeep, Unclosed, tokens

MAX_COMMAND_CHARACTERS = 1 << 20


def check(event: dict[str, object], project: GuardedProject) -> None:
    """Raises Denied, or returns."""
    given, folder = event.get("tool_input"), event.get("cwd")
    folder = os.path.abspath(folder if isinstance(folder, str) else ".")
    tool = str(event.get("tool_name"))
    if tool in (*SHELL_TOOLS, "Monitor"):
        _check_line(_line(tool, given), folder, project, tool == "PowerShell")
        return
    write = _edit(tool, given, folder)
    try:
        judge = Judge(project)
    except BadInput:
        if not _mends_pyproject(write, project):
            raise
    else:
        judge.write(write)


def _line(tool: str, given: object) -> str:
    if tool == "Monitor" and isinstance(given, dict) and "ws" in given and not given.get("command"):
        return shlex.join(["websocket", json.dumps(given["ws"])])  # its host may be fenced
    return _text(given, "command")


def _check_line(line: str, folder: str, project: GuardedProject, is_powershell: bool) -> None:
    from redproof.agents.guard.powershell import as_posix
    from redproof.agents.guard.walk import Shell

    if len(line) > MAX_COMMAND_CHARACTERS:
        raise Denied("the command is too long to check.", "Use the Write tool for a large file.")
    try:
        Shell(Judge(project, line), folder).run(tokens(as_posix(line) if is_powershell else line))
    except TooDeep:
        raise Denied(f"it nests more than {MAX_NESTING} deep.", "Write it more simply.") from None
    except Unclosed:
        raise Denied("a quote or a bracket in it is never closed.", "Close it.") from None


def _edit(tool: str, given: Any, folder: str) -> Write:
    name = _text(given, "notebook_path" if tool == "NotebookEdit" else "file_path")
    path = Call((), folder).path(name)
    # Most files are judged by their path alone, and the others deny text that is unknown.
    if tool == "NotebookEdit" or given.keys().isdisjoint(("content", "old_string", "edits")):
        return Write(path)
    if tool == "Write":
        return Write(path, text=_text(given, "content"))
    text = Files().before_change(path).replace("\r\n", "\n")
    for edit in given["edits"] if tool == "MultiEdit" else [given]:
        old, new = (_text(edit, key).replace("\r\n", "\n") for key in ("old_string", "new_string"))
        if old not in text:  # the tool may still find it, with other quotes or spacing
            return Write(path, text=UNKNOWN)
        text = text.replace(old, new, -1 if edit.get("replace_all") else 1) if old else new
    return Write(path, text=text)


def _mends_pyproject(write: Write, project: GuardedProject) -> bool:
    """A merge conflict in it makes the fence unreadable, and must not lock the agent out."""
    if os.path.realpath(write.path) != os.path.join(project.root, "pyproject.toml"):
        return False
    committed, new = project.git.read("HEAD", "pyproject.toml"), write.text.encode(errors="replace")
    in_conflict = b"\n<<<<<<< " in new
    return UNKNOWN not in write.text and (
        in_conflict or not changes_embedded_settings(committed, new)
    )


def _text(given: object, key: str) -> str:
    value = given.get(key) if isinstance(given, dict) else None
    if not isinstance(value, str):
        raise Denied(f"the event has no `{key}`, so it cannot be checked.", "Tell the user.")
    return value
