"""What the project's own CI files say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from redproof.errors import BadInput
from redproof.forge.base import SWEEPER_WORKFLOW, ForgeKind
from redproof.memory.project_files import read_file
from redproof.text import decode, one_line

GITLAB_CI = ".gitlab-ci.yml"
_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "workflow_run", "repository_dispatch")

Document = dict[str, Any]


@dataclass(frozen=True)
class Workflows:
    names: tuple[str, ...]  # of those that can run on a branch
    unreadable: tuple[BadInput, ...]


def kind_by_files(root: Path) -> ForgeKind | None:
    signs: dict[str, ForgeKind] = {
        ".gitea/workflows": "gitea",
        ".github/workflows": "github",
        GITLAB_CI: "gitlab",
    }
    return next((kind for name, kind in signs.items() if (root / name).exists()), None)


def actions_folder(root: Path, kind: ForgeKind) -> str:
    """Gitea reads `.github` only where `.gitea` has no workflows: adding one would end the CI."""
    own, borrowed = ((root / name / "workflows").is_dir() for name in (".gitea", ".github"))
    return ".gitea" if kind == "gitea" and (own or not borrowed) else ".github"


def read_workflows(root: Path, kind: ForgeKind) -> Workflows:
    names, unreadable = set(), []
    for path in sorted((root / actions_folder(root, kind) / "workflows").glob("*.y*ml")):
        name = path.relative_to(root).as_posix()
        try:
            workflow = {} if path.name == SWEEPER_WORKFLOW else parse(read_file(root, name), name)
        except BadInput as error:
            unreadable.append(error)
            continue
        if any(event in _BRANCH_EVENTS for event in words(workflow.get("on"))):
            unnamed = name if kind == "github" else path.name
            names.add(next(iter(words(workflow.get("name"))), unnamed))
    return Workflows(tuple(sorted(names)), tuple(unreadable))


def parse(data: bytes | None, name: str) -> Document:
    """Every scalar stays text, so `on` is not a boolean, and a tag builds nothing."""
    try:
        documents = list(yaml.load_all(decode(data or b""), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{name} is not valid YAML: {one_line(str(error))}.", "Fix it.") from None
    last = documents[-1] if documents else None  # GitLab's files may begin with a `spec`
    if last and not isinstance(last, dict):
        raise BadInput(f"{name} is not a mapping of keys to values.", "Fix it.")
    return last or {}


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def words(value: object) -> list[str]:
    """One word, a list of them or a mapping's keys: CI files allow each."""
    items = list(value) if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, str) and item]


def includes(pipeline: Document, name: str) -> bool:
    found = pipeline.get("include")
    entries = found if isinstance(found, list) else [found]
    paths = (path for entry in entries for path in words(at(entry, "local") or entry))
    return any(path.lstrip("/") == name for path in paths)


def first_stage(pipeline: Document) -> str:
    return next((stage for stage in words(pipeline.get("stages")) if stage[0] != "."), "test")
