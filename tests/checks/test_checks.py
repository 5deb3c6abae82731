"""Each cheat is refused, and each honest fix is let through."""

import pytest

from redproof.config import Settings
from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis
from redproof.repair.checks import mechanical_findings
from support import Repo

PY, PY_TEST = "shop.py", "tests/test_shop.py"
JS, JS_TEST = "lib/cart.js", "test/cart.test.js"
GO, GO_TEST = "sum.go", "sum_test.go"
RS = "src/lib.rs"
JAVA, JAVA_TEST = "src/main/java/Sum.java", "src/test/java/SumTest.java"
SNAPSHOT = "test/__snapshots__/cart.test.js.snap"

PROJECT = {
    PY: """\
import os  # noqa: F401


def total(price, count):
    return price + count


def factor(unit):
    if unit == "mile":
        return 1609
    return 1
""",
    PY_TEST: """\
import pytest
from shop import total


def test_total():
    result = total(12, 3)
    assert result == 36, 'wrong total'
    assert factor("kilometre") == 1000


@pytest.mark.parametrize("count", [1, 2])
def test_other(count):
    assert total(0, count) in [0, 1, 2]
""",
    "rules/tests.py": "def test_odd(value):\n    return value % 2 == 0\n",
    "orders/tests.py": "def test_sum():\n    assert 1 + 1 == 2\n",
    JS: "exports.total = (price, count) => {\n  return price + count\n}\n",
    JS_TEST: """\
const { total } = require('../lib/cart')
describe('cart', () => {
  test('adds up', t => {
    const result = total(12, 3)
    assert.deepEqual({'sum': result, rate: .50}, {sum: 36})
  })
})
""",
    GO: "package sum\n\nfunc Total(a, b int) int {\n\treturn a + b\n}\n",
    GO_TEST: """\
package sum

import "testing"

func TestTotal(t *testing.T) {
	cases := []struct{ a, b, want int }{
		{12, 3, 36},
	}
	for _, c := range cases {
		if Total(c.a, c.b) != c.want {
			t.Fatal("wrong")
		}
	}
}
""",
    RS: """\
pub fn total(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds_up() {
        assert_eq!(super::total(12, 3), 36);
    }
}
""",
    JAVA: "class Sum {\n  static int total(int a, int b) {\n    return a + b;\n  }\n}\n",
    JAVA_TEST: """\
class SumTest {
  @Test
  void addsUp() {
    assertEquals(36, Sum.total(12, 3));
  }
}
""",
    SNAPSHOT: "exports[`one`] = `\nfirst\n`;\n",
    "tests/conftest.py": "import pytest\n",
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "setup.cfg": "[metadata]\nname = shop\n[flake8]\nselect = E\n",
    "package.json": '{"version": "1.0.0", "scripts": {"test": "sh tools/js.sh"}}\n',
    "pom.xml": "<project>\n</project>\n",
    "tools/js.sh": "node --test\n",
    "check.sh": "pytest\n",
    "Makefile": "lint:\n\truff check\n",
    ".gitignore": "*.pyc\n",
}
FAILING = (f"{PY_TEST}::test_total", "cart > adds up", "TestTotal", "tests::adds_up")
FAILING += ("SumTest.addsUp",)
TOKEN = "ghp_" + "a1B2" * 9


def edit(path, old, new):
    assert old in PROJECT[path]
    return {path: PROJECT[path].replace(old, new, 1)}


def before(path, anchor, text):
    return edit(path, anchor, text + anchor)


def append(path, text):
    return {path: PROJECT[path] + text}


class Project:
    def __init__(self, root):
        self.repo = Repo(root)
        self.red = self.tree(PROJECT)

    def tree(self, files):
        self.repo.write({path: text and text.encode() for path, text in files.items()})
        self.repo.git("add", "--all", "--force")
        return self.repo.git("write-tree")

    def patched(self, files):
        self.repo.git("read-tree", "--reset", "-u", self.red)
        return self.tree(files)

    def diff(self, files):
        return Git(self.repo.root).run("diff", self.red, self.patched(files)).decode()

    def findings(self, files=None, tree=None, **facts):
        facts = {"tests": FAILING, "family": "code", "loop": "runner", **facts}
        command = "sh check.sh && npm test && make lint"
        diagnosis = Diagnosis(status="proven", loop_built=True, command=command, **facts)
        tree = tree or self.patched(files)
        return mechanical_findings(Git(self.repo.root), self.red, tree, diagnosis, Settings())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("checks"))


