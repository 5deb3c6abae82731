import shutil
from datetime import date
from pathlib import Path

import pytest

from redproof.config import FenceSettings
from redproof.errors import BadInput
from redproof.fence import QUARANTINE_FILE, Fence
from redproof.git.command import Git
from redproof.quarantine.file import base_branch, committed_entries, entries, save, tip_of
from support import Repo

SAMPLE = (Path(__file__).parent / "quarantine-v1.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_format_opens_however_it_was_saved(repo, encoding):
    repo.commit({QUARANTINE_FILE: SAMPLE.replace("\n", "\r\n").encode(encoding)})
    git = Git(repo.root)
    [entry] = entries(git)
    assert (entry.by, entry.until) == ("Zoë", date(2030, 1, 31))
    assert [entry.has_expired(date(2030, *day)) for day in ((1, 31), (2, 1))] == [False, True]
    assert committed_entries(git, "HEAD") == (entry,)
    save(git, [entry])
    assert (repo.root / QUARANTINE_FILE).read_text() == SAMPLE


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<<<<<<< HEAD\n" + SAMPLE, "line 1"),
        (SAMPLE.replace("2030-01-31", "soon"), r"entries\[0\].until"),
        ('{"version": 2}', "a later redproof"),
        ("[" * 100_000, "cannot be read"),
    ],
    ids=["conflict", "date", "later", "deep"],
)
def test_a_damaged_file_is_refused_by_name(repo, text, said):
    repo.write({QUARANTINE_FILE: text})
    with pytest.raises(BadInput, match=rf"quarantine\.json .*{said}"):
        entries(Git(repo.root))


@pytest.mark.parametrize("listed", [None, (), ("tools/", "!.harness/")])
def test_no_setting_takes_the_file_off_the_self_modification_list(listed):
    assert Fence.of(None, [FenceSettings(self_modification=listed)]).protects(QUARANTINE_FILE)


@pytest.mark.parametrize(
    ("environ", "branch"),
    [
        ({"GITHUB_BASE_REF": "", "GITHUB_REF": "refs/heads/topic"}, None),
        ({"GITHUB_BASE_REF": "main"}, "main"),
        ({"GITHUB_REF": "refs/heads/gh-readonly-queue/release/2/pr-7-0a1b"}, "release/2"),
        ({"SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main"}, "main"),
    ],
)
def test_ci_names_the_base_of_a_pull_request(environ, branch):
    assert base_branch(environ) == branch


def test_a_shallow_checkout_fetches_its_base(repo, tmp_path):
    base = repo.commit({QUARANTINE_FILE: SAMPLE})
    repo.git("checkout", "-qb", "topic")
    repo.commit({QUARANTINE_FILE: None})
    repo.git("clone", "-q", "--depth=1", f"file://{repo.root}", str(tmp_path / "ci"))
    git = Git(Repo(tmp_path / "ci").root)

    assert tip_of(git, "main") == base
    assert len(committed_entries(git, base)) == 1
    shutil.rmtree(repo.root)
    with pytest.raises(BadInput, match="main could not be fetched"):
        tip_of(git, "main")
