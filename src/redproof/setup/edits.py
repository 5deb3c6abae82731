"""Add to a file of the user's, and leave the rest of it as it was saved."""

from collections.abc import MutableMapping
from typing import Any

import tomlkit
import yaml
from tomlkit.items import InlineTable

from redproof.errors import BadInput
from redproof.forge.workflows.document import parse
from redproof.forge.workflows.gitlab import GITLAB_CI, local_includes
from redproof.text import decode, detect

Values = dict[str, str | bool]


def text_of(data: bytes | None) -> str:
    return decode(data or b"").replace("\r\n", "\n").replace("\r", "\n")


def saved_like(text: str, old: bytes | None) -> bytes:
    saved = detect(old or b"")
    if "\r\n" in str(saved):
        text = text.replace("\n", "\r\n")
    return text.encode(saved.encoding.replace("utf_8", "utf_8_sig") if saved.bom else "utf_8")


def with_lines(data: bytes | None, lines: list[str]) -> bytes:
    """The bytes that were there stay, whatever their encoding, if it extends ASCII."""
    data = data or b""
    end = b"\r\n" if b"\r\n" in data else b"\n"
    torn = end if data and not data.endswith(b"\n") else b""
    return data + torn + b"".join(line.encode() + end for line in lines)


def with_sweep_settings(
    data: bytes | None, name: str, given: Values, defaults: Values
) -> tuple[bytes, Values]:
    """The file, and what changed in it. A default never replaces what the file says."""
    document = tomlkit.parse(text_of(data))
    table: MutableMapping[str, Any] = document
    for key in ("tool", "redproof", "sweep") if name == "pyproject.toml" else ("sweep",):
        if key not in table:
            inline = isinstance(table, InlineTable)
            table[key] = tomlkit.inline_table() if inline else tomlkit.table()
        table = table[key]
    changed = {key: value for key, value in defaults.items() if key not in table}
    changed |= {key: value for key, value in given.items() if table.get(key) != value}
    for key, value in changed.items():
        table[key] = value
    return saved_like(tomlkit.dumps(document), data), changed


def with_include(data: bytes | None, included: str) -> bytes | None:
    """None where the pipeline's own `include` has a form that is not safe to extend."""
    before, text = parse(data, GITLAB_CI), text_of(data)
    if included in local_includes(before):
        return data
    lines = text.removesuffix("\n").split("\n") if text else []
    if "include" not in before:
        lines += [*([""] if lines else []), "include:", f"  - local: {included}"]
    else:
        root = list(yaml.compose_all(text, yaml.BaseLoader))[-1]
        key, listed = next(pair for pair in root.value if pair[0].value == "include")
        if not isinstance(listed, yaml.SequenceNode) or listed.flow_style or not listed.value:
            return None
        first = listed.value[0].start_mark.line
        if first <= key.start_mark.line:  # an alias of a list that others may use too
            return None
        lines.insert(first, f"{lines[first].partition('-')[0]}- local: {included}")
    changed = saved_like("\n".join(lines) + "\n", data)
    try:
        after = parse(changed, GITLAB_CI)
    except BadInput:
        return None
    return changed if included in local_includes(after) and after.keys() >= before.keys() else None
