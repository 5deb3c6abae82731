"""What the dashboard concludes from what is stored."""

import json
import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from redproof.chain.history import Item, headline_of
from redproof.dashboard.branch import verdict_on
from redproof.dashboard.flaky import flakes
from redproof.dashboard.outcomes import label_of
from redproof.dashboard.page import render
from redproof.dashboard.view import gather
from redproof.fence import QUARANTINE_FILE
from redproof.git.command import Git
from redproof.memory.progress import Progress, save_progress
from redproof.model.diagnosis import Diagnosis, Rate
from redproof.model.incident import Incident
from redproof.model.moment import timestamp, utc_now
from redproof.model.sweep import Entry, FlakyTest, SeenRun, SweeperStatus
from shop import GOOD

NOW = utc_now()


def run(result, number=1, workflow="tests", commit="a" * 40):
    return SeenRun(id=number, key="", commit=commit, result=result, workflow=workflow)


def entry(class_):
    return Entry(class_=class_, jobs=("unit",), summary="It broke", id="1")


def stop(name, day=18, **fields):
    ts = f"2026-03-{day:02}T10:00:00Z"
    return {"id": name, "ts": ts, "outcome": "stopped-at-gate", "cause": name, **fields}


def tasks_of(shop, now=None):
    return gather(Git(shop.root), now or utc_now()).tasks


GREEN = SweeperStatus(branch="main", newest=(run("passed"),), looked=timestamp(NOW))


@pytest.mark.parametrize(
    ("changes", "colour", "title"),
    [
        ({}, "green", "main is green"),
        ({"entries": (entry("flaky"),)}, "green", "main is green"),
        ({"branch": None}, "unknown", "The state of CI is not known"),
        ({"newest": ()}, "unknown", "The state of main is not known"),
        ({"newest": (run("neither"),)}, "unknown", "The state of main is not known"),
        ({"entries": (entry("unknown"),)}, "unknown", "main has open failures"),
        ({"looked": None}, "unknown", "main was green"),
        ({"looked": timestamp(NOW - timedelta(hours=2))}, "unknown", "main was green"),
        ({"looked": timestamp(NOW + timedelta(days=9))}, "unknown", "main was green"),
        ({"paused": True}, "unknown", "main was green"),
        ({"problem": "401"}, "unknown", "main was green"),
        ({"newest": (run("passed", 2, "lint"), run("failed"))}, "red", "main is red"),
        ({"newest": (run("failed"),), "problem": "401"}, "red", "main was red"),
    ],
)
def test_green_needs_evidence(changes, colour, title):
    verdict = verdict_on(replace(GREEN, **changes), 0, NOW)
    assert (verdict.colour, verdict.title) == (colour, title)


def test_green_says_which_commit_each_workflow_passed_on():
    status = replace(GREEN, newest=(run("passed"), run("passed", 2, "lint", "b" * 40)))
    why = verdict_on(status, 0, NOW).why
    assert why.strip() == "`lint` passed on `bbbbbbbbbb`, and `tests` on an earlier commit."
    assert verdict_on(status, 2, NOW).title == "main was green"


def test_red_says_that_later_commits_have_had_no_run():
    verdict = verdict_on(replace(GREEN, newest=(run("failed"),)), 2, NOW)
    assert verdict.why.endswith("No run has finished on the 2 commits since.")
    assert verdict.command == "redproof sweep"


def test_only_the_last_word_on_a_recent_failure_waits(kept):
    kept.keep(
        stop("open"),
        stop("gave up", 17, outcome="Gave Up"),
        stop("too old", 1),
        stop("continued"),
        stop("its fix", outcome="fixed", verified=True, continues="continued"),
        {"id": "correction", "corrects": ["withdrawn"]},
        stop("withdrawn"),
        stop("again", 12, cause="Twice."),
        stop("first", 11, cause="twice"),
        stop("repaired since", 11, cause_key="k"),
        stop("repair", 12, cause_key="k", outcome="fixed", verified=True),
        stop("halted after", 13, cause="twice", outcome="breaker-tripped"),
    )
    breaker, *stops = kept.view().tasks
    assert breaker.title == "Reset the breaker"
    assert [task.item.key for task in stops] == ["open", "gave up", "again"]


def test_a_record_cannot_put_its_own_command_up_for_copying(kept):
    kept.keep(stop("x; touch y", loop="rm -rf z", diff="$(touch y)", cause_proven=False))
    (_, line), _ = kept.view().tasks[0].steps
    assert line.startswith("redproof learn 'x; touch y' --fix HEAD")


