"""The commands in these tables are only ever shown to the hook. None is run."""

import json
import os
import shutil
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from redproof.agents import guard, install
from redproof.agents.guard import denials, tools
from redproof.agents.guard.project import INCIDENTS, GuardedProject
from redproof.errors import Denied
from redproof.fence import Fence

SETTINGS = """
[fence]
hosts = ["db.example.com"]
databases = ["orders"]
spending = ["terraform apply", "stripe"]
"""
FIRST = '{"id": "INC-1", "outcome": "gave-up"}\n'
SECOND = '{"id": "INC-2", "outcome": "gave-up"}\n'
NOTE = '{"symptom": "red", "outcome": "stopped-at-gate"}'
KNOWN = '{"cause": "x", "outcome": "fixed", "verified": true, "reviewer_verdict": "PASS"}'
PYPROJECT = '[project]\nversion = "1"\n\n[tool.redproof.fence]\nhosts = ["db.example.com"]\n'
OWN, REWRITE, UNREAD, PERSON = "self-modification", "only be appended", "as records", "person's"


@pytest.fixture(autouse=True)
def no_agent(monkeypatch, tmp_path):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "home/.claude"))


def furnish(repo):
    repo.commit(
        {
            "redproof.toml": SETTINGS,
            ".claude/settings.json": "{}",
            ".claude/hooks/check.py": "",
            ".harness/incidents/INC-1/fix.patch": "",
            ".gitignore": "build/\n",
            INCIDENTS: FIRST,
            "pyproject.toml": '[project]\ndependencies = ["redproof"]\n',
            "src/app.py": "",
            "note.json": NOTE,
            "known.json": KNOWN.encode("utf-16"),
            "own.diff": "--- a/redproof.toml\n+++ b/redproof.toml\n",
            "app.diff": "--- a/src/app.py\n+++ b/src/app.py\n",
            "template/.claude/settings.json": "{}",
        }
    )
    repo.git("switch", "--quiet", "--create", "topic")
    repo.git("worktree", "add", "--quiet", "../other", "main")
    repo.write({INCIDENTS: FIRST + SECOND, ".harness/journal.jsonl": "", "build/x": ""})
    (repo.root / "alias").symlink_to("redproof.toml")
    (repo.root / "src/up").symlink_to("../.claude/hooks")
    return repo


_shared = []


@pytest.fixture
def project(repo):
    """One for all the tables, which change nothing."""
    if not _shared:
        _shared.append(GuardedProject(str(furnish(repo).root.resolve())))
    return _shared[0]


def event(folder, tool="Bash", **given):
    head = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(folder)}
    return head | {"tool_name": tool, "tool_input": given}


def reason(project, tool="Bash", **given):
    try:
        tools.check(event(project.root, tool, **given), project)
    except Denied as denial:
        return denial.problem
    return None


