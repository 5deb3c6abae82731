import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.git.trees import changed_entries, list_tree
from redproof.loop.repository import require_history
from support import Repo, needs
from workspace_support import at, contents, output, shell, workspace_for


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my project")


def test_red_state_is_what_is_on_disk(repo):
    repo.commit({".gitignore": "*.log\n", ".harness/a": "1", "staged": "1", "edited": "1"})
    repo.commit({"deleted": "1", "overlooked": "1"})
    repo.git("update-index", "--assume-unchanged", "overlooked")
    repo.write({"staged": "2", ".harness/a": "2"})
    repo.git("add", "--all")
    repo.write({"edited": "2", "deleted": None, "new file": "2", "overlooked": "2", "x.log": "2"})
    repo.write({".harness/b": "2", "env/pyvenv.cfg": "", "env/lib/x.py": "", "node_modules/x": ""})
    with workspace_for(repo, "cat staged edited 'new file' overlooked") as workspace:
        changed = {
            change.new_path
            for change in changed_entries(workspace.git, workspace.head, workspace.red.tree)
        }
        assert changed == {"staged", "edited", "deleted", "new file", "overlooked"}
        assert workspace.dirty
        assert output(workspace) == "2222"


def test_git_in_a_checkout_sees_tags_and_cannot_reach_the_user(repo):
    old = repo.commit({"sub/a": "1"})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.commit({"sub/a": "2"})
    repo.git("remote", "add", "origin", str(repo.root))
    repo.write({".harness/incidents.jsonl": "{}"})
    command = "git push origin HEAD:new; v=$(git describe --dirty); git tag -d v1; echo $v $(<a)"
    with workspace_for(repo, command, "sub") as workspace:
        assert (workspace.dirty, workspace.subfolder) == (False, "sub")
        assert output(workspace).startswith("v1-1-g")
        assert output(workspace, at(workspace, old)) == "v1 1"


def test_nothing_of_one_run_reaches_the_next(repo):
    repo.commit({"a": "1", "d/b": "1", ".gitignore": "dist\n"})
    mess = (
        "printf 2 > a; rm -r d .git; ln -s / d; mkdir -p dist/x; touch dist/x/y; chmod 500 dist/x"
    )
    with workspace_for(repo, "echo $(cat a d/b; ls) $(git status --short)") as workspace:
        for _ in range(3):
            assert output(workspace) == "11a d"
            output(workspace, command=mess)


def test_concurrent_runs_have_their_own_checkouts(repo, tmp_path):
    commits = [repo.commit({"a": str(n)}) for n in range(3)]
    meet = f"touch {tmp_path}/in$(cat a); until [ $(ls {tmp_path} | grep -c ^in) = 3 ]; do :; done"
    with workspace_for(repo, f"{meet}; cat a") as workspace, ThreadPoolExecutor(3) as pool:
        assert list(
            pool.map(lambda commit: output(workspace, at(workspace, commit)), commits)
        ) == list("012")
        again = {output(workspace, command="pwd") for _ in range(2)}
        assert len(again) == 1


def test_paths_to_the_users_tree_lead_to_the_checkout(repo, tmp_path, monkeypatch):
    old = repo.commit({"a": "1", "bin/show": "#!/bin/sh\necho 1"})
    repo.write({"a": "2", "bin/show": "#!/bin/sh\necho 2", "../my project-2/a": "x"})
    (tmp_path / "link").symlink_to(repo.root)
    monkeypatch.setenv("DATA", f"{repo.root}/a")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{repo.root}/bin", prepend=":")
    quoted, escaped = shlex.quote(f"{repo.root}/a"), f"{repo.root}/a".replace(" ", "\\ ")
    files = f'{quoted} {escaped} "$DATA" ~/my\\ project/a {tmp_path}/link/a "{repo.root}-2/a"'
    with workspace_for(repo, f"cat {files}; bash show; touch {quoted}.new") as workspace:
        assert output(workspace, at(workspace, old)) == "11111x1"


def test_a_linked_worktree(repo, tmp_path):
    repo.commit({"a": "1"})
    repo.git("worktree", "add", str(tmp_path / "side"))
    before, main = contents(repo.root), repo.root
    repo.root = tmp_path / "side"
    repo.write({"a": "2"})
    with workspace_for(repo, "cat a") as workspace:
        assert output(workspace) == "2"
    assert contents(main) == before


def test_neighbouring_folders_are_reachable(repo):
    repo.commit({"../shared/a": "near"})
    with workspace_for(repo, "cat ../shared/a") as workspace:
        assert output(workspace) == "near"


def test_submodules_follow_the_world_and_keep_their_dirt(repo, tmp_path):
    inner = Repo(tmp_path / "inner")
    inner.commit({"a": "1"})
    without = repo.commit({"top": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.root), "lib/a b")
    old = repo.commit()
    shutil.rmtree(inner.root)
    shell("printf 2 > a && git commit -qam Two", repo.root / "lib/a b")
    middle = repo.commit()
    repo.write({"lib/a b/a": "3", "lib/a b/new": "4"})
    with workspace_for(
        repo, "cat lib/*/* || echo none; touch lib/*/ && echo 9 > 'lib/a b/junk'; :"
    ) as workspace:
        assert workspace.dirty
        assert output(workspace) == "34"
        assert output(workspace, at(workspace, old)) == "1"
        assert output(workspace, at(workspace, without, command="ls")) == "top"
        assert output(workspace, at(workspace, middle)) == "2"
        assert (
            workspace.tree_after(replace(workspace.red, command=":"), timeout=60)[1]
            == workspace.red.tree
        )


