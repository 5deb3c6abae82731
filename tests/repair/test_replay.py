import pytest

from redproof.git.command import Git
from redproof.git.patches import DoesNotApply, apply_diff, diff_between
from redproof.model.diagnosis import Diagnosis
from redproof.repair.proposers.base import Declined, Task
from redproof.repair.proposers.remembered import Remembered

BAD = "import os\n\n\ndef size(items):\n    count = len(items)\n    return count - 1\n"
DIAGNOSIS = Diagnosis(status="proven", loop_built=True, loop="make", command="make")


def fixed(text):
    return text.replace("count - 1", "count")


def proposed(repo, today):
    git = Git(repo.root)
    before = repo.commit({"a.py": BAD, "CHANGELOG.md": "Changes\n"})
    with_fix = {"a.py": fixed(BAD), "CHANGELOG.md": "Fixed\n", "tests/test_a.py": "import a\n"}
    diff = diff_between(git, before, repo.commit(with_fix))
    tree = repo.git("rev-parse", repo.commit({"CHANGELOG.md": "New\n", **today}) + "^{tree}")
    offer = Remembered("INC-1", diff).propose(Task(diagnosis=DIAGNOSIS, git=git, red_tree=tree))
    return offer if isinstance(offer, Declined) else apply_diff(git, tree, offer.diff)


@pytest.mark.parametrize(
    "today",
    [
        {"a.py": "# A note\n" * 40 + BAD},
        {
            "a.py": BAD.replace("import os", "import sys").replace(
                "    count =", "    # n\n    count ="
            )
        },
        {"a.py": "class Box:\n    def size(items):\n        count = 2\n        return count - 1\n"},
        {"a.py": BAD.replace("\n", "\r\n")},
        {"a.py": None, "sizes.py": BAD},
    ],
    ids=["moved", "new context", "indented", "line ends", "renamed"],
)
def test_the_remembered_fix_follows_its_lines(repo, today):
    tree = proposed(repo, today)
    ((path, text),) = [(path, text) for path, text in today.items() if text]
    assert repo.git("diff", "--name-only", "HEAD", tree) == path
    assert Git(repo.root).read(tree, path).decode() == fixed(text)


@pytest.mark.parametrize("text", [fixed(BAD), "print('all new')\n"])
def test_it_declines_where_it_has_no_place(repo, text):
    assert isinstance(proposed(repo, {"a.py": text}), Declined)


@pytest.mark.parametrize(
    "path", ["../outside.py", "x/../../outside.py", ".git/config", "link/a.py"]
)
def test_a_diff_cannot_leave_the_tree(repo, path):
    (repo.root / "link").symlink_to(repo.root.parent)
    head = repo.commit({"a.py": BAD})
    diff = f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
    with pytest.raises(DoesNotApply):
        apply_diff(Git(repo.root), head, diff + "@@ -0,0 +1 @@\n+x\n")
