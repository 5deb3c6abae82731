"""However a log was saved or decorated, and however long it is, it says the same."""

import io
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from redproof.config import TriagePattern, TriageSettings
from redproof.text import printable
from redproof.triage import chunks, log
from redproof.triage.excerpt import MAX_LINES
from redproof.triage.reader import read_log

OUTPUTS = Path(__file__).parent / "outputs"
PLAIN = (OUTPUTS / "jest.txt").read_text(encoding="utf-8")
STAMP = "2026-01-05T10:11:12.1234567Z"
FAILED = b"FAILED t.py::test_sum - assert 3 == 4\n"


def read(data, **options):
    return read_log(io.BytesIO(data), **options)


def each_line(form):
    return "".join(form.format(line) + "\n" for line in PLAIN.splitlines()).encode()


FORMS = {
    "crlf": each_line("{}\r"),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with the high byte first": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "marks in mid-file": each_line("\ufeff{}"),
    "colour": each_line("\x1b[1;31m{}\x1b[0m"),
    "pasted colour": each_line("^[[31m{}^[[0m"),
    "progress": each_line("10%\r50%\r{} "),
    "actions": each_line(STAMP + " {}"),
    "gh": each_line("unit\tRun tests\t" + STAMP + " {}"),
    "gitlab": each_line(STAMP + " 01O {}"),
    "jenkins": each_line(f"[{STAMP}] {{}}"),
    "timestamper": each_line("10:11:12 {}"),
    "timestamper with two spaces": each_line("10:11:12  {}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_nothing(form):
    assert read(FORMS[form]) == read(PLAIN.encode())


def test_relayed_output_is_read():
    relayed = "• Packages in scope: shop\n".encode() + each_line("shop:test: {}")
    assert read(relayed).signature == read(PLAIN.encode()).signature


def test_broken_bytes_and_odd_separators_shift_no_line():
    triage = read(b"\xff\x80 \x0c \xe2\x80\xa8 \xc3\n\x00\n" + FAILED)
    assert (triage.excerpt[-1].line, triage.tests) == (3, ("t.py::test_sum",))


def test_a_windows_code_page_keeps_its_letters():
    assert read("Error: no café\n".encode("cp1252")).summary == "Error: no café"


def test_one_programs_code_page_spoils_no_other_line():
    assert (
        read(PLAIN.encode() + "café\n".encode("cp1252")).failures == read(PLAIN.encode()).failures
    )


@pytest.mark.parametrize("before", [b"", b"ok\n\xff\xfe"])
def test_utf_16_without_a_mark_or_appended_is_read(before):
    assert read(before + "Error: no café\r\n".encode("utf-16-le")).summary == "Error: no café"


def test_a_pipe_that_trickles_is_read_whole():
    class Trickle(io.RawIOBase):
        source = io.BytesIO(PLAIN.encode("utf-16"))

        def read(self, size=-1):
            return self.source.read(3)

    assert read_log(Trickle()) == read(PLAIN.encode())


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(log, "WHOLE_BYTES", 100_000)
    monkeypatch.setattr(log, "OLDER_BYTES", 200_000)


@pytest.mark.usefixtures("small_limits")
class TestLongLogs:
    FILLER = b"all is well in this line\n" * 40_000

    def test_an_early_failure_is_kept_with_its_number(self):
        data = self.FILLER + FAILED + self.FILLER
        assert len(log.load(io.BytesIO(data)).lines) < 10_000
        assert (40_001, FAILED.decode().strip()) in [(x.line, x.text) for x in read(data).excerpt]

    def test_a_users_pattern_is_found_in_the_thinned_part(self):
        settings = TriageSettings((TriagePattern("^BAD"),))
        assert (
            read(b"fine\n" * 99 + b"BAD cart\n" + self.FILLER, settings=settings).summary
            == "BAD cart"
        )

    def test_a_flood_of_errors_is_bounded(self):
        assert len(log.load(io.BytesIO(b"error: again and again\n" * 100_000)).lines) < 10_000

    def test_a_huge_line_stays_one_line(self):
        triage = read(b"start\n" + b"x" * 500_000 + b"\n" + FAILED)
        assert triage.excerpt[-1].line == 3


REAL_LINES = sorted({line for path in OUTPUTS.iterdir() for line in path.read_bytes().split(b"\n")})
MARKERS = [
    *(b"##[group]Run x", b"##[endgroup]", b"##[error]"),
    b"##[error]Process completed with exit code 1.",
    *(b"ERROR: Job failed", b"$ x", b'The command "x" exited with 1.', b"Finished: FAILURE"),
    *(b"=== FAILURES ===", b"___ test_sum ___", b"E   assert 1 == 2", b"E", FAILED, b"=" * 70),
    *(b"FAIL: test_a (t.T)", b"Failures:", b"  1) a", b"Failure/Error", b"There was 1 error:"),
    *(b"a(b.C) Time elapsed: 1 <<< ERROR!", b"* What went wrong:", b"FAILURE: Build"),
    *(b"A > b FAILED", b"x...Failed", b"\r", b"\x1b[", b"\xff\xfe"),
]  # fmt: skip
PIECES = st.sampled_from(REAL_LINES) | st.sampled_from(MARKERS) | st.binary(max_size=20)


def assert_well_formed(data):
    triage = read(data)
    numbers = [line.line for line in triage.excerpt]
    assert numbers == sorted(set(numbers))
    assert len(numbers) <= MAX_LINES
    assert all(0 < number <= data.count(b"\n") + data.count(b"\r") + 1 for number in numbers)
    assert all(printable(line.text) == line.text for line in triage.excerpt)
    assert triage.summary
    assert "\n" not in triage.summary
    assert (triage.kind == "none") == (not triage.failures and not triage.cut_off)


@example([b"##[error]"])
@example([b" --> cart.py:2:1", b"F401 unused"])
@given(st.lists(PIECES, max_size=40))
def test_any_jumble_of_lines_is_read(pieces):
    assert_well_formed(b"\n".join(pieces))


@given(st.sampled_from(sorted(OUTPUTS.iterdir())), st.floats(0, 1), st.floats(0, 1))
def test_any_slice_of_real_output_is_read(path, one, other):
    data = path.read_bytes()
    start, stop = sorted(int(share * len(data)) for share in (one, other))
    assert_well_formed(data[start:stop])
