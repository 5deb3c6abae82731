import io
import os
import tracemalloc

import pytest

from redproof.errors import BadInput
from redproof.memory import jsonl

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def read(data):
    """Each entry's line, and its record or else its problem."""
    entries = jsonl.read_entries(io.BytesIO(data))
    return [(e.line, e.problem if e.record is None else e.record) for e in entries]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), *(("", e) for e in WIDE[:2]), *(("\ufeff", e) for e in WIDE)],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_an_append_is_in_the_files_own_encoding(path, mark, encoding, end):
    path.write_bytes(f'{mark}{{"a": "ਊ"}}{end}'.encode(encoding))
    jsonl.append(path, [{"b": "é"}, {}])
    assert path.read_bytes().decode(encoding) == f'{mark}{{"a": "ਊ"}}\n{{"b": "é"}}\n{{}}\n'
    assert read(path.read_bytes()) == [(1, {"a": "ਊ"}), (2, {"b": "é"}), (3, {})]


@pytest.mark.parametrize("encoding", WIDE)
def test_an_append_after_half_a_character_is_read(path, encoding):
    path.write_bytes('\ufeff{"a": "\U0001f600'.encode(encoding)[:-1])
    jsonl.append(path, [{"b": 1}])
    assert read(path.read_bytes())[1:] == [(2, {"b": 1})]
    assert len(path.read_bytes()) == len('\ufeff{"a": "\U0001f600\n{"b": 1}\n'.encode(encoding))


@pytest.mark.parametrize("encoding", WIDE)
def test_a_broken_character_costs_no_record(encoding):
    data = '\ufeff{"a": "\udc00"}\n{}'.encode(encoding, "surrogatepass")
    assert read(data) == [(1, {"a": "\ufffd"}), (2, {})]


def test_an_append_makes_its_folders_and_follows_a_blank_line(tmp_path):
    jsonl.append(path := tmp_path / "a/b/log.jsonl", [])
    path.write_bytes(b"\n")
    jsonl.append(path, [{}])
    assert path.read_bytes() == b"\n{}\n"


def test_nothing_that_ends_a_line_or_has_no_encoding_is_written_raw(path):
    jsonl.append(path, [{"a": "\x85\u2028\u2029\ud800 \udfff\ue000"}])
    assert path.read_text("utf-8") == '{"a": "\\u0085\\u2028\\u2029\\ud800 \\udfff\ue000"}\n'


def test_an_append_that_cannot_be_made_durable_is_undone(path, monkeypatch):
    def fail(descriptor):
        raise OSError(f"{os.fstat(descriptor).st_size} bytes were written")

    path.write_bytes(b"{}\n")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="6 bytes"):
        jsonl.append(path, [{}])
    assert path.read_bytes() == b"{}\n"


def test_a_line_may_be_4_mib_long():
    (fits,), (too_long,) = (jsonl.parse_line(1, "x" * (4 * 1024**2 + n)) for n in (0, 1))
    assert ("longer" in fits.problem, "longer" in too_long.problem) == (False, True)


def test_neither_reading_nor_appending_holds_the_whole_file(path):
    path.write_bytes(b'{"a": "%b"}\n' % (b"x" * 10_000) * 100)
    tracemalloc.start()
    try:
        jsonl.append(path, [{}])
        assert sum(1 for _ in jsonl.scan(path)) == 101
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_missing_file_is_an_empty_one(path):
    assert list(jsonl.scan(path)) == []
    jsonl.append(path, [{}])
    assert list(jsonl.scan(path)) == [jsonl.StoredLine(1, "{}", {})]


def test_the_limit_of_length_is_the_same_for_reading_and_writing(path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 40)
    longest = {"a": "\U0001f600" * 31}
    jsonl.append(path, [longest, longest])
    with pytest.raises(BadInput):
        jsonl.append(path, [{"a": "x " * 16}])
    too_long = b"x" * 41 + b"\n" + b"y" * 999 + b"\n"
    assert read(path.read_bytes() + too_long + b"{}") == [
        *((line, longest) for line in (1, 2)),
        *((line, "is longer than 4 MiB") for line in (3, 4)),
        (5, {}),
    ]


@pytest.mark.parametrize(("start", "end"), [('{"a":', "}"), ("[", "]")])
def test_the_limit_is_on_depth_and_not_on_breadth(start, end):
    assert len(jsonl.parse_values(start * 64 + "1" + end * 64 + "[]" * 99)) == 100
    with pytest.raises(ValueError, match="more than 64 deep"):
        jsonl.parse_values(start * 65 + "1" + end * 65)
    assert read(start.encode() * 9999) == [(1, "is nested more than 64 deep")]


def test_what_people_and_python_write_is_read():
    lines = ['{"a": NaN}, {"b": "\t"},', "\xa0\u200b \x1a", '\t{"c": "\\udcff"} {}']
    assert read("\n".join(lines).encode()) == [
        (1, {"a": "NaN"}),
        (1, {"b": "\t"}),
        (3, {"c": "\udcff"}),
        (3, {}),
    ]


def test_an_unreadable_line_says_why():
    assert read(b'{"a": "torn\n{} 1\n,{}\nX') == [
        (1, "is not JSON (Unterminated string starting at column 7)"),
        (2, "is not a JSON object"),
        (3, "is not JSON (Expecting value at column 1)"),
        (4, "is not JSON (Expecting value at column 1)"),
    ]


def test_each_line_is_decoded_as_its_own_writer_saved_it():
    data = b"\r".join('{"a": "€é"}'.encode(each) for each in ("cp1252", "utf-8", "utf-8-sig"))
    assert read(data) == [(line, {"a": "€é"}) for line in (1, 2, 3)]


def test_lines_appended_as_utf_16_keep_their_numbers():
    data = b"{}\n" + '{"a": 1}\r\n{"b": 2}\r\n'.encode("utf-16-le")
    assert read(data) == [(1, {}), (2, {"a": 1}), (3, {"b": 2})]


def test_a_fingerprint_follows_the_content_and_never_changes(monkeypatch):
    """Resets and acknowledgements name lines by it, in journals that are already committed."""
    monkeypatch.setattr(jsonl, "MAX_LINE", 200)
    assert jsonl.parse_line(1, '{"b":1,  "a":"é"}')[0].fingerprint == "d73913efb309b5986cdc"
    assert jsonl.parse_line(1, "\ufeff torn\x1a")[0].fingerprint == "f4de38ba45635f39a16e"
    for line in ("torn", "[1]", "[" * 99 + "]" * 99, "x" * 201):
        assert jsonl.parse_line(1, line)[0].fingerprint == jsonl.fingerprint(line)
