import pytest

from redproof.git.command import Git, GitError
from redproof.git.trees import (
    GITLINK,
    Change,
    Entry,
    changed_entries,
    edit_tree,
    list_tree,
    read_blobs,
    write_blob,
)


def test_edits_displace_files_and_folders_in_their_way(repo):
    head = repo.commit({"file": "1", "folder/inner": "2", "gone": "3", "kept é\t": "4"})
    git = Git(repo.root)
    new = Entry("100755", write_blob(git, b"\0\r\n"))
    edits = {"file/x": new, "folder": new, "gone": None, "never": None, "sub": Entry(GITLINK, head)}
    files = list_tree(git, edit_tree(git, head, edits))
    assert sorted(files) == ["file/x", "folder", "kept é\t", "sub"]
    assert files["folder"] == new


def test_changes_with_and_without_renames(repo):
    old = repo.commit({"a b": "text\n" * 9})
    new = repo.commit({"a b": None, "c": "text\n" * 9})
    git = Git(repo.root)
    entry = list_tree(git, old)["a b"]
    assert changed_entries(git, old, new, renames=True) == [Change("a b", "c", entry, entry)]
    assert changed_entries(git, old, new) == [
        Change("a b", "a b", entry, None),
        Change("c", "c", None, entry),
    ]


def test_blobs_come_back_exactly(repo):
    git = Git(repo.root)
    blobs = {write_blob(git, data): data for data in (b"", b"\n\n", b"a blob 3\n\xff")}
    assert read_blobs(git, [*blobs, *blobs]) == blobs
    with pytest.raises(GitError, match="lacks the object"):
        read_blobs(git, ["1" * 40])
