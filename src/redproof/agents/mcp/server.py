"""Offer the tools on stdio."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations

from redproof.agents.mcp.tools import Tools
from redproof.redact import redact
from redproof.text import one_line, printable

_INSTRUCTIONS = (
    "Use these when a test or CI job is red, before guessing at a fix: triage the log, search "
    "memory, diagnose the failing command, probe your own hypotheses, classify the fix, and record "
    "the incident. Approving, reviewing, quarantining and resetting the breaker are for a "
    "person, at a terminal."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_APPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
# These run whatever command they are given, so a client should ask as it does for a shell.
_RUNS = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


class _StrictServer(MCPServer):
    """The SDK drops an unknown argument, and the tool would then answer another question."""

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = tool.input_schema | {"additionalProperties": False}
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := [each for each in arguments if each not in known]):
                given = printable(one_line(redact(", ".join(unknown))))
                raise ToolError(f"`{name}` does not take: {given}. It takes: {', '.join(known)}.")
        return await super().call_tool(name, arguments, context)


def serve(project: Path) -> None:
    server = _StrictServer(
        "redproof", instructions=_INSTRUCTIONS, version=version("redproof"), log_level="WARNING"
    )
    tools = Tools(project)
    offered: list[tuple[Callable[..., object], ToolAnnotations]] = [
        (tools.triage, _READS),
        (tools.diagnose, _RUNS),
        (tools.replay, _RUNS),
        (tools.probe, _RUNS),
        (tools.classify, _READS),
        (tools.status, _READS),
        (tools.memory_search, _READS),
        (tools.quarantine_list, _READS),
        (tools.memory_add, _APPENDS),
    ]
    for tool, hints in offered:
        description = " ".join((inspect.getdoc(tool) or "").split())
        server.add_tool(tool, description=description, annotations=hints)
    server.run("stdio")