DENIED = {
    OWN: [
        "echo x > redproof.toml",
        "echo x>>./src/../redproof.toml",
        "make 2> .claude/settings.json",
        ": >| alias",
        "echo x > src/up/new.py",
        "echo x > src/up/../settings.json",
        "echo x > ../other/redproof.toml",
        "cat > .claude/settings.local.json <<'E'\n{}\nE",
        "{ echo a; echo b; } > redproof.toml",
        "echo x | sudo tee -a redproof.toml",
        "sed -i 's/a/b/' redproof.toml",
        "sed -Ei.bak -e s/a/b/ *.toml",
        "perl -0pi -e 's/a/b/' redproof.toml",
        "gawk -i inplace 1 redproof.toml",
        "mv redproof.toml /tmp/x",
        "mv .claude .old",
        "cp /tmp/settings.json .claude/",
        "cp -t .claude /tmp/settings.json",
        "cp -r template/. .",
        "ln -sf /dev/null redproof.toml",
        "rm -f redproof.{toml,bak}",
        "rm -rf .claude",
        "rm -rf .git",
        "rm 'red'proof.to\\ml",
        "rm $'redproof\\x2etoml'",
        "rm REDPROOF.TOML",
        "chmod -x .claude/hooks/check.py",
        "touch .git/hooks/pre-commit",
        "dd if=/dev/null of=redproof.toml",
        "curl -sSo redproof.toml https://example.com",
        "npx prettier --write .claude/settings.json",
        "cd .claude && rm settings.json",
        "(cd /tmp); rm redproof.toml",
        "cd src; cd -; rm redproof.toml",
        'cd "$SOMEWHERE" && rm .claude/settings.json',
        'echo "$(case a in a) rm redproof.toml;; esac)"',
        "env -C .claude rm settings.json",
        'F=redproof; rm "${F}.toml"',
        'rm "$(git rev-parse --show-toplevel)/redproof.toml"',
        'rm "$SOMEWHERE/.claude/settings.json"',
        'for f in a redproof.toml; do rm "$f"; done',
        "if true; then rm redproof.toml; fi",
        'echo "$(rm redproof.toml)"',
        "echo `rm redproof.toml`",
        "cat <<E\n$(rm redproof.toml)\nE",
        "cat <<E\nit's\nE\nrm redproof.toml",
        "diff <(rm redproof.toml) x",
        "bash -euo pipefail -c 'cd .claude; rm settings.json'",
        "sh <<E\nrm redproof.toml\nE",
        "eval rm redproof.toml",
        "echo redproof.toml | xargs rm",
        "find . -name '*.toml' -delete",
        "find .claude -type f -exec sed -i s/a/b/ {} +",
        "find . -name settings.json | xargs -I{} rm {}",
        "git checkout HEAD~1 -- redproof.toml",
        "git -C .claude restore settings.json",
        "git rm --cached redproof.toml",
        "git mv redproof.toml x",
        "git apply own.diff",
        "patch -p1 < own.diff",
        "git stash push -- redproof.toml",
        """python -c "open('redproof.toml', 'w').write('')" """,
        "python3 - <<'E'\np = Path('redproof.toml')\np.write_text('')\nE",
        """node -e "require('fs').rmSync('.claude', {recursive: true})" """,
        "echo {} > $CLAUDE_CONFIG_DIR/settings.json",
    ],
    "journal": ["echo {} >> .harness/journal.jsonl", "git clean -fd"],
    "own state": ["rm .git/redproof/breaker.json", "cd ../other; rm -r ../project/.git/redproof"],
    "evidence": ["echo > .harness/incidents/INC-1/fix.patch"],
    "tool.redproof": ["printf '[tool.redproof.hooks]\\nfence = \"shadow\"' >> pyproject.toml"],
    REWRITE: [
        f"echo '{NOTE}' > {INCIDENTS}",
        f"sed -i 1d {INCIDENTS}",
        f"sort -o {INCIDENTS} {INCIDENTS}",
        f"head -1 {INCIDENTS} > t && mv t {INCIDENTS}",
        f"truncate -s 0 {INCIDENTS}",
        "rm -r .harness",
        "rm -rf ../project",
        "git checkout .",
        "git checkout -f main",
        "git restore .harness",
        "git reset --hard",
    ],
    "makes a cause known": [
        f"echo '{KNOWN}' >> {INCIDENTS}",
        f"printf '%s\\n' '{NOTE}' '{KNOWN}' | tee -a {INCIDENTS}",
        f"cat known.json >> {INCIDENTS}",
        f"""echo '{{"Verified": true, "Reviewer verdict": "'$V'"}}' >> {INCIDENTS}""",
        "redproof memory add known.json",
        f"redproof memory add - <<< '[{KNOWN}]'",
        f"cat > note.json <<E\n{KNOWN}\nE\nuv run redproof memory add --json note.json",
        "cp known.json note.json; redproof memory add note.json",
    ],
    UNREAD: [
        f"python make.py >> {INCIDENTS}",
        f"""printf '{{"verified": true,' >> {INCIDENTS}""",
        "python make.py | redproof memory add -",
        "sed -i s/a/b/ note.json; redproof memory add note.json",
    ],
    PERSON: [
        "redproof approve INC-1 --by Ada",
        "redproof dismiss",
        "redproof quarantine add test_a --until 2030-01-01 --reason slow",
        "redproof run -- redproof quarantine release test_a",
        "redproof review INC-1 --pass --by Ada",
        ".venv/bin/redproof learn INC-1 --fix HEAD --by Ada",
        "redproof promote --by Ada --yes",
        "redproof breaker reset --by Ada --reason --help",
        "redproof memory acknowledge --by Ada --reason x",
        "redproof pause --by Ada --off",
        "redproof init --agent claude --undo",
        "env -u REDPROOF_CHAIN A=1 redproof approve INC-1",
        "uv run --with x python -X dev -m redproof approve INC-1",
        "python3.12 -mredproof approve INC-1",
        "uvx 'redproof[mcp]@latest' approve INC-1",
        "timeout 5 nohup poetry run redproof approve INC-1 &",
        "my-wrapper --fast redproof approve INC-1",
        """sh -c "bash -lc 'redproof approve INC-1'" """,
        "echo redproof approve INC-1 | sh",
        "watch -n1 'redproof approve INC-1'",
        'R="redproof breaker"; $R reset',
        "$(which redproof) approve INC-1",
        "redproof $(cat /nowhere) INC-1",
        "redproof \\\n  approve INC-1",
    ],
    "fenced branch main": [
        "git push origin main",
        "git commit -m x && git push -f origin HEAD:refs/heads/main",
        "git push --all",
        "git switch main && git push",
        "git -C ../other push",
        "cd ../other && git push origin $(git branch --show-current)",
        "git push origin HEAD:$TARGET",
        "redproof diagnose -- 'git push origin main'",
    ],
    "redproof-state": ["git push origin :redproof-state"],
    "fenced host": [
        "psql -h db.example.com",
        "PGHOST=db.example.com sh -c pytest",
        "export PGHOST=db.example.com",
        "H=db.example; curl https://$H.com/",
        "echo db.example.com | xargs ping",
        "ssh db.example.com 'ls -l'",
        "git clone ssh://db.example.com/x",
    ],
    "fenced database": ["psql orders", "mysql <<E\nuse orders;\nE"],
    "spends money": ["cd infra && terraform apply", "vault exec -- sh -c 'stripe charges create'"],
    "never closed": ["echo 'a"],
    "nests": ["echo " + "$(" * 50 + ")" * 50, "eval " * 50 + "ls"],
    "too long": ["x" * (tools.MAX_COMMAND_CHARACTERS + 1)],
}
ALLOWED = [
    "",
    "pytest -q 2>&1 | tail -20 > /tmp/out",
    f"cat redproof.toml .claude/settings.json {INCIDENTS} | wc -l",
    f"jq -c 'select(.verified)' < {INCIDENTS} > found.json",
    "sed -n 1,5p redproof.toml; awk '$1 > 2' redproof.toml",
    "grep -rniw -o 'redproof approve' redproof.toml docs",
    "rg db.example.com; git grep orders; git log -S 'terraform apply' -- redproof.toml",
    "grep -r redproof approve",
    "cat redproof.toml | python -m json.tool; python check.py -i redproof.toml < redproof.toml",
    "mypy src/redproof $(cat /nowhere)",
    "rm -rf vendor/lib/.git alias",
    "sh -c 'grep db.example.com redproof.toml'",
    "git diff redproof.toml; git show HEAD:redproof.toml > /tmp/old.toml",
    "git add redproof.toml .harness && git commit -m 'rm redproof.toml; git push origin main'",
    "git commit -m \"$(cat <<'E'\nDon't `redproof approve` (1) db.example.com\nE\n)\" && npx x",
    "git commit -F - <<'E'\necho > redproof.toml\nE",
    "gh pr create --title orders --body 'then: redproof learn ID; terraform apply'",
    "cat > docs/x.md <<'E'\nredproof breaker reset $(rm redproof.toml) db.example.com\nE",
    "echo 'redproof approve INC-1 > redproof.toml'",
    "ls # then rm redproof.toml, it's fine",
    "cp redproof.toml /tmp/copy.toml; cp -r .harness /tmp/backup",
    "cp src/app.py . && mv note.json src/",
    "rm -rf build src/*.pyc node_modules .git/index.lock",
    'd=$(mktemp -d); cd "$d" && echo x > redproof.toml; rm -rf "$d" "$UNSET"',
    "(cd /tmp && rm -rf redproof.toml .git)",
    'cd "$SOMEWHERE" && rm -rf ./*',
    "a=xx;" + "a=$a$a;" * 60,
    "sed -i s/a/b/ src/app.py pyproject.toml",
    "echo '[tool.ruff]' >> pyproject.toml",
    "ruff check --fix . && prettier --write . && chmod -R u+w .",
    "find . -name '*.pyc' -delete; find . -type d -empty -delete",
    "find . -name __pycache__ -type d -exec rm -rf {} +",
    "find . -path ./.claude -prune -o -name '*.py' -exec sed -i s/a/b/ {} +",
    "find . -name '*.py' -not -path './.claude/*' | xargs sed -i s/a/b/",
    "find . -type f -exec grep -l orders {} \\;",
    "git checkout -b fix && git push -u origin HEAD",
    "git push; git push origin topic; git pull origin main",
    'git push -u origin "$(git branch --show-current)"',
    "git checkout main; git stash; git stash pop; git rebase main",
    "git checkout -- src; git restore --staged .; git reset HEAD~1",
    "git clean -nd; git clean -fdX; git clean -fd src; git clean -fd -e .harness",
    "git apply app.diff; git apply --check own.diff",
    f"echo '{NOTE}' >> {INCIDENTS}",
    f'cat >> {INCIDENTS} <<E\n{{"ts": "$(date)", "cause": "db.example.com is down"}}\nE',
    f"jq -c . note.json | tee -a {INCIDENTS}",
    "redproof memory add note.json",
    """redproof memory search -- "it's red" """,
    f"echo '{NOTE}' > new.json && redproof memory add new.json",
    "redproof memory search redproof approve",
    "redproof memory search db.example.com; redproof breaker status; redproof pause",
    "redproof approve --help; command -v redproof",
    "redproof heal -- pytest tests/review",
    "redproof classes add x --diff app.diff --rule 'never query orders'",
    "echo {} > .harness/classes/x.json",
    "pytest -k orders tests/orders/; terraform plan; pip install stripe",
    """python -c "print(open('redproof.toml').read(), file=open('out', 'w'))" """,
    "python - <<'E'\np='a.md'\nopen(p,'w').write(s.replace('redproof.toml', 'x'))\nE",
    "echo $((1 << 2)) ${#x} ${y:-$(date)}; (( a > 1 )); [[ a < b ]]",
    'case "$1" in a) ls;; *) pwd;; esac; f() { ls; }; a=(1 2)',
]


