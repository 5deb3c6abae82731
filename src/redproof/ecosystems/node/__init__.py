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
    environments=("node_modules", r"\.pnp\..*"),
    outputs=(
        *("dist", "build", "lib", "out", "coverage", r".*\.tsbuildinfo", r"\.eslintcache"),
        r"\.(next|nuxt|output|svelte-kit|turbo|nx|parcel-cache|angular|nyc_output)",
    ),
    variables=(
        "NODE_ENV",
        "NODE_OPTIONS",
        "NODE_PATH",
        "NVM_*",
        "PNPM_HOME",
        "VOLTA_HOME",
        "COREPACK_HOME",
    ),
    registry_variables=("npm_config_registry",),
    home_folders=(".nvm", ".volta", ".local/share/pnpm"),
    interpreters=("node",),
    global_installs=(r"(npm|pnpm) (i|install|add)\b[^;&|\n]* (-g|--global)",),
    installs=("(npm|pnpm|yarn|bun) (ci|i|install|clean-install)", r"yarn( --\S+)*$"),
    tool_installs=(
        "corepack (enable|prepare|install)|(nvm|volta|fnm) (install|use)|yarn global",
        "(npm|pnpm|yarn) (config set|link)|playwright install(-deps)?",
    ),
    publishes=("(npm|pnpm|yarn( npm)?|lerna|changeset) publish", "semantic-release"),
    not_found=(r"\bspawn(?:Sync)? NAME ENOENT",),
    logs="logs:READERS",
    reports=("logs.reports:read_jest", "logs.reports:read_mocha"),
    checks=(
        r"jest|vitest|mocha|tape?|eslint|xo|standard|tsd|tsc .*--noEmit|prettier .*--check",
        "(npm run|pnpm run|pnpm|yarn run|yarn) (lint|typecheck)",
    ),
    builders=("tsc|tsup|babel|rollup|esbuild|webpack|rimraf|vite build",),
    runners=(
        "runners.jest",
        "runners.vitest",
        "runners.mocha",
        "runners.builtin",
        "runners.tape",
        "runners.tap",
    ),
    wrapper="wrappers:WRAPPER",
    carrier="carrying:CARRIER",
    formats="formats:FORMATS",
    packages="packages.index:NodePackages",
    tool="tool:TOOL",
    toolchain="packages.installs:Node",
)
