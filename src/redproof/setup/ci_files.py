"""The CI files that `init` writes, and how it tells that nobody has edited one."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

import jinja2

from redproof.config import Settings
from redproof.forge.base import SWEEPER_JOB, SWEEPER_WORKFLOW, ForgeKind
from redproof.forge.workflows.files import actions_folder

GITLAB_INCLUDE, GITLAB_SWEEPER = ".gitlab/redproof.yml", f".gitlab/{SWEEPER_WORKFLOW}"

_SEAL = re.compile(r"# Written by `redproof init` \((\w+)\)\.[^\n]*\n")
_SOURCE = re.compile(r'^ *REDPROOF_SOURCE: "([^"\\$\n]+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Wanted:
    kind: ForgeKind
    branch: str
    source: str | None  # None: the forge's variable REDPROOF_SOURCE names it
    workflows: tuple[str, ...] = ()
    stage: str = "test"
    extras: tuple[str, ...] = ()
    pull_requests: bool = False
    contains: bool = False


def extras_for(settings: Settings) -> tuple[str, ...]:
    needed = {"llm": settings.repair.model or settings.review.model, "notify": settings.notify.urls}
    return tuple(name for name, reason in needed.items() if reason)


def sweeper_path(root: Path, kind: ForgeKind) -> str:
    if kind == "gitlab":
        return GITLAB_SWEEPER
    return f"{actions_folder(root, kind)}/workflows/{SWEEPER_WORKFLOW}"


def action_folder(root: Path, kind: ForgeKind) -> str:
    return f"{actions_folder(root, kind)}/actions/redproof-diagnose"


def render(root: Path, wanted: Wanted) -> dict[str, str]:
    """Each file's text, by its path."""
    sweeper, action = sweeper_path(root, wanted.kind), action_folder(root, wanted.kind)
    if wanted.kind == "gitlab":
        templates = {sweeper: "gitlab-sweeper.yml", GITLAB_INCLUDE: "gitlab-include.yml"}
    else:
        templates = {sweeper: "actions-sweeper.yml", f"{action}/action.yml": "actions-diagnose.yml"}
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("redproof.setup"),
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {"quoted": _quoted, "pattern": as_pattern}
    values = asdict(wanted) | {"job": SWEEPER_JOB, "sweeper": sweeper}
    return {
        path: _sealed(jinja.get_template(f"{name}.jinja").render(values))
        for path, name in templates.items()
    }


def is_untouched(text: str) -> bool:
    seal = _SEAL.match(text)
    return seal is not None and _sealed(text[seal.end() :]) == text


def source_in(text: str) -> str | None:
    return found[1] if (found := _SOURCE.search(text)) else None


def as_pattern(name: str) -> str:
    """Filters are globs, in which a name such as `C++ CI` would not match itself."""
    return re.sub(r"[*?+\[\]\\]|^!", r"\\\g<0>", name)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _sealed(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"# Written by `redproof init` ({digest}). Once you edit it, it is kept.\n{text}"
