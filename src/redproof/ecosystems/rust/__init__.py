"""Rust."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".rs",),
    manifests=(r"Cargo\.toml",),
    locks=(r"Cargo\.lock",),
    test_files=(r"tests\.rs", r".*_test\.rs"),
    logs="logs:READERS",
    runners=("runners.cargo",),
    toolchain="packages:Cargo",
)
