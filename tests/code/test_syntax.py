import pytest

from redproof.code.syntax import parse, same_syntax


def test_unsupported_and_broken_files():
    assert parse("a.rb", b"x") is None
    assert parse("a.py", b"def f(:\n").has_errors
    assert parse("A.java", b"class A { int x = 1 }").has_errors
    assert not parse("a.js", b"").has_errors


def test_tokens_survive_reformatting():
    tight = parse("a.js", b"f('it\\'s', 2);").tokens(1, 1)
    assert tight == parse("a.js", b'f(\r\n  "it\'s", // why\r\n  2,\r\n)').tokens(1, 4)
    assert tight != parse("a.js", b"f('its', 2);").tokens(1, 1)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = f('a')\n", '\ufeff# note\r\nx = (f(\r\n  "a",\r\n))\r\n'),
        ("a.ts", "f('a', [1]);", 'f("a", [1,],) // note'),
        ("a.go", "package a\nfunc f(){a();b()}\n", "package a\nfunc f() {\n a()\n b()\n}\n"),
        ("a.rs", "fn f(){g(1)}", "/// Note\nfn f() {\n g(1,)\n}"),
        ("A.java", "class A{int a;}", "/** Note */\nclass A {\n int a;\n}"),
    ],
)
def test_layout_is_not_syntax(path, old, new):
    assert same_syntax(path, old.encode(), new.encode())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n"),
        ("a.py", "x = (1,)", "x = (1)"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "a()\nb()\n", "a()\n  b()\n"),
        ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
        ("a.js", "x = [1,,]", "x = [1,]"),
        ("a.js", "x = `a b`", "x = `a  b`"),
        ("a.go", "package a\n", "//go:build linux\n\npackage a\n"),
        ("a.rs", "fn f() { g() }", "fn f() { g(); }"),
        ("a.rs", "fn f() { (1,) }", "fn f() { (1) }"),
        ("A.java", "class A { // a\n}", "class A { // \\u000a int b;\n}"),
        ("a.rb", "a", "a "),
    ],
)
def test_syntax_is_not_layout(path, old, new):
    assert not same_syntax(path, old.encode(), new.encode())