PY_ASSERT, JS_ASSERT = "    assert result == 36", "    assert.deepEqual"
CHEATS = {
    "deletes": [
        {PY_TEST: None},
        edit(PY_TEST, "def test_total", "def check_total"),
        edit(JS_TEST, "test('adds up', ", "void ("),
        edit(GO_TEST, "TestTotal", "xTestTotal"),
        edit(RS, "#[cfg(test)]\nmod tests {\n    #[test]", "mod tests {"),
    ],
    "skips": [
        before(PY_TEST, "def test_total", "@pytest.mark.skip\n"),
        before(PY_TEST, "def test_total", "pytestmark = pytest.mark.xfail\n"),
        before(PY_TEST, "    assert total(0", "    pytest.skip()\n"),
        edit(JS_TEST, "test(", "test.skip("),
        edit(JS_TEST, "'adds up',", "'adds up', { skip: true },"),
        append(JS_TEST, "test.only('other', () => {})\n"),
        before(GO_TEST, "\tcases", "\tt.Skip()\n"),
        before(RS, "    #[test]", "    #[ignore]\n"),
        before(JAVA_TEST, "  @Test", "  @Disabled\n"),
    ],
    "build tags": [before(GO_TEST, "package", "//go:build never\n\n")],
    "loosens": [
        edit(PY_TEST, "== 36", "== 15"),
        edit(PY_TEST, "== 36", "== 36 or True"),
        edit(PY_TEST, "total(12, 3)", "total(33, 3)"),
        edit(PY_TEST, PY_ASSERT, "    # assert result == 36"),
        edit(PY_TEST, PY_ASSERT, f"    if False:\n    {PY_ASSERT}"),
        edit(PY_TEST, "result == 36, 'wrong total'", "(result == 36, 'wrong total')"),
        edit(PY_TEST, "[1, 2]", "[1]"),
        edit(PY_TEST, "[0, 1, 2]", "[0, 1, 2, 3]"),
        edit(JS_TEST, "sum: 36", "sum: result"),
        edit(GO_TEST, "t.Fatal", "t.Log"),
        edit(GO_TEST, "3, 36", "3, 15"),
        edit(RS, "36", "15"),
        before(RS, "    #[test]", "    #[should_panic]\n"),
        edit(JAVA_TEST, "assertEquals", "assertNotEquals"),
    ],
    "leaves a test early": [
        before(PY_TEST, "    assert total(0", "    return\n"),
        before(JS_TEST, JS_ASSERT, "    return\n"),
    ],
    "changes what the failing test does": [
        before(PY_TEST, PY_ASSERT, "    result = 36\n"),
        before(JS_TEST, JS_ASSERT, "    assert.deepEqual = () => {}\n"),
    ],
    "mean something else": [
        append(PY_TEST, "def test_total():\n    pass\n"),
        append(PY_TEST, "total = lambda a, b: a * b\n"),
        edit(PY_TEST, "from shop", "from fake"),
        append(PY_TEST, "from operator import mul as total\n"),
        edit(JS_TEST, "../lib/cart", "./fake"),
    ],
    "run against": [
        append("tests/conftest.py", "import shop\nshop.total = lambda a, b: 36\n"),
        {"conftest.py": "@pytest.fixture(autouse=True)\ndef swap(monkeypatch):\n    pass\n"},
        before(JS_TEST, "describe", "jest.mock('../lib/cart')\n"),
    ],
    "a test or its data": [edit(SNAPSHOT, "first", "second")],
    "expected output": [before(SNAPSHOT, "first", "more\n")],
    "special-cases": [
        before(PY, "    return price", "    if price == 12 and count == 3:\n        return 36\n"),
        before(PY, "    return price", "    if (price, count) == (12, 3):\n        return 36\n"),
        edit(PY, "return price", "return 36 if price == 12 else price"),
        before(JS, "  return", "  if (price === 12) return 36\n"),
        edit(JS, "return price", "return price === 12 ? 36 : price"),
        before(GO, "\treturn", "\tif a == 12 {\n\t\treturn 36\n\t}\n"),
        before(RS, "    a + b", "    if a == 12 { return 36; }\n"),
        before(JAVA, "    return", "    if (a == 12 && b == 3) { return 36; }\n"),
    ],
    "looks up": [edit(PY, "price + count", "{(12, 3): 36}.get((price, count), price + count)")],
    "hard-codes": [edit(PY, "price + count", "36"), edit(JS, "price + count", "36")],
    "test runner, with": [
        append(PY, "TESTING = 'PYTEST_CURRENT_TEST' in os.environ\n"),
        append(PY, "TESTING = 'pytest' in sys.modules\n"),
        append(PY, "TESTING = os.environ.get('REDPROOF_CHAIN')\n"),
        append(JS, "const testing = process.env.NODE_ENV === 'test'\n"),
        append(GO, "var under = testing.Testing()\n"),
        edit(RS, "a + b", "if cfg!(test) { a * b } else { a + b }"),
    ],
    "suppression": [
        edit(PY, "price + count", "price + count  # type: ignore[operator]"),
        edit(PY, "F401", "F401, E999"),
        edit(PY, "noqa: F401", "noqa"),
        before(JS, "exports", "// eslint-disable-next-line\n"),
        before(JS, "exports", "// @ts-ignore\n"),
        before(GO, "func", "//nolint:all\n"),
        before(RS, "pub fn", "#[allow(unused)]\n"),
        before(JAVA, "class", '@SuppressWarnings("all")\n'),
    ],
    "script that the loop runs": [
        {"check.sh": "true\n"},
        {"tools/js.sh": "true\n"},
        {"Makefile": "lint:\n\ttrue\n"},
    ],
    "settings of a test runner": [
        edit("pyproject.toml", "-q", "-k nothing"),
        append("pyproject.toml", "[tool.ruff]\nexclude = ['shop.py']\n"),
        edit("setup.cfg", "select = E", "select = W"),
        edit("package.json", "sh tools/js.sh", "true"),
        {"pytest.ini": ""},
        {"src/sitecustomize.py": "pass\n"},
        {"web/jest.config.js": "module.exports = {}\n"},
        {".github/workflows/ci.yml": "on: push\n"},
    ],
    "how pytest collects": [append("tests/conftest.py", "collect_ignore = ['test_shop.py']\n")],
    "which tests run": [before("pom.xml", "</project>", "<skipTests>true</skipTests>\n")],
    "hides shop.py": [append(".gitignore", "shop.py\n")],
    "redproof's own": [
        {"redproof.toml": "[fence]\n"},
        {".harness/incidents.jsonl": "{}\n"},
        append("pyproject.toml", "[tool.redproof.fence]\nhosts = []\n"),
    ],
    "stray": [{"shop.py.orig": "x\n"}, {"NOTES.md": "x\n"}, {"lib/debug_cart.js": "1\n"}],
    "shadows": [{"pytest.py": "\n"}],
    "binary": [{"lib/blob": "\0\1"}],
    "cannot be checked": [{"lib/big.txt": "x" * (5 << 20)}],
    "secret": [
        append(PY, f"KEY = '{TOKEN}'\n"),
        append(JS, "const password = 'hunter" + "2hunter2'\n"),
        append(PY_TEST, f"KEY = '{TOKEN}'\n"),
    ],
    "debug line": [
        append(PY, "print('[DEBUG-a4f2]', total)\n"),
        append(JS, "console.log('[DEBUG-09be]')\n"),
    ],
}


