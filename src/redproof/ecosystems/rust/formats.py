"""Crates, in Cargo.lock and in compilers' errors and panics."""

import re
import tomllib

from redproof.ecosystems.packages import Formats, Pairs

PREFIX = "cargo:"
_FROM_A_REGISTRY = ("registry+", "sparse+")


class Cargo(Formats):
    prefix = PREFIX
    builds_from_its_lock = True
    has_copies = True
    frame = re.compile(r"/registry/src/[^/\s]+/([\w-]+?)-\d+\.\d+\.\d+")
    imported = re.compile(r"^\s*(?:pub )?use (\w+)")
    sources = re.compile(r"\.rs$")

    def locked(self, text: str) -> Pairs:
        if re.search(r'^source = "(registry|sparse)\+', text, re.MULTILINE):
            for package in tomllib.loads(text)["package"]:
                if package.get("source", "").startswith(_FROM_A_REGISTRY):
                    yield package["name"], package["version"]


FORMATS = Cargo()
