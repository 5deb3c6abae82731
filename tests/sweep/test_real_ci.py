"""What real workflows do: skip, tolerate, gate, time out, cancel themselves and not start."""

import pytest

from forge_support import MISSING, PASS, FakeJob
from redproof.git.command import Git
from redproof.sweep import levels
from sweep_support import EXIT, NETWORK, SILENT, classes, failing, sha, step

CI = ".github/workflows/ci.yml"
RED, SKIPPED, CANCELLED = failing(), FakeJob("skipped"), FakeJob("cancelled", minutes=0.5)
IDLE = FakeJob("success", step("pytest", "no tests ran in 0.01s"))
REAL = [("real", "test")]
TIME_LIMIT = "The job has exceeded the maximum execution time of 30m0s"


@pytest.mark.parametrize("jobs", [{"test": SKIPPED}, {"test": IDLE}, {}, {"test": RED}])
def test_a_green_run_that_did_not_pass_the_check_is_green_for_nothing(clone, hub, jobs):
    hub.add_run(sha(1), {"test": PASS})
    for number in range(2, 9):
        is_red = number in (4, 5)
        hub.add_run(sha(number), {"docs": PASS, **({"test": RED} if is_red else jobs)})
        hub.runs[-1]["conclusion"] = "failure" if is_red else "success"
    (entry,) = clone.sweep().failures
    assert (entry.class_, entry.last_green, entry.first_red) == ("real", sha(1), sha(4))
    assert entry.notes[0].startswith(f"Run {hub.runs[-1]['id']} closes nothing")
    hub.add_run(sha(9), {"test": PASS})
    assert not clone.sweep().failures


def test_a_matrix_with_one_cell_mended_is_told_once(clone, hub):
    clone.sweep()
    hub.add_run(sha(1), {"test (a)": RED, "test (b)": RED})
    hub.add_run(sha(2), {"test (a)": PASS, "test (b)": SKIPPED})
    found = clone.sweep()
    assert (classes(found), found.closed) == ([("real", "test (b)")], ())


def test_a_pass_whose_log_cannot_be_fetched_closes_it_once_it_can(clone, hub):
    hub.add_run(sha(1), {"test": RED})
    clone.sweep()
    hub.add_run(sha(2), {"test": PASS})
    hub.fail(502, path="/logs", times=3)
    assert [len(clone.sweep().failures) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("cells", "is_open"),
    [("[b]", False), ("[a, b]", True), ("'${{ fromJSON(vars.CELLS) }}'", True)],
)
def test_a_job_closes_by_its_absence_only_if_its_file_has_lost_it(clone, hub, cells, is_open):
    text = "jobs: {test: {strategy: {matrix: {part: CELLS}}}}".replace
    hub.add_run(clone.commit({CI: text("CELLS", "[a, b]")}), {"test (a)": RED, "test (b)": PASS})
    clone.sweep()
    hub.add_run(clone.commit({CI: text("CELLS", cells), "a": ""}), {"test (b)": PASS})
    found = clone.sweep()
    assert len(found.failures) == is_open
    assert all(entry.notes[0].startswith("The job was gone") for entry in found.closed)


def test_a_test_that_was_reverted_away_closes_and_one_that_is_left_out_does_not(clone, hub):
    fewer = {"test": FakeJob("success", step("pytest", "7 passed in 0.3s"))}
    hub.add_run(clone.commit({"tests/test_cart.py": "def test_total(): ..."}), {"test": RED})
    hub.add_run(clone.commit({"pytest.ini": "[pytest]\naddopts = --ignore=…"}), fewer)
    assert classes(clone.sweep()) == REAL
    hub.add_run(clone.commit({"tests/test_cart.py": ""}), fewer)
    assert clone.sweep().closed[0].notes[0].startswith("The test was gone")


@pytest.mark.parametrize("by", ["its file", "its past"])
def test_a_job_that_may_fail_opens_nothing(clone, hub, by):
    text = "jobs: {test: {}, next: {continue-on-error: true}}"
    commit = clone.commit({CI: text} if by == "its file" else {"a": ""})
    if by == "its past":
        hub.add_run(sha(1), {"test": PASS, "next": RED}, conclusion="success")
    hub.add_run(commit, {"test": NETWORK, "next": RED})
    assert classes(clone.sweep()) == [("infrastructure", "test")]


