"""At L2, if the settings say so: run what failed by chance or by an outage again, once."""

from collections.abc import Sequence

from redproof.forge.base import ForgeError, Job, Run
from redproof.model.sweep import Entry, SeenJob, SeenRun, Watch
from redproof.sweep.advice import LASTING
from redproof.sweep.history import key_of, last_attempts, workflows
from redproof.sweep.readings import storable
from redproof.sweep.session import Session
from redproof.sweep.sources import Sources

ASKED = "The sweeper meant to run it again, and did not hear whether that began."


def wanted_reruns(watch: Watch, entries: Sequence[Entry]) -> tuple[SeenRun, ...]:
    """Only a run in which every failure is excused: a forge reruns them all together."""
    excused = {
        key
        for entry in entries
        if entry.class_ in ("flaky", "infrastructure")
        and (entry.class_ == "flaky" or len(entry.runs) < LASTING)
        for key in (*entry.sightings, *entry.follower_sightings)
    }
    return tuple(
        run
        for *_, run in workflows(watch).values()
        if run.result == "failed" and run.attempt == 1 and run.id not in watch.reruns
        if (failed := _failed(run))
        and all(
            key_of(run, job) in excused and job.attempt == 1 and not job.ending for job in failed
        )
    )


def rerun(session: Session, runs: Sequence[SeenRun]) -> None:
    """Each is in the watch's `reruns` already, so that no crash brings a second one."""
    for run in runs:
        try:
            said = _rerun(session, run)
        except ForgeError as error:
            said = storable(f"Run {run.id} could not be run again. {error}", 500)
            session.problems.append(said)
        _record(session, run, said)


def notes_on(watch: Watch, entry: Entry) -> list[str]:
    return [watch.reruns[run] for run in entry.runs[-1:] if run in watch.reruns]


def _rerun(session: Session, run: SeenRun) -> str:
    assert session.forge
    forge, failed = session.forge, _failed(run)
    sources = Sources(session.git, forge.kind, session.branch)
    if any(sources.deploys(run, job) for job in failed):
        return f"Run {run.id} is not run again, because its failed job deploys."
    # An older commit's run could deploy over a newer one's, or cancel it.
    same = (each for each in forge.runs(session.branch) if _is_like(each, run))
    if (newest := next(same, None)) is None or newest.key != run.key or not newest.failed:
        return f"Run {run.id} is not run again, because another run has begun since."
    forge.rerun(newest, [Job(job.id, job.name, "failure") for job in failed])
    session.actions.append(said := f"Ran the failed jobs of run {run.id} again, once.")
    return said


def _is_like(listed: Run, run: SeenRun) -> bool:
    return storable(listed.workflow_id) == run.workflow_id and listed.conclusion != "skipped"


def _record(session: Session, run: SeenRun, said: str) -> None:
    session.change(lambda _, watch: watch.reruns.update({run.id: said}))


def _failed(run: SeenRun) -> list[SeenJob]:
    return [job for job in last_attempts(run) if job.result == "failed"]