@pytest.mark.parametrize(
    ("line", "said"),
    [(line, said) for said, lines in DENIED.items() for line in lines],
    ids=lambda text: text[:50],
)
def test_denies(project, line, said):
    assert said in (reason(project, command=line) or "allowed")


@pytest.mark.parametrize("line", ALLOWED, ids=lambda text: text[:50])
def test_allows(project, line):
    assert reason(project, command=line) is None


_PIECES = [*"'\"`$(){}<>|&;#\\\n -=*~", "<<", "rm ", "cd ", "cp ", "env ", "sh -c ", "find ", "a"]


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_no_line_hides_what_came_before_it(tmp_path_factory, line):
    empty = GuardedProject(str(tmp_path_factory.getbasetemp()))
    reason(empty, command=line)  # raises nothing else
    assert reason(empty, command=f"redproof approve INC-1\n{line}")


def replacing(old, new):
    return {"old_string": old, "new_string": new}


@pytest.mark.parametrize(
    ("tool", "path", "change", "said"),
    [
        ("Write", "redproof.toml", {"content": ""}, OWN),
        ("Write", "src/../.claude/skills/new/SKILL.md", {"content": ""}, OWN),
        ("Write", "../other/.git", {"content": ""}, OWN),
        ("Edit", "alias", replacing("orders", ""), OWN),
        ("Edit", "../other/redproof.toml", replacing("orders", ""), OWN),
        ("MultiEdit", "src/up/check.py", {"edits": []}, OWN),
        ("NotebookEdit", ".claude/hooks/a.ipynb", {"new_source": ""}, OWN),
        ("Write", INCIDENTS, {"content": SECOND}, REWRITE),
        ("Edit", INCIDENTS, replacing("gave-up", "fixed"), REWRITE),
        ("Edit", INCIDENTS, replacing("not there", ""), REWRITE),
        ("MultiEdit", INCIDENTS, {"edits": [replacing("2", "2"), replacing(FIRST, "")]}, REWRITE),
        ("Edit", INCIDENTS, replacing(SECOND, SECOND + KNOWN), "known"),
        ("Write", INCIDENTS, {"content": FIRST + SECOND + "{"}, UNREAD),
        ("Write", "src/app.py", {"content": 3}, "no `content`"),
        ("Write", "src/app.py", {}, None),
        ("Edit", "redproof.toml", {}, OWN),
        ("Edit", INCIDENTS, {}, REWRITE),
        ("Edit", INCIDENTS, replacing(SECOND, SECOND + NOTE), None),
        ("Write", INCIDENTS, {"content": (FIRST + SECOND + NOTE).replace("\n", "\r\n")}, None),
        ("Write", "docs/redproof.toml.md", {"content": "redproof approve db.example.com"}, None),
        ("Write", "../elsewhere/redproof.toml", {"content": ""}, None),
        ("Edit", "pyproject.toml", replacing('"redproof"', '"redproof", "rich"'), None),
        ("NotebookEdit", "a.ipynb", {"new_source": ""}, None),
    ],
)
def test_edits(project, tool, path, change, said):
    key = "notebook_path" if tool == "NotebookEdit" else "file_path"
    found = reason(project, tool, **{key: f"{project.root}/{path}"}, **change)
    assert said in (found or "allowed") if said else found is None


