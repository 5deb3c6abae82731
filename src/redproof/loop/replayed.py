"""What a replayed CI job gets of the user's variables and ignored files."""

import re
from collections.abc import Mapping

from redproof.ecosystems.table import gathered, named
from redproof.loop.variables import without_forge_tokens
from redproof.model.replay import Replay
from redproof.redact import names_a_secret, redact

_GENERATED = named(gathered("generated"))
# They describe the job that redproof itself may run in, or open doors as a token does.
_NOT_THE_JOBS = re.compile(
    r"(GITHUB|GITEA|GITLAB|ACTIONS|CI)_\w+|RUNNER_(?!TOOL_CACHE)\w+|SSH_AUTH_SOCK|(GIT|SSH)_ASKPASS"
)


def variables(environ: Mapping[str, str], replay: Replay) -> dict[str, str]:
    def is_kept(name: str, value: str) -> bool:
        if name in (*replay.withheld, *gathered("system_switches")) or _NOT_THE_JOBS.fullmatch(
            name
        ):
            return False
        is_place = name.endswith(("PATH", "HOME")) or name.startswith("GIT_CONFIG_")
        return is_place or not (names_a_secret(name) or redact(value) != value)

    kept = {k: v for k, v in without_forge_tokens(environ).items() if is_kept(k, v)}
    return kept | replay.variables


def ignored(names: list[str]) -> list[str]:
    """Of a folder, a commit's checkout gets only installed packages anyway."""
    return [name for name in names if name.endswith("/") or _GENERATED.search(name)]
