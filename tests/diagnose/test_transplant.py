import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.code.hunks import hunks_between, undo
from redproof.code.reapply import transplant

LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n"]), max_size=12)
BROKEN = b"def total(items):\n    count = len(items)\n    return sum(items) - count\n"
FIXED = BROKEN.replace(b" - ", b" + ")


@given(LINES, LINES)
def test_undoing_every_hunk_gives_the_old_file_and_none_the_new(old, new):
    assert undo(old, new, hunks_between(old, new)) == b"".join(old)
    assert undo(old, new, []) == b"".join(new)


@pytest.mark.parametrize(
    "since",
    [
        lambda text: b"import os\n\n\n" + text,
        lambda text: b"class Cart:\n" + b"".join(b"    " + x for x in text.splitlines(True)),
        lambda text: text.replace(b"items", b"goods"),
        lambda text: text.replace(b"\n", b"\r\n"),
    ],
    ids=["moved", "indented", "renamed", "crlf"],
)
def test_an_edit_is_made_again_in_a_changed_file(since):
    assert transplant(BROKEN, FIXED, {"a.py": since(BROKEN)}, "a.py") == {"a.py": since(FIXED)}


def test_an_edit_follows_its_lines_to_another_file():
    files = {"a.py": b"from b import total\n", "b.py": BROKEN}
    assert transplant(BROKEN, FIXED, files, "a.py") == {"b.py": FIXED}


@pytest.mark.parametrize(
    "files", [{"a.py": b"print('rewritten')\n"}, {"b.py": BROKEN, "c.py": BROKEN}]
)
def test_an_edit_with_no_one_place_is_refused(files):
    assert transplant(BROKEN, FIXED, files, "a.py") is None
