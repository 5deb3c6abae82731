"""One test and what it needs, in each language. `!` marks the failing line."""

import json
import textwrap

import pytest

from redproof.ecosystems.paring import Focus, carrier_of, pare


def pared(files, *names, **options):
    files = {path: textwrap.dedent(text) for path, text in files.items()}
    path = next(iter(files))
    lines = {n for n, line in enumerate(files[path].split("\n"), 1) if line.endswith(" !")}
    files[path] = files[path].replace(" !\n", "\n")
    focus = Focus(path, frozenset(lines), frozenset(names))
    found = pare(carrier_of(path), files, focus, **options)
    assert [text.count("\n") for text in found.values()] == [t.count("\n") for t in files.values()]
    return found


PYTHON = {
    "test_shop.py": """
        import shop.plugins as registered
        from shop import (
            price,
            tax,
        )
        from shop.new import Newer
        from shop import vat, fee as charge, rebate
        LIMIT = Newer("é")
        pytestmark = []

        class TestShop:
            def setup_method(self):
                self.fee = charge()

            @mark(LIMIT)
            def test_tax(self, newer):
                assert tax(1) + rebate()

            def test_bulk(self, cart):
                small = vat(1)
                assert small
                assert price(cart) == 20 !
        """,
    "conftest.py": """
        import pytest
        from shop import Cart, Newest

        @pytest.fixture
        def cart():
            return Cart()

        @pytest.fixture
        def newer():
            return Newest()
        """,
}
GO = {
    "a_test.go": """
        package shop
        import (
            "fmt"
            "testing"
            yaml "example.invalid/newer.v3"
        )
        var newer = Tax(1)
        func TestTax(t *testing.T) { fmt.Println(newer, yaml.X) }
        func TestBulk(t *testing.T) {
            small := Vat(1)
            if small != 2 {
                t.Fatal("fmt")
            }
            got, err := Price(cart{})
            if err != nil { t.Fatal(err) }
            if got != 20 {
                t.Fatal("bulk") !
            }
        }
        """,
    "b_test.go": """
        package shop
        import "testing"
        import "fmt"
        type cart struct{}
        func (c cart) String() string { return fmt.Sprint(1) }
        func TestNewest(t *testing.T) {}
        """,
}
RUST = {
    "shop.rs": """
        use shop::{price, tax, vat, Priced};
        use shop::newer::Newest;
        #[test]
        #[ignore]
        fn taxes() { assert!(tax(Newest)); }
        #[test]
        fn bulk() {
            let small = vat(1);
            assert!(small);
            assert_eq!(price(10).cents(), 20); !
        }
        """
}
JAVASCRIPT = {
    "shop.test.ts": """
        import { tax, price, vat } from "../src/shop";
        import newer from "../src/newer";
        const { Newest } = require("../src/newest");
        describe("shop", () => {
            beforeEach(() => reset());
            it("taxes", () => expect(tax(newer)).toBe(Newest));
            it("sells in bulk", () => {
                const small = vat(1);
                expect(small).toBe(2);
                expect(price(10)).toBe(20); !
            });
        });
        """
}
C = {
    "test_shop.c": """
        #include "shop.h"
        static int newer(void) { return tax(1); }
        static void test_newest(void) { assert(newer()); }
        static void bulk(void) {
            int small = vat(1);
            assert(small);
            assert(price(10) == 20); !
        }
        int main(void) { reset(); RUN_TEST(test_newest); bulk(); return 0; }
        """
}


@pytest.mark.parametrize(
    ("files", "stays"),
    [
        (PYTHON, ["registered", "pytestmark", "fee as charge", "Cart()"]),
        (GO, ['import "fmt"', "String()"]),
        (RUST, ["Priced"]),
        (JAVASCRIPT, ["reset()"]),
        (C, ["reset();", "bulk();", "return 0;"]),
    ],
    ids=["python", "go", "rust", "javascript", "c"],
)
def test_only_what_the_failing_test_needs_stays(files, stays):
    test, assertion = (
        "".join(pared(files, one_assertion=one).values()).lower() for one in (False, True)
    )
    assert not [word for word in ("tax", "newer", "newest", "rebate", "ignore") if word in test]
    assert all(text.lower() in assertion for text in (*stays, "price("))
    assert "vat(1)" in test
    assert "vat" not in assertion


def test_pared_python_still_compiles():
    for path, text in pared(PYTHON, one_assertion=True).items():
        compile(text, path, "exec")


def test_an_old_package_is_lent_only_the_scripts_that_the_command_reaches():
    today = {"ci": "nyc npm run unit", "unit": "mocha", "test": "new", "preci": "lint"}
    old, new = (json.dumps({"scripts": each}) for each in ({"test": "old"}, today))
    lend = carrier_of("a.test.js").lend_scripts
    lent = json.loads(lend(old, new, "npm run ci"))["scripts"]
    assert lent == {"test": "old", "ci": "nyc npm run unit", "unit": "mocha"}
    assert lend(old, new, "npm test") == old


def test_go_keeps_no_unused_import_or_variable():
    found = pared(GO, one_assertion=True)
    assert '"fmt"' not in found["a_test.go"]
    assert '"testing"' not in found["b_test.go"]
    assert "Price(cart{}); _ = err; _ = got" in found["a_test.go"]


def test_a_test_is_found_by_its_title_where_the_error_has_no_line():
    unmarked = {path: text.replace(" !", "") for path, text in JAVASCRIPT.items()}
    found = pared(unmarked, "shop", "taxes")["shop.test.ts"]
    assert "tax(newer)" in found
    assert "price" not in found


def test_rust_tests_inside_the_source_replace_the_old_ones():
    def lib(code, test):
        return f"fn f() {{ {code} }}\n\n#[cfg(test)]\nmod tests {{ {test} }}\n"

    graft = carrier_of("lib.rs").graft
    assert graft(lib("old", "fn a() {}"), lib("new", "fn b() {}")) == lib("old", "fn b() {}")
    assert graft(lib("old", ""), "fn f() {}\n") is None
