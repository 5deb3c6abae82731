"""The CI files that `init` writes, and how it tells that nobody has edited one."""

import hashlib
import json
import re
import shlex
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2
import yaml

from redproof.config import Settings
from redproof.forge.base import COMMENT_WORKFLOW, SWEEPER_JOB, SWEEPER_WORKFLOW, ForgeKind
from redproof.forge.workflows.files import actions_folder
from redproof.forge.workflows.model import Step
from redproof.setup.pins import own_action, pinned
from redproof.setup.project_ci import SuiteJob

GITLAB_INCLUDE, GITLAB_SWEEPER = ".gitlab/redproof.yml", f".gitlab/{SWEEPER_WORKFLOW}"
GITLAB_QUEUE, SCHEDULE_BRANCH = ".gitlab/redproof-queue.yml", "redproof-schedule"
FREE_MINUTES = "these minutes cost nothing"

_SEAL = re.compile(r"# Written by `redproof init` \((\w+)\)\.[^\n]*\n")
_SOURCE = re.compile(r'^ *REDPROOF_SOURCE: "([^"\\$\n]+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Wanted:
    kind: ForgeKind
    branch: str
    source: str | None  # None: the forge's variable REDPROOF_SOURCE names it
    workflows: tuple[str, ...] = ()
    commented: tuple[str, ...] = ()  # the workflows whose pull requests get a comment
    test: SuiteJob | None = None
    setup: tuple[Step, ...] = ()
    extras: tuple[str, ...] = ()
    pull_requests: bool = False
    comments: bool = False
    free_minutes: bool = False
    stops_runs: bool = False
    old_server: bool = False  # it has no API for today's artifact actions


def extras_for(settings: Settings) -> tuple[str, ...]:
    needed = {"llm": settings.repair.model or settings.review.model, "notify": settings.notify.urls}
    return tuple(name for name, reason in needed.items() if reason)


def sweeper_path(root: Path, kind: ForgeKind) -> str:
    if kind == "gitlab":
        return GITLAB_SWEEPER
    return f"{actions_folder(root, kind)}/workflows/{SWEEPER_WORKFLOW}"


def comment_path(root: Path, kind: ForgeKind) -> str:
    return f"{actions_folder(root, kind)}/workflows/{COMMENT_WORKFLOW}"


def action_folder(root: Path, kind: ForgeKind) -> str:
    return f"{actions_folder(root, kind)}/actions/redproof-diagnose"


def render(root: Path, wanted: Wanted) -> dict[str, str]:
    """Each file's text, by its path."""
    sweeper, action = sweeper_path(root, wanted.kind), action_folder(root, wanted.kind)
    if wanted.kind == "gitlab":
        templates = {sweeper: "gitlab-sweeper.yml", GITLAB_INCLUDE: "gitlab-include.yml"}
        templates[GITLAB_QUEUE] = "gitlab-queue.yml"
    else:
        templates = {sweeper: "actions-sweeper.yml", f"{action}/action.yml": "actions-diagnose.yml"}
        if wanted.commented:
            templates[comment_path(root, wanted.kind)] = "actions-comment.yml"
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("redproof.setup"),
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {"quoted": _quoted, "pattern": as_pattern, "shell": shlex.quote}
    jinja.filters |= {"yaml": _yaml, "step_yaml": _step_yaml}
    labels = list(wanted.test.runs_on if wanted.test else ()) or ["ubuntu-latest"]
    test_runner = labels if labels[1:] else labels[0]
    values = vars(wanted) | {
        "job": SWEEPER_JOB,
        "sweeper": sweeper,
        "queue": GITLAB_QUEUE,
        "SCHEDULE_BRANCH": SCHEDULE_BRANCH,
        "FREE_MINUTES": FREE_MINUTES,
        "own_action": partial(own_action, oldest=wanted.old_server),
        "test_runner": test_runner,
        "own_runner": test_runner if wanted.old_server else "ubuntu-latest",
    }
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


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def _yaml(value: object) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return text.rstrip("\n")


def _step_yaml(step: Step) -> str:
    """A copy of one of the project's steps, with each finding that it would draw explained."""
    is_named = not (step.uses or step.run).strip().startswith(step.name.removeprefix("Run "))
    fields = {
        "name": step.name * (is_named and "${{" not in step.name),
        # The break that is to be proven may well stop a build.
        "continue-on-error": bool(step.run or step.continue_on_error),
        "with": dict(step.inputs),
        "env": dict(step.env),
        "shell": step.shell,
        "working-directory": step.working_directory,
        # A block cannot hold a line that ends in a space.
        "run": re.sub(r"(?m)(?<!\\)[ \t]+$", "", step.run.strip()),
    }
    said = {key: value for key, value in fields.items() if value}
    lines = _yaml(said).split("\n") if said else []
    if step.uses:
        lines.insert("name" in said, f"uses: {pinned(step.uses) or _quoted(step.uses)}")
    findings = {
        "unpinned-uses": step.uses and not pinned(step.uses),
        "self-repository": step.uses.startswith("./"),
        "github-env": re.search(r"GITHUB_(ENV|PATH)", step.run),
        "adhoc-packages": re.search(r"\b(p?npm|yarn|gem) (add|install|i) (-\S+ )*[\w@]", step.run),
    }
    if drawn := ",".join(name for name, applies in findings.items() if applies):
        at = next(n for n, line in enumerate(lines) if line.startswith(("uses:", "run:")))
        lines[at] += f" # zizmor: ignore[{drawn}] as in your own workflow"
    return "- " + "\n  ".join(lines)


def _sealed(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"# Written by `redproof init` ({digest}). Once you edit it, it is kept.\n{text}"
