"""How the scripts in `inject` get into the processes of a run."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

INJECT = Path(__file__).parent / "inject"
MARKER = "REDPROOF_RUN"  # names the run's folder, in every process of the run

_SETS_PYTHON_PATH = re.compile(r"""(?<![\w$'"{])PYTHONPATH=(?=[^\s;])""")


def with_preload(node_options: str, name: str) -> str:
    """A value for NODE_OPTIONS that also loads one of our injected scripts."""
    ours = f"--require {json.dumps(str(INJECT / name), ensure_ascii=False)}"
    return node_options if ours in node_options else f"{ours} {node_options}".strip()


def with_startup(line: str, env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The line and its variables, such that every Python in it imports our start-up module."""
    path = os.pathsep.join(filter(None, [str(INJECT), env.get("PYTHONPATH")]))
    # `PYTHONPATH=src pytest` would otherwise drop it.
    line = _SETS_PYTHON_PATH.sub(lambda found: f"{found[0]}${{REDPROOF_STARTUP}}:", line)
    return line, {**env, "PYTHONPATH": path, "REDPROOF_STARTUP": str(INJECT)}
