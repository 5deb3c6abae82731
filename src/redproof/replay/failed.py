"""From a link to the jobs that failed, and their logs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from redproof.config import SweepSettings
from redproof.errors import BadInput
from redproof.forge.base import FAILED, Forge, Job, NotFound, Refused, Run, matrix_of
from redproof.forge.links import Link, address_of, parse_link
from redproof.forge.table import CLIENTS
from redproof.forge.tokens import find_token
from redproof.loop.twin import listed
from redproof.text import one_line

MAX_JOBS = 10  # whose logs are read

_NO_LOG = {"expired": "has expired", "missing": "is not there", "empty": "is empty"}
_ENDINGS = {"success": "passed", "pending": "has not finished", "blocked": "waits for a person"}


@dataclass(frozen=True)
class FailedRun:
    forge: Forge
    run: Run
    url: str
    jobs: Sequence[Job]  # those that were asked for and failed; at least one

    def logs(self) -> Iterator[tuple[Job, bytes]]:
        """Raises BadInput if no job has one."""
        states = []
        for job in self.jobs[:MAX_JOBS]:
            states.append((log := self.forge.log(job)).state)
            if log.state == "present":
                yield job, log.data
        if "present" not in states:
            job = self.jobs[0]
            raise BadInput(
                f"The log of the job `{one_line(job.name)}` {_NO_LOG[states[0]]}."
                + (f" The forge says: {one_line(job.reason)}." if job.reason else ""),
                "Run the job again, or give its command: `redproof diagnose -- COMMAND`.",
            )


@contextmanager
def failed_run(url: str, job: str | None, settings: SweepSettings) -> Iterator[FailedRun]:
    link = parse_link(url)
    address = address_of(link, settings, os.environ)
    with closing(CLIENTS[address.kind](address, find_token(address, os.environ))) as forge:
        try:
            run = forge.run(link)
            _check_server(link, run, forge.api_url)
            yield FailedRun(forge, run, link.url, chosen(forge.jobs(run), run, link, job))
        except (NotFound, Refused) as error:
            raise BadInput(error.problem, error.next_step) from None


def _check_server(link: Link, run: Run, api_url: str) -> None:
    """The variables choose the API, where this number may be another run's."""
    hosts = {urlsplit(url).hostname for url in (run.url, api_url)}
    if run.url and hosts.isdisjoint([link.remote.host, link.remote.host.removeprefix("www.")]):
        raise BadInput(
            f"The address is on {link.remote.host}, but the forge's variables name {api_url}.",
            "Check the address, or set the variables for that server.",
        )


def chosen(jobs: Sequence[Job], run: Run, link: Link, name: str | None) -> list[Job]:
    every = [job for job in jobs if link.attempt in (None, job.attempt)]
    latest = [j for j in every if j.attempt == max(o.attempt for o in every if o.name == j.name)]
    red = [job for job in latest if job.conclusion in FAILED]
    advice = f"These failed: {listed([one_line(job.name) for job in red])}." if red else ""
    if name is not None:
        asked, what = _named(latest, name), f"named {one_line(name)!r}"
    elif link.job is not None:
        paged = [job for job in jobs if job.url and link.is_of(job.url) and job.url != run.url]
        asked, what = paged or [job for job in jobs if job.id == link.job], str(link.job)
    else:
        return [job for job in red if job.failed] or _none_failed(run, every, link)
    if not asked:
        raise BadInput(f"The run has no job {what}.", advice or "None of its jobs failed.")
    if found := [job for job in asked if job.conclusion in FAILED]:
        return found
    ending = _ENDINGS.get(asked[0].conclusion, f"did not fail ({asked[0].conclusion})")
    raise BadInput(f"The job `{one_line(asked[0].name)}` {ending}.", advice or "No job failed.")


def _named(jobs: Sequence[Job], name: str) -> list[Job]:
    exact = [job for job in jobs if job.name == name]
    names = ((job, [matrix_of(job.name), *job.name.split(" / ")]) for job in jobs)
    return exact or [job for job, parts in names if name.lower() in map(str.lower, parts)]


def _none_failed(run: Run, jobs: Sequence[Job], link: Link) -> list[Job]:
    if not jobs and link.attempt:
        raise BadInput(f"The run has no attempt {link.attempt}.", "Check the address.")
    if run.failed and not jobs:
        raise BadInput("The run failed before any job began.", "Its page says why.")
    ending = _ENDINGS.get(run.conclusion, "has no failed job")
    earlier = next((job for job in jobs if job.conclusion in FAILED and job.url), None)
    raise BadInput(
        f"The run {ending}, so there is nothing to diagnose.",
        f"A job did fail, but was run again or is allowed to: {earlier.url}"
        if earlier
        else "Give the address of a run that failed.",
    )
