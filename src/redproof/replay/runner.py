"""What a forge's runner tells every job."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from redproof.forge.base import ForgeKind
from redproof.replay.failed import FailedRun
from redproof.replay.ran import WORKSPACE

# Each of GitLab's variables, with the member of Actions' `github` context that says the same.
_IN_GITLAB = {
    "CI_COMMIT_SHA": "sha",
    "CI_COMMIT_REF_NAME": "ref_name",
    "CI_PIPELINE_ID": "run_id",
    "CI_PIPELINE_SOURCE": "event_name",
    "CI_PROJECT_PATH": "repository",
}


def contexts_of(failed: FailedRun, commit: str, ref: str) -> dict[str, str]:
    run, repository = failed.run, failed.forge.repository
    known = {
        "workspace": WORKSPACE,
        "sha": commit,
        "ref": ref,
        "ref_name": ref.split("/", 2)[-1],
        "event_name": run.event,
        "repository": repository,
        "repository_owner": repository.partition("/")[0],
        "run_id": str(run.id),
    }
    # A branch may be called `a;b`, and would be pasted into a script as it is.
    is_plain = all(letter.isalnum() or letter in "/._-+@" for letter in ref)
    return {k: v for k, v in known.items() if v and (is_plain or not k.startswith("ref"))}


def runner_variables(kind: ForgeKind, root: Path, github: Mapping[str, str]) -> dict[str, str]:
    """In each run, the tree's path leads to the checkout."""
    if kind == "gitlab":
        known = {name: github[key] for name, key in _IN_GITLAB.items() if key in github}
        return known | {"CI": "true", "GITLAB_CI": "true", "CI_PROJECT_DIR": str(root.resolve())}
    unheard = ("ENV", "PATH", "OUTPUT", "STATE", "STEP_SUMMARY")
    return {
        **{f"GITHUB_{name.upper()}": value for name, value in github.items()},
        **{f"GITHUB_{name}": os.devnull for name in unheard},
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(root.resolve()),
        "RUNNER_OS": "macOS" if sys.platform == "darwin" else "Linux",
    }
