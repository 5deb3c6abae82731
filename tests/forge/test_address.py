"""Addresses are only worked out here. No client is made, and nothing is sent."""

import os

import pytest

from redproof.config import SweepSettings
from redproof.errors import BadInput
from redproof.forge.address import Address, locate, parse_remote
from redproof.forge.discover import find_address
from redproof.forge.tokens import find_token
from redproof.git.command import Git

GITHUB, GITLAB = "https://api.github.com", "https://gitlab.com/api/v4"
OWN = "https://code.example"


def located(remote, env=None, repository=None, **settings):
    return locate(parse_remote(remote), SweepSettings(**settings), repository, env or {})


@pytest.mark.parametrize(
    ("remote", "kind", "api_url", "repository"),
    [
        ("git@github.com:o/n.git", "github", GITHUB, "o/n"),
        ("https://user:password@github.com/o/n/", "github", GITHUB, "o/n"),
        ("ssh://git@ssh.github.com:443/o/n.git", "github", GITHUB, "o/n"),
        ("git@gitlab.com:group/sub/n.git", "gitlab", GITLAB, "group/sub/n"),
        ("git@github.example:o/n", "github", "https://github.example/api/v3", "o/n"),
        ("ssh://git@gitlab.example:2222/o/n", "gitlab", "https://gitlab.example/api/v4", "o/n"),
        ("http://gitea.example:3000/o/n.git", "gitea", "http://gitea.example:3000/api/v1", "o/n"),
    ],
)
def test_the_remote_tells_the_forge(remote, kind, api_url, repository):
    assert located(remote) == Address(kind, api_url, repository)


@pytest.mark.parametrize("remote", ["", "/srv/n.git", "C:\\n", "file:///srv/n", f"{OWN}/o/n"])
def test_a_remote_that_is_no_known_forge(remote):
    assert located(remote) is None


def test_a_server_of_ones_own_is_named_by_a_setting_or_a_variable():
    remote = f"{OWN}/o/n.git"
    assert located(remote, forge="gitea") == Address("gitea", f"{OWN}/api/v1", "o/n")
    assert located(remote, api_url=f"{OWN}/api/v4/").kind == "gitlab"
    assert located(remote, {"GH_HOST": "code.example"}).api_url == f"{OWN}/api/v3"
    assert located(remote, {"GITHUB_API_URL": f"{OWN}/api/v1"}).kind == "gitea"
    in_folder = located(f"{OWN}/git/group/sub/n.git", {"GITLAB_URL": f"{OWN}/git"})
    assert in_folder == Address("gitlab", f"{OWN}/git/api/v4", "group/sub/n")


def test_a_ci_job_says_where_it_is():
    env = {"CI_API_V4_URL": f"{OWN}/api/v4", "CI_PROJECT_PATH": "a/b/c"}
    assert located("", env) == Address("gitlab", f"{OWN}/api/v4", "a/b/c")
    assert located("git@github.com:o/n", {"GITHUB_API_URL": OWN}, "x/y").api_url == OWN


@pytest.mark.parametrize("name", ["n", "o/n/x", "o/..", "o/n?x=1", "o/ n", ""])
def test_a_wrong_repository_is_refused(name):
    with pytest.raises(BadInput, match="OWNER/NAME"):
        located("", {"GITHUB_API_URL": OWN}, name)


@pytest.mark.parametrize("url", ["code.example", "https://a:hunter2@code.example", "http://["])
def test_a_wrong_address_is_refused_and_not_repeated(url):
    with pytest.raises(BadInput, match="GITHUB_API_URL is not a plain") as raised:
        located("", {"GITHUB_API_URL": url}, "o/n")
    assert url not in str(raised.value)


def test_origin_or_the_only_remote_is_used(repo):
    def name():
        address = find_address(Git(repo.root), SweepSettings(), environ={})
        return address and address.repository

    found = [name()]
    for remote in ("only", "second", "origin"):
        repo.git("remote", "add", remote, f"git@gitea.example:o/{remote}")
        found.append(name())
    assert found == [None, "o/only", None, "o/origin"]


@pytest.mark.parametrize(
    ("kind", "api_url", "env", "source"),
    [
        ("github", GITHUB, {}, "GITHUB_TOKEN"),
        ("github", GITHUB, {"GITHUB_TOKEN": " "}, "GH_TOKEN"),
        ("github", f"{OWN}/api/v3", {}, None),
        ("github", f"{OWN}/api/v3", {"GITHUB_API_URL": f"{OWN}/api/v3"}, "GITHUB_TOKEN"),
        ("github", f"{OWN}/api/v3", {"GH_HOST": "code.example"}, "GH_ENTERPRISE_TOKEN"),
        ("github", GITHUB, {"GITHUB_API_URL": f"{OWN}/api/v1"}, None),
        ("gitlab", GITLAB, {}, "GITLAB_TOKEN"),
        ("gitlab", "http://gitlab.com/api/v4", {}, None),
        ("gitlab", GITLAB, {"GITLAB_HOST": "code.example"}, None),
        ("gitea", f"{OWN}/api/v1", {}, None),
        ("gitea", f"{OWN}:8443/api/v1", {"GITEA_URL": OWN}, None),
        ("gitea", f"{OWN}/api/v1", {"GITEA_URL": OWN}, "GITEA_TOKEN"),
    ],
)
def test_a_token_is_only_for_the_server_that_the_environment_names(
    tmp_path, kind, api_url, env, source
):
    names = ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN")
    env = {"PATH": str(tmp_path), **dict.fromkeys(names, "hunter2"), **env}
    token = find_token(Address(kind, api_url, "o/n"), env)
    assert (token and token.source) == source
    assert "hunter2" not in repr(token)


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for gh is a shell script")
def test_gh_is_asked_for_that_host_alone(tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$3$GITHUB_TOKEN"\n')
    (tmp_path / "gh").chmod(0o755)
    env = {"PATH": str(tmp_path), "GITHUB_TOKEN": "of-another-server"}
    token = find_token(Address("github", f"{OWN}/api/v3", "o/n"), env)
    assert (token.secret, token.source) == ("--hostname=code.example", "gh")


def test_a_token_with_a_line_break_is_refused():
    with pytest.raises(BadInput, match="GITLAB_TOKEN holds"):
        find_token(Address("gitlab", GITLAB, "o/n"), {"GITLAB_TOKEN": "a\nb"})
