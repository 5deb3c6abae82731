"""GitHub, and GitHub Enterprise Server."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from redproof.forge.actions import Annotation, Runs, WorkflowRun, Workflows
from redproof.forge.actions_client import ActionsClient
from redproof.forge.address import PUBLIC_APIS, Address, origin
from redproof.forge.annotations import explained
from redproof.forge.base import (
    Conflict,
    ForgeError,
    Job,
    NotFound,
    PullRequest,
    Refused,
    Run,
    Stopped,
)
from redproof.forge.tokens import Token
from redproof.forge.transport import Routes

MAX_EARLIER_ATTEMPTS = 10
_UNSTATED = 0  # as an attempt

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class GitHub(ActionsClient):
    def __init__(self, address: Address, token: Token | None) -> None:
        routes = Routes(f"/repos/{address.repository}", "Authorization", "Bearer ", _HEADERS)
        super().__init__(address, token, routes)
        self.whole_page = {"per_page": 100}

    def jobs(self, run: Run) -> list[Job]:
        try:
            found = self._jobs(run, "/jobs", {"filter": "all"}, _UNSTATED)
        except NotFound:
            found = self._jobs(run, f"/attempts/{run.attempt}/jobs", {}, run.attempt)
        # A server that ignores the filter shows one attempt only.
        listed = {job.attempt for job in found.values()}
        for attempt in range(max(1, run.attempt - MAX_EARLIER_ATTEMPTS), run.attempt):
            if attempt not in listed:
                try:
                    found |= self._jobs(run, f"/attempts/{attempt}/jobs", {}, attempt)
                except NotFound:
                    break
        jobs = [_placed(job, run, found.values()) for job in found.values()]
        return sorted(explained(jobs, self._annotations), key=lambda job: (job.attempt, job.id))

    def cancel(self, run: Run) -> Stopped | None:
        try:
            self._http.write("POST", f"/actions/runs/{run.id}/cancel")
        except Conflict:
            return None
        return Stopped(f"Cancelled run {run.id}.", self._gh("run", "rerun", str(run.id)))

    def _how_to_enable(self, workflow: str) -> str:
        return self._gh("workflow", "enable", workflow)

    def _run_pages(self, branch: str) -> Iterator[list[Run]]:
        names = cache(self._workflow_names)

        def named(listed: WorkflowRun) -> Run:
            run = listed.as_run(self.repository, branch)
            if run.conclusion == "skipped" or not listed.may_have_a_run_name:
                return run
            return replace(run, workflow=names().get(run.workflow_id) or run.workflow)

        for page in self._pages("/actions/runs", {"branch": branch}):
            yield list(map(named, page.read(Runs).workflow_runs))

    def _workflow_names(self) -> dict[str, str]:
        with suppress(ForgeError):  # the runs matter more than their names
            pages = self._pages("/actions/workflows", {})
            return {str(w.id): w.name for page in pages for w in page.read(Workflows).workflows}
        return {}

    def _annotations(self, job: Job) -> list[str]:
        with suppress(ForgeError):  # they take the permission `checks: read`, which is optional
            reply = self._http.get(f"/check-runs/{job.check_run}/annotations", self.whole_page)
            notes = reply.read(list[Annotation])
            return [n.message for n in notes if n.message and n.annotation_level == "failure"]
        return []

    def _pull_requests(self, head: str, base: str) -> list[PullRequest]:
        owner = self.repository.partition("/")[0]
        query = {"head": f"{owner}:{head}", "base": base, "state": "all"}
        return self._matching_pulls(query, head, base)

    def _create_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        try:
            return super()._create_pull_request(head, base, title, body)
        except Refused as error:
            if self.starts_ci() or self._token is None:
                raise
            raise Refused(
                error.problem,
                "Give the workflow `pull-requests: write`, and in the repository's settings "
                "allow GitHub Actions to create pull requests.",
            ) from None

    def _gh(self, *words: str) -> str:
        public = self.api_url == PUBLIC_APIS["github"]
        host = "" if public else origin(self.api_url)[1].removeprefix("api.") + "/"
        return shlex.join(["gh", *words, "--repo", host + self.repository])


def _placed(job: Job, run: Run, jobs: Collection[Job]) -> Job:
    """In its attempt. Only in a run that passed can a later namesake be told from a shard."""
    if job.attempt != _UNSTATED:
        return job
    later = sum(other.name == job.name and other.id > job.id for other in jobs)
    return replace(job, attempt=max(run.attempt - later * (run.conclusion == "success"), 1))
