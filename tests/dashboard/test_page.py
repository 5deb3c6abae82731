"""The page as a file, and the command that writes it."""

import base64
import gzip
import json
import re
from pathlib import Path

import pytest

from redproof.chain import history
from redproof.cli.commands.dashboard import dashboard
from redproof.dashboard import story
from redproof.dashboard.payload import BLOCK
from redproof.errors import BadInput
from redproof.model.incident import Incident

TOKEN = "ghp_" + "a1B2" * 9


def data_in(page, kind):
    blocks = re.findall(rf'<script type="application/(\w+)" class="{kind}">(.*?)</script>', page)
    texts = (gzip.decompress(base64.b64decode(t)) if how == "gzip" else t for how, t in blocks)
    return [each for text in texts for each in json.loads(text)]


def test_the_command_writes_the_page_and_leaves_the_tree_alone(stopped):
    before = stopped.git("status", "--porcelain", "--ignored")
    done = stopped.redproof("dashboard")
    written = stopped.root / ".git/redproof/dashboard.html"
    assert (done.code, done.out.splitlines()[-1]) == (0, written.as_uri())
    assert stopped.git("status", "--porcelain", "--ignored") == before

    done = stopped.redproof("dashboard", "--output", "site/dashboard.html", "--json")
    written = stopped.root / "site/dashboard.html"
    assert done.json == {
        "output": str(written),
        "bytes": written.stat().st_size,
        "incidents": 1,
        "waiting": 1,
        "branch_state": "unknown",
    }


def test_a_new_repository_says_what_to_do_first(kept):
    page = kept.redproof("dashboard", "-o", "-").out
    assert page.startswith("<!doctype html>")
    for words in ("The state of CI is not known", "Nothing waits", "No incident has been recorded"):
        assert words in page


@pytest.mark.parametrize(
    ("where", "output", "said"),
    [("..", "page.html", "not in a git repository"), (".", ".", "a folder"), (".", "-", "stdout")],
)
def test_bad_input_is_explained(kept, monkeypatch, where, output, said):
    monkeypatch.chdir(kept.root / where)
    with pytest.raises(BadInput, match=said):
        dashboard(Path(output), as_json=True)


def test_a_diff_is_read_only_from_inside_harness(kept, tmp_path):
    kept.write({".harness/fix.patch": "+inside", ".env": "+private", "../outside": "+private"})
    (kept.root / ".harness/link").symlink_to(kept.root / ".env")
    elsewhere = (".env", "../outside", str(tmp_path / "outside"), ".harness/../.env")
    unusable = (".harness/link", ".harness", ".harness/gone", ".harness/\0", "x" * 5000, 7, ["a"])
    page = kept.keep(*({"diff": d} for d in (*elsewhere, *unusable, ".harness/fix.patch"))).page()
    shown, *refused = (each["parts"][-1] for each in data_in(page, "stories"))
    assert shown == ["Code", "+inside", "diff"]
    assert {part[1][:10] for part in refused} == {"Not shown:"}
    assert "+private" not in page


def test_a_harness_folder_that_is_a_link_leads_to_no_diff(kept):
    kept.write({"src/secret.txt": "+private"})
    (kept.root / ".harness").symlink_to("src")
    assert "+private" not in kept.keep({"diff": ".harness/secret.txt"}).page()


def test_large_diffs_and_old_incidents_say_what_is_left_out(kept, monkeypatch):
    monkeypatch.setattr(history, "IN_FULL", 2)
    kept.write({".harness/small": "+small", ".harness/large": "+" * (story.MAX_DIFF_BYTES + 1)})
    page = kept.keep(*({"diff": f".harness/{n}"} for n in ("small", "large", "small"))).page()
    new, large, old = (each["parts"][-1][1] for each in data_in(page, "stories"))
    assert (new, large[:21], old[:15]) == ("+small", "The diff is too large", "Only the latest")


def test_no_secret_reaches_the_page_or_its_packed_blocks(kept, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "own-value-123456")
    text = f"{'x' * 590} {TOKEN} own-value-123456"
    names = ("id", "cause", "symptom", "loop", "gated_on", "evidence", "continues", TOKEN)
    record = dict.fromkeys(names, text) | {"password": "hunter2!", "diff": ".harness/fix.patch"}
    record |= {"ts": "2026-03-18", "outcome": "gave-up", "deep": [{"api_key": "hunter2!"}]}
    again = record | {"continues": None, "id": TOKEN}
    kept.write({".harness/fix.patch": f"+{text}"})
    page = kept.keep(record, *[again] * BLOCK, {"outcome": text}, f"torn {text}").page()
    everything = page + json.dumps([data_in(page, "rows"), data_in(page, "stories")])
    assert not re.findall("ghp_|own-value|hunter2", everything)
    assert len(data_in(page, "stories")) == BLOCK + 3


def test_any_value_in_any_field_is_shown_and_breaks_nothing(kept):
    odd = (None, "", True, -1, 1e308, 10**30, "\0\ud800", "0001-01-01T00:00+23:00", [[]], {"": {}})
    plain = {"id": "a", "ts": "2026-03-18", "outcome": "gave-up", "cause": "c", "version": 1}
    records = [plain | {name: value} for name in Incident.__struct_fields__ for value in odd]
    page = kept.keep(*records).page()
    assert len({row[0] for row in data_in(page, "rows")}) == len(records)
    stories = sorted(data_in(page, "stories"), key=lambda each: each["line"])
    assert [list(each["record"]) for each in stories] == [list(record) for record in records]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_incident_file_reads_alike_however_it_was_saved(kept, encoding):
    clean = kept.keep({"id": "é", "cause": "Café \ud800"}, {"id": "b", "n": 10**30}).page()
    path = kept.root / ".harness/incidents.jsonl"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert kept.page() == clean