def test_but_it_does_once_it_alone_fails_the_run(clone, hub):
    hub.add_run(sha(1), {"test": RED}, conclusion="success")
    hub.add_run(sha(2), {"test": RED})
    assert classes(clone.sweep()) == REAL


NO_ARTIFACT = "##[group]Run actions/download-artifact@v4\n##[endgroup]\n"
NO_ARTIFACT += "##[error]Unable to download artifact(s): Artifact not found for name: dist\n"
ODD = step("./verify", f"Error: dist/ is empty\n{EXIT}")


@pytest.mark.parametrize(
    ("needs", "jobs", "followers", "others"),
    [
        (None, {"ci-ok": SILENT, "smoke": NO_ARTIFACT}, ("ci-ok", "smoke"), []),
        (None, {"verify": ODD}, (), [("real", "verify")]),
        ("build", {"verify": ODD}, ("verify",), []),
        ("docs", {"verify": NO_ARTIFACT, "docs": PASS}, (), [("real", "verify")]),
        ("build", {"verify": RED}, (), [("real", "verify")]),
    ],
)
def test_a_job_that_only_followed_another_is_listed_under_it(
    clone, hub, needs, jobs, followers, others
):
    text = f"jobs: {{build: {{}}, docs: {{}}, verify: {{needs: {needs}}}}}"
    hub.add_run(clone.commit({CI: text}) if needs else sha(1), {"build": NETWORK, **jobs})
    found = clone.sweep()
    assert classes(found) == [*others, ("infrastructure", "build")]
    assert found.failures[-1].followers == followers


def test_a_gate_after_a_cancelled_job_names_it_and_is_no_failure_of_a_cancelled_run(clone, hub):
    jobs = {"native": CANCELLED, "all green": SILENT}
    hub.add_run(sha(1), jobs, conclusion="cancelled")
    assert not clone.sweep().failures
    hub.add_run(sha(2), jobs)
    (entry,) = clone.sweep().failures
    assert (entry.class_, entry.followers) == ("unknown", ("all green",))
    assert entry.summary.endswith("a cancelled job: native")
    hub.add_run(sha(3), {"native": RED, "all green": SILENT})
    assert classes(clone.sweep()) == [("real", "native")]


def test_a_job_that_cancelled_its_own_run_is_found_behind_a_later_run(clone, hub):
    clone.rest()
    culprit = FakeJob("cancelled", RED, steps={"Test": "failure", "Stop the rest": "cancelled"})
    hub.add_run(sha(1), {"test": culprit, "other": CANCELLED})
    hub.add_run(sha(2), {"test": CANCELLED})
    assert classes(clone.sweep()) == REAL


@pytest.mark.parametrize("note", [TIME_LIMIT, ""])
def test_a_time_limit_is_known_by_its_annotation_or_by_the_file(clone, hub, note):
    commit = sha(1) if note else clone.commit({CI: "jobs: {test: {timeout-minutes: 30}}"})
    hub.add_run(commit, {"test": FakeJob("cancelled", MISSING, note=note, minutes=30.2)})
    (entry,) = clone.sweep().failures
    assert (entry.class_, entry.summary) == ("unknown", "The job reached its time limit")
    assert "30" in entry.evidence and "raise its limit" in entry.fix


def test_a_matrix_that_was_merely_cancelled_costs_one_question(clone, hub):
    hub.add_run(sha(1), {f"test ({cell})": FakeJob("cancelled") for cell in range(9)})
    assert not clone.sweep().failures
    assert sum(request.path.endswith("/annotations") for request in hub.requests) == 1


def test_a_bill_is_one_entry_for_all_workflows_and_no_log_is_asked_for(clone, hub):
    note = "The job was not started because recent account payments have failed."
    refused = FakeJob(log=MISSING, steps={}, note=note)
    hub.add_run(sha(1), {"lint": refused, "test": refused})
    hub.add_run(sha(1), {"docs": refused}, workflow="Docs")
    (entry,) = clone.sweep().failures
    assert (entry.class_, len(entry.jobs)) == ("infrastructure", 3)
    assert note[:-1] in entry.evidence and "no rerun" in entry.fix
    assert not any(request.path.endswith("/logs") for request in hub.requests)


