"""Build the data of `fix_classes.py` from published packages. Nothing of it is committed.

A positive is one automatic fix of ruff or ESLint on a package's older release, and its
class is the rule. A negative is one hunk between that release and a later one, unless the linter
offered a fix on those very lines: there the authors may well have made the same fix.
"""

import difflib
import json
import random
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Name, older release, later release.
PACKAGES = {
    ("tuning", "python"): """requests 2.20.0 2.25.1, click 6.7 7.1.2, jinja2 2.10 2.11.3,
        werkzeug 0.14.1 0.16.1, paramiko 2.4.2 2.7.2, urllib3 1.24.1 1.26.5, pyparsing 2.2.0 2.4.7,
        rich 9.0.0 10.0.0, bottle 0.12.16 0.12.25, python-dateutil 2.6.1 2.8.1, httpx 0.16.1 0.18.2,
        pytest 5.0.0 5.4.3, redis 3.0.1 3.5.3, tqdm 4.30.0 4.60.0, kombu 4.2.0 4.6.11,
        docker 3.5.0 4.4.4, markdown 3.0.1 3.3.4, gunicorn 19.9.0 20.1.0, astroid 2.2.5 2.4.2,
        boltons 19.0.0 20.2.1""",
    ("tuning", "javascript"): """express 4.16.0 4.18.2, commander 2.15.0 5.1.0, ws 5.2.0 7.4.0,
        qs 6.5.1 6.10.1, request 2.81.0 2.88.2, axios 0.18.0 0.21.1, js-yaml 3.10.0 3.14.1,
        yargs 11.0.0 15.0.1, mocha 5.0.0 7.2.0, winston 3.0.0 3.3.3, nodemailer 4.6.0 6.4.0,
        koa 2.3.0 2.13.0, marked 0.4.0 0.7.0, fastify 2.0.0 2.15.0, pino 5.0.0 6.0.0,
        tar 4.4.0 6.0.0""",
    ("held-out", "python"): """flask 1.0.2 1.1.2, celery 4.2.0 4.4.7, scrapy 1.5.1 1.8.0,
        sphinx 1.8.0 2.4.4, pylint 2.2.2 2.4.4, jedi 0.13.2 0.15.2, cherrypy 18.0.1 18.6.0,
        marshmallow 2.16.0 2.21.0, pexpect 4.6.0 4.8.0, waitress 1.1.0 1.4.4, tox 3.5.3 3.14.6,
        pika 0.12.0 0.13.1""",
    ("held-out", "javascript"): """mongoose 5.0.0 5.4.0, sequelize 4.38.0 5.8.0, pg 7.4.0 7.18.0,
        mysql 2.15.0 2.18.1, karma 2.0.0 4.0.0, restify 7.0.0 8.5.0, ejs 2.5.7 3.1.5,
        nodemon 1.17.0 2.0.0, needle 2.0.0 2.6.0, mqtt 2.15.0 4.0.0""",
}
SUFFIXES = {"python": ".py", "javascript": ".js"}
RUFF = "ruff==0.17.8"
RUFF_RULES = "B,C4,E7,F,FURB,PERF,PIE,PL,RET,RSE,RUF,SIM,TRY,UP"
# These change comments or the order of a list, or do not lint at all without a project's settings.
RUFF_IGNORED = "RUF100,UP009,PLR2044,RUF022,RUF023"
ESLINT = ["eslint@9.39.5", "eslint-plugin-unicorn@56.0.1"]
ESLINT_CORE = """eqeqeq no-var prefer-const prefer-template object-shorthand prefer-arrow-callback
    no-else-return no-extra-boolean-cast no-implicit-coercion no-lonely-if no-unneeded-ternary yoda
    operator-assignment dot-notation no-useless-return no-undef-init prefer-object-spread
    prefer-object-has-own prefer-exponentiation-operator prefer-destructuring radix
    logical-assignment-operators no-prototype-builtins"""
ESLINT_CONFIG = """const unicorn = require("eslint-plugin-unicorn");
const rules = {...unicorn.configs["flat/recommended"].rules};
for (const renames of ["prevent-abbreviations", "catch-error-name", "expiring-todo-comments"])
  delete rules["unicorn/" + renames];
for (const name of %s) rules[name] = "error";
module.exports = [{plugins: {unicorn}, rules, languageOptions: {sourceType: "commonjs"},
  linterOptions: {noInlineConfig: true}}];"""
SKIPPED_FOLDERS = {"dist", "test", "tests", "node_modules", "packages", "benches", "examples"}
MAX_FILE_BYTES = 300_000
PER_RULE, NEGATIVES = 3, 60  # from each package

Splice = tuple[int, int, str]  # start and end in characters, and the new text
Fix = tuple[Path, str, list[Splice]]  # file, rule


