"""Units, their closure and their weights, with nothing run."""

import textwrap

import pytest

from redproof.diagnose.causes.code.closure import Closure
from redproof.diagnose.causes.code.delta import Delta, content_without
from redproof.diagnose.causes.code.describe import describe
from redproof.diagnose.causes.code.hints import Hints, changed_statements, divergence, places_in
from redproof.diagnose.causes.code.units import units_of
from redproof.diagnose.trace import Trace
from redproof.git.command import Git


class Change:
    """Two versions of some files. A unit is named by a piece of its text."""

    def __init__(self, repo, green, red):
        sides = [
            {path: text and textwrap.dedent(text) for path, text in s.items()} for s in (green, red)
        ]
        self.delta = Delta(Git(repo.root), *map(repo.commit, sides))
        self.files = [units_of(self.delta, file) for file in self.delta.files]
        self.units = [unit for each in self.files for unit in each.units]
        everything = Trace(run={path: set(range(100)) for path in {**green, **red}})
        self.closure = Closure(self.files, Hints(everything, everything), lambda unit: 1)

    def __call__(self, *pieces):
        found = [[u for u in self.units if piece in "".join(u.text)] for piece in pieces]
        assert all(len(each) == 1 for each in found), found
        return frozenset(each[0] for each in found)


@pytest.fixture
def change(repo):
    def made(green, red, path="a.py"):
        sides = [side if isinstance(side, dict) else {path: side} for side in (green, red)]
        return Change(repo, *sides)

    return made


def test_hunks_of_one_statement_are_one_unit_and_others_stay_apart(change):
    source = (
        "def f():\n    g(\n        {},\n        0,\n        {},\n    )\n    h()\n    return {}\n"
    )
    made = change(source.format(1, 2, 3), source.format(11, 22, 33))
    assert [len(unit.difference.hunks) for unit in made.units] == [2, 1]
    assert [[s.text for s in unit.red] for unit in made.units] == [["g(11, 0, 22)"], ["return 33"]]


def test_a_file_that_does_not_parse_has_a_unit_for_each_hunk(change):
    made = change("a = (\n0\nb\n", "c = (\n0\nd\n")
    assert [(unit.parsed, unit.text) for unit in made.units] == [
        (False, ("a = (\n", "c = (\n")),
        (False, ("b\n", "d\n")),
    ]


NEEDS = {
    "an import that was dropped": (
        "import os\n0\ndef f():\n    return os.sep\n",
        "0\ndef f():\n    return '/'\n",
        ("os.sep", "import os"),
    ),
    "a required argument": (
        "def f(a, b, c=0):\n    pass\n0\nf(1, 2, c=3)\n",
        "def f(a, c=0):\n    pass\n0\nf(1, c=3)\n",
        ("def f", "f(1"),
    ),
    "a name in another module": (
        {"a.py": "import b\nb.old()\n", "b.py": "def old():\n    pass\n"},
        {"a.py": "import b\nb.new()\n", "b.py": "def new():\n    pass\n"},
        ("b.old", "def old"),
    ),
    "a global that a later method hides": (
        "from b import f\nclass A:\n    g = f\n    def f(self):\n        pass\n",
        "class A:\n    g = 1\n    def f(self):\n        pass\n",
        ("g = f", "import f"),
    ),
    "a variable that is only updated": (
        "def f():\n    a = 1\n    0\n    return 5\n",
        "def f():\n    b = 1\n    0\n    b += 4\n",
        ("a = 1", "b += 4"),
    ),
    "a module that became a package": (
        {"shop.py": "OLD = 1\n"},
        {"shop.py": None, "shop/__init__.py": "def new():\n    pass\n"},
        ("OLD", "def new"),
    ),
    "the other half of a try": (
        "if 1:\n    a = 1\n    b = 2\n",
        "try:\n    a = 1\n    b = 2\nexcept OSError:\n    pass\n",
        ("try", "except"),
    ),
}


@pytest.mark.parametrize("name", NEEDS)
def test_undoing_a_unit_takes_along_what_it_needs(change, name):
    green, red, (first, needed) = NEEDS[name]
    made = change(green, red)
    assert not made.closure.can_run(made(first))
    assert made.closure(made(first)) == made(first, needed)
    assert made.closure.can_run(made(first, needed))


@pytest.mark.parametrize(
    ("green", "red", "is_alike"),
    [
        ("a = u'x'", "a = 'x'", True),
        ("class A(object): pass", "class A: pass", True),
        ("a = '{} or {!r}'.format(b, c.d)", "a = f'{b} or {c.d!r}'", True),
        ("a = '{1}{0}'.format(b, c)", "a = f'{b}{c}'", False),
        ("a = '{:d}'.format(b)", "a = f'{b}'", False),
        ("a = '%d' % b", "a = f'{b}'", False),
    ],
)
def test_a_newer_spelling_is_no_change_of_behaviour(change, green, red, is_alike):
    [unit] = change(f"{green}\n", f"{red}\n").units
    assert (changed_statements(unit) == ([], [])) == is_alike


