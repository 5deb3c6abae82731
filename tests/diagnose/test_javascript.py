import json

from hypothesis import given
from hypothesis import strategies as st

from diagnose_support import diagnosis_of
from redproof.code.hunks import hunks_between, undo, with_spacing
from support import needs

TEST = """
    const test = require('node:test'), assert = require('node:assert');
    test('adds', () => assert.equal(require('./lib/sums').sum23(1, 2), 3));
"""


def sums(operator, indent="  "):
    """Forty functions that differ only by name, so nothing but a trace can tell which ran."""
    body = ["const first = a;", "const second = b;", "const seen = [a, b];", "seen.pop();"]
    lines = "".join(f"{indent}{line}\n" for line in [*body, f"return a {operator} b;"])
    return "\n".join(f"exports.sum{n} = function (a, b) {{\n{lines}}};\n" for n in range(40))


def probes(found):
    return [step for step in found["search"] if "undoing" in json.dumps(step)]


@needs("node")
def test_nodes_coverage_leads_straight_to_the_function_that_ran(repo):
    good = repo.commit({"lib/sums.js": sums("+"), "sums.test.js": TEST})
    repo.commit({"lib/sums.js": sums("-")})
    found = diagnosis_of(repo, "node --test", good=good)
    assert [each["quote"].strip() for each in found["evidence"]] == ["return a - b;"]
    assert 1 <= len(probes(found)) <= 2


@needs("node")
def test_a_change_is_found_in_a_file_that_was_indented_anew(repo):
    good = repo.commit({"lib/sums.js": sums("+"), "sums.test.js": TEST})
    repo.commit({"lib/sums.js": sums("-", indent="\t")})
    found = diagnosis_of(repo, "node --test", good=good)
    assert [each["quote"].strip() for each in found["evidence"]] == ["return a - b;"]


LINES = st.lists(st.sampled_from([b"a\n", b" a\n", b"\tb\n", b"b\n", b"\n", b"c\n"]), max_size=12)


@given(LINES, LINES)
def test_hunks_with_spacing_lose_no_difference(old, new):
    loose = hunks_between([line.strip() for line in old], [line.strip() for line in new])
    assert undo(old, new, with_spacing(old, new, loose)) == b"".join(old)
