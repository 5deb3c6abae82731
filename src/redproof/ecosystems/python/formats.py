"""Python's packages in lock files, listings, logs and errors."""

import json
import re
import tomllib

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from redproof.ecosystems.packages import VERSION, Constraint, Files, Formats, Pairs, Requirement
from redproof.ecosystems.python import requirements

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]{0,200})"
_VERSION = rf"(?P<version>(?!v){VERSION})"
_TOML_LOCK = re.compile(r"^\[\[packages?\]\]", re.MULTILINE)  # uv, Poetry, PDM, pylock.toml
_OWN_NAME = re.compile(r"""(?:^\s*|setup\(\s*)name\s*=\s*["']?([\w.-]+)""", re.MULTILINE)
# Well-known modules whose package is called nothing like them.
_PROVIDERS = {
    "pkg_resources": "setuptools",
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "sklearn": "scikit-learn",
    "attr": "attrs",
}


class Python(Formats):
    pin_sign = exactly = "=="
    installers = frozenset({"pip", "setuptools", "wheel", "uv", "distribute"})
    listed = (re.compile(rf"{_NAME}(?:\[[\w, .-]*\])? *===? *{_VERSION}(?:$|\s*[;\\#]|\s+--)"),)
    installed = (
        re.compile(rf"Successfully installed (?P<each>{_NAME}-(?P<version>\d[\w.!+]*))"),
        re.compile(rf"[+~] {_NAME}=={_VERSION}$"),  # uv
        re.compile(rf"[-•] (?:Installing|Updating|Downgrading) {_NAME} \((?:\S+ -> )?{_VERSION}\)"),
        re.compile(rf"Requirement already satisfied: {_NAME}.* \({_VERSION}\)$"),
    )
    tables = ((re.compile(r"Package\s+Version\b"), re.compile(rf"{_NAME}\s+{_VERSION}$")),)
    # pytest's summary of warnings names files too, alone on a line or indented.
    frame = re.compile(
        r"^(?!\S*:\d+$)(?:\s*File\b|\S).{0,300}?(?:site|dist)-packages/(\w+)", re.MULTILINE
    )
    absent = re.compile(
        r"No module named '?(\w+)(?![\w.])|No module named '(\w+)\.|unrecognized arguments: --(\w+)"
        r"|fixture '(\w+)' not found|Unknown config option: (\w+)"
        r"|No package metadata was found for ([\w.-]+)|Unknown pytest\.mark\.(\w+)"
        r"|(async) def functions are not natively supported|'(\w+)' not found in `markers`"
    )
    imported = re.compile(r"^\s*(?:import|from) (\w+)")
    sources = re.compile(r"\.py$")
    innermost_frame_first = False
    runners = re.compile("pytest|pluggy")

    def full_name(self, name: str) -> str:
        return canonicalize_name(name)

    def locked(self, text: str) -> Pairs:
        if _TOML_LOCK.search(text):
            if not re.search(r"^(source = \{|\[metadata\]|\[\[packages\]\])", text, re.MULTILINE):
                return  # Cargo's has the same tables
            lock = tomllib.loads(text)
            for package in lock.get("package") or lock["packages"]:
                source = package.get("source", {})
                if not {"editable", "virtual", "directory", "git"} & {*source, source.get("type")}:
                    yield package["name"], package.get("version")
        elif text.lstrip().startswith("["):  # `pip list --format json`
            for package in json.loads(text):
                if not package.keys() & {"dependencies", "devDependencies", "path"}:
                    yield package["name"], package["version"]
        elif text.lstrip().startswith("{") and '"_meta"' in text:  # Pipfile.lock
            lock = json.loads(text)
            for name, package in {**lock.get("develop", {}), **lock["default"]}.items():
                yield name, package.get("version", "").removeprefix("==")

    def declared(self, files: Files) -> list[Requirement]:
        return requirements.declared(files)

    def own(self, files: Files) -> set[str]:
        manifests = (text for path, text in files.items() if requirements.MANIFEST.search(path))
        return {canonicalize_name(name) for text in manifests for name in _OWN_NAME.findall(text)}

    def allows(self, versions: str, version: str) -> bool:
        try:
            return SpecifierSet(versions).contains(version, prereleases=True)
        except (InvalidSpecifier, InvalidVersion):
            return True

    def may_provide(self, name: str, module: str) -> bool:
        plugin = name.removeprefix("pytest-")
        if plugin != name and (module.startswith(plugin) or plugin.startswith(module)):
            return True  # as pytest-mock has the fixture `mocker`
        return name == _PROVIDERS.get(module) or _stem(name) == _stem(module)

    def spell(self, constraint: Constraint) -> str:
        return constraint.name + requirements.specifier(constraint)

    def constrained(self, files: Files, constraint: Constraint) -> Files:
        return requirements.constrained(files, constraint, self.allows)


def _stem(name: str) -> str:
    """What a package has in common with its module: PyYAML with yaml."""
    plain = re.sub(r"^(python-|py(?!test))|-(python|py|binary)$", "", canonicalize_name(name))
    return plain.replace("-", "")


FORMATS = Python()
