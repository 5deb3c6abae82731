from redproof.loop.in_place import record
from redproof.loop.symptom import symptoms
from support import PYTEST


def test_a_command_is_recorded_where_it_stands(repo, capfd):
    repo.commit({"app/test_a.py": "def test_a(): pass\ndef test_b(): assert 1 == 2\n"})
    outcome = record(f"echo said >&2; {PYTEST} --tb=no -rN", repo.root / "app")
    printed = capfd.readouterr()
    assert (printed.err, "1 failed, 1 passed" in printed.out) == ("said\n", True)
    assert (outcome.exit_code, outcome.passed) == (1, {"test_a.py::test_a"})
    assert [each.text for each in symptoms(outcome, None)] == ["test_a.py::test_b: assert 1 == 2"]


def test_a_signal_is_told_as_a_shell_tells_it_outside_a_repository_too(tmp_path):
    assert [record(line, tmp_path).exit_code for line in ("true", "kill -9 $$")] == [0, 137]
