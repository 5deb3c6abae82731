"""The page after real beats."""

import html
import re

from forge_support import PASS, FakeGitHub
from gitea_support import running_gitea, workflow
from redproof.dashboard.page import page
from redproof.git.command import Git
from redproof.sweep.beat import beat
from redproof.sweep.levels import pause
from support import needs

LOG = "FAILED tests/test_cart.py::test_{} - AssertionError: <img src=x> != 1\n1 failed in 0.1s\n"


def shown(repo):
    text = page(Git(repo.root))
    return re.search(r"<h1[^>]*>(.*)</h1>", text)[1], text


def facts_in(text):
    rows = re.findall(r"<dt>(.*?)</dt>\s*<dd[^>]*>(.*?)</dd>", text, re.DOTALL)
    return {name: html.unescape(re.sub("<[^>]*>", "", said)) for name, said in rows}


def test_the_page_names_the_culprit_and_not_the_innocent_tip(repo):
    settings = "[sweep]\ncommand = 'sh check.sh'\n"
    check = "grep -qx 20 rate.txt || { echo 'check.sh:1: error: the rate is wrong'; exit 1; }\n"
    repo.write({"redproof.toml": settings, "check.sh": check, ".gitignore": ".harness/\n"})
    repo.commit({"rate.txt": "20\n"})
    beat(Git(repo.root), environ={})
    culprit = repo.commit({"rate.txt": "21\n"}, "Raise the rate")
    for text in ("One", "Two"):
        repo.commit({"README.md": text})
    beat(Git(repo.root), environ={})
    said = facts_in(shown(repo)[1])["Culprit"]
    assert said == f"{culprit[:10]} “Raise the rate”, at rate.txt:1. Proven."


@needs("gitea")
def test_after_a_real_giteas_sweep_it_shows_where_the_failure_began(repo):
    with running_gitea() as gitea:
        runner = gitea.host(repo, "shop")
        check = workflow("sh check.sh")
        green = repo.commit({"check.sh": "true\n", ".gitignore": ".harness/\n", **check})
        assert runner.push()
        red = repo.commit({"check.sh": "echo 'check.sh:1: error: too dear'; false\n"}, "Check more")
        assert not runner.push()
        repo.commit({"README.md": "Shop\n"})
        assert not runner.push()
        beat(Git(repo.root), environ=gitea.env)
    title, text = shown(repo)
    facts = facts_in(text)
    assert (title, facts["Last green"], facts["First red"]) == ("main is red", green[:10], red[:10])
    assert "Check more" in facts["Suspect"]
    assert f'href="{gitea.url}/owner/shop/actions/runs/' in text
    assert gitea.token not in text


def test_a_command_with_a_placeholder_says_what_to_put_there(repo):
    with FakeGitHub() as github:
        github.add_run(repo.commit(), {"unit": "cart.c:3:1: error: too few arguments\n"})
        beat(Git(repo.root), environ=github.env)
    assert "Put it in place of YOUR-TEST-COMMAND" in facts_in(shown(repo)[1])["Diagnose"]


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
