import json

import pytest

from redproof.agents import install
from redproof.agents.install import SERVERS, SETTINGS, SKILLS
from redproof.errors import BadInput

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}
THEIRS = {"permissions": {"allow": ["Bash(ls é)"]}, "hooks": {"PreToolUse": [THEIR_HOOK]}}
SKILL = f"{SKILLS}/redproof-prove/SKILL.md"


def tree(repo):
    paths = (path for path in repo.root.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def read(repo, name):
    return json.loads((repo.root / name).read_bytes())


def test_installs_once_and_leaves_nothing_when_undone(repo):
    assert not install.installed(repo.root)
    assert install.install(repo.root)
    events = {"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"}
    assert set(read(repo, SETTINGS)["hooks"]) == events
    assert read(repo, SERVERS)["mcpServers"]["redproof"]["args"] == ["mcp"]
    assert install.installed(repo.root)
    assert install.problems(repo.root) == []
    once = tree(repo)
    assert install.install(repo.root) == []
    assert tree(repo) == once
    assert install.uninstall(repo.root)
    assert tree(repo) == {}
    assert install.uninstall(repo.root) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_keeps_the_users_entries_and_gives_back_their_bytes(repo, encoding):
    text = json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    repo.write({SETTINGS: text.encode(encoding), SERVERS: '{"mcpServers":{"db":{"command":"x"}}}'})
    before = tree(repo)
    install.install(repo.root)
    assert read(repo, SETTINGS)["permissions"] == THEIRS["permissions"]
    assert read(repo, SETTINGS)["hooks"]["PreToolUse"][0] == THEIR_HOOK
    assert list(read(repo, SERVERS)["mcpServers"]) == ["db", "redproof"]
    install.uninstall(repo.root)
    assert tree(repo) == before


@pytest.mark.parametrize("own_way", ["", "uv run redproof hook"])
def test_an_install_whose_fence_misses_a_shell_is_reported_and_mended(repo, own_way):
    install.install(repo.root)
    settings = read(repo, SETTINGS)
    (group,) = settings["hooks"]["PreToolUse"]
    group["matcher"] = "Edit|Write|MultiEdit|NotebookEdit|Bash"
    command = group["hooks"][0]["command"] = own_way or group["hooks"][0]["command"]
    repo.write({SETTINGS: json.dumps(settings)})
    (problem,) = install.problems(repo.root)
    assert "fence does not cover these tools: PowerShell, Monitor" in problem
    install.install(repo.root)
    assert install.problems(repo.root) == []
    groups = read(repo, SETTINGS)["hooks"]["PreToolUse"]
    assert [each["hooks"][0]["command"] for each in groups] == [command] * (2 if own_way else 1)


def test_undoing_keeps_what_was_changed_since(repo):
    install.install(repo.root)
    settings = read(repo, SETTINGS)
    settings["hooks"]["PreToolUse"].append(THEIR_HOOK)
    mine = (repo.root / SKILL).read_text().replace("narrowest", "smallest")
    repo.write({SETTINGS: json.dumps(settings), SKILL: mine})
    assert install.install(repo.root) == [f"Kept your own {SKILL}."]
    install.uninstall(repo.root)
    assert read(repo, SETTINGS) == {"hooks": {"PreToolUse": [THEIR_HOOK]}}
    assert (repo.root / SKILL).read_text() == mine


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"a": 1,}', "line 1"),
        ("[]", "not a JSON object"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"mcpServers": []}', "mcpServers"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_writes_nothing_if_a_file_cannot_be_used(repo, text, said):
    repo.write({SERVERS: text})
    before = tree(repo)
    with pytest.raises(BadInput, match=said):
        install.install(repo.root)
    assert tree(repo) == before
    assert said in install.problems(repo.root)[0]


def test_does_not_write_through_a_link_out_of_the_project(repo, tmp_path):
    (tmp_path / "shared").mkdir()
    (repo.root / ".claude").symlink_to(tmp_path / "shared")
    with pytest.raises(BadInput, match="out of the project"):
        install.install(repo.root)
    assert not list((tmp_path / "shared").iterdir())


def test_finds_and_mends_a_damaged_installation(repo):
    install.install(repo.root)
    settings = read(repo, SETTINGS)
    del settings["hooks"]["Stop"]
    repo.write({SETTINGS: json.dumps(settings), SKILL: None})
    repo.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    said = " ".join(install.problems(repo.root))
    assert all(word in said for word in ("Stop hook", "1 skill", "disableAllHooks"))
    install.install(repo.root)
    assert len(install.problems(repo.root)) == 1
