"""Callers that are not in an import, or not among the files that git lists on disk."""

import shutil

import pytest

from redproof.chain.classify import assess_radius
from redproof.config import Settings
from redproof.fence import Fence
from support import Repo

DIFF = "--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1,2 +1,2 @@\n def vat():\n-    return 1\n+    return 2\n"  # noqa: E501
CALLER = "from shop.tax import vat\n\nvat()\n"


@pytest.fixture
def shop(repo):
    ignored = "/local*\n/htmlcov\n/env\n"
    repo.commit({"shop/tax.py": "def vat():\n    return 1\n", ".gitignore": ignored})
    return repo


def reasons(root, original=None):
    return " ".join(assess_radius(root, DIFF, Fence(), Settings(), original).reasons)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("setup.py", "setup(entry_points={'console_scripts': ['vat = shop.tax:vat']})"),
        ("setup.py", 'setup(entry_points="""\n[console_scripts]\nvat=shop.tax:vat\n""")'),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n  vat = shop.tax:vat"),
        ("job.py", "run([python, '-c', 'from shop.tax import vat; vat()'])"),
        ("job.py", r"exec('x = 1\nfrom shop import tax\ntax.vat()')"),
        ("job.py", "run(\n    [\n        python,\n        '-m',\n        'shop.tax',\n    ]\n)"),
        ("job.py", "system(f'{python} shop/tax.py {day}')"),
        ("job.js", "execSync(`python -c 'import shop.tax as t; t.vat()'`)"),
        ("job.go", 'package job\nfunc f() { exec.Command("python", "shop/tax.py") }'),
        ("job.py", "timeit('total = tax.vat()', globals=names)"),
        ("job.py", "run('uvicorn shop.tax:vat')"),
        ("job.rb", "system('python shop/tax.py')"),
    ],
)
def test_code_that_is_named_in_a_string_may_be_called(shop, path, text):
    shop.write({path: f"{text}\n".encode()})
    assert f"{path}:" in reasons(shop.root)


def test_what_only_quotes_the_code_or_is_not_the_project_calls_nothing(shop):
    shop.write(
        {
            "notes.py": '"""See shop.tax.vat in tax.py."""\n# shop.tax\nlog("no tax today")\n',
            "test_job.py": "run('python shop/tax.py')\n",
            "htmlcov/tax_py.html": "<p>tax.py: def vat()</p>",
            "env/pyvenv.cfg": "",
            "env/bin/vat.py": CALLER,
        }
    )
    shop.git("worktree", "add", "--detach", "local-worktree")
    shop.write({"local-worktree/job.py": CALLER})
    assert reasons(shop.root) == ""


def test_a_caller_that_git_ignores_counts_also_for_a_checkout_that_lacks_it(shop, tmp_path):
    checkout = shutil.copytree(shop.root, tmp_path / "checkout")
    shop.write({"local/deep/job.py": CALLER})
    assert "local/deep/job.py:3" in reasons(shop.root)
    assert "local/deep/job.py:3" in reasons(checkout, shop.root)


def test_a_submodule_is_searched_and_one_that_is_absent_is_a_doubt(shop):
    Repo(shop.root / "plugin").commit({"main.py": CALLER})
    assert "plugin/main.py:3" in reasons(shop.root)
    shop.git("submodule", "add", "./plugin", "plugin")
    shop.commit()
    assert "plugin/main.py:3" in reasons(shop.root)
    shop.git("submodule", "deinit", "--force", "plugin")
    assert "plugin is not checked out" in reasons(shop.root)


@pytest.mark.parametrize(
    ("target", "said"),
    [("shop/tax.py", "is a link"), ("shop", "is a link"), ("../outside", "other/job.py:3")],
)
def test_a_link_is_followed(shop, target, said):
    (outside := shop.root.parent / "outside").mkdir()
    (outside / "job.py").write_text(CALLER)
    (outside / "loop").symlink_to(outside)
    (shop.root / "other").symlink_to(target)
    shop.commit()
    assert said in reasons(shop.root)


def test_a_sparse_checkout_hides_no_caller(shop):
    shop.commit({"billing/job.py": CALLER})
    shop.git("sparse-checkout", "set", "--sparse-index", "shop")
    assert "billing/job.py:3" in reasons(shop.root)
