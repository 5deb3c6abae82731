"""Python."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".py",),
    manifests=(
        r"pyproject\.toml",
        r"setup\.(py|cfg)",
        "Pipfile",
        r"[^/]*(requirements|constraints)[^/]*(/[^/]+)?\.in",
    ),
    locks=(
        r"(uv|poetry|pdm|Pipfile)\.lock",
        r"pylock[\w.]*\.toml",
        r"[^/]*(requirements|constraints)[\w./-]*\.(txt|lock)",
    ),
    test_files=(r"conftest\.py", r"tests\.py", r"test_.*\.py", r".*_test\.py", r".*\.ambr"),
    litter=("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "*.egg-info"),
    launchers=(
        r"python[\d.]*",
        r"pypy[\d.]*",
        "uvx?",
        "poetry",
        "pdm",
        "pipenv",
        "hatch",
        "pixi",
        "rye",
        "conda",
        "coverage",
    ),
    logs="logs:READERS",
    runners=("runners.pytest", "runners.unittest"),
    toolchain="packages.environments:Python",
)
