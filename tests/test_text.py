import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.text import decode


@given(st.text().filter(lambda text: not text.startswith(("\ufeff", "\0"))))
def test_utf_8_and_whatever_has_a_mark_are_read_as_they_are(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["é", "Größe", "“naïve” – 5 €", "# coding: koi8-r\nà"])
def test_a_short_western_text_is_not_taken_for_another_script(text):
    assert decode(text.encode("cp1252")) == decode(text.encode()) == text


@given(st.binary())
def test_no_bytes_are_refused(data):
    assert len(decode(data)) <= len(data)
