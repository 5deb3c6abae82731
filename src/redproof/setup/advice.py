"""What is left for a person to do after `init`."""

import json
import re
import shlex
from collections.abc import Iterator

import msgspec

from redproof.config import Settings
from redproof.setup.ci_files import GITLAB_INCLUDE, GITLAB_QUEUE, SCHEDULE_BRANCH, Wanted
from redproof.setup.pins import pinned
from redproof.shell.steps import commands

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


def after_init(wanted: Wanted | None, settings: Settings, action: str) -> Iterator[NextStep]:
    command = settings.sweep.command
    if wanted is None:
        yield NO_FORGE
    if not command:
        yield NO_COMMAND
    if wanted:
        yield from _gaps(wanted, settings)
        yield from _for_gitlab(wanted, command) if wanted.kind == "gitlab" else ()
        yield from _for_actions(wanted, command, action) if wanted.kind != "gitlab" else ()
        yield from _for_flaky_tests(wanted, command)
    yield NextStep("Commit and push these files. Then `redproof doctor` says what is missing.")


def _gaps(wanted: Wanted, settings: Settings) -> Iterator[NextStep]:
    if wanted.source is None:
        yield NO_SOURCE
    if not settings.sweep.state_branch:
        yield NextStep(
            "Runners forget every sweep, and prove no cause, until there is a remote and "
            "`state_branch = true`."
        )
    if settings.sweep.replay and wanted.kind != "github":
        yield NextStep("To replay a job, add REDPROOF_READ_TOKEN: a token that can only read.")
    if wanted.test and wanted.test.left_out:
        listed = ", ".join(wanted.test.left_out)
        yield NextStep(f"The job `prove` goes without {listed}. Add what the tests need.")
    elif settings.sweep.command and not wanted.test:
        yield NextStep(
            "If your command needs a toolchain or packages, add them to the job `prove`."
        )


def _for_actions(wanted: Wanted, command: str | None, action: str) -> Iterator[NextStep]:
    if not wanted.workflows:
        yield NextStep(
            f"No workflow checks {wanted.branch} yet. Add one, then run `redproof init`."
        )
    if wanted.comments and not wanted.commented:
        yield NextStep("No workflow runs for pull requests, so none can get a comment yet.")
    if loose := [f"`{step.uses}`" for step in wanted.setup if step.uses and not pinned(step.uses)]:
        yield NextStep(f"Pin {', '.join(loose)} to a commit in your workflow, then run this again.")
    if wanted.kind == "gitea":
        yield NextStep(
            "Add the secret REDPROOF_TOKEN: a token of the repository's owner that may write to it"
            + (" and to its issues, and read its user." if wanted.comments else ".")
        )
    step = f"- if: failure()\n  uses: ./{action}\n  with:\n    command: {_quoted(command)}"
    step += "" if wanted.source else "\n    source: ${{ vars.REDPROOF_SOURCE }}"
    yield NextStep("To diagnose inside a failing job, end its steps with:", step)


def _for_gitlab(wanted: Wanted, command: str | None) -> Iterator[NextStep]:
    scope = "api" if wanted.pull_requests or wanted.comments else "read_api"
    yield NextStep(
        "Add the masked, protected CI/CD variable GITLAB_TOKEN, for the environment `redproof` "
        f"only. It holds a project or personal access token with the scopes {scope} and "
        "write_repository, and at least the role Developer."
    )
    every = "*/10 * * * *" if wanted.free_minutes else "23 */6 * * *"
    yield NextStep(
        f"To catch dropped events, make the branch {SCHEDULE_BRANCH}, protect it, and give it a "
        f"pipeline schedule, `{every}`. On {wanted.branch}, one would turn a red badge green.",
        f"file=$(git hash-object -w {GITLAB_QUEUE})\n"
        "tree=$(printf '100644 blob %s\\t.gitlab-ci.yml\\n' \"$file\" | git mktree)\n"
        "commit=$(git commit-tree -m 'Schedule the sweeper' \"$tree\")\n"
        f'git push origin "${{commit}}:refs/heads/{SCHEDULE_BRANCH}"',
    )
    yield NextStep(
        "To diagnose inside a failing job, give it:",
        f"extends: .redproof-diagnose\nvariables:\n  REDPROOF_COMMAND: {_quoted(command)}",
    )


def _for_flaky_tests(wanted: Wanted, command: str | None) -> Iterator[NextStep]:
    if not (line := wanted.test.line if wanted.test else command):
        return
    place = f" in {wanted.test.path}" if wanted.test else " in your CI"
    is_words = len(commands(line)) == 1 and not re.search(r"^\w+=|[<>]", line)
    wrapped = f"redproof run -- {line if is_words else shlex.quote(line)}"
    if wanted.source and wanted.kind == "github":  # its runners have pipx
        wrapped = f"pipx run --spec {shlex.quote(wanted.source)} {wrapped}"
    else:
        place += ", in a job that installs redproof,"
    yield NextStep(
        f"To rerun failing tests and honour a quarantine, change `{line}`{place} to:", wrapped
    )


def _quoted(command: str | None) -> str:
    return json.dumps(command or "YOUR TEST COMMAND", ensure_ascii=False)
