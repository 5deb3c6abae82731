"""JavaScript and TypeScript."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    manifests=(r"package\.json", r"pnpm-workspace\.yaml"),
    locks=(
        r"(package-lock|npm-shrinkwrap)\.json",
        r"pnpm-lock\.yaml",
        r"yarn\.lock",
        r"bun\.lockb?",
    ),
    test_files=(
        r".*(_test|\.(test|spec|cy|test-d|e2e-spec))\.[cm]?[jt]sx?",
        r"test\.[cm]?[jt]s",
        r".*\.snap",
    ),
    litter=("node_modules",),
    launchers=("node", "npx", "npm", "pnpm", "yarn", "bunx", "cross-env", "c8", "nyc"),
    logs="logs:READERS",
    runners=("runners.jest", "runners.vitest", "runners.mocha", "runners.builtin"),
    toolchain="packages.installs:Node",
)
