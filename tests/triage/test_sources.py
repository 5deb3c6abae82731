import bz2
import gzip
import io
import lzma
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.triage import unpack
from redproof.triage.sources import baseline_file, triage_stream

GREEN = b"collected 2 items\n=========== 2 passed in 0.10s ===========\n"
RED = (
    b"collected 2 items\n=========== short test summary info ===========\n"
    b"FAILED tests/test_cart.py::test_total - assert 9 == 10\n"
    b"=========== 1 failed, 1 passed in 0.10s ===========\n"
)
CANCELLED = b"##[error]The operation was canceled.\n"
NOISE = b"".join(b"step %d\n" % number for number in range(5000))


def read(data):
    return triage_stream(io.BytesIO(data), "log")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress])
def test_a_packed_log_reads_like_the_plain_one(pack):
    plain = read(NOISE + RED)
    assert plain.tests == ("tests/test_cart.py::test_total",)
    assert read(pack(NOISE + RED)) == plain
    assert read(pack(NOISE) + pack(RED) + b"\0" * 4) == plain


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
@pytest.mark.parametrize("size", [0, 1 << 18, (1 << 20) + 1])
def test_unpacking_loses_no_byte(pack, size):
    data = (b"0123456\n" * size)[:size]
    unpacker = unpack.Unpacker("log")
    member = next(unpacker.members(io.BytesIO(pack(data) * 2)))
    assert (member.stream().read() == data * 2, unpacker.cut_off) == (True, False)


def test_a_cut_download_is_said_to_be_so_and_is_never_green():
    assert "cut off" in read(gzip.compress(RED + NOISE)[:-200]).summary
    with pytest.raises(BadInput, match="cut off"):
        read(gzip.compress(NOISE + RED)[:-200])


def test_in_a_run_the_real_failure_leads_and_steps_are_not_read_twice():
    run = {"0_a.txt": CANCELLED, "1_docs.txt": GREEN, "2_unit.txt": NOISE + RED}
    found = read(zipped(run | {"unit/3_Run tests.txt": RED, "shot.png": b"\x89PNG"}))
    alone = read(NOISE + RED)
    assert found == replace(read(zipped(run)), unread=("shot.png",))
    assert found.summary.startswith(f"2_unit.txt: {alone.summary}")
    assert (found.excerpt, found.signature) == (alone.excerpt, alone.signature)
    assert (found.source, found.transient) == ("log", False)


def test_a_zip_gathers_the_tests_of_steps_and_reports():
    report = b'<testsuite><testcase name="b"><failure/></testcase></testsuite>'
    found = read(zipped({"unit/3_Run.txt": RED, "r.xml.gz": gzip.compress(report)}))
    assert set(found.tests) == {"tests/test_cart.py::test_total", "b"}


def test_a_broken_member_loses_no_failure_and_allows_no_green():
    assert "r.xml in log is cut off" in read(zipped({"r.xml": "<testsuite>", "a": RED})).summary
    with pytest.raises(BadInput, match="cut off"):
        read(zipped({"r.xml": "<testsuite>", "a": GREEN}))


def test_a_baseline_may_be_packed(tmp_path):
    (tmp_path / "green").write_bytes(zipped({"0_a.txt": b"first", "1_b.txt": b"second"}))
    baseline = baseline_file(tmp_path / "green")
    assert ["first" in baseline, "second" in baseline, "third" in baseline] == [True, True, False]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (lzma.compress(b"\0" * (3 << 20), preset=1), "1000 times its size"),
        (gzip.compress(NOISE * 100, 1), "unpacks to more than"),
        (zipped({"a": RED, "b": gzip.compress(NOISE * 100, 1)}), "unpacks to more than"),
        (zipped({str(number): "" for number in range(11)}), "more than 10 files"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(RED)))), "3 layers"),
        (zipped({"a": RED}, zipfile.ZIP_BZIP2), "compression method"),
        (zipped({"a": RED})[:-30], "cannot be unpacked"),
        (zipped({}), "holds no log"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
    ],
    ids=range(9),
)
def test_refusals(data, complaint, monkeypatch):
    monkeypatch.setattr(unpack, "RATIO_FROM", 1 << 20)
    monkeypatch.setattr(unpack, "MAX_UNPACKED", 4 << 20)
    monkeypatch.setattr(unpack, "MAX_MEMBERS", 10)
    with pytest.raises(BadInput, match=complaint):
        read(data)


PACKED = [gzip.compress(RED, mtime=0), lzma.compress(RED), bz2.compress(RED), zipped({"a": RED})]


@given(
    st.sampled_from(PACKED),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=3),
)
def test_a_mangled_archive_is_read_or_refused(packed, edits):
    data = bytearray(packed)
    for place, byte in edits:
        data[place % len(data)] = byte
    try:
        assert len(read(data).excerpt) <= 30
    except BadInput as error:
        assert error.next_step