def test_a_rewrite_is_told_by_the_line_that_raised_and_not_by_one_that_was_only_indented(change):
    made = change(
        "def f(a):\n    if a.on:\n        del a.b\n        a.c = 1\n",
        "def f(a):\n    on = [x for x in a.all if x.on]\n    if on:\n        if on[0]:\n"
        "            del a.b\n            a.c = 1\n",
    )
    cause = describe(made.delta, Hints(places=[("a.py", 2)])).cause
    assert "`if a.on:` became `on = [x for x in a.all if x.on]`" in cause


def test_independent_units_stay_alone(change):
    made = change("a = 1\n0\nb = 2\n", "a = 11\n0\nb = 22\n")
    assert made.closure(made("11")) == made("11")


def test_a_half_undone_import_list_is_known_not_to_run(change):
    source = "from b import (\n    {},\n    kept,\n    {},\n)\n0\n{}()\n"
    made = change(source.format("old", "x", "old"), source.format("new", "y", "new"))
    (imports,), (call,), file = made("x,"), made("old()"), made.units[0].file
    verdicts = []
    for hunk in imports.difference.hunks:
        piece = type(imports.difference)(file, "lines", (hunk,))
        content = content_without(file, [piece, call.difference])
        verdicts.append(made.closure.can_run_with(file, content, frozenset(made.units)))
    assert verdicts == [True, False]


def test_an_error_links_the_units_that_share_its_name(change):
    made = change(
        "def f(o):\n    o.size = 1\n0\ndef g(o):\n    print(o.size)\n",
        "def f(o):\n    o.width = 1\n0\ndef g(o):\n    print(o.width)\n",
    )
    closure = Closure(made.files, Hints(Trace(run={"a.py": {0}})), lambda unit: 1)
    error = "AttributeError: 'O' object has no attribute 'size'"
    assert closure.learn(error, [("a.py", 5)], made("print")) == (made("print"), True)
    assert closure(made("print")) == frozenset(made.units)


def test_weights_follow_the_trace_and_drop_nothing(change):
    source = (
        "def ran():\n    return {0}1\ndef idle():\n    return {0}2\ndef same():\n    return {1}\n"
    )
    made = change(source.format(1, "(3)"), source.format(2, "3"))
    trace = Trace(run={"a.py": {2, 6}}, imported={"a.py": {1, 3, 5}})
    ran, idle, same = (Hints(trace, trace).of_unit(unit) for unit in made.units)
    assert ran > 100 * idle
    assert ran > 100 * same
    assert min(idle, same) > 0


def test_without_a_trace_the_error_and_the_tests_words_order_the_search(change):
    source = "func a() {{\n\tx({0})\n}}\nfunc b() {{\n\ty({0})\n}}\nfunc tax() {{\n\tz({0})\n}}\n"
    made = change(*(f"package a\n{source.format(n)}" for n in (1, 2)), path="a.go")
    hints = Hints(places=[("a.go", 6)], words=frozenset({"tax"}))
    plain, pointed_at, spoken_of = map(hints.of_unit, made.units)
    assert pointed_at > spoken_of > plain


def test_a_value_is_made_where_equal_input_gives_other_output():
    green = [({"n": 1}, {"n": 1, "return": 2})]
    assert divergence(green, [({"n": 1}, {"n": 1, "return": 3})]).made == {"return"}
    inherited = divergence(green, [({"n": 5}, {"n": 5, "return": 6})])
    assert (inherited.made, inherited.seen) == (set(), {"n", "return"})


def test_places_are_innermost_first_in_either_style_of_stack():
    python = 'File "test_a.py", line 3, in t\nFile "src/a.py", line 9, in f\n'
    node = "at f (/x/a.js:9:1)\nat t (/x/a.test.js:3:5)\n"
    assert places_in(python) == [("a.py", 9), ("test_a.py", 3)]
    assert places_in(node) == [("a.js", 9), ("a.test.js", 3)]


@pytest.mark.parametrize(
    ("green", "red", "said"),
    [
        ('    return "a"\n', '    return "b"\n', '`return "a"` became `return "b"`'),
        ("    return 1\n", "    # Why.\n    return 1\n", "the comment `# Why.` was added"),
        (
            "    return n // 9\n",
            "    if not n:\n        return 0\n    return n / 9\n",
            "`return n // 9` became `return n / 9`, in a change of 3 lines",
        ),
    ],
)
def test_the_sentence_quotes_code_as_it_is_written(change, green, red, said):
    made = change(f"def f(n):\n{green}", f"def f(n):\n{red}")
    assert describe(made.delta, Hints()).cause == f"In `f` (a.py), {said}."
