import subprocess

from diagnose_support import diagnosis_of
from support import PYTEST, needs

STATE = "settings = {'currency': 'EUR'}\nflags = set()\n"
VICTIM = """
    from state import settings

    def test_price():
        assert settings["currency"] == "EUR"
"""
BYSTANDERS = "".join(f"def test_{n}():\n    assert {n} + 1\n\n" for n in range(20))


def diagnose(repo, command=PYTEST, **options):
    return diagnosis_of(repo, command, **options)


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


def test_two_that_only_pollute_together_keep_their_key_when_lines_move(repo):
    methods = dict.fromkeys("acdfg", "pass")
    methods |= {"b": "flags.add(1)", "e": "flags.add(2)", "z": "assert len(flags) < 2"}
    tests = "import unittest\nflags = set()\nclass T(unittest.TestCase):\n"
    tests += "".join(f"    def test_{name}(self):\n        {do}\n" for name, do in methods.items())
    repo.commit({"test_flags.py": tests})
    found = diagnose(repo, "python -m unittest")
    assert found["status"] == "proven"
    assert found["loop"].split()[-3:] == [f"test_flags.T.test_{name}" for name in "bez"]
    assert "together" in found["cause"]
    repo.commit({"test_flags.py": f"# Flags\n\n{tests}"})
    assert diagnose(repo, "python -m unittest discover", jobs=3)["cause_key"] == found["cause_key"]


def test_files_that_pollute_as_they_are_imported_whether_they_run_earlier_or_later(repo):
    polluter = "import state\nstate.flags.add(__name__)\ndef test_it():\n    pass\n"
    victim = "from state import flags\ndef test_few():\n    assert len(flags) < 2\n"
    files = {"test_a.py": polluter, "test_m.py": victim, "test_z.py": polluter}
    repo.commit({"state.py": STATE, **files})
    found = diagnose(repo)
    assert found["status"] == "proven"
    assert found["cause"].startswith("Importing test_a.py and importing test_z.py ")
    assert [e["start"] for e in found["evidence"]] == [2, 2]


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
    found = diagnose(repo, "python -m unittest")
    assert (found["status"], found["family"]) == ("unproven", "chance")
    assert {h["family"]: h["result"] for h in found["hypotheses"]}["order"] == "rejected"


@needs("node")
def test_a_polluter_under_nodes_runner(repo):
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