def test_a_workflow_file_that_does_not_parse_is_real_and_has_a_suspect(clone, hub):
    hub.add_run(clone.commit({CI: "jobs: {test: {}}"}), {"test": PASS})
    broken, last = clone.commit({CI: "jobs: ["}), clone.commit({"a.py": ""})
    hub.add_run(last, {}, conclusion="failure", name=CI)
    (entry,) = clone.sweep().failures
    assert (entry.class_, entry.summary) == ("real", "CI could not start")
    assert "not valid YAML" in entry.evidence and entry.suspects[0].commit == broken


def test_a_run_name_hides_no_workflow_from_ignore_and_dependabot_is_not_the_branch(clone, hub):
    clone.write({"redproof.toml": '[sweep]\nignore = ["Nightly"]\n'})
    hub.add_run(sha(1), {"test": RED}, workflow="Nightly", name="By Ada", display_title="By Ada")
    hub.add_run(sha(1), {"update": RED}, workflow="npm", path="dynamic/dependabot/updates")
    assert not clone.sweep().failures


LINT = "a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error."


@pytest.mark.parametrize("has_steps", [True, False])
def test_a_mended_step_closes_when_the_next_fails_but_not_when_an_earlier_does(
    clone, hub, has_steps
):
    def job(log, lint, test):
        return {"check": FakeJob(log=log, steps={"Lint": lint, "Test": test} if has_steps else {})}

    at_lint = job(step("ruff check", f"{LINT}\n{EXIT}"), "failure", "skipped")
    hub.add_run(sha(1), at_lint)
    clone.sweep()
    hub.add_run(
        sha(2), job(RED if has_steps else step("ruff check", "") + RED, "success", "failure")
    )
    found = clone.sweep()
    assert [entry.kind for entry in (*found.failures, *found.closed)] == ["test", "lint"]
    assert found.closed[0].notes[0].startswith("Its step passed")
    hub.add_run(sha(3), at_lint)
    lint, test = clone.sweep().failures
    assert (lint.kind, lint.last_green, test.kind) == ("lint", sha(2), "test")


@pytest.fixture
def promoted(clone):
    deploys = "jobs: {test: {}, ship: {environment: production}}"
    clone.commit({"redproof.toml": '[sweep]\ncommand = "true"\nrerun = true\n', CI: deploys})
    levels.promote(Git(clone.root), by="Ada")
    return clone


def test_an_outage_and_a_known_flake_are_run_again_once(promoted, hub):
    outage = hub.add_run(sha(1), {"test": NETWORK, "ci-ok": SILENT})
    assert "again, once" in promoted.sweep().failures[0].notes[-1]
    hub.rerun(outage, {"test": NETWORK, "ci-ok": SILENT})
    promoted.sweep()
    hub.rerun(hub.add_run(sha(2), {"test": RED}), {"test": PASS})
    flake = hub.add_run(sha(3), {"test": RED})
    hub.fail(502, method="POST", done=True)
    assert [promoted.sweep().stop for _ in range(2)] == ["error", "success"]
    assert hub.reruns == [outage["id"], flake["id"]]


@pytest.mark.parametrize(
    "reason", ["real", "unknown", "ignored", "deploys", "overtaken", "L1", "no setting"]
)
def test_nothing_else_is(promoted, hub, reason):
    beside = {"real": {"a": RED}, "unknown": {"a": SILENT}, "ignored": {"try": RED}}
    settings = f'[sweep]\ncommand = "true"\nignore = ["try"]\nrerun = {reason != "no setting"}\n'
    promoted.write({"redproof.toml": settings.lower()})
    commit = promoted.git("rev-parse", "HEAD") if reason == "deploys" else sha(1)
    hub.add_run(commit, {"ship": NETWORK, **beside.get(reason, {})})
    if reason == "overtaken":
        hub.add_run(sha(2), {"ship": FakeJob(None)})
    if reason == "L1":
        levels.demote(Git(promoted.root), by="Ada")
    assert ("infrastructure", "ship") in classes(promoted.sweep())
    assert hub.reruns == []