def test_a_stop_kept_by_hand_offers_a_command_that_runs(stopped):
    (chain,) = stopped.memory.list_state("chains")
    stopped.memory.delete_state(chain)
    stopped.memory.append(Incident(id="by hand", ts=timestamp(utc_now()), symptom="It is slow"))
    stopped.configure()
    stopped.commit({"cart.py": GOOD}, "Fix")
    show, learn = (stopped.paste(task.steps[0][1]) for task in tasks_of(stopped))
    assert ("It is slow" in show.stdout, learn.returncode) == (True, 0)


def test_commands_carry_an_incident_from_its_stop_to_its_merge(stopped):
    def paste(title, words):
        (task,) = tasks_of(stopped)
        assert task.title == title
        done = stopped.paste(next(line for _, line in task.steps if words in line))
        assert done.returncode in (0, 1), done.stderr

    paste("Decide on a fix", "approve")
    paste("Review a fix", "--pass")
    paste("Merge a repair", "git merge")
    assert tasks_of(stopped) == []


def test_the_commands_clear_a_tripped_breaker(stopped):
    stopped.remember_repairs(3)
    status, reset = (line for _, line in tasks_of(stopped)[0].steps)
    assert (stopped.paste(status).returncode, stopped.paste(reset).returncode) == (3, 0)
    assert [task.title for task in tasks_of(stopped)] == ["Decide on a fix"]


def test_a_chain_whose_process_died_waits_to_be_resumed(stopped):
    dead = Progress(incident=Incident(id="dead", ts=timestamp(NOW), loop="true"), step="diagnose")
    save_progress(stopped.memory, dead)
    task = tasks_of(stopped)[0]
    assert (task.title, label_of(task.item)) == ("Resume a chain", "Interrupted")
    stopped.paste(task.steps[0][1])
    assert stopped.records[-1].stop_reason == "crash"


def test_a_repair_waits_for_its_merge_all_through_its_cooldown(stopped):
    stopped.configure(cooldown=30)
    cooling = stopped.approve()
    assert [task.title for task in tasks_of(stopped)] == ["Merge a repair"]
    stopped.git("merge", "--squash", cooling.branch)
    stopped.commit()
    assert tasks_of(stopped) == []
    assert tasks_of(stopped, cooling.progress.deadline)[0].steps[-1][1] == "redproof resume"


def test_a_stop_whose_patch_was_taken_offers_that_commit_also_in_a_fresh_clone(stopped):
    culprit, fix = stopped.git("rev-parse", "HEAD"), stopped.commit({"cart.py": GOOD})
    stopped.commit({"README.md": "Unrelated\n"})
    stopped.git("clone", ".", "../clone")
    for root in (stopped.root, stopped.outside / "clone"):
        (task,) = gather(Git(root), utc_now()).tasks
        assert (task.title, "git apply" in str(task.steps)) == ("Teach a fix", False)
        assert f"--fix {fix[:12]}" in task.steps[0][1]
        record = task.item.incident
        assert (record.commit, record.cause_proven) == (culprit, True)
        assert record.commit_subject.startswith("Tidy")


def test_damaged_state_is_named_and_hides_no_incident(stopped):
    (chain,) = stopped.memory.list_state("chains")
    for name in (chain, "sweeper.json"):
        stopped.memory.write_state(name, b"{")
    view = gather(Git(stopped.root), utc_now())
    assert [said.count("is damaged") for said in (*view.problems, view.branch.why)] == [1, 1]
    assert render(view).count("Not known") == 3  # the level and both budgets
    assert (len(view.items), view.branch.colour) == (1, "unknown")
    assert "redproof learn" in view.tasks[0].steps[0][1]


def test_an_incident_outlives_a_stash_of_its_record(stopped):
    (stopped.root / ".harness/incidents.jsonl").unlink()
    assert [task.title for task in tasks_of(stopped)] == ["Decide on a fix"]


def test_records_kept_by_hand_each_get_a_name_and_honest_words(kept):
    kept.keep(
        {"id": "a", "outcome": "fixed", "cause": "Said to be fixed"},
        {"id": "a", "outcome": "won't fix", "symptom": "Slow", "cause": "?", "cause_proven": False},
        '{"note": "Only a note"}{}',
        "<<<<<<< HEAD",
    )
    view = kept.view()
    assert [(i.key, label_of(i), headline_of(i)[:20]) for i in reversed(view.items)] == [
        ("a", "Fixed, unverified", "Said to be fixed"),
        ("line-2", "won't fix", "Slow"),
        ("line-3", "No outcome", "Only a note"),
        ("line-3+", "No outcome", "No cause or symptom "),
        ("line-4", "Unreadable", "Line 4 of the incide"),
    ]
    assert view.tasks[0].steps[0][1] == "redproof memory check"


