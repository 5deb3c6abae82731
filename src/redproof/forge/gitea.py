"""Gitea 1.25 and later. Its API resembles GitHub's, less attempts, cancelling and most filters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from redproof.forge.actions import Counted, Runs, WorkflowRun
from redproof.forge.actions_client import ActionsClient
from redproof.forge.address import Address
from redproof.forge.base import ForgeError, Job, NotFound, PullRequest, Run, Stopped
from redproof.forge.client import moment
from redproof.forge.links import Link
from redproof.forge.replies import Reply
from redproof.forge.tokens import Token
from redproof.forge.transport import MAX_PAGES, Query, Routes


class Gitea(ActionsClient):
    def __init__(self, address: Address, token: Token | None) -> None:
        routes = Routes(f"/repos/{address.repository}", "Authorization", "token ", {})
        super().__init__(address, token, routes)
        self.whole_page = {"page": 1, "limit": 50}

    def jobs(self, run: Run) -> list[Job]:
        """A rerun replaces its job, so only the latest attempt can be seen."""
        return sorted(self._jobs(run, "/jobs", {}, 1).values(), key=lambda job: job.id)

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        try:
            super().rerun(run, jobs)
        except NotFound:
            raise ForgeError("This version of Gitea has no API for a rerun.") from None

    def cancel(self, run: Run) -> Stopped | None:
        return None

    def _is_linked(self, run: WorkflowRun, link: Link) -> bool:
        """Its pages count a repository's own runs, and its API those of the whole server."""
        return link.is_of(run.html_url) if run.html_url else super()._is_linked(run, link)

    def _how_to_enable(self, workflow: str) -> str:
        return f"In the Actions tab of {self.repository}, open {workflow} and enable it."

    def _pages(self, path: str, query: Query) -> Iterator[Reply]:
        """The Actions routes send no `Link`, and a server may serve less than was asked for."""
        seen = 0
        for number in range(1, MAX_PAGES + 1):
            yield (reply := self._http.get(path, {**self.whole_page, **query, "page": number}))
            page = reply.read(Counted)
            seen += page.length
            if not page.length or seen >= page.total_count:
                return
        raise ForgeError(f"{reply.request} has more than {MAX_PAGES} pages.")

    def _run_pages(self, branch: str) -> Iterator[list[Run]]:
        for page in self._pages("/actions/runs", {"branch": branch}):
            yield [self._run(run, branch) for run in page.read(Runs).workflow_runs]

    def _run(self, listed: WorkflowRun, branch: str) -> Run:
        ended = moment(listed.completed_at)
        mark = str(int(ended.timestamp())) if ended else ""
        return replace(listed.as_run(self.repository, branch), rerun_mark=mark)

    def _pull_requests(self, head: str, base: str) -> list[PullRequest]:
        return self._matching_pulls({"state": "all", "base_branch": base}, head, base)
