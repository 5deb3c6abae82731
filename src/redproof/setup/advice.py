"""What is left for a person to do after `init`."""

import json
from collections.abc import Iterator

import msgspec

from redproof.config import Settings
from redproof.forge.base import SWEEPER_JOB, ForgeKind
from redproof.setup.ci_files import GITLAB_INCLUDE

INCLUDE = f"- local: {GITLAB_INCLUDE}"
STATE_BRANCH = (
    "Runners forget, so state is kept on the remote's branch redproof-state. "
    "Commands that record something here push to it too."
)


class NextStep(msgspec.Struct, frozen=True):
    text: str
    snippet: str | None = None  # a command or YAML, to paste


NO_SOURCE = NextStep(
    "CI cannot install redproof until you give its git address, or the path of a wheel in this "
    "repository. Set the CI variable REDPROOF_SOURCE, or run:",
    "redproof init --source URL",
)
NO_COMMAND = NextStep(
    "Name the command that CI runs, so that a failure's cause can be proven:",
    "redproof init --command 'YOUR TEST COMMAND'",
)
NO_FORGE = NextStep(
    "No forge was found, so no workflow was written. Without one, `redproof sweep` and "
    "`redproof serve` run the test command themselves. If you have one, name it "
    "(github, gitlab or gitea):",
    "redproof init --forge github",
)


def after_init(
    kind: ForgeKind | None, settings: Settings, source: str | None, action: str
) -> Iterator[NextStep]:
    if kind is None:
        yield NO_FORGE
    elif source is None:
        yield NO_SOURCE
    if kind and not settings.sweep.state_branch:
        yield NextStep(
            "Runners forget every sweep until there is a remote and `state_branch = true`."
        )
    if not settings.sweep.command:
        yield NO_COMMAND
    elif kind:
        yield NextStep(
            "If your command needs a toolchain or packages, add them to the sweeper's job."
        )
    command = json.dumps(settings.sweep.command or "YOUR TEST COMMAND", ensure_ascii=False)
    if kind == "gitea":
        yield NextStep(
            "Add the secret REDPROOF_TOKEN: a token of the repository's owner that may write to it."
        )
    if kind == "gitlab":
        yield from _for_gitlab(command)
    elif kind:
        step = f"- if: failure()\n  uses: ./{action}\n  with:\n    command: {command}"
        step += "" if source else "\n    source: ${{ vars.REDPROOF_SOURCE }}"
        yield NextStep("To diagnose inside a failing job, end its steps with:", step)
    yield NextStep("Commit and push these files. Then `redproof doctor` says what is missing.")


def _for_gitlab(command: str) -> Iterator[NextStep]:
    yield NextStep(
        "Add the masked, protected CI/CD variable GITLAB_TOKEN: a project access token with the "
        "scopes read_api (at L2, api) and write_repository."
    )
    yield NextStep(
        f"Add a pipeline schedule, `*/10 * * * *`, that sets REDPROOF_SCHEDULE to {SWEEPER_JOB}. "
        "Keep your own jobs out of it by starting their `rules` with:",
        "- if: $REDPROOF_SCHEDULE\n  when: never",
    )
    yield NextStep(
        "To diagnose inside a failing job, give it:",
        f"extends: .redproof-diagnose\nvariables:\n  REDPROOF_COMMAND: {command}",
    )