@pytest.mark.parametrize(
    ("oldest", "unit", "bars", "left_out"),
    [
        ("2026-03-17", "day", 14, 2),
        ("2026-02-01", "day", 46, 2),
        ("2025-12-01", "week", 16, 2),
        ("2024-01-31", "month", 27, 2),
        ("0001-01-01", "month", 60, 3),
    ],
)
def test_the_chart_counts_each_dated_incident_once(kept, oldest, unit, bars, left_out):
    times = (oldest, "2026-03-18T23:30:00+12:00", "9999-12-31", "last week")
    chart = kept.keep(*({"ts": ts, "outcome": "gave-up"} for ts in times)).view().chart
    assert (chart.unit.name, len(chart.bars), chart.left_out) == (unit, bars, left_out)
    assert chart.bars[-1].counts["gave-up"] == 1
    assert chart.bars[-1].start <= kept.now < chart.bars[-1].last_day + timedelta(days=1)


def test_a_cause_recurs_only_by_sightings_that_stand(kept):
    learnt = {"verified": True, "reviewer_verdict": "PASS"}
    kept.keep(
        *(stop(f"moved {n}", cause_key="k1") for n in range(3)),
        *(stop(f"one break {n}", cause_key="k2", commit="abc") for n in range(3)),
        stop("fix", cause_key="k1", continues="moved 0", **learnt),
        *(stop(f"guess {n}", cause="Perhaps", cause_proven=False) for n in range(2)),
        stop("b", cause="The disk was full."),
        stop("c", cause="the  disk was full"),
        stop("wrong", cause="The disk was full", **learnt),
        {"corrects": "wrong"},
    )
    assert [(each.times, each.known) for each in kept.view().recurring] == [(3, True), (2, False)]


def test_healing_one_break_again_does_not_make_it_recur(stopped):
    stopped.heal()
    view = gather(Git(stopped.root), utc_now())
    assert (view.recurring, len(view.items)) == ([], 1)


def test_flaky_tests_come_from_ci_and_from_measured_rates():
    def measured(test, red):
        incident, rate = Incident(id="", ts=""), Rate(red, 20, 0, 1)
        found = Diagnosis(
            status="proven", loop_built=True, loop="", command="", tests=(test,), rate=rate
        )
        return Item(incident, chain=Progress(incident=incident, diagnosis=found))

    in_ci = [FlakyTest(name="a", flips=1, failures=1, runs=300)]
    found = flakes(in_ci, [measured("a", 9), measured("b", 5), measured("steady", 20)])
    assert [(each.name, each.percent) for each in found] == [("b", "25%"), ("a", "<1%")]


def test_quarantined_tests_are_shown_and_a_damaged_file_is_named(kept):
    listed = {"by": "Zoë", "reason": "It <b>races</b>", "errors": []}
    ends = {"test_late": "2026-04-30", "test_over": "2026-03-17"}
    entries = [listed | {"test": test, "until": until} for test, until in ends.items()]
    kept.write({QUARANTINE_FILE: json.dumps({"version": 1, "entries": entries})})
    said = " ".join(re.sub("<[^>]*>", " ", kept.page().partition('id="quarantine"')[2]).split())
    assert "test_over Zoë: It &lt;b&gt;races&lt;/b&gt; Ended 2026-03-17 test_late" in said
    assert "Until 2026-04-30 A quarantine has ended test_over" in said
    assert "redproof quarantine release test_over" in said
    kept.write({QUARANTINE_FILE: "{"})
    assert "quarantine.json cannot be read" in kept.page()


def test_a_stop_whose_patch_was_taken_is_not_told_as_todays_cause(stopped):
    fix = stopped.commit({"cart.py": GOOD})
    stopped.commit({"cart.py": GOOD + "\n\ndef shipping(subtotal):\n    return 499\n"})
    stopped.redproof("status")
    (task,) = tasks_of(stopped)
    assert (task.title, fix[:10] in task.why) == ("Look into a failure", True)
    assert "git apply" not in str(task.steps)
