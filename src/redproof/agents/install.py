"""Set Claude Code up in a project (hooks, skills, MCP), check that, and take it out again."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import resources, util
from pathlib import Path

import msgspec

from redproof.agents import claude_settings as claude
from redproof.agents.claude_settings import Document
from redproof.errors import BadInput, how_to_install
from redproof.git.command import Git
from redproof.memory.project_files import read_file, write_file
from redproof.memory.store import Memory
from redproof.text import count, decode

SETTINGS, SERVERS, SKILLS = ".claude/settings.json", ".mcp.json", ".claude/skills"
_RECEIPT = "installed-claude.json"
_AGAIN = "Run `redproof init --agent claude`."
_NO_SDK = f"The MCP server cannot start without its SDK. {how_to_install('mcp')}"
_SEAL = re.compile(r"\n<!-- Written by redproof init \((\w+)\)\.[^\n]*-->\n?\Z")
_REMOVERS = {SETTINGS: claude.without_hooks, SERVERS: claude.without_server}


class _Replaced(msgspec.Struct):
    before: bytes | None
    after: str  # a digest


class _Receipt(msgspec.Struct):
    """What was there before, so that undoing gives back the very bytes."""

    version: int = 1
    files: dict[str, _Replaced] = {}
    had_folders: list[str] = []


def install(root: Path) -> list[str]:
    """Returns a line for each change. Nothing is written unless every file can be read."""
    memory, launcher = Memory.open(Git.discover(root)), claude.find_launcher(root)
    receipt = _receipt(memory) or _Receipt(
        had_folders=[name for name in (".claude", SKILLS) if (root / name).is_dir()]
    )
    adders: dict[str, tuple[str, Callable[[Document], Document]]] = {
        SETTINGS: ("hooks", lambda document: claude.with_hooks(document, launcher)),
        SERVERS: ("MCP server", lambda document: claude.with_server(document, launcher)),
    }
    writes, lines = {}, []
    for name, (what, add) in adders.items():
        data = read_file(root, name)
        document = claude.parse(data, name)
        if (wanted := add(document)) != document:
            writes[name] = claude.dump(wanted, like=data)
            receipt.files[name] = _Replaced(_undone(name, data, receipt), _digest(writes[name]))
            lines.append(f"Added redproof's {what} to {name}.")
    skills = {}
    for name, text in shipped_skills().items():
        data = read_file(root, name)
        if data is not None and _sealed_text(data) is None:
            lines.append(f"Kept your own {name}.")
        elif data is None or _sealed_text(data) != text:
            skills[name] = _seal(text)
    if skills:
        lines.append(f"Wrote {count(len(skills), 'skill')} to {SKILLS}/.")
    if writes or skills:
        memory.write_state(_RECEIPT, msgspec.json.encode(receipt))
        lines += [] if util.find_spec("mcp") else [_NO_SDK]
    for name, data in (writes | skills).items():
        write_file(root / name, data)
    return lines


def uninstall(root: Path) -> list[str]:
    memory = Memory.open(Git.discover(root))
    receipt = _receipt(memory) or _Receipt()
    found = {name: read_file(root, name) for name in _REMOVERS}
    undone = {name: _undone(name, data, receipt) for name, data in found.items()}
    lines = []
    for name, data in undone.items():
        if data != found[name]:
            write_file(root / name, data)
            lines.append(f"Removed {name}." if data is None else f"Took redproof out of {name}.")
    removed = 0
    for path in sorted((root / SKILLS).glob("redproof-*/SKILL.md")):
        name = path.relative_to(root).as_posix()
        if _sealed_text(read_file(root, name) or b"") is None:
            lines.append(f"Kept your own {name}.")
            continue
        path.unlink()
        _remove_if_empty(path.parent)
        removed += 1
    if removed:
        lines.append(f"Removed {count(removed, 'skill')} from {SKILLS}/.")
    for name in (SKILLS, ".claude"):
        if lines and name not in receipt.had_folders:
            _remove_if_empty(root / name)
    memory.delete_state(_RECEIPT)
    return lines


def installed(root: Path) -> bool:
    """Whether the project's settings run redproof's hooks."""
    try:
        return claude.runs_hooks(claude.parse(read_file(root, SETTINGS), SETTINGS))
    except BadInput:
        return False


def problems(root: Path) -> list[str]:
    """What would keep an installation from working. A project without one has no problems."""
    try:
        settings, servers, local = (
            claude.parse(read_file(root, name), name)
            for name in (SETTINGS, SERVERS, ".claude/settings.local.json")
        )
        skills = {name: (read_file(root, name), text) for name, text in shipped_skills().items()}
    except BadInput as error:
        return [str(error)]
    found = [f"{problem} {_AGAIN}" for problem in claude.hook_problems(settings, root)]
    if claude.runs_hooks(settings):
        if settings.get("disableAllHooks") or local.get("disableAllHooks"):
            found.append("`disableAllHooks` is set under .claude/, so the fence is off. Remove it.")
        stale = [
            name
            for name, (data, text) in skills.items()
            if data is None or _sealed_text(data) not in (None, text)
        ]
        if stale:
            found.append(f"{SKILLS}/ lacks this version of {count(len(stale), 'skill')}. {_AGAIN}")
    if program := claude.server_program(servers):
        if not claude.can_start(program, root):
            found.append(f"{SERVERS} starts {program}, which is not there. {_AGAIN}")
        if not util.find_spec("mcp"):
            found.append(_NO_SDK)
    return found


def shipped_skills() -> dict[str, str]:
    """Each skill's text, by the path that it is installed at."""
    files = (resources.files("redproof.agents") / "skills").iterdir()
    return {
        f"{SKILLS}/redproof-{file.name.removesuffix('.md')}/SKILL.md": file.read_text("utf-8")
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".md")
    }


def _undone(name: str, data: bytes | None, receipt: _Receipt) -> bytes | None:
    """The file without our entries; None if nothing else would be in it."""
    noted = receipt.files.get(name)
    if noted and data is not None and noted.after == _digest(data):
        return noted.before
    document = claude.parse(data, name)
    rest = _REMOVERS[name](document)
    if rest == document:
        return data
    return claude.dump(rest, like=data) if rest or (noted and noted.before is not None) else None


def _seal(text: str) -> bytes:
    """The digest tells a skill that we may replace from one that its user has changed."""
    mark = f"Written by redproof init ({_digest(text.encode())}). If you edit it, it is kept."
    return f"{text}\n<!-- {mark} -->\n".encode()


def _sealed_text(data: bytes) -> str | None:
    whole = decode(data).replace("\r\n", "\n")
    seal = _SEAL.search(whole)
    text = whole[: seal.start()] if seal else ""
    return text if seal and seal[1] == _digest(text.encode()) else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _receipt(memory: Memory) -> _Receipt | None:
    try:
        return msgspec.json.decode(memory.read_state(_RECEIPT) or b"", type=_Receipt)
    except msgspec.DecodeError:
        return None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
