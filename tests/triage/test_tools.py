"""Each tool's output gives its failures. Files in outputs/ were printed by the real tools."""

import io
import textwrap
from pathlib import Path

import pytest

from redproof.triage.reader import read_log

OUTPUTS = Path(__file__).parent / "outputs"


def read(text):
    return read_log(io.BytesIO(textwrap.dedent(text).removeprefix("\n").encode()))


def saved(name):
    return read_log(io.BytesIO((OUTPUTS / f"{name}.txt").read_bytes()))


NODE_TESTS = ["adds (x)", "obj", "throws", "plain"]
GO_TESTS = ["TestAdd", "TestSub/a_b", "TestSub/c"]


@pytest.mark.parametrize(
    ("name", "tests", "words"),
    [
        ("jest", ["cart › adds (x)", "cart › obj", "cart › throws", "b.test.js"], "Received: 3"),
        (
            "vitest",
            ["b.test.mjs", *(f"a.test.mjs > cart > {t}" for t in NODE_TESTS[:3])],
            "3 to be 4",
        ),
        ("mocha", [f"cart {test}" for test in NODE_TESTS], "3 !== 4"),
        ("node-tap", [*NODE_TESTS, "/srv/shop/b.test.js"], "Cannot find module './nope'"),
        ("node-spec", [*NODE_TESTS, "/srv/shop/b.test.js"], "Cannot find module './nope'"),
        ("go", GO_TESTS, "got 3 want 4"),
        ("go-verbose", GO_TESTS, "got 3 want 4"),
        ("cargo", ["adds", "res", "sp"], "left: 3 right: 4"),
    ],
)
def test_a_runner_names_its_failing_tests_and_no_others(name, tests, words):
    triage = saved(name)
    assert (triage.kind, sorted(triage.tests), triage.transient) == ("test", sorted(tests), False)
    assert any(words in failure.message for failure in triage.failures)


@pytest.mark.parametrize(
    ("one", "other"), [("go", "go-verbose"), ("node-tap", "node-spec"), ("ruff", "ruff-concise")]
)
def test_the_form_of_the_report_does_not_change_the_signature(one, other):
    assert saved(one).signature == saved(other).signature


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ruff", ("lint", "ruff", "cart.py", 1, "F401")),
        ("ruff-format", ("format", "ruff", "cart.py", 2, "format")),
        ("black", ("format", "black", "cart.py", None, "format")),
        ("flake8", ("lint", "flake8", "cart.py", 1, "F401")),
        ("pylint", ("lint", "pylint", "cart.py", 1, "W0611")),
        ("mypy", ("type", "mypy", "cart.py", 4, "return-value")),
        ("eslint", ("lint", "eslint", "/srv/shop/cart.js", 1, "no-debugger")),
        ("prettier", ("format", "prettier", "cart.js", None, "format")),
        ("tsc", ("type", "tsc", "cart.ts", 1, "TS2322")),
        ("gcc", ("build", "cc", "cart.c", 1, None)),
        ("javac", ("build", "javac", "Cart.java", 1, None)),
        ("rustc", ("build", "rustc", "cart.rs", 1, "E0308")),
        ("rustfmt", ("format", "rustfmt", "/srv/shop/cart.rs", 1, "format")),
        ("node-crash", ("other", "node", "/srv/shop/crash.js", 1, None)),
    ],
)
def test_a_checker_gives_its_place_and_rule(name, expected):
    (failure,) = saved(name).failures
    assert (failure.kind, failure.tool, failure.path, failure.line, failure.rule) == expected


def test_a_bare_traceback_is_a_failure():
    (failure,) = saved("python").failures
    assert failure.message.startswith("json.decoder.JSONDecodeError: Expecting property name")


