"""The Rust toolchain."""

from datetime import date

from redproof.ecosystems.tools import NUMBERS, Cadence, Sign, Tool, is_at_least

_PIN = rf"""^(?:channel\s*=\s*["'])?({NUMBERS})"""

TOOL = Tool(
    name="rust",
    title="Rust",
    cadence=Cadence((1, 0), date(2015, 5, 14), 42),
    install="rustup toolchain install {series}",
    programs=("rustc", "cargo", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver"),
    answer=rf"rustc ({NUMBERS})(?: .*)?\s*",
    homes=(("RUSTUP_HOME", "~/.rustup", "toolchains/*/bin"),),
    variables={"RUSTC": None, "RUSTDOC": None},
    pins={"rust-toolchain.toml": _PIN, "rust-toolchain": _PIN},
    ranges={"Cargo.toml": rf"""^rust-version\s*=\s*["']({NUMBERS})"""},
    allows=is_at_least,
    action=r"(?:rust-toolchain|actions-rs/toolchain)\b",
    input="toolchain",
    logged=(rf"rustc ({NUMBERS}) \(",),
    signs=(
        Sign(rf"requires rustc ({NUMBERS})"),
        Sign(r"feature `edition2024` is required", since=(1, 85)),
        Sign(r"lock file version `?4", since=(1, 78)),
        Sign(r"use of unstable library feature"),
    ),
)
