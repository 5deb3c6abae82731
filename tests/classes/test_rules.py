import json
import re
from pathlib import Path

import pytest
import yaml

from support import PYTEST, PYTHON

BROKEN = "def half(n):\n    return n / 2\n"
FIXED = BROKEN.replace("/", "//")
TEST = "from calc import half\n\ndef test_half():\n    assert half(3) == 1\n"


@pytest.fixture
def fixed(agent):
    """A class whose fix, and the fix's test, are in the working tree."""
    agent.repo.commit({"calc.py": BROKEN, "redproof.toml": '[fence]\nhosts = ["db.example.com"]'})
    agent.repo.write({"calc.py": FIXED, "test_calc.py": TEST})
    agent.repo.git("add", "--all")
    diff = agent.repo.git("diff", "HEAD") + "\n"
    agent.run("classes", "add", "floor", "--diff", "-", "--rule", "Use //.", stdin=diff)
    return agent


def enforcement(agent):
    return agent.run("classes", "show", "floor", "--json").json["enforcement"]


def findings(agent, *words):
    done = agent.run("rules", "check", "--json", *words)
    assert done.code == bool(done.json["findings"])
    return [(each["path"], each["line"]) for each in done.json["findings"]]


@pytest.mark.parametrize(
    ("option", "value", "code", "problem"),
    [
        ("--pattern", "$A * $B", 1, "does not fire on the broken"),
        ("--pattern", "$A // $B", 1, "does not fire on the broken"),
        ("--pattern", "return $X", 1, "fires on the fixed code, at calc.py:2"),
        ("--pattern", "a\nb", 2, "Multiple AST nodes"),
        ("--rule-file", "rule: {kind: nonsense}", 2, "nonsense"),
        ("--rule-file", "rule: [", 2, "not valid YAML"),
        ("--rule-file", "id: x", 2, "holds no rule"),
        ("--rule-file", "rule: &a {not: *a}", 2, "alias"),
        ("--rule-file", "{rule: {pattern: $A / $B}, files: 3}", 2, "globs"),
        ("--rule-file", "{rule: {pattern: $A / $B}, ignores: [calc.py]}", 1, "does not fire"),
        ("--test", "true", 1, "passes on the broken"),
        ("--test", "false", 1, "does not pass on the fixed"),
        ("--test", "test -f test_calc.py", 1, "passes on the broken"),
        ("--test", "echo db.example.com", 1, "fenced host"),
    ],
)
def test_enforcement_that_proves_nothing_is_refused(fixed, option, value, code, problem):
    if option == "--rule-file":
        fixed.repo.write({"rule.yml": value})
        value = "rule.yml"
    done = fixed.run("rules", "add", "floor", option, value)
    assert (done.code, enforcement(fixed)) == (code, [])
    assert problem in done.err


def test_a_pattern_finds_the_mistake_wherever_it_returns(fixed):
    assert fixed.run("rules", "add", "floor", "--pattern", "$A / 2", "--json").json["accepted"]
    assert findings(fixed) == []
    excused = "a / 2  # redproof-ignore: floor\nb / 2\n# redproof-ignore: x, floor\nc / 2\n"
    fixed.repo.write(
        {
            "sub/é new.py": "# n / 2\r\nx = n / 2\r\n".encode("utf-16"),
            "excused.py": excused,
            "other.js": "n / 2",
            "built.py": "n / 2",
            ".gitignore": "built.py",
        }
    )
    assert findings(fixed) == [("excused.py", 2), ("sub/é new.py", 2)]
    assert findings(fixed, "sub", "calc.py") == [("sub/é new.py", 2)]
    assert "excused.py:2: floor: Use //.\n    b / 2" in fixed.run("rules", "check").out
    assert fixed.run("rules", "check", "absent.py").code == 2


def test_excusing_the_broken_line_does_not_make_a_rule_pass(fixed):
    diff = fixed.diff("x = n / 2", "x = m / 2  # redproof-ignore: floor")
    words = ("--pattern", "$A / 2", "--diff", "-", "--json")
    assert not fixed.run("rules", "add", "floor", *words, stdin=diff).json["accepted"]


@pytest.mark.parametrize(
    ("path", "old", "new", "pattern", "again"),
    [
        ("a.py", "    if a == None:", "    if a is None:", "$X == None", "b.py"),
        ("a.js", "  if (a == 1) {", "  if (a === 1) {", "$A == $B", "b.tsx"),
        ("a.go", "\tn, _ := read()", "\tn, err := read()", "$N, _ := $CALL", "b.go"),
        ("a.rs", "    let f = x.unwrap();", "    let f = x?;", "$X.unwrap()", "b.rs"),
        ("A.java", 'ok = s == "a";', 'ok = s.equals("a");', '$S == "a"', "B.java"),
    ],
)
def test_a_pattern_is_tried_on_hunks_when_the_code_has_moved_on(
    agent, path, old, new, pattern, again
):
    agent.teach("floor", old, new, path=path)
    assert agent.run("rules", "add", "floor", "--pattern", pattern).code == 0
    agent.repo.write({again: f"{new}\n{old}\n".encode()})
    assert findings(agent) == [(again, 2)]


def test_a_test_is_toggled_in_a_checkout_and_then_guards(fixed):
    status = fixed.repo.git("status", "--porcelain")
    done = fixed.run("rules", "add", "floor", "--test", f"{PYTEST} test_calc.py")
    assert done.code == 0, done.err
    assert fixed.repo.git("status", "--porcelain") == status
    fixed.repo.write({"calc.py": BROKEN})
    assert findings(fixed, "calc.py") == findings(fixed, "--no-tests") == []
    assert "test_half" in fixed.run("rules", "check").out
    skip = "import pytest\n@pytest.mark.skip\ndef"
    fixed.repo.write({"test_calc.py": TEST.replace("def", skip)})
    assert findings(fixed) == [(None, None)]


def test_a_test_that_fails_only_the_second_time_is_refused(fixed, tmp_path):
    mark = tmp_path / "ran"
    done = fixed.run("rules", "add", "floor", "--test", f"mkdir {mark}")
    assert (done.code, enforcement(fixed)) == (1, [])


def test_a_test_can_be_added_before_the_fix_is_applied(fixed):
    fixed.repo.write({"calc.py": BROKEN, "test_calc.py": None})
    command = f"{PYTHON} -c 'import test_calc; test_calc.test_half()'"
    assert fixed.run("rules", "add", "floor", "--test", command).code == 0


@pytest.mark.parametrize("damage", [{"grammar": "cobol"}, {"config": {"rule": {"kind": "x"}}}])
def test_a_damaged_rule_fails_the_check(fixed, damage):
    fixed.run("rules", "add", "floor", "--pattern", "$A / 2")
    file = fixed.repo.root / ".harness/classes/floor.json"
    record = json.loads(file.read_text())
    record["enforcement"][0] |= damage
    file.write_text(json.dumps(record))
    done = fixed.run("rules", "check")
    assert done.code == 2
    assert "floor.json" in done.err


def test_the_pre_commit_hook_checks_the_files_it_is_given(fixed):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    fixed.run("rules", "add", "floor", "--pattern", "$A / 2")
    fixed.repo.write({"new.py": BROKEN})
    assert re.search(hook["files"], "new.py")
    assert fixed.run(*hook["entry"].split()[1:], "calc.py").code == 0
    assert fixed.run(*hook["entry"].split()[1:], "new.py").code == 1