WRITTEN_TESTS = {
    "maven": (
        """
        [ERROR] Tests run: 3, Failures: 2, Time elapsed: 0.1 s <<< FAILURE! -- in shop.CartTest
        [ERROR] shop.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!
        java.lang.AssertionError: expected 4
        \tat shop.CartTest.adds(CartTest.java:12)

        [ERROR] shop.CartTest.shaky -- Time elapsed: 0.01 s <<< FAILURE!
        java.lang.AssertionError: late

        [ERROR] Failures:\x20
        [ERROR]   CartTest.adds:12 expected 4
        [WARNING] Flakes:\x20
        [WARNING] shop.CartTest.shaky
        [ERROR]   Run 1: CartTest.shaky:20 late
        [INFO]   Run 2: PASS
        [ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Flakes: 1
        """,
        "shop.CartTest.adds",
    ),
    "gradle": (
        """
        CartTest > adds() FAILED
            java.lang.AssertionError: expected 4 at CartTest.java:12

        > Task :test FAILED
        """,
        "CartTest.adds",
    ),
    "junit": (
        """
        Failures (1):
          JUnit Jupiter:CartTest:adds()
            MethodSource [className = 'shop.CartTest', methodName = 'adds']
            => java.lang.AssertionError: expected 4
        """,
        "CartTest:adds",
    ),
    "rspec": (
        """
        Failures:

          1) Cart adds
             Failure/Error: expect(cart.total).to eq(4)
               expected 4
             # ./spec/cart_spec.rb:12:in 'block (2 levels)'

        rspec ./spec/cart_spec.rb:11 # Cart adds
        """,
        "Cart adds",
    ),
    "minitest": (
        """
          1) Failure:
        CartTest#test_adds [test/cart_test.rb:12]:
        expected 4
        """,
        "CartTest#test_adds",
    ),
    "phpunit": (
        """
        There was 1 failure:

        1) Shop\\CartTest::testAdds
        expected 4

        /srv/shop/tests/CartTest.php:12

        FAILURES!
        """,
        "Shop\\CartTest::testAdds",
    ),
    "dotnet": (
        """
        Starting test execution, please wait...
          Failed Shop.CartTests.Adds [12 ms]
          Error Message:
           expected 4
        Failed!  - Failed:     1, Passed:     2
        """,
        "Shop.CartTests.Adds",
    ),
    "exunit": (
        """
        Running ExUnit
          1) test adds (CartTest)
             test/cart_test.exs:12
             expected 4
        """,
        "test adds (CartTest)",
    ),
    "googletest": (
        """
        [ RUN      ] Cart.Adds
        cart_test.cc:12: Failure
        expected 4
        [  FAILED  ] Cart.Adds (0 ms)
        """,
        "Cart.Adds",
    ),
    "playwright": (
        """
        Running 1 test
          1) [chromium] › cart.spec.ts:12:5 › cart › adds ─────

            Error: expected 4

          1 failed
        """,
        "cart › adds",
    ),
    "jasmine": ("1) adds\n  Message:\n    expected 4\n2 specs, 1 failure\n", "adds"),
    "": ("cart\n  ✓ empties\n  ✗ adds (3 ms)\n    expected 4\n", "adds"),
    "tap": ("not ok 1 - adds\n# expected 4\nnot ok 2 - later # TODO\n", "adds"),
    "scalatest": ("[info] - adds *** FAILED ***\n[info]   expected 4\n", "adds"),
    "clojure": ("FAIL in (adds) (cart_test.clj:12)\nexpected 4\n", "adds"),
    "xctest": ("Cart.swift:12: error: CartTests.testAdds : expected 4\n", "CartTests.testAdds"),
    "prove": ("#   Failed test 'adds'\n# expected 4\n", "adds"),
    "testthat": ("── Failure (test-cart.R:12:3): adds ────\nexpected 4\n", "adds"),
}


@pytest.mark.parametrize("tool", WRITTEN_TESTS)
def test_other_runners(tool):
    text, test = WRITTEN_TESTS[tool]
    (failure,) = read(text).failures
    assert (failure.tool, failure.kind, failure.test) == (tool, "test", test)
    assert "expected 4" in failure.message


