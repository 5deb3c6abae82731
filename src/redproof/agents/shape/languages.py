"""What reading a fragment needs to know of each language."""

import os
import re


def _quoted(quote: str, stop: str = r"\n") -> str:
    """An unclosed string ends where it must, so that no pattern ever backtracks."""
    plain = rf"[^{quote}\\{stop}]*"
    return rf"{quote}{plain}(?:\\.{plain})*{quote}?"


def _tripled(quote: str) -> str:
    return (
        rf"{quote * 3}[^{quote}\\]*(?:(?:\\.|{quote}(?!{quote * 2}))[^{quote}\\]*)*{quote}{{0,3}}"
    )


_DOUBLE, _SINGLE = _quoted('"'), _quoted("'")
_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_REGEX = r"/(?:(?<=[(,=:!&|]/)|(?<=[,=:&|] /))(?![*/>])(?:\\.|\[[^\]\n]*\]?|[^/\n])*/?"


class Language:
    def __init__(
        self, name: str, suffixes: str, comment: str, strings: list[str], keywords: str, known: str
    ) -> None:
        self.name = name
        self.suffixes = suffixes.split()
        self.keywords = frozenset(keywords.split())
        self.known = frozenset(known.split())  # built-in names, which no project chooses
        self._literal = "|".join([*strings, comment])
        self._comment_marks = ("#",) if name == "python" else ("//", "/*")

    @property
    def literal(self) -> re.Pattern[str]:
        """Matches a string or a comment. Compiled on first use: an edit has one language."""
        return re.compile(self._literal, re.DOTALL)

    def is_comment(self, literal: str) -> bool:
        return literal.startswith(self._comment_marks)


_ALL = (
    Language(
        "python",
        ".py .pyi .pyw",
        r"#[^\n]*",
        [_tripled('"'), _tripled("'"), _DOUBLE, _SINGLE],
        """and as assert async await break class continue def del elif else except finally for from
        global if import in is lambda nonlocal not or pass raise return try while with yield
        None True False""",
        """bool bytes dict float frozenset int list object set str tuple type super len min max sum
        any all sorted range open abs round isinstance getattr hasattr enumerate zip next""",
    ),
    Language(
        "javascript",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
        _SLASHES,
        [_DOUBLE, _SINGLE, _quoted("`", ""), _REGEX],
        """as async await break case catch class const continue default delete do else export
        extends finally for function if import in instanceof interface let new of return switch
        throw try typeof var void while yield null undefined true false""",
        """Array Boolean Buffer Date JSON Math NaN Number Object Promise String Symbol globalThis
        window parseInt parseFloat isNaN require any unknown never""",
    ),
    Language(
        "go",
        ".go",
        _SLASHES,
        [_DOUBLE, _SINGLE, r"`[^`]*`?"],
        """break case chan const continue default defer else fallthrough for func go if import
        interface map range return select struct switch type var nil true false _""",
        """any append bool byte cap close copy error float64 int int32 int64 len make max min panic
        recover string uint uint32 uint64""",
    ),
    Language(
        "rust",
        ".rs",
        _SLASHES,
        [r'r#+".*?(?:"#+|\Z)', _quoted('"', ""), r"'(?:\\.[^'\n]{0,8}|[^'\\\n])'"],
        """as async await break const continue dyn else enum fn for if impl in let loop match mod
        move mut pub ref return static struct trait unsafe use where while true false _""",
        """None Some Ok Err Option Result Self String Vec Box Arc Rc bool char str f32 f64 i8 i16
        i32 i64 isize u8 u16 u32 u64 usize""",
    ),
    Language(
        "java",
        ".java",
        _SLASHES,
        [_tripled('"'), _DOUBLE, _SINGLE],
        """assert break case catch class continue default do else enum extends final finally for if
        implements import instanceof interface new private protected public return static switch
        synchronized throw throws try void volatile while null true false""",
        "boolean byte char double float int long short Integer Long Math Objects Optional String",
    ),
)
LANGUAGES = {language.name: language for language in _ALL}


def language_of(path: str) -> Language | None:
    suffix = os.path.splitext(path)[1].lower()
    return next((language for language in _ALL if suffix in language.suffixes), None)