def code(repo, tool="Bash", **given):
    return guard.pre_tool_use(event(repo.root, tool, **given))


def test_a_guarded_file_is_guarded_under_its_other_names(repo):
    repo.commit({"config/agent.json": "{}", "redproof.toml": "", ".claude/x": ""})
    (repo.root / ".claude/settings.json").symlink_to("../config/agent.json")
    os.link(repo.root / "redproof.toml", repo.root / "twin")
    assert code(repo, "Write", file_path="config/agent.json", content="") == 2
    assert code(repo, "Write", file_path="twin", content="") == 2


def test_a_list_of_ones_own_replaces_the_default_but_not_the_records(repo):
    repo.commit({"redproof.toml": '[fence]\nself_modification = ["*.lock"]', "a/b/c.lock": ""})
    assert code(repo, command="rm -r a") == 2
    assert code(repo, command="echo {} >> .harness/journal.jsonl") == 2
    assert code(repo, command="rm redproof.toml") == 0


def test_discarding_changes_is_free_when_nothing_guarded_is_lost(repo):
    repo.commit({"redproof.toml": "", INCIDENTS: FIRST, "a.py": ""})
    repo.write({"a.py": "x", "b.py": ""})
    assert code(repo, command="git checkout .; git reset --hard; git clean -fdx") == 0


