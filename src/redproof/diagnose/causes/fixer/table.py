"""Every fixer that we know: how its check is spelt, and what turns the check into the fix."""

import re
from dataclasses import dataclass

from redproof.model.triage import Failure

FORMAT = "format"


@dataclass(frozen=True)
class Fixer:
    tool: str  # as triage names it
    call: str  # the words that start the check
    fix: str  # the options that make it write safe fixes
    drop: str = ""  # a pattern for the options that stop it writing, or allow unsafe fixes
    formats: bool = True  # False: it has rules
    one_rule: str = ""  # an option that keeps the fix to one rule
    writes_as: str = ""  # the words that start the fix, if they differ

    @property
    def check(self) -> str:
        """Its name in a cause's key, however it was launched."""
        return f"{self.tool} {'format' if self.formats else 'lint'}"

    def mends(self, failure: Failure) -> bool:
        return failure.tool == self.tool and self.formats == (failure.rule == FORMAT)

    def drops(self, option: str) -> bool:
        return bool(self.drop and re.fullmatch(self.drop, option))


_RUFF_LINT = r"--(diff|fix|no-fix|fix-only|unsafe-fixes|no-unsafe-fixes)"
_BIOME = r"--(write|fix|unsafe)"

FIXERS = (
    Fixer("ruff", "ruff check", "--fix --no-unsafe-fixes", _RUFF_LINT, False, "--fixable"),
    Fixer("ruff", "ruff format", "", r"--check|--diff"),
    Fixer("black", "black", "", r"--check|--diff"),
    Fixer("isort", "isort", "", r"-c|--check(-only)?|--df|--diff"),
    Fixer("prettier", "prettier", "--write", r"-[clw]|--check|--list-different|--write"),
    Fixer("eslint", "eslint", "--fix", r"--fix(-dry-run)?", False),
    Fixer("stylelint", "stylelint", "--fix", r"--fix", False),
    Fixer("biome", "biome lint", "--write", _BIOME, False),
    Fixer("biome", "biome check", "--write", _BIOME, False, writes_as="biome lint"),
    Fixer("biome", "biome ci", "--write", _BIOME, False, writes_as="biome lint"),
    Fixer("biome", "biome format", "--write", _BIOME),
    Fixer("biome", "biome check", "--write", _BIOME, writes_as="biome format"),
    Fixer("biome", "biome ci", "--write", _BIOME, writes_as="biome format"),
    Fixer("gofmt", "gofmt", "-w", r"-[dlw]"),
    Fixer("rustfmt", "cargo fmt", "", r"--check"),
    Fixer("rustfmt", "rustfmt", "", r"--check"),
    Fixer("clang-format", "clang-format", "-i", r"-n|--dry-run|--?Werror"),
)
