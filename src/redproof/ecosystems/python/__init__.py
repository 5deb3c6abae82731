"""Python."""

from redproof.ecosystems.base import Build, Ecosystem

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
    environments=(r"\.tox", r"\.nox", r"\.pixi", "__pypackages__"),
    environment_marks=("pyvenv.cfg", "conda-meta"),
    generated=(r"_*version_*\.pyi?", r"[^/]*\.(so|pyd|dylib|egg-info)", r"\.python-version"),
    outputs=(
        "build",
        "dist",
        r"\.eggs",
        "htmlcov",
        r"\.coverage(\..*)?",
        r"\.hypothesis",
        r".*\.pyc",
    ),
    variables=(
        *("PYTHON*", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD"),
        *("PYENV_*", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON*", "UV_NO_SYNC", "UV_OFFLINE"),
        "DJANGO_SETTINGS_MODULE",
    ),
    root_variables=("VIRTUAL_ENV", "CONDA_PREFIX"),
    registry_variables=("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"),
    home_folders=(
        *(".pyenv", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/virtualenvs"),
        *(".local/share/uv/python", ".local/share/uv/tools", ".cache/pypoetry/virtualenvs"),
    ),
    interpreters=("python", "python3"),
    global_installs=(
        r"uv pip (install|sync|uninstall)\b[^;&|\n]*--system",
        r"(conda|mamba|micromamba) (install|update|remove)",
    ),
    installs=(
        r"(python[\d.]* (-I )?-I?m )?(pip[\d.]* (install|uninstall)|ensurepip|venv|virtualenv)",
        "uv (sync|venv|pip (install|sync|uninstall))",
        "(poetry|pdm|pipenv) (install|sync)",
    ),
    tool_installs=(
        "pipx (install|inject|ensurepath)|uv (tool|python) install|pyenv (install|global)",
        "(poetry|pdm|pip) config|poetry self|(conda|mamba|micromamba) (create|env|config|init)",
    ),
    system_switches=("--system", "UV_SYSTEM_PYTHON", "--user"),
    publishes=("twine upload", "(uv|poetry|pdm|hatch|flit) publish", "mkdocs gh-deploy"),
    not_found=(r"\[Errno 2\] No such file or directory: 'NAME'(?=[\s\S]*_execute_child)",),
    starts=(r"""\b(?:which|subprocess\.\w+|Popen)\(\s*[\[(]?\s*["']NAME["']""",),
    logs="logs:READERS",
    checks=(
        "pytest|unittest|ruff check|flake8|pylint|mypy|pyright",
        r"(ruff format|black|isort) .*--check(-only)?",
    ),
    builds=(
        Build(
            file=r"tox\.(ini|toml)|pyproject\.toml|setup\.cfg",
            folders=(".tox",),
            serves_any_command=True,
        ),
        Build(file=r"noxfile\.py", folders=(".nox",), serves_any_command=True),
    ),
    runners=("runners.pytest", "runners.unittest"),
    wrapper="wrappers:WRAPPER",
    carrier="carrying:CARRIER",
    formats="formats:FORMATS",
    packages="packages.index:PythonPackages",
    tool="tool:TOOL",
    toolchain="packages.environments:Python",
)
