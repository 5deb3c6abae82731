"""A checkout is like the user's tree, with private mounts and without."""

import shlex
import tempfile
from pathlib import Path

import pytest

from diagnose_support import diagnosis_of
from redproof.errors import Denied
from redproof.loop import lending
from redproof.loop.mounts import why_no_mounts
from support import Repo
from workspace_support import at, contents, output, shell, workspace_for

with tempfile.TemporaryDirectory() as folder:
    mounted = pytest.mark.skipif(bool(why_no_mounts(Path(folder))), reason="no private mounts")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "work/my shop")


@pytest.fixture(params=[pytest.param("on", marks=mounted), "off"])
def mounts(request, monkeypatch):
    monkeypatch.setenv("REDPROOF_MOUNTS", request.param)


def test_it_looks_as_the_users_tree_does(repo, mounts):
    repo.commit({".gitignore": ".env\ndata\n", "key": "", "staged": "1", "both": "1", "gone": ""})
    repo.git("checkout", "-b", "fix/tax")
    repo.git("remote", "add", "origin", "https://me:word@example.invalid/shop")
    repo.write({"staged": "2", "both": "2"})
    repo.git("add", "--all")
    look = """
        git status --short --branch; git diff; git diff --cached; ls -A . data
        ls -l key | cut -c-10; cat .env ../shared/a; basename "$PWD"; git remote
    """
    repo.write({"both": "3", "new": "", "gone": None, ".env": "A=1", "look.sh": look})
    repo.write({"data/b": "", "../shared/a": "near"})
    (repo.root / "key").chmod(0o600)
    theirs = shell("GIT_OPTIONAL_LOCKS=0 sh look.sh", repo.root)
    with workspace_for(repo, "sh look.sh") as workspace:
        for _ in range(2):
            assert workspace.run(workspace.red).text.strip() == theirs
            output(workspace, command="rm data/b; echo >> .env; chmod 777 key; git add -A")
        assert output(workspace, command="git config remote.origin.url").startswith("https://ex")


def test_no_link_or_path_leads_to_the_users_files(repo, mounts):
    root = shlex.quote(str(repo.root))
    script = f'cat {root}/rate; . ./.env; echo | tee out/a {root}/rate "$DB" ../near/a'
    repo.write({".env": f"DB={root}/results/db", "results/a": "mine", "../near/a": "mine"})
    (repo.root / "out").symlink_to(repo.root / "results")
    old = repo.commit({".gitignore": ".env\nresults\n", "rate": "1", "run.sh": script})
    repo.commit({"rate": "2"})
    before = contents(repo.root.parent)
    with workspace_for(repo, "git diff --exit-code && sh run.sh") as workspace:
        assert [output(workspace), output(workspace, at(workspace, old))] == ["2", "1"]
        assert workspace.tree_after(at(workspace, old, command=":"))[1] == at(workspace, old).tree
    assert contents(repo.root.parent) == before


@mounted
def test_a_large_folder_is_lent_without_a_copy(repo, monkeypatch):
    monkeypatch.setattr(lending, "SMALL", (1, 1))
    repo.commit({".gitignore": "data\n", "data/a": "1", "data/b": "2"})
    with workspace_for(repo, "cat data/*; rm data/a; echo 3 > data/c") as workspace:
        assert [output(workspace), output(workspace)] == ["12", "12"]


def test_a_generated_file_is_not_run_with_other_sources(repo):
    old = repo.commit({".gitignore": "*.js\n", "tax.ts": "1", "other": "1"})
    same = repo.commit({"tax.ts": "2"})
    repo.commit({"other": "2", "tax.js": "2"})
    with workspace_for(repo, "cat tax.js") as workspace:
        assert output(workspace, at(workspace, same)) == "2"
        assert "tax.js" in workspace.run(at(workspace, old)).blind
        assert output(workspace) == "2"


def test_the_fence_reads_ignored_settings(repo):
    fence = '[fence]\nhosts = ["db.example.invalid"]\n'
    repo.commit({".gitignore": ".env*\n", "redproof.toml": fence})
    repo.write({".env.production": "DB=db.example.invalid", ".env": "# DB=db.example.invalid"})
    with workspace_for(repo, "echo .env*") as workspace:
        assert output(workspace) == ".env"
        assert ".env.production" in workspace.why_no_control() or workspace.twin.no_mounts
    repo.write({".env": "DB=db.example.invalid"})
    with pytest.raises(Denied, match=r"your \.env names"), workspace_for(repo, "true"):
        pass


def test_an_ignored_file_is_proven_and_no_commit_is_blamed(repo):
    repo.commit({".gitignore": "*.local\n", "check.sh": "cat needed.local\n"})
    repo.commit({"check.sh": "cat needed.local || exit 2; ! grep RATE *.local\n"})
    repo.write({"needed.local": "", "rate.local": "RATE=5", "other.local": ""})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["status"], found["commit"], found["patch"]) == ("proven", None, None)
    assert "your rate.local, which git ignores" in found["cause"]


def test_a_commit_that_broke_an_older_ignored_file_is_blamed(repo):
    check = 'test ! -e .env || test "$(cat rate)" = 20\n'
    repo.commit({".gitignore": ".env\n", "check.sh": check, "rate": "20", ".env": "EU=1"})
    culprit = repo.commit({"rate": "21"})
    found = diagnosis_of(repo, "sh check.sh")
    assert found["commit"] == culprit
    assert "It passes without .env, which git ignores." in found["notes"]


def test_what_the_command_makes_for_itself_is_not_lent_to_old_commits(repo):
    check = "test -e made || cp rate made; grep -q 20 made"
    repo.commit({".gitignore": "made\n", "rate": "20"})
    culprit = repo.commit({"rate": "21", "made": "21"})
    assert diagnosis_of(repo, check)["commit"] == culprit


@mounted
def test_stale_build_output_that_fails_only_the_users_run_is_proven(repo):
    repo.commit({".gitignore": "dist\n*.log\n", "dist/old": "", "a.log": ""})
    before = contents(repo.root)
    found = diagnosis_of(repo, "touch new; ! ls dist/old", tries=1)
    assert (found["status"], found["commit"]) == ("proven", None)
    assert "your dist, which git ignores" in found["cause"]
    assert contents(repo.root) == before


@mounted
def test_a_failure_that_the_users_tree_lacks_is_put_down_to_the_difference(repo):
    repo.commit({".gitignore": "dist\n", "dist/a": "", "check.sh": "true"})
    repo.commit({"check.sh": "test -e dist/a"})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["loop_built"], found["commit"]) == (False, None)
    assert "it passes" in found["narrowed"][0] and "difference is dist" in found["narrowed"][0]


def test_without_a_control_an_error_that_touches_a_difference_blames_no_commit(repo, monkeypatch):
    monkeypatch.setenv("REDPROOF_MOUNTS", "off")
    repo.commit({".gitignore": "dist\n", "dist/a": "", "check.sh": "true"})
    repo.commit({"check.sh": "cat dist/a"})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["loop_built"], found["commit"]) == (False, None)
    assert "it lacks dist/a" in found["narrowed"][0]
    assert any(
        "no control run" in note and "dist (build output)" in note for note in found["notes"]
    )
