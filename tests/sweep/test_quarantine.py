"""What `redproof run` records in CI, as the sweeper, `status` and the dashboard tell it."""

import shlex
from datetime import timedelta

import pytest

from cli_support import in_process
from forge_support import PASS, FakeJob
from redproof.dashboard.view import gather
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.incident import new_incident
from redproof.model.moment import utc_now
from redproof.model.quarantine import Retried, TestError
from redproof.quarantine.evidence import log_line
from sweep_support import EXIT, classes, failing, sha, step

TEST = "tests/test_cart.py::test_total"
ERRORS = (TestError(message="assert 3 == 4", signature="v1:34"),)
GREEN = FakeJob("success", log=step("pytest", "8 passed in 0.3s"))


def retried(failures=1, *, passed=True, excused=False):
    record = log_line(Retried(test=TEST, errors=ERRORS, failures=failures, passed=passed))
    log = failing().replace(EXIT, record if excused else f"{record}\n{EXIT}")
    return {"test": FakeJob("success" if excused else "failure", log=log)}


def rates(clone):
    return [
        (each.name, each.failures, each.runs) for each in gather(Git(clone.root), utc_now()).flaky
    ]


def notices(beat):
    return [(each.kind, each.test) for each in beat.flakes]


def quarantined(clone, hub, *options):
    hub.add_run(sha(1), retried())
    [candidate] = clone.sweep().flakes
    added = in_process(*shlex.split(candidate.command)[1:], "--by=Ada", *options, cwd=clone.root)
    assert added.code == 0, added.err


def test_a_flake_in_ci_is_a_candidate_until_it_is_quarantined(clone, hub):
    hub.add_run(sha(1), retried())
    beat = clone.sweep()
    assert (classes(beat), notices(beat)) == ([("unknown", "test")], [("candidate", TEST)])
    assert beat.flakes[0].command in clone.report
    [task] = in_process("status", "--json", "--no-run", cwd=clone.root).json["waiting"]
    assert (task["kind"], task["next"]) == ("flake", [beat.flakes[0].command])
    assert rates(clone) == [(TEST, 1, 2)]

    in_process(*shlex.split(beat.flakes[0].command)[1:], "--by=Ada", cwd=clone.root)
    hub.add_run(sha(2), retried(2, excused=True))
    hub.add_run(sha(3), {"test": GREEN})
    beat = clone.sweep()
    assert (beat.failures, beat.flakes) == ((), ())
    assert rates(clone) == [(TEST, 3, 6)]


def test_an_entry_is_told_before_it_ends_and_after(clone, hub):
    quarantined(clone, hub, f"--until={utc_now().date() + timedelta(5)}")
    seen = []
    for days in (0, 3, 7):
        clone.now = utc_now() + timedelta(days)
        seen += [[kind for kind, _ in notices(clone.sweep())]]
    assert seen == [[], ["expiring"], ["expired"]]


def test_a_test_that_fails_in_every_green_run_is_told_while_the_sweeper_rests(clone, hub):
    quarantined(clone, hub)
    hub.add_run(sha(2), {"test": GREEN})
    clone.rest()
    for number in range(3, 8):
        assert clone.sweep().flakes == ()
        hub.add_run(sha(number), retried(excused=True))
    [steady] = clone.sweep().flakes
    assert (
        steady.why
        == "It failed in each of the last 5 runs of test. It passes when it is run alone."
    )
    assert in_process("status", "--no-run", cwd=clone.root).code == 1


def test_a_break_of_a_quarantined_test_is_real_and_counts_in_no_rate(clone, hub):
    quarantined(clone, hub)
    hub.add_run(sha(2), {"test": GREEN})
    for number in range(3, 7):
        hub.add_run(sha(number), retried(6, passed=False))
        beat = clone.sweep()
        assert (classes(beat), notices(beat)) == ([("real", "test")], [("steady", TEST)])
        assert beat.flakes[0].command == beat.failures[0].diagnose
        assert rates(clone) == [(TEST, 1, 3)]


def test_a_job_that_passes_on_its_retry_is_one_flake_whatever_breaks_later(clone, hub):
    hub.rerun(hub.add_run(sha(1), {"test": failing()}), {"test": PASS})
    assert notices(clone.sweep()) == [("candidate", TEST)]
    for number in range(2, 7):
        assert rates(clone) == [(TEST, 1, 2)]
        hub.add_run(sha(number), {"test": failing()})
        clone.sweep()


def test_a_forged_record_is_passed_over(clone, hub):
    good = log_line(Retried(test=TEST, errors=ERRORS, passed=True))
    forged = [good.replace("v1:34", "$(x)"), good[:-1] + ',"failures":999999999}', good[:-9] + "}"]
    hub.add_run(sha(1), {"test": failing().replace(EXIT, "\n".join([*forged, EXIT]))})
    assert (classes(beat := clone.sweep()), beat.flakes) == ([("real", "test")], ())


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"test": TEST, "rate": "red in 11 of 20 runs (95% interval 32% to 77%)"}, TEST),
        (
            {"symptom": "It is late.", "cause": "It is flaky: it is red in 11 of 20 runs."},
            "It is late.",
        ),
    ],
    ids=["today", "an earlier release"],
)
def test_a_fresh_clone_knows_the_rate_that_a_diagnosis_measured(clone, fields, name):
    Memory.open(Git(clone.root)).append(new_incident(utc_now(), **fields))
    assert rates(clone) == [(name, 11, 20)]
