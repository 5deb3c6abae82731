"""What a forge's runner tells every job."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from redproof.forge.base import Run
from redproof.forge.workflows.expressions import Contexts
from redproof.model.replay import Origin
from redproof.replay.ran import TEMP, WORKSPACE

# The members of Actions' `github` context that a run tells, each with GitLab's variable for it.
_KNOWN = {
    "sha": "CI_COMMIT_SHA",
    "ref": "",
    "ref_name": "CI_COMMIT_REF_NAME",
    "event_name": "CI_PIPELINE_SOURCE",
    "repository": "CI_PROJECT_PATH",
    "repository_owner": "CI_PROJECT_ROOT_NAMESPACE",
    "run_id": "CI_PIPELINE_ID",
}


def facts_of(run: Run, repository: str, commit: str, ref: str) -> dict[str, str]:
    return {
        "sha": commit,
        "ref": ref,
        "ref_name": ref.split("/", 2)[-1],
        "event_name": run.event,
        "repository": repository,
        "repository_owner": repository.partition("/")[0],
        "run_id": str(run.id),
    }


def contexts_of(facts: Mapping[str, str]) -> Contexts:
    """For a workflow's expressions."""
    github = _plain(facts) | {"workspace": WORKSPACE}
    return {"github": github, "runner": {"temp": TEMP, "workspace": TEMP}}


def runner_variables(origin: Origin, root: Path) -> dict[str, str]:
    """In each run, the tree's path leads to the checkout."""
    facts, tree = _plain(origin.github), str(root.resolve())
    if origin.forge == "gitlab":
        known = {_KNOWN[name]: value for name, value in facts.items() if _KNOWN[name]}
        return known | {"CI": "true", "GITLAB_CI": "true", "CI_PROJECT_DIR": tree}
    unheard = ("ENV", "PATH", "OUTPUT", "STATE", "STEP_SUMMARY")
    return {
        **{f"GITHUB_{name.upper()}": value for name, value in facts.items()},
        **{f"GITHUB_{name}": os.devnull for name in unheard},
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": tree,
        "RUNNER_OS": "macOS" if sys.platform == "darwin" else "Linux",
    }


def _plain(facts: Mapping[str, str]) -> dict[str, str]:
    """A branch may be called `a;b`, and would be pasted into a script as it is."""
    return {k: v for k, v in facts.items() if k in _KNOWN and re.fullmatch(r"[\w/.+@-]+", v)}
