"""The routes that GitHub and Gitea share."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from redproof.forge.actions import (
    Artifacts,
    IssueComment,
    Jobs,
    Pull,
    Runs,
    User,
    Workflow,
    WorkflowRun,
)
from redproof.forge.artifacts import MAX_UNPACKED, junit_files, worth_reading
from redproof.forge.base import (
    Comment,
    Job,
    JUnitFile,
    Log,
    NotFound,
    OpenPull,
    PullRequest,
    Refused,
    Run,
    Stopped,
)
from redproof.forge.client import MAX_RUN_PAGES, Client, segment
from redproof.forge.links import Link
from redproof.forge.replies import Reply
from redproof.forge.transport import Query
from redproof.git.command import commit_id

_PUSHES = ("pull_request", "pull_request_sync")  # Gitea's name for each push after the first


class ActionsClient(Client):
    whole_page: Query

    def run(self, link: Link) -> Run:
        with suppress(NotFound):
            found = self._http.get(f"/actions/runs/{link.run}").read(WorkflowRun)
            if self._is_linked(found, link):
                return found.as_run(self.repository, "")
        for page in islice(self._pages("/actions/runs", {}), MAX_RUN_PAGES):
            for listed in page.read(Runs).workflow_runs:
                if self._is_linked(listed, link):
                    return listed.as_run(self.repository, "")
        raise NotFound(f"{self.repository} has no run {link.run}.", "Check the address.")

    def log(self, job: Job) -> Log:
        return self._http.log(f"/actions/jobs/{job.id}/logs")

    def junit(self, run: Run) -> list[JUnitFile]:
        pages = self._pages(f"/actions/runs/{run.id}/artifacts", {})
        try:
            listed = [each for page in pages for each in page.read(Artifacts).artifacts or ()]
        except NotFound:
            return []
        found: list[JUnitFile] = []
        for artifact in worth_reading(listed):
            try:
                reply = self._http.download(f"/actions/artifacts/{artifact.id}/zip")
            except NotFound:
                continue
            if not reply.cut:
                room = MAX_UNPACKED - sum(len(file.data) for file in found)
                found += junit_files(artifact.name, reply.body, room)
        return found

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        self._http.write("POST", f"/actions/runs/{run.id}/rerun-failed-jobs")

    def pause_schedule(self, run: Run) -> Stopped | None:
        name = PurePosixPath(run.workflow_id).name
        if run.event != "schedule" or run.own or not name:
            return None
        path = f"/actions/workflows/{segment(name)}"
        if self._http.get(path).read(Workflow).state != "active":
            return None
        self._http.write("PUT", f"{path}/disable")
        what = f"Disabled the workflow {run.workflow or name}, for its other triggers too."
        return Stopped(what, self._how_to_enable(name))

    def _is_linked(self, run: WorkflowRun, link: Link) -> bool:
        return run.id == link.run

    def open_pulls(self) -> Iterator[OpenPull]:
        for page in self._http.pages("/pulls", {**self.whole_page, "state": "open"}):
            for pull in page.read(list[Pull]):
                if commit := commit_id(pull.head.sha if pull.head else None):
                    yield OpenPull(pull.number, commit)

    def runs_of(self, pull: OpenPull) -> list[Run]:
        pages = self._pages("/actions/runs", {"head_sha": pull.commit})
        listed = (each for page in pages for each in page.read(Runs).workflow_runs)
        runs = sorted((each.as_run(self.repository, "") for each in listed), key=lambda run: run.id)
        ours = (run for run in runs if run.commit == pull.commit and run.event in _PUSHES)
        return list({run.workflow_id: run for run in ours}.values())

    def own_comment(self, pull: OpenPull, mark: str) -> Comment | None:
        pages = self._http.pages(f"/issues/{pull.number}/comments", self.whole_page)
        listed = (each for page in pages for each in page.read(list[IssueComment]))
        for each in listed:
            if each.body and each.body.startswith(mark) and each.user and self._is_us(each.user):
                return Comment(each.id, each.body)
        return None

    def put_comment(self, pull: OpenPull, text: str, replacing: Comment | None) -> None:
        if replacing:
            self._http.write("PATCH", f"/issues/comments/{replacing.id}", {"body": text})
        else:
            self._http.write("POST", f"/issues/{pull.number}/comments", {"body": text})

    def _is_us(self, author: User) -> bool:
        try:
            return author.login == self._http.user().read(User).login
        except Refused:
            if self.kind != "github":
                raise
            # A job's or an App's token may not ask its own name. No person's name has brackets.
            return author.login.endswith("[bot]")

    def _how_to_enable(self, workflow: str) -> str:
        raise NotImplementedError

    def _pages(self, path: str, query: Query) -> Iterator[Reply]:
        return self._http.pages(path, {**self.whole_page, **query})

    def _jobs(self, run: Run, path: str, query: Query, attempt: int) -> dict[int, Job]:
        pages = self._pages(f"/actions/runs/{run.id}{path}", query)
        listed = (job for page in pages for job in page.read(Jobs).jobs)
        return {job.id: job.as_job(attempt) for job in listed if job.run_id in (run.id, None)}

    def _matching_pulls(self, query: Query, head: str, base: str) -> list[PullRequest]:
        pages = self._http.pages("/pulls", {**self.whole_page, **query})
        listed = (pull for page in pages for pull in page.read(list[Pull]))
        return [
            pull.as_pull_request() for pull in listed if pull.joins(self.repository, head, base)
        ]

    def _create_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        wanted = {"head": head, "base": base, "title": title, "body": body}
        return self._http.write("POST", "/pulls", wanted).read(Pull).as_pull_request(created=True)
