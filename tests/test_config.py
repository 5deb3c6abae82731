import pytest

from redproof.config import settings_from
from redproof.errors import BadInput

SETTINGS = '[fence]\nhosts = ["db.example.com"]\n\n[review]\ncommand = "sh café.sh"'


def read(text, encoding="utf-8"):
    return settings_from({"redproof.toml": text.encode(encoding)})


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_alike_however_they_were_saved(encoding, newline):
    settings = read(SETTINGS.replace("\n", newline), encoding)
    assert (settings.fence.hosts, settings.review.command) == (("db.example.com",), "sh café.sh")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("command = ", "command =\xa0", r"line 5, column 10.*U\+00A0 \(no-break space\)"),
        ("hosts =", "hosts\xa0=", "line 2.*no-break space"),
        ("[review]", "\u200b[review]", "line 4.*zero width space"),
        ('"db.example.com"', "“db.example.com”", "left double quotation mark"),
        ("command = ", "command\n", "Fix that line"),
        ('.sh"', ".sh", "Fix that line"),
    ],
)
def test_an_error_names_a_character_that_only_looks_right(old, new, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(SETTINGS.replace(old, new))
