from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from redproof.diagnose.causes.code.describe import contrast
from redproof.report.document import Bullets, Code, Paragraph, Table
from redproof.report.markdown import markdown

PIECES = [*"`\\|*_#>-=+\n [](!)<&~1.", "```", "<b>", "@me", "http://a.invalid", "[a](b)", "a"]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
PARSER = MarkdownIt().enable(["table", "strikethrough"])


def structure(text):
    parts = [Paragraph(f"{text}x"), Table(("a",), ((text,),)), Code(text), Bullets((f"{text}x",))]
    return PARSER.parse(markdown(parts))


@settings(max_examples=400)
@given(HOSTILE)
@example("<img src=x onerror=alert(1)> @everyone ![](http://a.invalid)")
def test_no_text_becomes_markup_a_link_or_a_mention(text):
    tokens = structure(text)
    assert [token.type for token in tokens] == [token.type for token in structure("x")]
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {"text", "code_inline"}
    assert not [c for c in inline if c.type == "text" and ("@" in c.content or "://" in c.content)]


def test_long_code_is_told_by_the_part_that_differs():
    arguments = ", ".join(f"option_{number}=None" for number in range(12))
    was = f"def set_cookie({arguments}):"
    assert contrast(was.replace("6=None", "6='/'"), was) == (
        "`… option_5=None, option_6='/', option_7=None, …` became "
        "`… option_5=None, option_6=None, option_7=None, …`"
    )
