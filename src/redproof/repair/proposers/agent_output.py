"""Read what a coding agent printed: Claude Code's JSON result, Codex's events, or plain text."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass
class Output:
    words: str = ""  # its last message
    tokens: int | None = None  # without those read from a provider's cache
    failed: bool = False


def read_output(text: str) -> Output:
    output = Output(words=text.strip().rpartition("\n")[2])
    for event in _events(text):
        kind, item = event.get("type"), _table(event, "item")
        if kind == "result":
            # `usage` leaves out subagents; `modelUsage` does not.
            by_model = _table(event, "modelUsage")
            names = ("inputTokens", "outputTokens", "cacheCreationInputTokens")
            plain = ("input_tokens", "output_tokens", "cache_creation_input_tokens")
            tokens = sum(_sum(_table(by_model, model), *names) for model in by_model)
            output.tokens = tokens or _sum(_table(event, "usage"), *plain) or None
            output.failed = bool(event.get("is_error"))
            output.words = str(event.get("result") or event.get("subtype") or "")
        elif kind == "turn.completed":
            usage = _table(event, "usage")
            used = _sum(usage, "input_tokens", "output_tokens") - _sum(usage, "cached_input_tokens")
            output.tokens = (output.tokens or 0) + max(used, 0) or None
        elif kind == "turn.failed":
            output.failed, output.words = True, str(_table(event, "error").get("message", ""))
        elif kind == "item.completed" and item.get("type") == "agent_message":
            output.words = str(item.get("text", ""))
    return output


def _events(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


def _table(holder: dict[str, Any], name: str) -> dict[str, Any]:
    value = holder.get(name)
    return value if isinstance(value, dict) else {}


def _sum(usage: dict[str, Any], *names: str) -> int:
    return sum(n for name in names if type(n := usage.get(name)) is int and 0 < n < 1 << 40)
