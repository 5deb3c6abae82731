"""Offer the tools on stdio."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from redproof.agents.mcp.tools import Tools

_INSTRUCTIONS = (
    "Use these when a test or CI job is red, before guessing at a fix: triage the log, search "
    "memory, diagnose the failing command, probe your own hypotheses, classify the fix, and record "
    "the incident. Approving, reviewing and resetting the breaker are for a person, at a terminal."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_APPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
# These run whatever command they are given, so a client should ask as it does for a shell.
_RUNS = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


def serve(project: Path) -> None:
    server = MCPServer(
        "redproof", instructions=_INSTRUCTIONS, version=version("redproof"), log_level="WARNING"
    )
    tools = Tools(project)
    offered: list[tuple[Callable[..., object], ToolAnnotations]] = [
        (tools.triage, _READS),
        (tools.diagnose, _RUNS),
        (tools.probe, _RUNS),
        (tools.classify, _READS),
        (tools.memory_search, _READS),
        (tools.memory_add, _APPENDS),
    ]
    for tool, hints in offered:
        description = " ".join((inspect.getdoc(tool) or "").split())
        server.add_tool(tool, description=description, annotations=hints)
    server.run("stdio")