@pytest.mark.parametrize("autocrlf", ["true", "input", "false"])
def test_line_endings_are_those_on_disk(repo, autocrlf):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.commit({"dos file": b"a\r\nb\r\n", "unix": b"a\nb\n"})
    with workspace_for(repo, "echo $(wc -c < 'dos file') $(wc -c < unix)") as workspace:
        assert not workspace.dirty
        assert output(workspace) == "6 4"


def test_sparse_checkouts_do_not_look_like_deletions(repo):
    repo.commit({"in/a": "1", "out/a": "2"})
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    repo.write({"in/a": "3"})
    with workspace_for(repo, "cat */a") as workspace:
        assert output(workspace) == "3"
        assert output(workspace, toggled=("out",)) == "32"
        assert output(workspace, command="echo $(git status --short; ls)") == "M in/a in"


@needs("git-lfs")
def test_lfs_files_come_from_the_users_store(repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    old = repo.commit({"a.bin": "1"})
    repo.write({"a.bin": "22"})
    with workspace_for(repo, "cat a.bin") as workspace:
        assert [output(workspace), output(workspace, at(workspace, old))] == ["22", "1"]


def test_tree_after_holds_what_a_fixer_wrote(repo):
    repo.commit({"a": "1", "b": "1", ".gitignore": "cache\n"})
    with workspace_for(repo, "echo 2 > a; rm b; touch c cache") as workspace:
        _, tree = workspace.tree_after(workspace.red, timeout=60)
        assert sorted(list_tree(workspace.git, tree)) == [".gitignore", "a", "c"]
        assert workspace.git.read(tree, "a") == b"2\n"


def test_setup_build_and_copy_settings(repo, tmp_path):
    old = repo.commit({".gitignore": "*.env\nout\n", "conf/a": "1", "requirements.txt": "1"})
    same = repo.commit({"conf/a": "2"})
    repo.commit({"conf/a": "3", "requirements.txt": "2"})
    repo.write({"conf/x.env": "E"})
    settings = {
        "setup": f"printf . >> {tmp_path}/n",
        "build": "cat conf/* > out",
        "copy": ("conf",),
    }
    with workspace_for(repo, f"cat out {tmp_path}/n", **settings) as workspace:
        worlds = at(workspace, old), at(workspace, same), workspace.red
        assert [output(workspace, world) for world in worlds] == ["1E.", "2E.", "3E.."]
    with workspace_for(repo, "cat made", setup="cp conf/a made") as workspace:
        assert [output(workspace, at(workspace, old)), output(workspace, at(workspace, same))] == [
            "1",
            "2",
        ]


@pytest.mark.parametrize("lock", ["npm-shrinkwrap.json", "Pipfile.lock", "app/Gemfile.lock"])
def test_setup_runs_again_when_a_lock_file_changes(repo, tmp_path, lock):
    old = repo.commit({lock: "{}"})
    repo.commit({lock: "{ }"})
    with workspace_for(repo, f"cat {tmp_path}/n", setup=f"printf . >> {tmp_path}/n") as workspace:
        assert [output(workspace, w) for w in (at(workspace, old), workspace.red)] == [".", ".."]


@pytest.mark.parametrize("phase", ["setup", "build"])
def test_a_failed_step_is_named(repo, phase):
    repo.commit()
    with workspace_for(repo, "true", **{phase: "echo broken; exit 3"}) as workspace:
        run = workspace.run(workspace.red, timeout=60)
        assert (run.phase, run.exit_code, run.text) == (phase, 3, "broken\n")


def test_an_ignored_program_runs_but_is_suspect(repo):
    repo.commit({".gitignore": "out\n", "out/app": "#!/bin/sh\necho stale"})
    (repo.root / "out/app").chmod(0o755)
    with workspace_for(repo, "out/app") as workspace:
        run = workspace.run(workspace.red, timeout=60)
        assert run.text == "stale\n"
        assert "out/app" in run.blind
    with workspace_for(repo, "out/app", copy=("out/app",)) as workspace:
        assert output(workspace) == "stale"


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("pytset -q", {}, "pytset was not found"),
        ("true && ./missing.sh", {}, "missing.sh was not found"),
        ("uv pip install --system . && true", {}, "would change your installed"),
        ("true", {"copy": ("../x",)}, "not a path inside"),
    ],
)
def test_bad_input(repo, command, settings, message):
    repo.commit()
    with (
        pytest.raises(BadInput, match=message),
        workspace_for(repo, command, **settings) as workspace,
    ):
        workspace.run(workspace.red, timeout=60)


def test_a_script_that_lacks_a_program_is_a_failure_to_study(repo):
    repo.commit({"test.sh": "no-such-tool"})
    with workspace_for(repo, "sh test.sh") as workspace:
        assert workspace.run(workspace.red, timeout=60).exit_code == 127


def test_missing_history(repo, tmp_path):
    with pytest.raises(BadInput, match="no commit yet"), workspace_for(repo, "true"):
        pass
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    require_history(Git(repo.root))
    repo.git("config", "uploadpack.allowFilter", "true")
    for kind, option in {"shallow": "--depth=1", "partial": "--filter=blob:none"}.items():
        repo.git("clone", option, repo.root.as_uri(), str(tmp_path / kind))
        with pytest.raises(BadInput, match=f"{kind} clone") as refusal:
            require_history(Git(tmp_path / kind))
        shell(refusal.value.next_step.split("`")[1], tmp_path / kind)
        require_history(Git(tmp_path / kind))