@pytest.mark.parametrize(
    ("tool", "kind", "text"),
    [
        ("javac", "build", "[ERROR] /srv/Cart.java:[3,9] cannot find symbol"),
        ("kotlinc", "build", "e: file:///srv/Cart.kt:3:9 Unresolved reference: total"),
        ("scalac", "build", "[error] /srv/Cart.scala:3:9: not found: value total"),
        ("msbuild", "build", "Cart.cs(3,9): error CS0103: No such name [Shop.csproj]"),
        ("go", "build", "# shop\n./cart.go:3:9: undefined: total"),
        ("ghc", "build", "src/Cart.hs:3:9: error:\n    Variable not in scope: total"),
        ("ld", "build", "cart.c:(.text+0x5): undefined reference to `total'"),
        ("cmake", "build", "CMake Error at CMakeLists.txt:3 (find_package):\n  No Zlib"),
        ("pyright", "type", "  /srv/cart.py:3:9 - error: Not a str (reportReturnType)"),
        ("golangci-lint", "lint", "cart.go:3:9: result is not checked (errcheck)"),
        ("rubocop", "lint", "cart.rb:3:9: C: [Correctable] Style/Not: Use ! instead."),
        ("shellcheck", "lint", "In a.sh line 3:\necho $a\n     ^-- SC2086 (info): Quote this."),
        ("checkstyle", "lint", "[ERROR] /srv/Cart.java:3:9: Too long. [LineLength]"),
        ("clippy", "lint", "error: no\n --> a.rs:3:9\n = note: `-D clippy::ptr-arg` implied"),
        ("isort", "format", "ERROR: cart.py Imports are incorrectly sorted and/or formatted."),
        ("pre-commit", "format", "Tidy up.......Failed\n- hook id: trailing-whitespace"),
        ("gradle", "format", "FAILURE: Build failed\n* What went wrong:\ntask ':spotlessCheck'"),
        ("maven", "dependency", "[ERROR] Failed to execute goal x: Could not resolve it"),
        ("pip", "dependency", "ERROR: No matching distribution found for cart==9"),
        ("uv", "dependency", "  × No solution found when resolving dependencies:"),
        ("npm", "dependency", "npm error code ERESOLVE\nnpm error unable to resolve"),
        ("pnpm", "dependency", " ERR_PNPM_OUTDATED_LOCKFILE  Cannot install"),
        ("cargo", "dependency", "error: failed to select a version for `cart`."),
        ("apt", "dependency", "E: Unable to locate package cart"),
        ("poetry", "dependency", "Because shop needs cart (9), version solving failed."),
        ("conda", "dependency", "PackagesNotFoundError: These are not available:"),
        ("yarn", "dependency", "error Your lockfile needs to be updated"),
        ("go", "dependency", "go: shop/cart@v9: unknown revision v9"),
        ("bundler", "dependency", "Could not find gem 'cart' in any source"),
        ("composer", "dependency", "Your requirements could not be resolved"),
        ("nuget", "dependency", "Shop.csproj : error NU1101: Unable to find package Cart"),
        ("mix", "build", "** (CompileError) lib/cart.ex:3: undefined function total/0"),
        ("latex", "build", "! LaTeX Error: File `cart.sty' not found."),
        ("configure", "build", "configure: error: no zlib"),
        ("ninja", "build", "FAILED: src/cart.o"),
        ("webpack", "build", "ERROR in ./src/cart.js\nModule not found"),
        ("stylelint", "lint", "cart.css\n  3:9  ✖  Empty block  block-no-empty"),
        ("biome", "lint", "cart.js:3:9 lint/style/useConst ━━━━━━\n  × Use const"),
        ("biome", "format", "cart.js format ━━━━━━"),
        ("markdownlint", "lint", "cart.md:3:9 MD009/no-trailing-spaces Trailing spaces"),
        ("codespell", "lint", "cart.md:3: carrt ==> cart"),
        ("gofmt", "format", "diff cart.go.orig cart.go"),
        ("clang-format", "format", "cart.c:3:9: error: code should be clang-formatted"),
        ("doctest", "test", 'File "cart.py", line 3, in cart.total\nFailed example:\n    total()'),
        ("karma", "test", "Chrome 120 (Linux) Cart adds FAILED\n\tno"),
        ("ava", "test", "  ✘ [fail]: cart adds"),
        ("bun", "test", "(fail) cart > adds [0.12ms]"),
        ("ginkgo", "test", "  [FAIL] Cart [It] adds"),
        ("cargo", "test", "        FAIL [   0.004s] shop cart::adds"),
        ("gradle", "test", "shop.cart.CartTest adds() FAILED"),
        ("ant", "test", "    [junit] Testcase: adds(shop.CartTest):\tFAILED"),
        ("testng", "test", "FAILED: adds\njava.lang.AssertionError"),
        ("ctest", "test", "1/2 Test #1: cart .......***Failed    0.01 sec"),
        ("sanitizer", "test", "==12==ERROR: AddressSanitizer: heap-use-after-free on address"),
        ("bazel", "test", "//shop:cart_test     FAILED in 0.3s"),
        ("pester", "test", "  [-] adds 12ms"),
    ],
)  # fmt: skip
def test_tools_known_by_one_line(tool, kind, text):
    triage = read(f"start\n{text}\n")
    assert (triage.failures[0].tool, triage.kind, triage.transient) == (tool, kind, False)


def test_a_name_from_the_log_cannot_add_to_the_command():
    assert read("FAILED t.py::test[$(id); x] - no\n").reproduce == "pytest 't.py::test[$(id); x]'"
    assert read("FAILED --rootdir=a.py::test - no\n").reproduce is None
