import pytest

from redproof.chain.classify import assess_radius
from redproof.config import Settings
from redproof.fence import Fence

FENCE = Fence(
    hosts=("db.example.com",), databases=("ledger",), branches=("main",), spending=("stripe",)
)
OLD = "import os\n\n\ndef total():\n    return 1\n"
NEW = OLD.replace("1", "2")
HUNK = "@@ -4,2 +4,2 @@\n def total():\n-    return 1\n+    return 2\n"
DIFF = f"diff --git a/price.py b/price.py\n--- a/price.py\n+++ b/price.py\n{HUNK}"


def assess(repo, patch):
    return assess_radius(repo.root, patch, FENCE, Settings())


def change(repo, before, after):
    repo.commit({"price.py": OLD, **before})
    repo.write(after)
    repo.git("add", "--all")
    patch = repo.git("diff", "--cached", "--binary") + "\n\n"
    repo.git("reset", "--hard")
    return assess(repo, patch)


def body(line):
    return {"price.py": OLD.replace("return 1", line)}


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({}, {"migrations/0002.py": "x = 1\n"}, "schema or migration"),
        ({}, body("run('ALTER TABLE t ADD c')"), "schema or migration"),
        ({}, body("os.chmod('x', 0o777)"), "permissions"),
        ({}, body("return os.environ['RATE']"), "environment variables"),
        ({}, {".github/scripts/a.py": "x = 1\n"}, "CI, deploy"),
        ({}, {"setup.py": "x = 1\n"}, "dependency manifest"),
        ({}, {"app/settings.py": "x = 1\n"}, "configuration"),
        ({}, {"tests/conftest.py": "x = 1\n"}, "configuration"),
        ({"tax.py": OLD}, {"price.py": NEW, "tax.py": NEW}, "2 modules"),
        ({}, body("return ("), "cannot be parsed"),
        ({}, body("a()\n      b()"), "cannot be parsed"),
        ({}, {"a.rb": "x\n"}, "not in a supported language"),
        ({}, {"a.png": b"\0\1"}, "binary"),
        ({}, {"price.py": None, "cost.py": OLD}, "renames price.py"),
        (
            {"price.py": OLD + "H = 'db.example.com'\n"},
            {"price.py": NEW + "H = 'db.example.com'\n"},
            "production",
        ),
        (
            {"hosts.py": "A = 'db.example.com'\nB = A\n"},
            body("from hosts import B; return B"),
            "relies on hosts.py",
        ),
    ],
)
def test_high(repo, before, after, reason):
    radius = change(repo, before, after)
    assert reason in "; ".join(radius.reasons)
    assert (radius.level, radius.fenced) == ("high", ())


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({}, body("get('https://db.example.com/')"), "host db.example.com"),
        ({}, body("connect(dbname='ledger')"), "database ledger"),
        ({}, body("run(['git', 'push',\n 'origin', 'main'])"), "branch main"),
        ({}, body("os.system('stripe charges create')"), "spends money"),
        ({}, {".claude/hooks/a.py": "x = 1\n"}, "self-modification"),
        ({}, {"pyproject.toml": "[tool.redproof.fence]\nbranches = []\n"}, "self-modification"),
        ({".harness/incidents.jsonl": "{}\n"}, {".harness/incidents.jsonl": "\n\n"}, "appended"),
    ],
)
def test_fenced(repo, before, after, reason):
    assert reason in "; ".join(change(repo, before, after).fenced)