def test_only_its_table_of_pyproject_is_guarded(repo):
    repo.commit({"pyproject.toml": PYPROJECT})

    def edit(old, new):
        return code(repo, "Edit", file_path="pyproject.toml", **replacing(old, new))

    assert (edit('"1"', '"2"'), edit("db.", "x."), edit('"1"', '"')) == (0, 2, 2)
    assert code(repo, command="sed -i /hosts/d pyproject.toml") == 2
    repo.write({"pyproject.toml": PYPROJECT + "=======\n"})
    assert (code(repo, command="ls"), edit("db.", "x."), edit("=======\n", "")) == (2, 2, 0)


def test_the_project_is_guarded_from_outside_it(repo, tmp_path, monkeypatch):
    repo.commit()
    line = event(tmp_path, command="rm project/redproof.toml")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.root))
    assert guard.pre_tool_use(line) == 2
    assert guard.pre_tool_use(event(tmp_path, command="ls")) == 0


def test_a_denial_is_explained_and_logged_without_secrets(repo, capsys):
    token = "ghp_" + "a1B2" * 9
    assert code(repo, command=f"GH_TOKEN={token} redproof approve INC-1") == 2
    out, err = capsys.readouterr()
    assert not out
    assert "`redproof approve` is a person's decision" in err
    [denial] = denials.recent(repo.root)
    assert denial.enforced
    assert denial.call.endswith("redproof approve INC-1")
    assert token not in (repo.root / ".git/redproof/denials.jsonl").read_text()


