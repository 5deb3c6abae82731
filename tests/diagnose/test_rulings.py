"""Nothing is ruled out, or known, without runs that bear it out."""

from dataclasses import replace

import pytest

from redproof.config import load_settings
from redproof.diagnose import engine
from redproof.diagnose.causes.base import Lead, Ruling, ruled_out
from redproof.git.command import Git
from redproof.model.diagnosis import Hypothesis
from redproof.model.request import Request, Unwatched
from support import PYTEST


class Scripted:
    def __init__(self, family, investigate, promise=0.5, sign=None):
        self.investigate = investigate
        self.lead = lambda _: Lead(Hypothesis(family, f"It is the {family}", ""), promise, sign)


def diagnose(repo, *families, command='test "$MODE" = on'):
    repo.commit()
    request, settings = Request(command=command), load_settings(repo.root)
    return engine.diagnose(Git(repo.root), repo.root, request, settings, Unwatched(), families)


@pytest.mark.parametrize(
    ("mode", "is_run", "result"),
    [("off", True, "rejected"), ("off", False, "untested"), ("on", True, "untested")],
)
def test_only_a_run_that_went_as_said_rules_anything_out(repo, mode, is_run, result):
    def investigate(inquiry):
        world = replace(inquiry.red, env=(("MODE", mode),))
        if is_run:
            inquiry.probe(world, "another mode")
        inquiry.learn("It fails in another mode.", (world, "red"))
        return ruled_out("The mode decides it", "it still fails", (world, "red"))

    found = diagnose(repo, Scripted("environment", investigate))
    assert found.hypotheses[0].result == result
    assert found.rejected == ("The mode decides it: it still fails",) * (result == "rejected")
    assert found.narrowed == ("It fails in another mode.",) * (result == "rejected")


def test_what_the_error_points_at_leads_an_unproven_answer(repo):
    code = Scripted("code", lambda _: Ruling("inconclusive", "no commit passes", "Give --good."))
    advice = Ruling("untested", "none was tried", "Start the server.")
    environment = Scripted("environment", lambda _: advice, 0.1, "nothing listens")
    found = diagnose(repo, code, environment)
    assert found.cause == "It is the environment, perhaps: nothing listens."
    assert (found.family, found.would_prove) == ("environment", "Start the server.")


def test_xdists_workers_that_disagree_are_one_failure_whatever_their_orders(repo):
    test = """
        import pytest

        @pytest.mark.parametrize("name", list({str(number) for number in range(20)}))
        def test_it(name):
            pass
    """
    repo.write({"test_names.py": test})
    found = diagnose(repo, command=f"env -u PYTHONHASHSEED {PYTEST} -p xdist -n 2")
    assert found.symptom == "pytest-xdist's workers collected different tests."
    assert {step.verdict for step in found.search} == {"red"}
