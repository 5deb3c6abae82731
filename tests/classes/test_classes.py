import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from redproof.agents.health import problems
from support import PYTEST

OLD, NEW = "r = get(url)", "r = get(url, timeout=5)"


def shown(agent, name):
    return agent.run("classes", "show", name, "--json").json


def record(agent, **fields):
    fields = {"id": "INC-1", "outcome": "stopped-at-gate", **fields}
    assert agent.run("memory", "add", "-", stdin=json.dumps(fields)).code == 0


def test_the_public_contract(agent):
    agent.repo.write({"fix.diff": agent.diff(OLD, NEW)})
    words = ("classes", "add", "Slow Call", "--diff", "fix.diff", "--rule", "Set one.", "--json")
    assert agent.repo.redproof(*words).json["id"] == "slow-call"
    assert agent.run(*words).json["id"] == "slow-call"
    assert [c["id"] for c in agent.run("classes", "list", "--json").json_lines] == ["slow-call"]
    assert "+ r = get(url, timeout=5)" in agent.run("classes", "show", "Slow Call").out


@pytest.mark.parametrize(
    "saved",
    [
        lambda diff: diff.encode("utf-8-sig"),
        lambda diff: diff.replace("\n", "\r\n").encode("utf-16"),
        lambda diff: diff.rstrip(),
        lambda diff: re.sub(r"@@.*", "@@", diff),
        lambda diff: re.sub(r"(?m)^[-+].*", "\x1b[31m\\g<0>\x1b[m", diff),
        lambda diff: f"Subject: fix\n\n- a list\n---\n{diff}-- \n2.39\n",
        lambda diff: diff.replace("a/elsewhere.py", "x.py\t2026").replace(
            "b/elsewhere.py", "x.new"
        ),
    ],
)
def test_a_diff_reads_the_same_however_it_was_saved(agent, saved):
    diff = saved(agent.diff(OLD, NEW))
    assert agent.run("classes", "add", "t", "--diff", "-", "--rule", "R", stdin=diff).code == 0
    (example,) = shown(agent, "t")["examples"]
    assert (example["before"], example["after"]) == ([OLD], [NEW])


def test_a_class_from_an_incident_matches_its_recurrence(agent):
    patch = agent.diff(OLD, NEW) + agent.diff("n = 1", "n = 2", "tests/test_it.py")
    agent.repo.write({".harness/fix.patch": patch})
    record(agent, cause="get() waits for ever.", diff=".harness/fix.patch")
    assert agent.run("classes", "add", "hang", "--incident", "INC-1").code == 0
    found = shown(agent, "hang")
    assert (found["rule"], found["incidents"]) == ("get() waits for ever.", ["INC-1"])
    assert len(found["examples"]) == 1
    agent.edit("self.pool.send(job)", "self.pool.send(job, timeout=60)")
    assert agent.verdicts() == ["KNOWN"]


def test_a_known_class_never_makes_a_cause_known_to_the_gate(agent):
    agent.repo.commit({"elsewhere.py": f"{OLD}\n"})
    agent.teach()
    words = ("--cause", "Mind the timeout.", "--diff", "-", "--json")
    assert (
        agent.run("classify", *words, stdin=agent.diff(OLD, NEW)).json["classification"] == "novel"
    )


@pytest.mark.parametrize(
    ("words", "diff", "problem"),
    [
        ("add x --diff - --rule R", "", "is empty"),
        ("add x --diff - --rule R", "hello", "not a unified diff"),
        ("add x --diff - --rule R", ("# a", "# b"), "no change"),
        ("add x --diff - --rule R", (OLD, NEW, "notes.md"), "no change"),
        ("add x --diff absent --rule R", "", "cannot be read"),
        ("add x --diff -", (OLD, NEW), "rule is empty"),
        ("add ' ' --diff - --rule R", (OLD, NEW), "no name"),
        ("add x --rule R", "", "--diff"),
        ("add x --incident INC-9", "", "no record"),
        ("add Timeout --diff - --rule Other", (OLD, NEW), "already a class"),
        ("extend timeout", "", "nothing to add"),
        ("merge timeout absent", "", "no class"),
        ("merge timeout Timeout", "", "itself"),
        ("show ../../x", "", "no class"),
    ],
)
def test_bad_input_changes_nothing(agent, words, diff, problem):
    agent.teach()
    before = agent.run("classes", "list", "--json").out
    stdin = diff if isinstance(diff, str) else agent.diff(*diff)
    done = agent.run("classes", *shlex.split(words), stdin=stdin)
    assert (done.code, done.out) == (2, "")
    assert problem in done.err
    assert agent.run("classes", "list", "--json").out == before


