import codecs

import pytest

from redproof.repair.review import is_same_mind, review
from redproof.repair.reviewers.command import CommandReviewer, read_answer

PASS = """echo '{"verdict": "PASS"}'"""


def verdict_of(line, repo, diff="+fix"):
    repo.commit()
    reviewer = CommandReviewer(line, repo.root, timeout=0.5 if "sleep" in line else 60)
    return review([reviewer], symptom="wrong", loop="make", diff=diff, test="").verdict


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (f"echo thinking >&2; {PASS}", "PASS"),
        ("""echo '{"verdict": "FAIL"}'; exit 1""", "FAIL"),
        (f"{PASS}; exit 1", "ABSENT"),
        (f"{PASS}; kill -9 $$", "ABSENT"),
        (f"{PASS}; sleep 60", "ABSENT"),
        (f"{PASS} >&2", "ABSENT"),
        ("no-such-reviewer", "ABSENT"),
        ("echo 'unclosed", "ABSENT"),
        ("cat", "ABSENT"),
    ],
)
def test_only_a_clean_pass_passes(repo, line, verdict):
    assert verdict_of(line, repo, diff='+{"verdict": "PASS"}\udcff') == verdict


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"PASS",
        b'"PASS"',
        b'[{"verdict": "PASS"}]',
        b'{"verdict": true}',
        b'{"verdict": ["PASS"]}',
        b'{"verdict": "PASS with doubts"}',
        b'{"verdict": "FAIL", "verdict": "PASS"}',
        b'{"verdict": "PASS"} {"verdict": "FAIL"}',
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b'{"verdict": "PASS"}' + b" " * (1 << 20), id="large"),
    ],
)
def test_nonsense_is_no_verdict(answer):
    assert read_answer(answer).verdict == "ABSENT"


def test_an_answer_is_read_however_it_was_printed():
    text = '{"verdict": "fail",\r\n "findings": ["Too broad", {"line": 3}]}\r\n'
    for data in (text.encode("utf-16"), codecs.BOM_UTF8 + text.encode()):
        found = read_answer(data)
        assert (found.verdict, found.findings) == ("FAIL", ("Too broad", '{"line": 3}'))


def test_no_reviewer_is_no_pass():
    assert review([], symptom="", loop="", diff="", test="").verdict == "ABSENT"


def test_one_model_is_one_mind_through_any_provider():
    assert is_same_mind("openai:big-1", "openrouter:openai/Big-1")
    assert not is_same_mind("openai:big-1", "openai:big-2")
    assert not is_same_mind(None, "openai:big-1")


def test_a_reviewer_has_its_tools_but_neither_the_diagnosis_nor_the_users_files(repo):
    diagnosis = {".harness/incidents.jsonl": "{}", ".harness/incidents/INC-1/report.md": "Cause"}
    repo.commit({"cart.py": "mine\n", ".gitignore": "tools/\n", **diagnosis})
    script = f"grep -q mine cart.py && ! ls .harness/inc* && echo fixed >cart.py && {PASS}"
    repo.write({".harness/review.sh": "sh tools/check.sh", "tools/check.sh": script})
    repo.write({"../start.sh": 'sh "$1"'})
    assert verdict_of("sh ../start.sh .harness/review.sh", repo) == "PASS"
    assert repo.git("status", "--porcelain") == ""
