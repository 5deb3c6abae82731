"""Rust."""

from redproof.ecosystems.base import Build, Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".rs",),
    manifests=(r"Cargo\.toml",),
    locks=(r"Cargo\.lock",),
    test_files=(r"tests\.rs", r".*_test\.rs"),
    generated=(r"Cargo\.lock",),
    outputs=("target",),
    variables=("CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "RUST_BACKTRACE"),
    root_variables=("RUSTUP_HOME",),
    home_folders=(".rustup", ".cargo/bin", ".cargo/registry", ".cargo/git"),
    installs=("cargo fetch",),
    tool_installs=("cargo b?install", "rustup (?!run|show)[a-z]+"),
    publishes=("cargo publish",),
    not_found=("linker `NAME` not found",),
    starts=(r'Command::new\("NAME"\)',),
    logs="logs:READERS",
    checks=("cargo clippy", "cargo fmt .*--check"),
    builders=("cargo build",),
    builds=(
        Build(
            file=r"Cargo\.toml",
            folders=("target",),
            results=("nextest", "tmp/*"),
            programs=("*/*", "*/examples/*"),
            serves_any_command=True,
        ),
    ),
    runners=("runners.cargo", "runners.nextest"),
    carrier="carrying:CARRIER",
    formats="formats:FORMATS",
    packages="crates:Crates",
    tool="tool:TOOL",
    toolchain="packages:Cargo",
)
