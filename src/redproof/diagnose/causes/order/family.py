"""Other tests decide it: one pollutes it, or it passes only after one."""

import shlex
from collections.abc import Collection
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.order.describe import pollution, reliance
from redproof.diagnose.causes.order.reading import SharedState
from redproof.diagnose.causes.order.suite import Suite
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.ecosystems.ids import file_of
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis
from redproof.shell.steps import commands
from redproof.text import count

# A shuffled suite is flaky, yet one order of it that is red this often is searched in single runs.
STEADY_REPLAYS = 4
# Tracing slows a run, and only that of the final few tests is read.
MAX_TRACED_TESTS = 3

HYPOTHESIS = Hypothesis(
    "order",
    claim="It depends on the tests that run before it",
    prediction="it passes alone and fails after a certain other test, or the other way round",
)
CANNOT_CUT = Ruling(
    "untested",
    "this command could not be made to run chosen tests in a chosen order",
    "Give the test runner's own command line, with no wrapper around it.",
)


def lead(inquiry: Inquiry) -> Lead | None:
    if not inquiry.symptom.tests:
        return None
    if inquiry.alone == "green":
        return Lead(HYPOTHESIS, 0.9, "it passes alone, and fails among the other tests")
    return Lead(HYPOTHESIS, 0.1)


def dismiss(inquiry: Inquiry) -> Ruling:
    if inquiry.alone == "red":
        return _fails_alone(inquiry.red)
    if inquiry.alone == "other":
        return Ruling("untested", "alone, it fails another way")
    return Ruling("untested", "no other order was tried")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    if inquiry.alone == "green":
        return _find_polluters(inquiry)
    if inquiry.alone == "red":
        # A test that an earlier commit passes alone needs no other; nor does one that is flaky.
        settled = inquiry.rate or inquiry.last_green
        return (None if settled else _find_needed(inquiry)) or _fails_alone(inquiry.red)
    return dismiss(inquiry) if inquiry.alone else CANNOT_CUT


def _fails_alone(alone: World) -> Ruling:
    reason = "it fails with the other tests left out"
    return ruled_out("Another test breaks it", reason, (alone, "red"))


def _find_polluters(inquiry: Inquiry) -> Candidate | Ruling:
    alone = inquiry.by_itself
    assert alone
    if inquiry.rate and inquiry.probe(alone, "the failing test alone") == "red":
        return _fails_alone(alone)
    suite = Suite.of(inquiry, inquiry.red)
    if suite is None:
        return CANNOT_CUT
    suspects = (*suite.before, *suite.loaded_later)
    if suite.before:
        fact = f"It passes alone, and fails after {count(len(suite.before), 'other test')}."
        inquiry.learn(fact, (alone, "green"), (inquiry.red, "red"))
    pinned = bool(inquiry.rate) and _is_steady(inquiry, suite.with_only(suspects))
    asking = replace(inquiry, rate=None) if pinned else inquiry
    reading = SharedState(inquiry, suite.victim, inquiry.trace_of(alone))

    def pollute(tests: Collection[str]) -> bool:
        what = f"with {len(tests)} of {count(len(suspects), 'other test')}"
        traced = len(tests) <= MAX_TRACED_TESTS
        return asking.probe(suite.with_only(tests), what, traced=traced) == "red"

    weights = reading.weights(suspects)
    found = minimal(suspects, pollute, weight=weights.__getitem__, jobs=inquiry.experiments.jobs)
    if not found:
        # Chance would explain that too, and this is the cheapest place to notice it.
        inquiry.rerun(alone, "the failing test alone, again")
        while inquiry.rate is None and len(inquiry.verdicts(inquiry.red)) < STEADY_REPLAYS:
            inquiry.rerun(inquiry.red, "the red state again")
        advice = "Look at what runs beside it: parallel workers, and files whose tests are skipped."
        if not suite.before:
            return Ruling("inconclusive", "it passes alone, yet no test runs before it", advice)
        reason = "it passes alone, but also after the same tests run one by one in the same order"
        return Ruling("inconclusive", reason, advice)
    polluters = [test for test in suspects if test in found]
    imported = _by_import(asking, suite, polluters)
    run = [test for test in polluters if test not in imported]
    together = inquiry.trace_of(suite.with_only(found))
    return replace(pollution(suite, reading, run, imported, together), pinned=pinned)


def _is_steady(inquiry: Inquiry, world: World) -> bool:
    trials = (inquiry.experiments.run(world, "the same order again") for _ in range(STEADY_REPLAYS))
    return all(inquiry.verdict(trial) == "red" for trial in trials)


def _by_import(inquiry: Inquiry, suite: Suite, polluters: list[str]) -> list[str]:
    """Those that need not run at all, because loading their file does the harm."""
    imported = [test for test in polluters if test in suite.after]
    for test in polluters:
        if test not in imported and file_of(test) != file_of(suite.victim):
            run = set(polluters) - {test, *imported}
            world = suite.only_importing([test, *imported], run)
            if inquiry.probe(world, f"only importing {file_of(test)}") == "red":
                imported.append(test)
    return [test for test in polluters if test in imported]


def _find_needed(inquiry: Inquiry) -> Candidate | None:
    suite = _with_its_neighbours(inquiry)
    if suite is None:
        return None
    others = (*suite.before, *suite.after)

    def help_it(tests: Collection[str]) -> bool:
        world = suite.victim_last(tests)
        what = f"after {len(tests)} of {count(len(others), 'other test')}"
        traced = len(tests) <= MAX_TRACED_TESTS
        return world is not None and inquiry.probe(world, what, traced=traced) == "green"

    known = inquiry.verdicts(suite.world)
    if not others or ("red" in known and not suite.after):
        return None
    if "green" not in known and not help_it(others):
        return None
    reading = SharedState(inquiry, suite.victim, inquiry.trace_of(inquiry.red))
    weights = reading.weights(others)
    found = minimal(others, help_it, weight=weights.__getitem__, jobs=inquiry.experiments.jobs)
    if not found or (helped := suite.victim_last(found)) is None:
        return None
    needed = [test for test in others if test in found]
    return reliance(suite, reading, needed, helped, inquiry.trace_of(helped))


def _with_its_neighbours(inquiry: Inquiry) -> Suite | None:
    """The suite as given or, if that names the one test, the whole of its file."""
    world, victim = inquiry.suite, inquiry.symptom.tests[0]
    line = world.command
    named = [word for words in commands(line) for word in words if word.text == victim]
    if named and file_of(victim):
        word = named[0]
        world = replace(
            world, command=line[: word.start] + shlex.quote(file_of(victim)) + line[word.end :]
        )
        inquiry.probe(world, "the whole of its file")
    return Suite.of(inquiry, world)
