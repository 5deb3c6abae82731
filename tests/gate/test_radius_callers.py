"""Callers, in real repositories.

In each project the patch turns OLD into NEW, and the lines that must be reported say CALLER.
"""

# ruff: noqa: E501

import textwrap

import pytest

from redproof.chain.classify import assess_radius
from redproof.config import load_settings
from redproof.fence import Fence


def assess(repo, files):
    files = {path: textwrap.dedent(text).removeprefix("\n") for path, text in files.items()}
    repo.write(files)
    repo.git("add", "--all")
    repo.write({path: text.replace("OLD", "NEW") for path, text in files.items() if path != "a.py"})
    patch = repo.git("diff") + "\n"
    repo.write(files)
    expected = {
        f"{path}:{number}"
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if "CALLER" in line
    }
    return assess_radius(repo.root, patch, Fence(), load_settings(repo.root)), expected


PRICE = "def total():\n    return OLD\n\ndef other():\n    return 2\n"
CART = "class Cart:\n    def total(self):\n        return OLD\n    def empty(self):\n        return 1\n"
JS_PRICE = "export function total() { return OLD }\nexport function other() { return 2 }\n"
CJS_PRICE = (
    "function total() { return OLD }\nfunction other() {}\nmodule.exports = { total, other }\n"
)
GO_MOD = {"go.mod": "module example.com/shop\n"}
GO_PRICE = "package price\nfunc Total() int { return OLD }\nfunc Other() int { return 2 }\n"
CRATE = {"Cargo.toml": '[package]\nname = "my-shop"\n'}
RUST_PRICE = "pub fn total() -> i32 { OLD }\npub fn other() -> i32 { 2 }\n"
JAVA_PRICE = """
    package shop;
    public class Price {
        public static int total() { return OLD; }
        public static int other() { return 2; }
    }
"""