def test_a_name_cannot_leave_the_folder_and_a_secret_is_not_stored(agent):
    token = "ghp_" + "a1B2" * 9
    path = agent.teach("../../Café", f'get("{token}")', f'get("{token}", timeout=5)').json["path"]
    assert path == ".harness/classes/cafe.json"
    assert token not in (agent.repo.root / path).read_text()


def test_bloat_names_twins_and_its_merge_loses_nothing(agent):
    agent.teach("hang")
    agent.teach("floor", "n / 2", "n // 2")
    assert "hang already knows" in agent.teach("slow", "post(u, b)", "post(u, b, timeout=1)").err
    record(agent)
    agent.run("classes", "extend", "slow", "--incident", "INC-1")
    agent.run("rules", "add", "slow", "--pattern", "post($U, $B)")
    found = agent.run("classes", "bloat", "--json").json_lines
    assert [(each["kind"], *each["classes"]) for each in found] == [
        ("duplicate", "hang", "slow"),
        ("unenforced", "floor"),
        ("unenforced", "hang"),
    ]
    assert agent.run(*found[0]["advice"].split("`")[1].split()[1:]).code == 0
    merged = shown(agent, "slow")
    assert (merged["id"], merged["incidents"]) == ("hang", ["INC-1"])
    assert merged["rule"] == "Mind the hang.\nMind the slow."
    assert len(merged["enforcement"]) == 1
    assert "duplicate" not in agent.run("classes", "bloat").out


def test_bloat_names_a_class_that_holds_too_much(agent):
    old = "\n".join(f"x{n} = y\nkeep({n})\nalso({n})" for n in range(9))
    agent.teach("all", old, re.sub(r"x(\d) = y", r"x\1 = y.a\1().b\1().c\1()", old))
    agent.run("classes", "extend", "all", "--rule", "word " * 81)
    kinds = [each["kind"] for each in agent.run("classes", "bloat", "--json").json_lines]
    assert kinds == ["sprawling", "wordy", "unenforced"]


def test_the_committed_sample_opens_and_keeps_unknown_fields(agent):
    folder = agent.repo.root / ".harness/classes"
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("class-v1.json"), folder / "missing-timeout.json")
    assert not problems(agent.repo.root)
    agent.edit(OLD, NEW)
    assert agent.verdicts() == ["KNOWN"]
    agent.repo.write({"app.py": "requests.get(url)"})
    assert agent.run("rules", "check", "app.py").code == 1
    assert agent.run("classes", "extend", "slow-request", "--rule", "New words.").code == 0
    assert json.loads((folder / "missing-timeout.json").read_text())["owner"] == "payments"


def test_a_newer_format_is_named_and_left_alone(agent):
    agent.repo.write({".harness/classes/x.json": '{"version": 2, "examples": []}'})
    for words in (
        "classes list",
        "classes extend x --rule R",
        "classes match --diff -",
        "rules check",
    ):
        done = agent.run(*words.split())
        assert done.code == 2
        assert "x.json has a `version`" in done.err


def test_the_manuals_commands_run(agent):
    fixed = "import requests\n\ndef load(url):\n    return requests.get(url, timeout=5)\n"
    test = "from app import load\n\ndef test_it():\n    assert 'timeout' in load(1)\n"
    files = {"requests.py": "def get(url, **more): return more", "test_timeout.py": test}
    agent.repo.commit({"app.py": fixed.replace(", timeout=5", ""), **files})
    agent.repo.write({"app.py": fixed})
    diff = agent.repo.git("diff") + "\n"
    page = (Path(__file__).parents[2] / "docs/reference/hooks.md").read_text("utf-8")
    rule = re.search(r"```yaml\n(rule:.*?)```", page, re.DOTALL)[1]
    agent.repo.write({"fix.diff": diff, "timeout.yml": rule})
    record(agent, cause="It hangs.", diff="fix.diff")
    lines = re.findall(r"^(?:git diff HEAD \| )?redproof (.*)", page, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        words = shlex.split(re.sub(r"INC-\S+", "INC-1", line), comments=True)
        done = agent.run(*(word.replace("pytest", PYTEST) for word in words), stdin=diff)
        assert done.code == 0, (line, done.out, done.err)
