from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.agents.scoring import DEFAULT_THRESHOLDS, classify_edit
from redproof.agents.shape.detect import detect
from redproof.agents.shape.fragments import Version
from redproof.agents.shape.languages import LANGUAGES, language_of
from redproof.agents.shape.signature import signature, similarity


def blocks(name):
    found = {}
    for block in Path(__file__).with_name(name).read_text("utf-8").split("\n\n")[1:]:
        title, *lines = block.strip("\n").split("\n")
        kind, suffix = title.split()
        pairs = [line.replace("⏎", "\n").split(" => ", 1) for line in lines]
        found[kind] = [(suffix, *pair) for pair in pairs]
    return found


FIXES, OTHERS = blocks("fixes.txt"), blocks("other_edits.txt")


def detected(suffix, before, after, whole=False, is_test=False):
    return detect([Version(before, after, 1, whole)], language_of(f"x{suffix}"), is_test)


def taught(kinds):
    return [
        (kind, change.language.name, signature(change))
        for kind in kinds
        for change in detected(*FIXES[kind][0]).fixes
    ]


def verdict(edit, entries):
    found = classify_edit(detected(*edit), entries, DEFAULT_THRESHOLDS)
    return found and (found.classification, found.class_id)


@pytest.mark.parametrize("kind", FIXES)
def test_one_example_teaches_a_class_and_no_other_class_claims_it(kind):
    everything, others = taught(FIXES), taught(FIXES.keys() - {kind})
    for suffix, before, after in FIXES[kind]:
        assert verdict((suffix, before, after), everything) == ("KNOWN", kind)
        assert verdict((suffix, before, after), others)[0] != "KNOWN"
        assert verdict((suffix, after, before), taught([kind])) in (None, ("NEW", None))


@pytest.mark.parametrize("edit", [edit for edits in OTHERS.values() for edit in edits])
def test_what_is_no_fix(edit):
    assert verdict(edit, taught(FIXES)) is None


def test_the_same_shape_in_another_language_is_only_similar():
    edit = (".rs", "while at <= end {", "while at < end {")
    assert verdict(edit, taught(["bound"])) == ("SIMILAR", "bound")


def test_a_known_fix_does_not_hide_a_new_one_in_the_same_edit():
    before = "if a == None:\n    one()\n    two()\nhalf = n / 2"
    after = "if a is None:\n    one()\n    two()\nhalf = n // 2"
    assert verdict((".py", before, after), taught(["none-identity"])) == ("NEW", None)


def test_a_statement_that_leaves_its_block_is_a_fix_and_reindenting_is_not():
    before = "for row in rows:\n    add(row)\n    return total\n"
    assert detected(".py", before, before.replace("    return", "return"), whole=True).fixes
    assert not detected(".py", before, before.replace("    ", "\t"), whole=True).fixes


def test_a_bare_early_exit_is_a_fix_and_a_new_branch_is_not():
    assert detected(".js", "send(x);", "if (this.closed) return;\nsend(x);").fixes
    assert not detected(".js", "send(x);", "if (this.json) return encode(x);\nsend(x);").fixes


@pytest.mark.parametrize(
    "edit",
    [
        (".py", 'open(path, "r")', 'open(path, "rb")'),
        (".py", 'name = row["usr"]', 'name = row["user"]'),
        (".py", 'ENCODING = "ascii"', 'ENCODING = "utf-8"'),
        (".py", 'print("Hello {name}")', 'print(f"Hello {name}")'),
        (".py", "rest = items[1]", "rest = items[1:]"),
        (".py", "except OSError:\n    pass", "except OSError:\n    raise"),
        (".java", "  < limit) {", "  <= limit) {"),
        (".java", "  return width;", "  return height;"),
        (".tsx", "<b>{user.name}</b>", "<b>{user?.name}</b>"),
    ],
)
def test_a_fix_that_resembles_wording_or_a_rename_is_still_a_fix(edit):
    assert detected(*edit).fixes


def test_one_more_assertion_is_a_fix_except_in_a_test():
    edit = (".py", "    run(x)", "    assert x\n    run(x)")
    assert detected(*edit).fixes
    assert not detected(*edit, is_test=True).fixes


def test_changes_of_nothing_but_names_or_values_are_told_apart_by_them():
    edits = [
        ("f(a, b)", "f(b, a)"),
        ("f(b, a)", "f(a, b)"),
        ("n = 30", "n = 60"),
        ("n = 60", "n = 30"),
    ]
    edits += [("area = w * w", "area = w * h"), ("send(old, x)", "send(new, x)")]
    shapes = [signature(detected(".py", *edit).fixes[0]) for edit in edits]
    assert max(similarity(*two) for two in combinations(shapes, 2)) < DEFAULT_THRESHOLDS[0]


PIECES = [*"\"'`\\/*#(){}[],.:=<!\n\t é\0", '"""', "if ", "def ", "x", "f", "1", "import ", "*/"]
SOUP = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(SOUP, SOUP, SOUP, st.booleans())
def test_any_text_can_be_read(shared, before, after, whole):
    for language in LANGUAGES.values():
        found = detect([Version(shared + before, shared + after, 1, whole)], language)
        for change in found.fixes + found.doubtful:
            shape = signature(change)
            assert similarity(shape, shape) == bool(shape)