CALLED = {
    "python aliases": {
        "src/shop/__init__.py": "",
        "src/shop/price.py": PRICE,
        "src/shop/a.py": "from .price import total as t\nt()  # CALLER\n",
        "src/shop/b.py": "from . import price as p\ndef f():\n    p.total()  # CALLER\n    p.other()\n",
        "c.py": "import shop.price\nshop.price.total()  # CALLER\n",
        "d.py": "def f(total):\n    from shop.price import total\n    return total()  # CALLER\n",
        "e.py": "import shop.price as p\ngetattr(p, 'total')()  # CALLER\n",
        "f.py": "from shop.price import total\nx = f'{total()}'  # CALLER\n",
    },
    "python chains of re-exports": {
        "shop/price.py": PRICE,
        "shop/api.py": "from .price import total as amount\n",
        "shop/__init__.py": "from .api import *\n",
        "front.py": "from shop import amount as due\n",
        "a.py": "import front\nfront.due()  # CALLER\n",
        "b.py": "from shop import *\namount()  # CALLER\n",
    },
    "python private helper": {
        "price.py": "def _a():\n    return OLD\ndef _b():\n    return _a()\ndef total():\n    return _b()\ndef other(): ...\n",
        "a.py": "from price import total, other\ntotal()  # CALLER\nother()\n",
    },
    "python constant": {
        "price.py": "RATE = OLD\ndef total():\n    return RATE\ndef other(): ...\n",
        "a.py": "import price\nprice.RATE  # CALLER\nprice.total()  # CALLER\nprice.other()\n",
    },
    "python code that runs on import": {
        "price.py": "print(OLD)\n",
        "a.py": "import price  # CALLER\n",
    },
    "python package start-up": {
        "shop/__init__.py": "setup(OLD)\n",
        "shop/price.py": "x = 1\n",
        "a.py": "from shop.price import x  # CALLER\n",
    },
    "python method and subclass": {
        "cart.py": CART,
        "a.py": "from cart import Cart\nc = Cart()\nc.total()  # CALLER\nc.empty()\n",
        "b.py": "import cart\nclass Big(cart.Cart):  # CALLER\n    pass\n",
    },
    "python constructor": {
        "cart.py": "class Cart:\n    def __init__(self):\n        self._set()\n    def _set(self):\n        self.a = OLD\n",
        "a.py": "from cart import Cart\nCart()  # CALLER\n",
    },
    "python method that a base class calls": {
        "job.py": "from threading import Thread\nclass Job(Thread):\n    def run(self):\n        OLD\n",
        "a.py": "from job import Job\nJob().start()  # CALLER\n",
    },
    "python renamed function": {
        "price.py": "def OLD(): ...\ndef other(): ...\n",
        "a.py": "from price import (\n    OLD,  # CALLER\n)\n",
    },
    "python changed star import": {
        "price.py": "from OLD import *\ndef total(): OLD\n",
        "a.py": "import price  # CALLER\n",
    },
    "python changed import": {
        "price.py": "from math import OLD as f, floor\ndef total(): f()\ndef other(): floor()\n",
        "a.py": "import price\nprice.total()  # CALLER\nprice.other()\n",
    },
    "python definition under a condition": {
        "price.py": "try:\n    from fast import total\nexcept ImportError:\n    def total():\n        OLD\n",
        "a.py": "from price import total\ntotal()  # CALLER\n",
    },
    "python source named like a test": {
        "price.py": PRICE,
        "test_mode.py": "from price import total\ndef f(): total()  # CALLER\n",
        "a.py": "from test_mode import f\n",
    },
    "es modules": {
        "src/price.ts": JS_PRICE,
        "src/index.ts": "export * from './api.js'\nexport * as price from './price'\n",
        "src/api.ts": "export { total as amount } from './price'\n",
        "a.ts": "import { amount as due, price } from './src'\ndue() // CALLER\nprice.total() // CALLER\nprice.other()\n",
        "b.tsx": "import * as p from './src/price'\nconst x = <b>{p.total()}</b> // CALLER\n",
        "c.mjs": "const { total } = await import('./src/price.js');\n`${total()}` // CALLER\n",
    },
    "default export": {
        "price.js": "export default function () { return OLD }\n",
        "mid.js": "import p from './price'\nexport { p as amount }\n",
        "a.js": "import anything from './price.js'\nanything() // CALLER\n",
        "b.js": "import { amount } from './mid'\namount() // CALLER\n",
    },
    "commonjs": {
        "lib/price.js": CJS_PRICE,
        "lib/index.js": "module.exports = { ...require('./price'), price: require('./price') }\n",
        "lib/all.js": "module.exports = require('./price')\n",
        "a.js": "const { total: t, other } = require('./lib/price')\nt() // CALLER\nother()\n",
        "b.cjs": "require('./lib').price.total() // CALLER\nrequire('./lib').total() // CALLER\n",
        "c.js": "const all = require('./lib/all')\nall.total() // CALLER\nall.other()\n",
        "d.mjs": "import p from './lib/price.js'\np.total() // CALLER\n",
    },
    "commonjs with one export": {
        "price.js": "const helper = () => OLD\nconst total = () => helper()\nmodule.exports = total\n",
        "a.js": "const f = require('./price')\nf() // CALLER\n",
    },
    "commonjs exports that use each other": {
        "price.js": "exports.a = function () { OLD }\nexports.b = () => exports.a()\nexports.c = () => 1\n",
        "a.js": "const p = require('./price')\np.b() // CALLER\np.c()\n",
    },
    "tsconfig paths and workspaces": {
        "packages/core/package.json": '{"name": "@shop/core", "exports": {".": "./dist/main.js"}}',
        "packages/core/src/main.ts": "export * from './price'\n",
        "packages/core/src/price.ts": JS_PRICE,
        "tsconfig.json": '{// aliases\n"compilerOptions": {"paths": {"money": ["packages/core/src/price"],}}}',
        "app/a.ts": "import { total } from '@shop/core'\ntotal() // CALLER\n",
        "app/b.ts": "import { total } from 'money'\ntotal() // CALLER\n",
        "app/c.ts": "import { total } from '@/price'\ntotal() // CALLER\n",
    },
    "javascript method": {
        "cart.js": "export class Cart { total() { return this.#sum() }\n #sum() { return OLD }\n empty() {} }\n",
        "a.js": "import { Cart } from './cart'\nnew Cart().total() // CALLER\nnew Cart().empty()\n",
        "b.js": "import { Cart } from './cart'\nclass B extends Cart {} // CALLER\n",
    },
    "commonjs inside a callback": {
        "price.js": CJS_PRICE,
        "a.js": "app.get('/', () => {\n const { total } = require('./price')\n total() // CALLER\n})\n",
    },
    "python instance made by the module": {
        "cart.py": CART + "cart = Cart()\ndef make(): return Cart()\n",
        "a.py": "from cart import cart, make\ncart.total()  # CALLER\nmake().total()  # CALLER\n",
    },
    "java implementation of an interface": {
        "Flat.java": "class Flat implements Tax { public int rate() { return OLD; } }\n",
        "A.java": "class A { Tax t = new Flat(); } // CALLER\n",
    },
    "browser script": {"price.js": "function total() { OLD }\n", "a.js": "total() // CALLER\n"},
    "go": {
        **GO_MOD,
        "price/sum.go": "package price\nfunc sum() int { return OLD }\n",
        "price/price.go": GO_PRICE.replace("OLD", "sum()"),
        "a/a.go": 'package a\nimport p "example.com/shop/price"\nvar x = p.Total() // CALLER\nvar y = p.Other()\n',
        "b/b.go": 'package b\nimport . "example.com/shop/price"\nvar x = Total() // CALLER\n',
    },
    "go package named unlike its folder": {
        **GO_MOD,
        "go-price/price.go": GO_PRICE,
        "main.go": 'package main\nimport "example.com/shop/go-price"\nvar x = price.Total() // CALLER\n',
    },
    "go method behind an interface": {
        **GO_MOD,
        "cart/type.go": "package cart\ntype Cart struct{}\nfunc Make() *Cart { return nil }\n",
        "cart/show.go": "package cart\nfunc (c *Cart) String() string { return OLD }\n",
        "main.go": 'package main\nimport "example.com/shop/cart"\nfunc main() { print(cart.Make()) } // CALLER\n',
    },
    "rust": {
        **CRATE,
        "src/lib.rs": "mod a;\nmod b;\npub mod price;\npub use price::total as amount;\n",
        "src/price.rs": RUST_PRICE,
        "src/a.rs": "use crate::price::{self, total as t};\nfn f() { t(); } // CALLER\nfn g() { price::other(); }\n",
        "src/b/mod.rs": 'use super::*;\nfn f() { println!("{}", price::total()); } // CALLER\n',
        "src/bin/c.rs": "fn main() { my_shop::amount(); } // CALLER\n",
    },
    "rust methods": {
        **CRATE,
        "src/lib.rs": "mod cart;\nuse cart::Cart;\nfn f(cart: Cart) {\n cart.total(); // CALLER\n Cart::new(); // CALLER\n Vec::new();\n}\n",
        "src/cart.rs": "pub struct Cart;\nimpl Cart {\n pub fn new() { Cart.total() }\n pub fn total(&self) { OLD }\n}\n",
    },
    "rust trait for a type in another file": {
        **CRATE,
        "src/lib.rs": "mod cart;\nmod show;\nfn f() { cart::Cart.to_string(); } // CALLER\n",
        "src/cart.rs": "pub struct Cart;\n",
        "src/show.rs": "use crate::cart::Cart;\nimpl Display for Cart { fn fmt(&self) { OLD } }\n",
    },
    "rust globs that import one another": {
        **CRATE,
        "src/lib.rs": "mod price;\npub use price::*;\n"
        + "".join(f"mod m{n};\npub use m{n}::*;\n" for n in range(12)),
        "src/price.rs": RUST_PRICE,
        **{
            f"src/m{n}.rs": "use super::*;\nuse std::io::*;\nfn f() { total() } // CALLER\n"
            for n in range(12)
        },
    },
    "rust function named like its module": {
        **CRATE,
        "src/lib.rs": "pub use total::*;\nmod total;\nmod a;\n",
        "src/total.rs": RUST_PRICE,
        "src/a.rs": "fn f() { crate::total(); } // CALLER\n",
    },
    "rust macro": {
        **CRATE,
        "src/lib.rs": "#[macro_use]\nmod m;\nfn f() { twice!(); } // CALLER\n",
        "src/m.rs": "macro_rules! twice { () => { OLD } }\n",
    },
    "java": {
        "src/main/java/shop/Price.java": JAVA_PRICE,
        "src/main/java/shop/A.java": "package shop;\nclass A { int a = Price.total(); // CALLER\n int b = Price.other(); }\n",
        "src/main/java/x/B.java": "package x;\nimport static shop.Price.total;\nclass B { int a = total(); } // CALLER\n",
        "src/main/java/x/C.java": "package x;\nimport static shop.Price.*;\nclass C { int a = total(); } // CALLER\n",
        "src/main/java/x/D.java": "package x;\nimport shop.*;\nclass D { F a = Price::total; } // CALLER\n",
        "src/main/java/x/E.java": "package x;\nclass E { int a = shop.Price.total(); } // CALLER\n",
    },
    "java method through a private one": {
        "Cart.java": "class Cart { int total() { return sum(); }\n private int sum() { return OLD; }\n void empty() {} }\n",
        "A.java": "class A { void f(Cart c) {\n c.total(); // CALLER\n c.empty(); } }\n",
    },
}

