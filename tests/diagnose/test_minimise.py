from diagnose_support import diagnosis_of as diagnose

CHECK = "from lib import value\nassert value == 1, 'wrong value'\n"
RUN = "python check.py"


def broken(repo, files=None):
    repo.commit({"lib.py": "value = 1\n", "check.py": CHECK, **(files or {})})
    return repo.commit({"lib.py": "value = 2\n"})


def test_checks_and_steps_that_never_ran_leave_the_loop(repo):
    culprit = broken(repo, {"sub/keep": ""})
    found = diagnose(repo, "export A=1; cd sub && sleep 0 && python ../check.py && ./deploy")
    assert found["loop"] == "export A=1; cd sub && python ../check.py"
    assert found["commit"] == culprit


def test_a_step_that_only_prints_stays_and_costs_no_run(repo, tmp_path):
    broken(repo)
    counter = tmp_path / "counter"
    found = diagnose(repo, f"echo >> {counter}; {RUN}")
    assert found["runs"] == len(counter.read_bytes()) == diagnose(repo, RUN)["runs"]


def test_a_step_that_writes_a_committed_file_stays_so_the_source_is_blamed(repo):
    step = "open('lib.py', 'w').write('value = ' + open('value.txt').read())\n"
    repo.commit({"step.py": step, "value.txt": "1\n", "lib.py": "value = 1\n", "check.py": CHECK})
    repo.commit({"value.txt": "2\n", "lib.py": "value = 2\n"})
    command = f"python step.py && {RUN}"
    found = diagnose(repo, command)
    assert found["loop"] == command
    assert [evidence["path"] for evidence in found["evidence"]] == ["value.txt"]
    assert any("also fails without" in fact for fact in found["narrowed"])


def test_inputs_are_cut_to_the_lines_needed_and_evidence_keeps_the_real_numbers(repo):
    check = """
        import glob
        words = [line.strip() for name in glob.glob('data/*') for line in open(name)]
        assert not {'fire', 'fuel'} <= set(words), 'it burns'
    """
    files = {f"data/{name}.txt": "a\nb\n" for name in "abc"}
    settings = {"redproof.toml": '[loop]\ninputs = ["data/*"]\n', "check.py": check}
    repo.commit({**files, **settings, "data/d.txt": "a\nfuel\nb\nc\nd\n"})
    repo.commit({"data/d.txt": "a\nfuel\nb\nc\nfire\nd\n"})
    found = diagnose(repo, RUN)
    assert "Of 4 declared inputs, it needs only data/d.txt (lines 2, 5)." in found["narrowed"]
    assert [(e["path"], e["start"]) for e in found["evidence"]] == [("data/d.txt", 5)]
