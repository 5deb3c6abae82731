"""The page after real beats."""

import re

from forge_support import PASS, FakeGitHub
from redproof.dashboard.page import page
from redproof.git.command import Git
from redproof.sweep.beat import beat
from redproof.sweep.levels import pause

LOG = "FAILED tests/test_cart.py::test_{} - AssertionError: <img src=x> != 1\n1 failed in 0.1s\n"


def shown(repo):
    text = page(Git(repo.root))
    return re.search(r"<h1[^>]*>(.*)</h1>", text)[1], text


def test_the_headline_follows_ci_and_never_outruns_it(repo):
    git, commits = Git(repo.root), [repo.commit() for _ in range(4)]
    with FakeGitHub() as github:
        flake = github.add_run(commits[0], {"unit": LOG.format("clock")})
        github.rerun(flake, {"unit": PASS})
        github.add_run(commits[1], {"unit": LOG.format("total")}, html_url="javascript:alert(1)")
        beat(git, environ=github.env)
        title, text = shown(repo)
        assert title == "main is red"
        for words in ("test_total", "&lt;img src=x&gt;", "redproof diagnose", "Failed 1 of 2 runs"):
            assert words in text
        assert 'href="javascript' not in text

        github.add_run(commits[2], {"unit": PASS})
        beat(git, environ=github.env)
        assert shown(repo)[0] == "main is green"

        repo.git("update-ref", "refs/remotes/origin/main", commits[3])
        title, text = shown(repo)
        assert (title, "on the 1 commit since" in text) == ("main was green", True)

        repo.git("update-ref", "refs/remotes/origin/main", commits[2])
        github.fail(401, times=99)
        beat(git, environ=github.env)
        title, text = shown(repo)
        assert (title, "last look failed" in text) == ("main was green", True)


def test_a_paused_sweeper_shows_how_to_go_on(stopped):
    pause(Git(stopped.root), by="Ada")
    assert "<code>redproof pause --off</code>" in shown(stopped)[1]
    assert stopped.paste("redproof pause --off").returncode == 0
    assert "Paused" not in shown(stopped)[1]
