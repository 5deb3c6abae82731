"""GitLab, hosted or self-managed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from redproof.forge import pipelines as wire
from redproof.forge.address import Address
from redproof.forge.base import (
    SWEEPER_JOB,
    Comment,
    ForgeError,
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
from redproof.forge.client import Client, segment
from redproof.forge.links import Link
from redproof.forge.tokens import Token
from redproof.forge.transport import Routes
from redproof.git.command import commit_id

MAX_NESTING = 2  # of child pipelines, as in GitLab
MAX_SCHEDULES = 20
MAX_SEARCHED = 10  # pipelines, for a job whose own route does not answer

_PAGE = {"per_page": 100}


class GitLab(Client):
    def __init__(self, address: Address, token: Token | None) -> None:
        routes = Routes(f"/projects/{segment(address.repository)}", "PRIVATE-TOKEN", "", {})
        super().__init__(address, token, routes)

    def run(self, link: Link) -> Run:
        number = link.run
        with suppress(NotFound):
            if number is None:
                owner = self._http.get(f"/jobs/{link.job}").read(wire.PipelineJob).pipeline
                number = owner.id if owner else None
            if number is not None:
                return self._http.get(f"/pipelines/{number}").read(wire.Pipeline).as_run("")
        latest = self._http.get("/pipelines", _PAGE).read(list[wire.Pipeline])
        for each in latest if number else latest[:MAX_SEARCHED]:
            jobs = () if number else self._jobs(each.id, "", 0)
            if each.id == number or any(job.id == link.job for job in jobs):
                return each.as_run("")
        what = f"pipeline {link.run}" if link.run else f"job {link.job}"
        raise NotFound(f"{self.repository} has no {what}.", "Check the address.")

    def expanded_file(self, run: Run) -> bytes | None:
        with suppress(ForgeError):
            linted = self._http.get("/ci/lint", {"content_ref": run.commit}).read(wire.Linted)
            return linted.merged_yaml.encode() if linted.valid and linted.merged_yaml else None
        return None

    def jobs(self, run: Run) -> list[Job]:
        tries: Counter[str] = Counter()
        jobs = []
        for job in sorted(self._jobs(run.id, "", 0), key=lambda job: job.id):
            tries[job.name] += 1
            jobs.append(replace(job, attempt=tries[job.name]))
        return sorted(jobs, key=lambda job: job.attempt)

    def log(self, job: Job) -> Log:
        return self._http.log(f"/jobs/{job.id}/trace")

    def junit(self, run: Run) -> list[JUnitFile]:
        """GitLab serves what it parsed from the JUnit files, and not the files."""
        try:
            reply = self._http.download(f"/pipelines/{run.id}/test_report")
        except NotFound:
            return []
        suites = [] if reply.cut else reply.read(wire.Report).test_suites
        return [suite.as_junit() for suite in suites if suite.test_cases]

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        """One by one: retrying the pipeline would also run the jobs that are allowed to fail."""
        for job in jobs:
            self._http.write("POST", f"/jobs/{job.id}/retry")

    def cancel(self, run: Run) -> Stopped | None:
        path = f"/pipelines/{run.id}"
        # Cancelling a finished pipeline answers 200 as well.
        if self._http.get(path).read(wire.Pipeline).as_run(run.branch).conclusion != "pending":
            return None
        self._http.write("POST", f"{path}/cancel")
        return Stopped(f"Cancelled pipeline {run.id}.", self._glab("POST", f"{path}/retry"))

    def pause_schedule(self, run: Run) -> Stopped | None:
        if run.event != "schedule":
            return None
        listed = self._http.get("/pipeline_schedules", {"scope": "active", **_PAGE})
        for schedule in listed.read(list[wire.Schedule])[:MAX_SCHEDULES]:
            path = f"/pipeline_schedules/{schedule.id}"
            found = self._http.get(path).read(wire.Schedule)
            if found.active and found.last_pipeline and found.last_pipeline.id == run.id:
                return self._deactivate(schedule.id)
        return None

    def open_pulls(self) -> Iterator[OpenPull]:
        for page in self._http.pages("/merge_requests", {"state": "opened", **_PAGE}):
            for each in page.read(list[wire.MergeRequest]):
                if commit := commit_id(each.sha):
                    yield OpenPull(each.iid, commit)

    def runs_of(self, pull: OpenPull) -> list[Run]:
        listed = self._http.get(f"/merge_requests/{pull.number}/pipelines", _PAGE)
        refs = [f"refs/merge-requests/{pull.number}/{end}" for end in ("head", "merge")]
        ours = (each for each in listed.read(list[wire.Pipeline]) if each.ref in refs)
        if (latest := max(ours, key=lambda each: each.id, default=None)) is None:
            return []
        run = latest.as_run("")
        with suppress(NotFound):  # a fork's pipeline is in the fork, whose logs are not ours
            self._http.get(f"/pipelines/{run.id}")
            commit = self._http.get(f"/repository/commits/{run.commit}").read(wire.Commit)
            if pull.commit in (commit.parent_ids if latest.ref == refs[1] else [run.commit]):
                return [run]
        return []

    def own_comment(self, pull: OpenPull, mark: str) -> Comment | None:
        pages = self._http.pages(f"/merge_requests/{pull.number}/notes", _PAGE)
        for note in (each for page in pages for each in page.read(list[wire.Note])):
            is_marked = (note.body or "").startswith(mark)
            if is_marked and note.author == self._http.user().read(wire.User):
                return Comment(note.id, note.body or "")
        return None

    def put_comment(self, pull: OpenPull, text: str, replacing: Comment | None) -> None:
        path, body = f"/merge_requests/{pull.number}/notes", wire.without_quick_actions(text)
        if replacing:
            self._http.write("PUT", f"{path}/{replacing.id}", {"body": body})
        else:
            self._http.write("POST", path, {"body": body})

    def _deactivate(self, schedule: int) -> Stopped:
        """Only its owner may edit a schedule, and a Maintainer may become that."""
        path, what = f"/pipeline_schedules/{schedule}", f"Deactivated pipeline schedule {schedule}"
        undo, take = self._glab("PUT", path) + " --field active=true", f"{path}/take_ownership"
        with suppress(Refused):
            self._http.write("PUT", path, {"active": False})
            return Stopped(f"{what}.", undo)
        try:
            self._http.write("POST", take)
        except Refused as error:
            raise Refused(
                error.problem,
                "To pause a schedule, the token's user must own it or be a Maintainer.",
            ) from None
        back = self._glab("POST", take)
        try:
            self._http.write("PUT", path, {"active": False})
        except ForgeError as error:
            taken = f"The token's user now owns the schedule. To take it back: {back}"
            raise ForgeError(error.problem, taken) from None
        return Stopped(f"{what}, after taking it over from its owner.", f"{back} && {undo}")

    def _run_pages(self, branch: str) -> Iterator[list[Run]]:
        for page in self._http.pages("/pipelines", {"ref": branch, **_PAGE}):
            yield [pipeline.as_run(branch) for pipeline in page.read(list[wire.Pipeline])]

    def _jobs(self, pipeline: int, prefix: str, depth: int) -> Iterator[Job]:
        pages = self._http.pages(
            f"/pipelines/{pipeline}/jobs", {"include_retried": "true", **_PAGE}
        )
        for page in pages:
            listed = page.read(list[wire.PipelineJob])
            yield from (job.as_job(prefix) for job in listed if job.name != SWEEPER_JOB)
        for bridge in self._bridges(pipeline):
            inner = []
            if (child := bridge.child()) and depth < MAX_NESTING:
                inner = list(self._jobs(child, f"{prefix}{bridge.name} / ", depth + 1))
            yield from inner
            # A trigger has no log, so it is listed only where no child's job speaks for it.
            if not inner or (bridge.status == "failed" and not any(job.failed for job in inner)):
                yield bridge.as_job(prefix)

    def _bridges(self, pipeline: int) -> list[wire.PipelineJob]:
        pages = self._http.pages(f"/pipelines/{pipeline}/bridges", _PAGE)
        try:
            listed = [bridge for page in pages for bridge in page.read(list[wire.PipelineJob])]
        except NotFound:
            return []
        return [bridge for bridge in listed if not (bridge.name or "").startswith(SWEEPER_JOB)]

    def _pull_requests(self, head: str, base: str) -> list[PullRequest]:
        query = {"source_branch": head, "target_branch": base, "state": "all"}
        pages = self._http.pages("/merge_requests", {**query, **_PAGE})
        listed = (each for page in pages for each in page.read(list[wire.MergeRequest]))
        return [each.as_pull_request() for each in listed if each.joins(head, base)]

    def _create_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        wanted = {
            "source_branch": head,
            "target_branch": base,
            "title": title,
            "description": wire.without_quick_actions(body),
        }
        reply = self._http.write("POST", "/merge_requests", wanted)
        return replace(reply.read(wire.MergeRequest).as_pull_request(), created=True)

    def _glab(self, method: str, path: str) -> str:
        return f"glab api --method {method} projects/{segment(self.repository)}{path}"