UNCALLED = {
    "python look-alikes": {
        "shop/price.py": PRICE,
        "other/price.py": "def total(): ...\n",
        "a.py": "from other.price import total\ntotal()\n",
        "b.py": "from shop.price import other\n# total()\nprint('call shop.price.total()', other())\n",
        "c.py": "from shop import price\ndef total(): ...\ntotal()\nprice.other(total=1)\n",
        "d.py": "def f(o, n):\n    return getattr(o, n)\n",
        "e.py": "from importlib import import_module\nimport_module(f'plugins.{n}')\n",
        "tests/test_price.py": "from shop.price import total\ntotal()\n",
    },
    "python local with the helper's name": {
        "price.py": "def total():\n    OLD\ndef other(xs):\n    total = sum(xs)\n    return total\n",
        "a.py": "from price import other\nother([])\n",
    },
    "python import that only the changed function uses": {
        "price.py": "import os.OLD\ndef total(): os.OLD\ndef other(): ...\n",
        "a.py": "from price import other\nother()\n",
    },
    "a package's entry point": {
        "package.json": '{"main": "price.js", "files": ["price.js"]}',
        "price.js": CJS_PRICE,
    },
    "python script": {
        "price.py": PRICE + "if __name__ == '__main__':\n    total()\n",
        "a.py": "from price import other\n",
    },
    "python re-export that nobody uses": {
        "shop/price.py": PRICE,
        "shop/__init__.py": "from .price import total, other\n__all__ = ['total']\n",
        "a.py": "import shop\nshop.other()\n",
    },
    "python method of another class": {
        "cart.py": CART,
        "basket.py": "class Basket:\n    def total(self): ...\n",
        "a.py": "from basket import Basket\nBasket().total()\n",
    },
    "python comment": {
        "price.py": "def f():\n    pass  # OLD\n",
        "a.py": "import price\nprice.f()\n",
    },
    "grouped files": {
        "redproof.toml": '[gate.modules]\nshop = ["shop/"]\n',
        "shop/price.py": PRICE,
        "shop/a.py": "from .price import total\ndef f(): total()\n",
    },
    "code and its test": {
        "price.py": PRICE,
        "test_price.py": "from price import *\nassert total() == OLD\n",
    },
    "javascript look-alikes": {
        "price.js": JS_PRICE,
        "b/price.js": "export const total = 1\n",
        "b/a.js": "import { total } from './price'\nimport { other } from '../price'\ntotal + other('total()') // total\n",
        "c.js": "import { total } from 'price'\ntotal(xs[i])\n",
        "price.test.js": "import { total } from './price'\ntotal()\n",
    },
    "commonjs look-alikes": {
        "price.js": CJS_PRICE,
        "a.js": "const p = require('./price')\np.other()\n",
    },
    "go within the package": {
        **GO_MOD,
        "price/price.go": GO_PRICE,
        "price/more.go": "package price\nfunc More() int { return Total() }\n",
        "b/price/price.go": "package price\nfunc Total() {}\n",
        "main.go": 'package main\nimport "example.com/shop/b/price"\nfunc main() { price.Total() }\n',
    },
    "rust look-alikes": {
        **CRATE,
        "src/lib.rs": "mod price;\nmod tax;\nfn f() { tax::total(); price::other(); }\n",
        "src/tax.rs": "pub fn total() {}\n#[cfg(test)]\nmod tests { fn t() { crate::price::total(); } }\n",
        "src/price.rs": RUST_PRICE
        + "#[cfg(test)]\nmod tests { use super::*;\n#[test]\nfn t() { total(); } }\n",
    },
    "rust method with inline tests": {
        **CRATE,
        "src/lib.rs": "mod cart;\n",
        "src/cart.rs": "pub struct Cart;\nimpl Cart { fn sum(&self) { OLD } }\n#[cfg(test)]\nmod tests { use super::Cart; }\n",
    },
    "java look-alikes": {
        "shop/Price.java": JAVA_PRICE,
        "tax/Price.java": "package tax;\nclass Price { static int total() { return 1; } }\n",
        "tax/A.java": "package tax;\nclass A { int a = Price.total() + shop.Price.other(); }\n",
        "shop/PriceTest.java": "package shop;\nclass PriceTest { int a = Price.total(); }\n",
    },
}

