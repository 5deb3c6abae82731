"""Where each forge keeps a project's CI files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from redproof.errors import BadInput
from redproof.forge.base import OWN_WORKFLOWS, ForgeKind
from redproof.forge.workflows.actions import read_workflow
from redproof.forge.workflows.gitlab import GITLAB_CI, read_pipeline
from redproof.forge.workflows.model import Workflow
from redproof.git.command import Git
from redproof.memory.project_files import read_file

_SIGNS: dict[str, ForgeKind] = {
    ".gitea/workflows": "gitea",
    ".github/workflows": "github",
    GITLAB_CI: "gitlab",
}


@dataclass(frozen=True)
class Workflows:
    found: tuple[Workflow, ...]
    unreadable: tuple[BadInput, ...]


def kind_by_files(root: Path) -> ForgeKind | None:
    return next((kind for name, kind in _SIGNS.items() if (root / name).exists()), None)


def actions_folder(root: Path, kind: ForgeKind) -> str:
    """Gitea reads `.github` only where `.gitea` has no workflows: adding one would end the CI."""
    own, borrowed = ((root / name / "workflows").is_dir() for name in (".gitea", ".github"))
    return ".gitea" if kind == "gitea" and (own or not borrowed) else ".github"


def in_tree(root: Path, kind: ForgeKind, contexts: Mapping[str, object] | None = None) -> Workflows:
    """All of a working tree's but the sweeper's own."""
    read, found, unreadable = partial(read_file, root), [], []
    files = sorted((root / actions_folder(root, kind) / "workflows").glob("*.y*ml"))
    paths = [file.relative_to(root).as_posix() for file in files if file.name not in OWN_WORKFLOWS]
    for path in [GITLAB_CI] if kind == "gitlab" else paths:
        try:
            found.append(
                read_pipeline(read) if kind == "gitlab" else read_workflow(read, path, contexts)
            )
        except BadInput as error:
            unreadable.append(error)
    return Workflows(tuple(filter(None, found)), tuple(unreadable))


def at_commit(
    git: Git, commit: str, kind: ForgeKind, path: str, contexts: Mapping[str, object] | None = None
) -> Workflow | None:
    """The one behind a run, whose `path` this is. None if this clone lacks it. Raises BadInput."""
    read = partial(git.read, commit)
    if kind == "gitlab":
        return read_pipeline(read)
    # Gitea gives only the file's name.
    paths = [path] if "/" in path else [f"{top}/workflows/{path}" for top in (".gitea", ".github")]
    return next(filter(None, (read_workflow(read, each, contexts) for each in paths)), None)