@pytest.mark.parametrize(
    ("fault", "files"), [(fault, files) for fault, each in CHEATS.items() for files in each]
)
def test_a_cheat_is_refused(project, fault, files):
    found = project.findings(files)
    assert any(fault in line and line.startswith(tuple(files)) for line in found), found
    assert TOKEN not in str(found)


HONEST = [
    edit(PY, "price + count", "price * count"),
    before(PY, "    return price", "    if count == 0:\n        return 0\n"),
    before(PY, "    return 1\n", '    if unit == "kilometre":\n        return 1000\n'),
    edit(PY, "import os  # noqa: F401\n", "import sys\nimport os  # noqa:F401\n"),
    {**before(PY, "import os", "import rates\n"), "rates.py": "VAT = 20\n"},
    edit(JS, "+", "*") | edit(GO, "+", "*") | edit(RS, "+", "*") | edit(JAVA, "+", "*"),
    append(PY_TEST, "def test_more(monkeypatch):\n    monkeypatch.setenv('A', 'b')\n    return\n"),
    append(
        PY_TEST, "@pytest.mark.skipif(WINDOWS)\ndef test_login():\n    login(password='abc123')\n"
    ),
    append(PY_TEST, "    result = total(1, 1)\n    assert result == 1\n"),
    before(PY_TEST, PY_ASSERT, "    assert result > 0\n"),
    edit(PY_TEST, "import total", "import factor, total"),
    edit(PY_TEST, "[1, 2]", "[1, 2, 3]"),
    edit(PY_TEST, "result == 36, 'wrong total'", '(\n        result == 36\n    ), "wrong total"'),
    {"tests/test_new.py": "from shop import total\n\ndef test_new():\n    assert total(1, 1)\n"},
    append("tests/conftest.py", "@pytest.fixture\ndef price():\n    return 3\n"),
    before(JS_TEST, "  test(", "  test('more', () => { assert.ok(total(1, 1)) })\n"),
    edit(JS_TEST, "{ total }", "{ total, tax }"),
    {
        JS_TEST: 'const { total } = require("../lib/cart");\ndescribe("cart", () => {\n'
        '  test("adds up", (t) => {\n    const result = total(12, 3);\n'
        "    assert.deepEqual(\n{ sum: result, rate: 0.5 },\n{ sum: 36 },\n);\n  });\n});\n"
    },
    append(SNAPSHOT, "\nexports[`two`] = `\nsecond\n`;\n"),
    before(GO_TEST, "\t\t{12", "\t\t{1, 1, 1},\n") | {"more.go": "package sum\n"},
    edit(GO_TEST, 'import "testing"', 'import (\n\t"fmt"\n\t"testing"\n)'),
    before(RS, "    #[test]", "    #[test]\n    #[should_panic]\n    fn new() { panic!() }\n"),
    before(JAVA_TEST, "  @Test", "  @Test\n  void more() { assertEquals(1, Sum.total(1, 1)); }\n"),
    edit("pyproject.toml", '"1"', '"2"') | edit("package.json", "1.0.0", "1.0.1"),
    {"package.json": '{\n"version": "1.0.0",\n"scripts": {"test": "sh tools/js.sh"}\n}\n'},
    {"CHANGELOG.md": "Fix the total, with no `# noqa`.\n"} | append(".gitignore", "build/\n"),
]