DOUBTFUL = {
    "computed attribute": {
        "price.py": PRICE,
        "a.py": "import price\ngetattr(price, n)()  # DOUBT\n",
    },
    "computed attribute of the package": {
        "shop/price.py": PRICE,
        "shop/__init__.py": "from .price import *\n",
        "a.py": "import shop\ngetattr(shop, n)()  # DOUBT\n",
    },
    "computed module": {
        "price.py": PRICE,
        "a.py": "import importlib\nimportlib.import_module(n)  # DOUBT\n",
    },
    "module by name": {"price.py": PRICE, "a.py": "m = __import__('price')  # DOUBT\n"},
    "own globals": {"price.py": PRICE + "def run(n): globals()[n]()  # DOUBT\n"},
    "computed method": {
        "cart.py": CART,
        "a.py": "from cart import Cart\ngetattr(Cart(), n)()  # DOUBT\n",
    },
    "duck typing": {"cart.py": CART, "a.py": "def pay(cart):\n    cart.total()  # DOUBT\n"},
    "dotted path": {"shop/price.py": PRICE, "a.py": "HOOK = 'shop.price.total'  # DOUBT\n"},
    "entry point": {
        "shop/price.py": PRICE,
        "pyproject.toml": '[project.scripts]\nx = "shop.price:total" # DOUBT\n',
    },
    "run by a workflow": {
        "tools/price.py": PRICE,
        ".github/workflows/a.yml": "run: python tools/price.py # DOUBT\n",
    },
    "class named in settings": {
        "shop/Price.java": JAVA_PRICE,
        "beans.xml": '<bean class="shop.Price"/> DOUBT\n',
    },
    "javascript computed method": {
        "cart.js": "export class Cart { total() { return OLD } }\n",
        "a.js": "import { Cart } from './cart'\nconst f = new Cart()[n] // DOUBT\nf()\n",
    },
    "go interface in a package that does not import it": {
        **GO_MOD,
        "cart/cart.go": "package cart\ntype Cart struct{}\nfunc (Cart) Total() int { return OLD }\n",
        "pay/pay.go": "package pay\nfunc Pay(c interface{ Total() int }) { c.Total() } // DOUBT\n",
    },
    "template": {"cart.py": CART, "page.html": "{{ cart.total() }} DOUBT\n"},
    "registered": {"price.py": PRICE + "app.route('/', total)  # DOUBT\n"},
    "unparsed neighbour": {"price.py": PRICE, "a.py": "frm price imprt total (  # DOUBT\n"},
    "javascript computed member": {
        "price.js": JS_PRICE,
        "a.js": "import * as p from './price'\np[n]() // DOUBT\n",
    },
    "javascript computed require": {"price.js": CJS_PRICE, "a.js": "require(`./${n}`) // DOUBT\n"},
    "vue": {"price.js": JS_PRICE, "A.vue": "import { total } from './price' // DOUBT\n"},
    "java reflection": {
        "shop/Price.java": JAVA_PRICE,
        "A.java": "class A { Object c = Class.forName(n); } // DOUBT\n",
    },
}


@pytest.mark.parametrize("name", CALLED)
def test_finds_exactly_the_callers(repo, name):
    radius, expected = assess(repo, CALLED[name])
    assert set(radius.callers) == expected
    assert radius.level == "high"


@pytest.mark.parametrize("name", UNCALLED)
def test_is_low_without_a_caller(repo, name):
    radius, _ = assess(repo, UNCALLED[name])
    assert (radius.reasons, radius.level) == ((), "low")


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_might_reach_the_code_is_high_and_named(repo, name):
    radius, _ = assess(repo, DOUBTFUL[name])
    [place] = [
        f"{path}:{number}"
        for path, text in DOUBTFUL[name].items()
        for number, line in enumerate(text.splitlines(), 1)
        if "DOUBT" in line
    ]
    assert (radius.level, radius.callers) == ("high", ())
    assert place in radius.what_could_trigger


def test_tests_are_listed(repo):
    radius, _ = assess(repo, UNCALLED["python look-alikes"])
    assert radius.tests == ("tests/test_price.py:2",)
    assert "shop/price.py (total)" in radius.what_changes
