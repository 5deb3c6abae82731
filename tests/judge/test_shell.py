import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.shell.steps import rebuild, steps


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=8), max_size=5))
def test_quoted_words_come_back_with_their_places(words):
    line = shlex.join(["run", *words])
    [step] = steps(line)
    [read] = step.commands
    assert [word.text for word in read[1:]] == words
    assert [line[word.start : word.end] for word in read[1:]] == list(map(shlex.quote, words))


def test_steps_keep_their_pipes_redirections_and_alternatives():
    line = 'echo a#b >> n; cd "a;b" &&\n make -j$(nproc) 2>&1 | tee log # go\na && b || c'
    found = steps(line)
    texts = ["echo a#b >> n", 'cd "a;b"', "make -j$(nproc) 2>&1 | tee log", "a && b || c"]
    assert [step.text for step in found] == texts
    words = [[word.text for word in each] for each in found[2].commands]
    assert words == [["make", "-j$(nproc)"], ["tee", "log"]]


@pytest.mark.parametrize(
    "line",
    [
        "a &",
        "(a; b)",
        "{ a; b; }",
        "for x in 1; do a; done",
        "a <<E\nb\nE",
        "a `b`",
        "a 'b",
        "a &&",
    ],
)
def test_clever_lines_are_left_alone(line):
    assert steps(line) is None


@pytest.mark.parametrize(
    ("keep", "line"), [("abcd", "a && b; c && d"), ("ad", "a; d"), ("cd", "c && d"), ("b", "b")]
)
def test_a_subset_of_steps_keeps_its_conditions(keep, line):
    every = steps("a && b; c && d")
    assert rebuild(every, [step for step in every if step.text in keep]) == line