def build(folder: Path) -> list[dict]:
    """Records of language, split, project, rule (None: a negative), file and splices."""
    records = []
    for (split, language), listed in PACKAGES.items():
        for entry in listed.split(","):
            name, *versions = entry.split()
            saved = folder / language / f"{name}.json"
            if not saved.exists():
                print(f"building {name}", file=sys.stderr)
                old, new = (_fetch(language, name, v, folder / language) for v in versions)
                saved.write_text(json.dumps(_pairs(language, old, new)))
            about = {"language": language, "split": split, "project": name}
            records += [about | pair for pair in json.loads(saved.read_text())]
    minified = {file for file in {each["file"] for each in records} if _is_minified(file)}
    return [record for record in records if record["file"] not in minified]


def _is_minified(file: str) -> bool:
    return max(map(len, read(file).split("\n"))) > 2000


def read(file: Path | str) -> str:
    return Path(file).read_bytes().decode(errors="replace")


def _pairs(language: str, old: Path, new: Path) -> list[dict]:
    files = [
        file
        for file in sorted(old.rglob(f"*{SUFFIXES[language]}"))
        if SKIPPED_FOLDERS.isdisjoint(file.relative_to(old).parts)
        and file.stat().st_size < MAX_FILE_BYTES
        and ".min." not in file.name
        and file.name != "mocha.js"  # a bundle of other packages
    ]
    linter = {"python": _ruff, "javascript": _eslint}[language]
    by_rule, flagged = defaultdict(list), defaultdict(list)
    for file, rule, splices in linter(old, files):
        by_rule[rule].append((file, rule, splices))
        flagged[file] += splices
    hunks = [
        (file, None, [hunk])
        for file in files
        for hunk in _hunks(file, new / file.relative_to(old))
        if not any(start < hunk[1] and hunk[0] <= end for start, end, _ in flagged[file])
    ]
    chance = random.Random(0)
    chosen = chance.sample(hunks, min(NEGATIVES, len(hunks)))
    for _, fixes in sorted(by_rule.items()):
        chosen += chance.sample(sorted(fixes), min(PER_RULE, len(fixes)))
    return [{"file": str(file), "rule": rule, "splices": splices} for file, rule, splices in chosen]


def _hunks(old: Path, new: Path) -> Iterator[Splice]:
    if new.is_file():
        before, after = (read(file).splitlines(keepends=True) for file in (old, new))
        for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(1):
            edits = [edit for edit in group if edit[0] != "equal"]
            start, end = (len("".join(before[:line])) for line in (edits[0][1], edits[-1][2]))
            yield start, end, "".join(after[edits[0][3] : edits[-1][4]])


def _run(*command: object, cwd: Path, check: bool = True) -> subprocess.CompletedProcess[str]:
    words = list(map(str, command))
    return subprocess.run(words, cwd=cwd, check=check, capture_output=True, text=True)


def _install(requirement: str, target: Path) -> None:
    options = ("--no-deps", "--only-binary", ":all:", "--target", target)
    _run(sys.executable, "-m", "uv", "pip", "install", *options, requirement, cwd=target.parent)


def _fetch(language: str, name: str, version: str, folder: Path) -> Path:
    target = folder / f"{name}-{version}"
    target.mkdir(parents=True, exist_ok=True)
    if language == "python":
        _install(f"{name}=={version}", target)
        return target
    packed = _run("npm", "pack", "--silent", f"{name}@{version}", cwd=target).stdout.strip()
    with tarfile.open(target / packed) as archive:
        archive.extractall(target, filter="data")
    return target / "package"


def _ruff(package: Path, files: list[Path]) -> Iterator[Fix]:
    tool = package.parent / "ruff"
    if not tool.exists():
        _install(RUFF, tool)
    options = ("--isolated", "--no-cache", "--unsafe-fixes", "--output-format", "json")
    rules = ("--select", RUFF_RULES, "--ignore", RUFF_IGNORED, "--target-version", "py311")
    done = _run(tool / "bin/ruff", "check", *options, *rules, *files, cwd=package, check=False)
    lines = {str(file): read(file).split("\n") for file in files}

    def offset(file: str, place: dict) -> int:
        return sum(len(line) + 1 for line in lines[file][: place["row"] - 1]) + place["column"] - 1

    for found in json.loads(done.stdout):
        if found["fix"]:
            file = found["filename"]
            splices = [
                (
                    offset(file, edit["location"]),
                    offset(file, edit["end_location"]),
                    edit["content"],
                )
                for edit in found["fix"]["edits"]
            ]
            yield Path(file), found["code"], splices


def _eslint(package: Path, files: list[Path]) -> Iterator[Fix]:
    home = package.parent.parent
    if not (home / "node_modules").exists():
        (home / "package.json").write_text("{}")
        _run("npm", "install", "--ignore-scripts", *ESLINT, cwd=home)
    (home / "eslint.config.js").write_text(ESLINT_CONFIG % json.dumps(ESLINT_CORE.split()))
    plain = [file for file in files if max(read(file), default="") < "\U00010000"]  # UTF-16 ranges
    done = _run(home / "node_modules/.bin/eslint", "-f", "json", *plain, cwd=home, check=False)
    for file in json.loads(done.stdout):
        for found in file["messages"]:
            if fix := found.get("fix"):
                yield Path(file["filePath"]), found["ruleId"], [(*fix["range"], fix["text"])]