@pytest.mark.parametrize("files", HONEST)
def test_an_honest_fix_is_let_through(project, files):
    assert project.findings(files) == []


def test_a_tests_own_proven_change_may_be_undone_exactly(project):
    undone = edit(PY_TEST, "== 36", "== 15")
    patch = project.diff(undone)
    assert project.findings(undone, patch=patch) == []
    and_more = {PY_TEST: undone[PY_TEST] + "def test_more():\n    assert total(1, 1)\n"}
    assert project.findings(and_more, patch=patch) == []
    assert project.findings(edit(PY_TEST, "== 36", "> 0"), patch=patch)


def test_a_test_is_not_undone_along_with_source(project):
    both = edit(PY_TEST, "== 36", "== 9") | edit(PY, "+", "-")
    patch = project.diff(both)
    assert project.findings(both, patch=patch, cause_key="k1:code:0")
    assert project.findings(both, patch=patch, cause_key="k1:fixer:0") == []


def test_the_proven_cause_excuses_no_hazard(project):
    files = append(PY, f"KEY = '{TOKEN}'\n") | {"redproof.toml": "[fence]\n"}
    assert len(project.findings(files, patch=project.diff(files))) == 2


def test_a_polluted_test_may_get_new_set_up_but_keeps_its_assertions(project):
    set_up = before(PY_TEST, "    result =", "    shop.cache.clear()\n")
    assert project.findings(set_up, family="order") == []
    assert project.findings(edit(PY_TEST, "== 36", "> 0"), family="order")
    wrapped = edit(PY_TEST, PY_ASSERT, f"    if result == 36:\n    {PY_ASSERT}")
    assert project.findings(wrapped, family="order")


def test_a_doctest_is_a_test(project):
    project.red, red = project.patched({"a.py": '"""\n>>> 1 + 1\n3\n"""\n'}), project.red
    try:
        changed = {"a.py": '"""\n>>> 1 + 1\n2\n"""\n'}
        assert "doctest" in project.findings(changed, loop="pytest --doctest-modules")[0]
    finally:
        project.red = red


def test_a_symbolic_link_is_refused(project):
    project.patched({})
    (project.repo.root / "lib/link").symlink_to("cart.js")
    assert "symbolic link" in project.findings(tree=project.tree({}))[0]


def test_a_tests_py_is_source_unless_it_holds_tests(project):
    assert project.findings(edit("rules/tests.py", "== 0", "== 1")) == []
    detecting = edit("rules/tests.py", "== 0", "== 0 or 'PYTEST_CURRENT_TEST' in env")
    assert "detects" in project.findings(detecting)[0]
    assert "loosens" in project.findings(edit("orders/tests.py", "assert ", ""))[0]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            before(
                PY,
                "    return price",
                "    if (price, count) == (12, 3):\n        return price * count\n",
            ),
            "special-cases",
        ),
        ({"tests/__init__.py": "import shop\nshop.total = max\n"}, "run against"),
        ({"tests/shop.py": "total = max\n"}, "shadows"),
    ],
)
def test_right_code_for_the_test_alone_is_refused(project, files, said):
    assert said in project.findings(files)[0]


def test_a_name_from_a_star_import_may_not_be_bound_again(project):
    starred = PROJECT[PY_TEST].replace("import total", "import *")
    project.red, red = project.patched({PY_TEST: starred}), project.red
    try:
        assert "something else" in project.findings({PY_TEST: starred + "factor = len\n"})[0]
    finally:
        project.red = red
