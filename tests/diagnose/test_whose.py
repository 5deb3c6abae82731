"""Whose a failure is, against a base."""

import json
from pathlib import Path

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.diagnose.job_base import with_the_jobs_base
from redproof.diagnose.whose import decide
from redproof.errors import BadInput
from redproof.forge.job_event import QUEUE, target_of
from redproof.git.command import Git
from redproof.model.request import Request, Unwatched
from shop import Shop

CHECK = 'n=$(($(cat a) + $(cat b))); [ $n -le 10 ] || { echo "Error: the sum is $n"; exit 1; }'
SMALL = {"a": "1\n", "b": "1\n"}


@pytest.mark.parametrize(
    ("sides", "origin", "whose"),
    [
        ({"base": "red"}, "branch", "base"),
        ({"base": "red"}, "outside", "neither"),
        ({"base": "red"}, "chance", "neither"),
        ({"base": "no such test", "fork": "no such test", "alone": "red"}, "chance", "branch"),
        ({"base": "green", "fork": "green"}, "outside", "neither"),
        ({"base": "green", "fork": "red", "merged": "green"}, "outside", "stale"),
        ({"base": "green", "fork": "red", "merged": "red"}, "base", "branch"),
        ({"base": "other", "fork": "red"}, "base", None),
        ({"base": "no such test", "fork": "red"}, "base", None),
        ({"base": "other", "fork": "other"}, "unknown", None),
        ({"base": "other", "fork": "other"}, "both", None),
        ({"base": "other", "fork": "other"}, "branch", "branch"),
        ({"base": "green", "fork": "green"}, "both", "clash"),
        ({"base": "green", "fork": "green", "alone": "red"}, "unknown", "branch"),
        ({"base": "green", "fork": "green", "alone": "green", "remerged": "red"}, "base", "clash"),
        ({"base": "green", "fork": "green", "alone": "green", "remerged": "green"}, "", "branch"),
        ({"base": "no such test", "fork": "no such test", "alone": "red"}, "base", "branch"),
    ],
)
def test_each_answer_needs_its_runs_and_asks_for_no_other(sides, origin, whose):
    assert decide(sides.__getitem__, origin, "main").whose == whose


def forked(repo, start, ours, theirs):
    repo.commit(start)
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit(ours)
    repo.git("switch", "--quiet", "main")
    repo.commit(theirs)
    repo.git("switch", "--quiet", "topic")


def test_another_error_on_the_base_does_not_make_it_the_bases(repo):
    forked(repo, SMALL, {"a": "20\n"}, {"b": None})
    assert diagnosis_of(repo, CHECK, base="main")["whose"] == "branch"


def test_a_clash_is_told_before_the_merge_after_it_and_after_a_rebase(repo):
    forked(repo, SMALL, {"a": "6\n"}, {"b": "6\n"})
    found = diagnosis_of(repo, CHECK, base="main")
    assert (found["status"], found["whose"]) == ("green", "clash")
    assert "the sum is 12" in found["whose_reason"]
    for how in (("merge", "--no-edit"), ("rebase",)):
        repo.git(*how, "--quiet", "main")
        assert diagnosis_of(repo, CHECK, base="main")["whose"] == "clash"


def test_each_failure_gets_its_own_line_and_heal_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setattr("redproof.diagnose.engine.MAX_DIAGNOSES", 2)
    shop = Shop(tmp_path / "shop")
    tests = {n: f"self.assertEqual(open('{n}').read(), '1\\n')" for n in "abc"}
    shop.commit({**SMALL, "c": "1\n", "test_it.py": cases(**tests), ".gitignore": "__pycache__"})
    forked(shop, {"a": "2\n", "b": "3\n"}, {"c": "4\n"}, {"b": "1\n"})
    found = shop.command("heal", "--json", "--base", "main", "--", UNITTEST).json
    assert [each["whose"] for each in (found, *found["others"])] == ["base", "stale"]
    assert "test_c: It passes on main without this" in Path(found["report"]).read_text()
    assert "**Whose:** Mended on the base." in Path(found["others"][0]["report"]).read_text()


def test_a_base_that_is_no_commit_is_refused(repo):
    repo.commit(SMALL)
    with pytest.raises(BadInput, match="'mian' is not a commit"):
        diagnosis_of(repo, CHECK, base="mian")


def test_a_shallow_job_finds_its_base_and_in_a_queue_the_one_ahead(repo, tmp_path):
    forked(repo, SMALL, {"a": "20\n"}, {"c": "1\n"})
    ahead = repo.git("rev-parse", "topic~")
    (tmp_path / "event").write_text(json.dumps({"merge_group": {"base_sha": ahead}}))
    queue = {"GITHUB_EVENT_NAME": "merge_group", "GITHUB_EVENT_PATH": str(tmp_path / "event")}
    jobs = [
        ({"GITHUB_BASE_REF": "main"}, repo.git("rev-parse", "main")),
        ({"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}, repo.git("rev-parse", "main")),
        ({"GITHUB_BASE_REF": "gone"}, None),
        (queue, ahead),
    ]
    for number, (environ, base) in enumerate(jobs):
        repo.git("clone", "--quiet", "--depth=1", repo.root.as_uri(), f"../job{number}")
        git = Git(tmp_path / f"job{number}")
        assert with_the_jobs_base(git, Request(command=CHECK), Unwatched(), environ).base == base
        assert git.text("rev-list", "--count", "HEAD") == "2"


def test_gitlabs_forks_and_trains_do_not_take_the_remotes_branch():
    said = {"TARGET_BRANCH_NAME": "main", "DIFF_BASE_SHA": "a" * 40, "PROJECT_ID": "1"}
    job = {f"CI_MERGE_REQUEST_{name}": value for name, value in said.items()}
    assert target_of(job | {"CI_PROJECT_ID": "1"}).branch == "main"
    assert target_of(job | {"CI_PROJECT_ID": "2"}).branch is None
    assert target_of(job | {"CI_MERGE_REQUEST_EVENT_TYPE": "merge_train"}).name == QUEUE
    assert target_of({"GITHUB_EVENT_NAME": "push", "GITHUB_BASE_REF": ""}) is None
