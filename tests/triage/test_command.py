import gzip
import random

from support import redproof

RED = (
    "=========== short test summary info ===========\n"
    "FAILED tests/test_cart.py::test_total - assert [bold]9[/] == '✓'\n"
    "=========== 1 failed in 0.10s ===========\n"
)


def test_json_has_a_line_a_file_and_a_bad_file_loses_no_other(tmp_path):
    (tmp_path / "red log").write_text(RED, "utf-8")
    (tmp_path / "empty").touch()
    names = ["./red log", "missing", ".", "-", "empty"]
    done = redproof("triage", "--json", *names, cwd=tmp_path, stdin=gzip.compress(RED.encode()))
    first, piped, empty = done.json_lines
    assert (done.code, first["source"], empty["kind"]) == (2, "./red log", "none")
    assert piped == first | {"source": "-"}
    assert first["tests"] == ["tests/test_cart.py::test_total"]
    assert "missing cannot be read" in done.err and ". is a folder" in done.err


def test_the_terminal_view_shows_the_log_as_text_in_any_encoding(tmp_path):
    done = redproof("triage", "-", cwd=tmp_path, stdin=RED, env={"PYTHONIOENCODING": "ascii"})
    assert done.code == 0
    assert "test failure" in done.out and "1 failing test" in done.out
    assert "2 | FAILED tests/test_cart.py::test_total - assert [bold]9[/]" in done.out


def test_standard_input_is_read_once(tmp_path):
    done = redproof("triage", "-", "--baseline", "-", cwd=tmp_path)
    assert (done.code, "only once" in done.err) == (2, True)


def test_a_baseline_discounts_what_a_green_run_prints(tmp_path):
    (tmp_path / "green").write_text("error: no telemetry endpoint\nall done\n")
    log = "error: no telemetry endpoint\n"
    plain = redproof("triage", "--json", "-", cwd=tmp_path, stdin=log)
    discounted = redproof("triage", "--json", "--baseline=green", "-", cwd=tmp_path, stdin=log)
    assert "telemetry" in plain.json["summary"]
    assert "telemetry" not in discounted.json["summary"]


def test_settings_are_found_from_a_subfolder(repo):
    settings = '[[triage.patterns]]\nmatch = "gremlins"\nkind = "config"\n'
    repo.write({"redproof.toml": settings, "sub/log": "there are gremlins\n"})
    assert redproof("triage", "--json", "log", cwd=repo.root / "sub").json["kind"] == "config"
    assert repo.git("status", "--porcelain").splitlines() == ["?? redproof.toml", "?? sub/"]


def test_random_bytes_get_an_answer_or_a_refusal(tmp_path):
    chance = random.Random(1)
    starts = [b"", RED.encode(), b"\x1f\x8b\x08", b"PK\3\4", b"\xff\xfe", b"<testsuite>"]
    names = [str(number) for number in range(90)]
    for name in names:
        (tmp_path / name).write_bytes(chance.choice(starts) + chance.randbytes(int(name) * 9))
    done = redproof("triage", "--json", *names, cwd=tmp_path)
    assert "Traceback" not in done.err
    assert len(done.json_lines) + done.err.count("redproof: ") == len(names)