SAVED = {
    "git": DIFF,
    "crlf": DIFF.replace("\n", "\r\n"),
    "bom": "\ufeff" + DIFF,
    "no final newline": DIFF.rstrip("\n"),
    "blanks after the headers": DIFF.replace(".py\n", ".py  \n").replace("@@\n", "@@ \n"),
    "blanks after every line": DIFF.replace("\n", "  \r\n"),
    "no prefix": DIFF.replace("a/", "").replace("b/", ""),
    "mail": f"Subject: Fix\n\n---\n{DIFF}-- \n2.40\n",
    "plain": f"--- price.py.orig\t2026-01-01\n+++ price.py\t2026-01-01\n{HUNK}",
    "plain, from a copy": f"--- price.py\n+++ /elsewhere/new.py\n{HUNK}",
    "plain, two trees": f"--- old/price.py\n+++ new/price.py\n{HUNK}",
    "no context": "--- a/price.py\n+++ b/price.py\n@@ -5 +5 @@\n-    return 1\n+    return 2\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_diff_reads_alike_however_it_was_saved(repo, form):
    repo.write({"price.py": OLD + "# end\n" * (form == "no context")})
    radius = assess(repo, SAVED[form])
    assert (radius.level, radius.files) == ("low", ("price.py",))


def test_crlf_source_and_a_quoted_path(repo):
    old, new = (text.replace("\n", "\r\n").encode() for text in (OLD, NEW))
    radius = change(repo, {"prix é/a b.py": old}, {"prix é/a b.py": new})
    assert (radius.level, radius.files) == ("low", ("prix é/a b.py",))


def test_an_applied_patch_is_assessed_and_untracked_callers_count(repo):
    repo.write({"price.py": NEW, "a.py": "import price\nprice.total()\n"})
    radius = assess(repo, DIFF)
    assert radius.callers == ("a.py:2",)
    assert "already holds" in radius.what_changes


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (None, "no patch"),
        ("\n", "empty"),
        ("not a diff\n", "does not apply"),
        (DIFF.replace("total", "other"), "does not apply"),
        (DIFF.replace("/price.py", "/../price.py"), "outside the working tree"),
        (DIFF + "Only in b: deploy.sh\n", "does not show all"),
        (DIFF.replace("--- a", "old mode 100644\nnew mode 100755\n--- a"), "permissions"),
        (
            "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+x\n",
            "symbolic link",
        ),
        (DIFF.replace("price.py", "link.py"), "symbolic link"),
        (DIFF.replace("price.py", "ignored.py"), "`git revert` cannot undo"),
    ],
)
def test_an_odd_diff_is_never_low(repo, patch, reason):
    repo.write({"price.py": OLD, "ignored.py": OLD, ".gitignore": "ignored.py\n"})
    (repo.root / "link.py").symlink_to("price.py")
    assert reason in "; ".join(assess(repo, patch).reasons)


@pytest.mark.parametrize(
    ("source", "is_caller"),
    [
        ("def test_odd(value):\n    return total() % 2\n", True),
        ("def test_total():\n    assert total()\n", False),
        ("class T(Base):\n    def test_total(self):\n        self.assertTrue(total())\n", False),
    ],
)
def test_a_tests_py_is_a_caller_unless_it_holds_tests(repo, source, is_caller):
    radius = change(repo, {"app/tests.py": f"from price import total\n{source}"}, {"price.py": NEW})
    assert (bool(radius.callers), bool(radius.tests)) == (is_caller, not is_caller)


def test_a_patch_cannot_dress_source_up_as_a_test(repo):
    after = {"price.py": NEW, "app/tests.py": f"import pytest\n{NEW}"}
    assert "2 modules" in "; ".join(change(repo, {"app/tests.py": OLD}, after).reasons)


@pytest.mark.parametrize(
    ("path", "line", "level"),
    [
        ("price.py", 'python -c "from price import total; total()"', "high"),
        ("price.py", "python -c 'import sys, price as p; p.total()'", "high"),
        ("price.py", 'python -c "import prices"; echo price', "low"),
        ("price.js", "node -e \"require('./price').total()\"", "high"),
    ],
)
def test_a_program_written_in_a_script_may_be_a_caller(repo, path, line, level):
    old = OLD if path == "price.py" else "exports.total = () => 1\n"
    radius = change(repo, {path: old, "nightly.sh": f"{line}\n"}, {path: old.replace("1", "2")})
    assert radius.level == level
