"""GitHub, and GitHub Enterprise Server."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace

from redproof.forge.actions import Runs
from redproof.forge.actions_client import ActionsClient
from redproof.forge.address import PUBLIC_APIS, Address, origin
from redproof.forge.base import Conflict, Job, NotFound, PullRequest, Refused, Run, Stopped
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
        jobs = (_placed(job, run, found.values()) for job in found.values())
        return sorted(jobs, key=lambda job: (job.attempt, job.id))

    def cancel(self, run: Run) -> Stopped | None:
        try:
            self._http.write("POST", f"/actions/runs/{run.id}/cancel")
        except Conflict:
            return None
        return Stopped(f"Cancelled run {run.id}.", self._gh("run", "rerun", str(run.id)))

    def _how_to_enable(self, workflow: str) -> str:
        return self._gh("workflow", "enable", workflow)

    def _run_pages(self, branch: str) -> Iterator[list[Run]]:
        for page in self._pages("/actions/runs", {"branch": branch}):
            yield [run.as_run(self.repository, branch) for run in page.read(Runs).workflow_runs]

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
