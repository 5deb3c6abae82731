"""How often a test fails by chance. Pure.

A flake is a failure on a commit where the same job also passed. Its rate is taken over those
failures and the job's passes, each retry being a run. Any other failure may be a real break, and
counts on neither side. Under `redproof run`, so is a test that passed on a rerun.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from redproof.model.sweep import FlakyTest, SeenJob, SeenRun, Watch
from redproof.sweep.history import Sighting, verdict, workflows


@dataclass
class _Record:
    flakes: dict[object, SeenRun] = field(default_factory=dict)
    passes: set[tuple[int, str]] = field(default_factory=set)  # by run and job
    reruns: int = 0  # that passed within a job
    errors: set[str] = field(default_factory=set)


def flaky_tests(watch: Watch, everything: Sequence[Sighting]) -> tuple[FlakyTest, ...]:
    """Most often first."""
    records: dict[str, _Record] = defaultdict(_Record)
    for each in filter(is_a_flake, everything):
        for name, error in _failures(each):
            records[name].flakes[each.key] = each.run
            records[name].passes |= passes_of(each)
            records[name].errors.add(error)
    for history in workflows(watch).values():
        _add_reruns(records, history)
        for run, name in ((each, test) for each in history for test in each.recovered):
            record = records[name]
            record.flakes[run.id] = run
            counted = {number for number, _ in record.passes}
            passed = (each for each in history if each is run or verdict(each) == "passed")
            record.passes |= {(each.id, "") for each in passed if each.id not in counted}
    found = (
        FlakyTest(
            name=name,
            flips=len({run.commit for run in record.flakes.values()}),
            failures=len(record.flakes),
            runs=len(record.flakes) + len(record.passes) + record.reruns,
            errors=tuple(sorted(filter(None, record.errors))),
            last_seen=max(run.started for run in record.flakes.values()),
        )
        for name, record in records.items()
    )
    return tuple(sorted(found, key=lambda test: (-test.flips, test.name)))


def _add_reruns(records: dict[str, _Record], history: Sequence[SeenRun]) -> None:
    jobs = [(run, job) for run in history for job in run.jobs]
    lanes: dict[str, set[str]] = defaultdict(set)
    for run, job in jobs:
        for test in (each for each in job.retried or () if each.passed):
            record = records[test.test]
            record.flakes |= {(run.id, job.id, job.attempt, n): run for n in range(test.failures)}
            record.errors |= {error.signature for error in test.errors}
            record.reruns += 1
            lanes[test.test].add(job.name)
    for name, ours in lanes.items():
        # A green job may hide an excused failure, so it is a pass only once its log says so.
        own = [(run.id, job) for run, job in jobs if job.name in ours and job.result == "passed"]
        read = {(run, job.name) for run, job in own if job.retried is not None}
        failed = {(run, job.name) for run, job in own if _was_retried(name, job)}
        records[name].passes = (records[name].passes | read) - failed


def _was_retried(test: str, job: SeenJob) -> bool:
    return any(each.test == test and each.passed for each in job.retried or ())


def is_a_flake(sighting: Sighting) -> bool:
    return bool(sighting.passed_later or sighting.passed_just_before)


def passes_of(sighting: Sighting) -> set[tuple[int, str]]:
    """One for each run: a partial rerun lists the jobs that had passed again."""
    turns = (*sighting.before, *sighting.after)
    return {(turn.run.id, sighting.job.name) for turn in turns if turn.passed}


def _failures(sighting: Sighting) -> Iterator[tuple[str, str]]:
    """Each test with its error, or else the job."""
    if sighting.reading and not sighting.job.problem:
        failures = sighting.reading.failures
        tests = [(each.test, each.signature) for each in failures if each.test]
        if tests:  # those that passed on a rerun are counted by their reruns
            yield from (each for each in tests if not _was_retried(each[0], sighting.job))
        else:
            yield sighting.job.name, failures[0].signature if failures else ""
