import subprocess

import pytest

from support import PYTEST, PYTHON, needs

STATE = "settings = {'currency': 'EUR'}\nflags = set()\n"
VICTIM = """
    from state import settings

    def test_price():
        assert settings["currency"] == "EUR"
"""
BYSTANDERS = "".join(f"def test_{n}():\n    assert {n} + 1\n\n" for n in range(20))


@pytest.fixture(autouse=True)
def plain_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def diagnose(repo, command=PYTEST):
    return repo.redproof("diagnose", "--json", "--", command).json


def test_a_polluter_in_another_file_is_found_with_the_line_that_writes(repo):
    polluter = "from state import use\n\ndef test_dollars():\n    use('USD')\n"
    state = STATE + "def use(currency):\n    settings['currency'] = currency\n"
    repo.commit({"state.py": state, "test_a.py": BYSTANDERS, "test_z.py": VICTIM})
    repo.commit({"test_b.py": polluter, "test_c.py": BYSTANDERS})
    found = diagnose(repo)
    assert (found["status"], found["family"], found["commit"]) == ("proven", "order", None)
    assert found["cause"].startswith("`test_b.py::test_dollars` leaves shared state")
    assert [(e["path"], e["start"]) for e in found["evidence"]] == [
        ("test_b.py", 3),
        ("state.py", 4),
    ]
    assert 3 <= len(found["hypotheses"]) <= 5
    pasted = subprocess.run(found["loop"], shell=True, cwd=repo.root, capture_output=True)
    assert b"1 failed, 1 passed" in pasted.stdout


def test_two_tests_that_only_pollute_together(repo):
    sets = "from state import flags\n\ndef test_{0}():\n    flags.add('{0}')\n\n"
    victim = "from state import flags\n\ndef test_few():\n    assert len(flags) < 2\n"
    files = {f"test_{name}.py": sets.format(name) + BYSTANDERS for name in "ab"}
    repo.commit({"state.py": STATE, **files, "test_z.py": victim})
    found = diagnose(repo)
    assert found["status"] == "proven"
    assert found["loop"].endswith(" test_a.py::test_a test_b.py::test_b test_z.py::test_few")
    assert "together" in found["cause"]


@pytest.mark.parametrize("file", ["test_a.py", "test_z.py"], ids=["earlier", "later"])
def test_a_file_that_pollutes_as_it_is_imported(repo, file):
    polluter = f"import state\nstate.settings['currency'] = 'USD'\n{BYSTANDERS}"
    repo.commit({"state.py": STATE, "test_m.py": VICTIM, "test_x.py": BYSTANDERS, file: polluter})
    found = diagnose(repo)
    assert found["status"] == "proven"
    assert found["cause"].startswith(f"Importing {file} ")
    assert [(e["path"], e["start"]) for e in found["evidence"]] == [(file, 2)]


def test_a_test_that_passes_only_after_another(repo):
    tests = """
        users = []

        def test_signs_up():
            users.append("ada")

        def test_other():
            pass

        def test_logs_in():
            assert "ada" in users
    """
    repo.commit({"test_users.py": tests})
    found = diagnose(repo, f"{PYTEST} test_users.py::test_logs_in")
    assert (found["status"], found["family"]) == ("proven", "order")
    assert "relies on state left behind by `test_users.py::test_signs_up`," in found["cause"]


def test_a_flake_that_happens_to_pass_alone_is_not_pollution(repo, tmp_path):
    flaky = f"""
        import unittest

        class Cases(unittest.TestCase):
            def test_a(self):
                pass

            def test_z(self):
                with open({str(tmp_path / "runs")!r}, "ab") as runs:
                    runs.write(b".")
                    self.assertNotEqual(runs.tell() % 3, 1)
    """
    repo.commit({"test_flaky.py": flaky})
    found = diagnose(repo, f"{PYTHON} -m unittest")
    assert (found["status"], found["family"]) == ("unproven", "chance")
    assert {h["family"]: h["result"] for h in found["hypotheses"]}["order"] == "rejected"


@needs("node")
def test_a_polluter_under_nodes_runner_keeps_its_key_when_lines_move(repo):
    tests = """
        const { test } = require("node:test");
        const assert = require("node:assert");
        const settings = { currency: "EUR" };
        test("adds", () => {});
        test("shows dollars", () => {
          settings.currency = "USD";
        });
        test("rounds", () => {});
        test("shows euros", () => {
          assert.equal(settings.currency, "EUR");
        });
    """
    repo.commit({"shop.test.js": tests})
    found = diagnose(repo, "node --test shop.test.js")
    assert (found["status"], found["family"]) == ("proven", "order")
    assert found["cause"].startswith("`shows dollars` ")
    assert 'settings.currency = "USD"' in found["evidence"][0]["quote"]
    repo.commit({"shop.test.js": tests.replace('test("adds", () => {});', "\n\n")})
    assert diagnose(repo, "node --test shop.test.js")["cause_key"] == found["cause_key"]
