"""Name an action by a commit, since whoever owns it can move a tag."""

import re
import tomllib
from functools import cache
from importlib.resources import files

# Programs that a test command may begin with, and that no hosted runner has.
PROVIDERS = {"uv": "astral-sh/setup-uv@v7", "pnpm": "pnpm/action-setup@v4"}


def pinned(uses: str) -> str | None:
    """As `uses:` takes it, with the release in a comment. None if no commit is known for it."""
    action, _, version = uses.partition("@")
    if uses.startswith("./") or re.fullmatch(r"[0-9a-f]{40}|sha256:[0-9a-f]{64}", version):
        return uses
    major = re.match(r"v(\d{1,3})\b", version)
    # A version older than any of ours asks for a Node that runners no longer have.
    for release, commit in _known().get(action.lower(), {}).items():
        if major and int(release[1:].partition(".")[0]) >= int(major[1]):
            return f"{action}@{commit} # {release}"
    return None


def own_action(name: str, *, oldest: bool) -> str:
    """One of GitHub's own. Gitea and GitHub Enterprise Server know only the old artifact API."""
    release, commit = list(_known()[f"actions/{name}"].items())[0 if oldest else -1]
    return f"actions/{name}@{commit} # {release}"


@cache
def _known() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("redproof.setup") / "pins.toml").read_text("utf-8"))
