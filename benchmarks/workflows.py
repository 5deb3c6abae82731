"""For how many of some projects' test jobs is there a replay? Reads their files, and runs nothing.

    python benchmarks/workflows.py [--show] CLONE...

A test job is one of a workflow for pushes or pull requests with a step that speaks of tests. Each
counts once, in its first cell for Linux, and its last such step is taken to have failed.
"""

import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from redproof.config import TriageSettings
from redproof.errors import RedproofError
from redproof.fence import Fence
from redproof.forge.base import Job
from redproof.forge.workflows.files import at_commit
from redproof.git.command import Git
from redproof.replay.job import ReadLog, planned
from redproof.replay.runner import contexts_of

TESTS = re.compile(
    r"(?<![a-z])(tests?|pytest|tox|nox|jest|vitest|ctest|rspec|phpunit|nextest)\b", re.I
)
NOT_TESTS = re.compile(r"install|set ?up|upload|report|cache|publish|build|compile", re.I)
NO_LOG = ReadLog.of(b"", "no log", TriageSettings())
PUSH = {"event_name": "push", "ref": "refs/heads/main", "ref_name": "main"}


def test_jobs(git):
    contexts = contexts_of(PUSH)
    for path in git.fields("ls-tree", "-z", "--name-only", "HEAD", ".github/workflows/"):
        workflow = at_commit(git, "HEAD", "github", path, contexts) if "ml" in path[-2:] else None
        if not workflow or workflow.triggers.keys().isdisjoint(("push", "pull_request")):
            continue
        seen = set()
        for job in sorted(workflow.jobs, key=lambda job: "ubuntu" not in " ".join(job.runs_on)):
            steps = [step for step in job.steps if (step.run or step.uses) and is_test(step)]
            if job.key not in seen and (steps or (job.calls and TESTS.search(job.key + job.calls))):
                seen.add(job.key)
                yield job, steps[-1].name if steps else ""


def is_test(step):
    is_named = not step.name.startswith("Run " + (step.uses or step.run).strip()[:20])
    said = TESTS.search(step.name) or (not is_named and TESTS.search(step.run))
    return said and step.runs is not False and not NOT_TESTS.match(step.name.removeprefix("Run "))


def outcome(git, job, step):
    failed, read = Job(0, job.name, "failure", failed_step=step), partial(git.read, "HEAD")
    try:
        found = planned([job], failed, NO_LOG, "github", read, Fence())
    except RedproofError as error:
        return "no replay", error.problem
    is_elsewhere = re.search("windows|macos", " ".join(job.runs_on), re.I)
    fetches = any("download-artifact" in each.step.uses for each in found.ran)
    lacks = job.container or job.services or found.plan.secrets or is_elsewhere or fetches
    told = [found.plan.setup, found.plan.command, *found.differences()]
    return (
        "lacks a container, service, secret, system or artifact" if lacks else "replay",
        "\n    ".join(told),
    )


def main(arguments):
    tally, projects = Counter(), set()
    for clone in (Path(each) for each in arguments if each != "--show"):
        for job, step in test_jobs(git := Git(clone)):
            verdict, told = outcome(git, job, step)
            tally[verdict] += 1
            projects.add(clone)
            if "--show" in arguments:
                print(f"{clone} {job.name}: {verdict}\n    {told}")
    print(f"{tally.total()} test jobs of {len(projects)} projects")
    for verdict, number in tally.most_common():
        print(f"{number:4} {number / tally.total():4.0%} {verdict}")


if __name__ == "__main__":
    main(sys.argv[1:])