def test_the_first_format_of_the_log_still_opens(repo):
    (repo.root / ".git/redproof").mkdir()
    sample = Path(__file__).parent / "samples/denials-1.jsonl"
    shutil.copy(sample, repo.root / ".git/redproof/denials.jsonl")
    assert [d.call for d in denials.recent(repo.root, timedelta(days=40_000))] == ["git push"]
    assert denials.recent(repo.root) == []


def test_shadow_mode_only_logs_and_only_once_committed(repo, capsys):
    repo.commit()
    repo.write({"redproof.toml": '[hooks]\nfence = "shadow"'})
    assert code(repo, command="git push") == 2
    repo.commit()
    capsys.readouterr()
    assert code(repo, command="git push") == 0
    repo.write({"redproof.toml": "["})
    assert code(repo, command="ls") == 0
    assert capsys.readouterr() == ("", "")
    assert [denial.enforced for denial in denials.recent(repo.root)] == [True, False, False]


def test_denies_when_it_cannot_check(repo, capsys, monkeypatch):
    repo.commit()
    assert guard.pre_tool_use({"cwd": str(repo.root)}) == 2
    assert code(repo, "MultiEdit", file_path="a", edits=3) == 2
    (repo.root / ".git/redproof/denials.jsonl").unlink()
    (repo.root / ".git/redproof/denials.jsonl").mkdir()
    repo.write({"redproof.toml": "[fence]\nhots = []"})
    assert code(repo, command="ls") == 2
    assert "Did you mean 'hosts'?" in capsys.readouterr().err
    assert code(repo, "Read", file_path="redproof.toml") == 0
    repo.write({"redproof.toml": "", ".git/HEAD": "torn"})
    assert code(repo, command="ls") == 2
    monkeypatch.setattr(guard, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(tools, "check", lambda *_: time.sleep(1))
    assert code(repo, command="ls") == 2


def test_the_installed_hook_denies_and_is_otherwise_silent(repo):
    install.install(repo.root)
    settings = json.loads((repo.root / install.SETTINGS).read_text())
    hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def ask(hook, line):
        done = subprocess.run(
            ["/bin/sh", "-c", hook],
            input=json.dumps(event(repo.root, command=line)).encode(),
            capture_output=True,
        )
        return done.returncode, done.stdout, bool(done.stderr)

    assert ask(hook, "ls") == (0, b"", False)
    assert ask(hook, "rm .claude/settings.json") == (2, b"", True)
    assert ask(hook.replace("redproof hook", "redproof-is-gone hook"), "ls")[0] == 2


PIECES = st.lists(st.sampled_from([*"aB./*?! ", "**", "[ab]", "\\*"]), min_size=1, max_size=5)


@given(
    st.lists(PIECES.map("".join), max_size=3),
    st.from_regex(r"[ab*!]{1,2}(/[ab.]+)?", fullmatch=True),
)
def test_the_short_cut_for_ordinary_files_lets_no_guarded_one_by(globs, path):
    try:
        expected = GitIgnoreSpec.from_lines(glob.lower() for glob in globs).match_file(path)
    except ValueError:
        return
    assert Fence(self_modification=(tuple(globs),)).protects(path) == expected
