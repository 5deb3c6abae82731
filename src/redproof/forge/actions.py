"""The Actions API's replies, which GitHub and Gitea share. Only ids are required of them."""

import re
from pathlib import PurePosixPath

from msgspec import Raw, Struct

from redproof.forge.base import OWN_WORKFLOWS, Conclusion, Job, PullRequest, Run
from redproof.forge.client import moment, web_url
from redproof.git.command import commit_id

_CONCLUSIONS: dict[str | None, Conclusion] = {
    "success": "success",
    "failure": "failure",
    "timed_out": "timed_out",
    "startup_failure": "startup_failure",
    "cancelled": "cancelled",
    "stale": "cancelled",
    "skipped": "skipped",
    "neutral": "skipped",
    "action_required": "pending",
}
_UNFINISHED = ("requested", "queued", "pending", "waiting", "in_progress")


class Repository(Struct):
    id: int | None = None
    full_name: str | None = None

    def differs(self, ours: "Repository") -> bool:
        if self.id and ours.id:
            return self.id != ours.id
        names = {name.lower() for name in (self.full_name, ours.full_name) if name}
        return len(names) > 1


class Commit(Struct):
    message: str | None = None


class WorkflowRun(Struct):
    id: int
    name: str | None = None
    path: str | None = None
    workflow_id: int | str | None = None
    head_sha: str | None = None
    head_branch: str | None = None
    run_attempt: int | None = None
    event: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    display_title: str | None = None
    created_at: str | None = None
    run_started_at: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    repository: Repository | None = None
    head_repository: Repository | None = None
    head_commit: Commit | None = None

    @property
    def may_have_a_run_name(self) -> bool:
        """With `run-name`, `name` holds that title. A file that does not parse gives its path."""
        return bool(self.name) and self.name in (self.display_title, self.path)

    def as_run(self, repository: str, branch: str) -> Run:
        path, _, ref = (self.path or "").partition("@")
        ours = self.repository or Repository(full_name=repository)
        event, own = self.event or "", PurePosixPath(path).name in OWN_WORKFLOWS
        # GitHub's own work, such as Dependabot's updates. Only a build of Pages is of the branch.
        foreign = path.startswith("dynamic/") and not path.startswith("dynamic/pages/")
        message = self.head_commit and self.head_commit.message
        return Run(
            id=self.id,
            commit=commit_id(self.head_sha),
            branch=self.head_branch or (ref if ref.startswith("refs/tags/") else branch),
            conclusion="skipped" if own or foreign else _conclusion(self.status, self.conclusion),
            attempt=self.run_attempt or 1,
            workflow=self.name or PurePosixPath(path).name,
            workflow_id=str(self.workflow_id or path or self.name or ""),
            path=path,
            event=event,
            fork=self.head_repository is not None and self.head_repository.differs(ours),
            proposed=event.startswith(("pull_request", "merge_group")),
            url=web_url(self.html_url),
            started=moment(self.run_started_at or self.started_at or self.created_at),
            created=moment(self.created_at),
            title=(message or self.display_title or "").partition("\n")[0],
            own=own,
        )


class Runs(Struct):
    workflow_runs: list[WorkflowRun]


class Counted(Struct):
    """Any one of the lists, for its length."""

    total_count: int = 0
    workflow_runs: list[Raw] = []
    jobs: list[Raw] = []
    artifacts: list[Raw] | None = None

    @property
    def length(self) -> int:
        return len(self.workflow_runs or self.jobs or self.artifacts or ())


class Workflow(Struct):
    id: int | str | None = None
    name: str = ""
    state: str = ""


class Workflows(Struct):
    workflows: list[Workflow]


class Annotation(Struct):
    annotation_level: str | None = None
    message: str | None = None


class Step(Struct):
    name: str | None = None
    conclusion: str | None = None


class WorkflowJob(Struct):
    id: int
    run_id: int | None = None
    name: str | None = None
    run_attempt: int | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    steps: list[Step] | None = None
    started_at: str | None = None
    completed_at: str | None = None
    check_run_url: str | None = None

    def as_job(self, attempt: int) -> Job:
        endings: dict[str, set[str | None]] = {}
        for step in self.steps or ():
            endings.setdefault(step.name or "", set()).add(step.conclusion)
        failed = next((name for name, ends in endings.items() if "failure" in ends), None)
        conclusion = _conclusion(self.status, self.conclusion)
        began, ended = moment(self.started_at), moment(self.completed_at)
        check_run = re.search(r"/check-runs/(\d{1,18})$", self.check_run_url or "")
        return Job(
            id=self.id,
            name=self.name or f"job {self.id}",
            # Many a job that fails cancels its run, and so itself, to spare the others' minutes.
            conclusion="failure" if failed and conclusion == "cancelled" else conclusion,
            attempt=self.run_attempt or attempt,
            failed_step=failed or "",
            url=web_url(self.html_url),
            skipped_steps=tuple(n for n, ends in endings.items() if n and ends == {"skipped"}),
            passed_steps=tuple(n for n, ends in endings.items() if n and ends == {"success"}),
            seconds=(ended - began).total_seconds() if began and ended else None,
            check_run=int(check_run[1]) if check_run else None,
        )


class Jobs(Struct):
    jobs: list[WorkflowJob]


class Artifact(Struct):
    id: int
    name: str = ""
    size_in_bytes: int = 0
    expired: bool = False


class Artifacts(Struct):
    artifacts: list[Artifact] | None = None


class Side(Struct):
    ref: str | None = None
    sha: str | None = None
    label: str | None = None
    repo: Repository | None = None


class Pull(Struct):
    number: int
    html_url: str | None = None
    state: str | None = None
    merged_at: str | None = None
    head: Side | None = None
    base: Side | None = None

    def joins(self, repository: str, head: str, base: str) -> bool:
        source, target = self.head or Side(), self.base or Side()
        ours = target.repo or Repository(full_name=repository)
        return (
            # Once the branch is deleted, Gitea keeps its name in the label only.
            head in (source.ref, source.label)
            and target.ref in (base, None)
            and not (source.repo and source.repo.differs(ours))
        )

    def as_pull_request(self, *, created: bool = False) -> PullRequest:
        if self.merged_at:
            return PullRequest(self.number, web_url(self.html_url), "merged")
        closed = self.state == "closed"
        return PullRequest(
            self.number, web_url(self.html_url), "closed" if closed else "open", created
        )


class User(Struct):
    login: str = ""


class IssueComment(Struct):
    id: int
    body: str | None = None
    user: User | None = None


def _conclusion(status: str | None, conclusion: str | None) -> Conclusion:
    return "pending" if status in _UNFINISHED else _CONCLUSIONS.get(conclusion, "unknown")
