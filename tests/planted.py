"""Small repositories with a planted cause or none, and what is untrue in a diagnosis of one."""

import os
import random
import subprocess
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from unittest import mock

from redproof import api
from redproof.model.request import Request
from support import Repo

NAMES = ("tax", "postage", "discount")
IN_A_COMMIT = ("source", "source on a branch", "expectation")
OUTSIDE = ("aged date", "ignored file", "variable")
CAUSES = (*IN_A_COMMIT, "source", "uncommitted", "never passed", *OUTSIDE, "none")


@dataclass
class Shop:
    """Each name is a module whose function gives a number. The check expects those of `wanted`."""

    values: dict
    wanted: dict
    modules: dict = field(default_factory=lambda: {name: name for name in NAMES})
    unused: dict = field(default_factory=lambda: dict.fromkeys(NAMES, 0))
    remarks: dict = field(default_factory=lambda: dict.fromkeys([*NAMES, "check"], 0))
    folder: str = "lib"
    expires: date | None = None  # after which the tax is nothing
    needs_data: bool = False  # an ignored file

    def files(self, language, check):
        made = {check: self._remarks("check") + language.check(self)}
        for name in NAMES:
            path = f"{self.folder}/{self.modules[name]}{language.suffix}"
            made[path] = self._remarks(name) + language.module(self, name)
        return made

    def _remarks(self, name):
        return "".join(f"# Remark {number}.\n" for number in range(self.remarks[name]))


class Shell:
    suffix, command = ".sh", "sh {}"

    def module(self, shop, name):
        lines = [f'[ -z "${name.upper()}_RATE" ] || {{ echo "${name.upper()}_RATE"; return; }}']
        lines += [f"[ ! -f {name}.local ] || {{ cat {name}.local; return; }}"]
        if shop.expires and name == "tax":
            lines += [f'[ "$(date +%F | tr -d -)" -lt {shop.expires:%Y%m%d} ] || return']
        body = "".join(f"    {line}\n" for line in [*lines, f"echo {shop.values[name]}"])
        return f"{name}() {{\n{body}}}\n\n{name}_limit() {{\n    echo {shop.unused[name]}\n}}\n"

    def check(self, shop):
        text = "read currency < data/currency || exit 2\n" * shop.needs_data
        text += "".join(f". ./{shop.folder}/{shop.modules[name]}.sh\n" for name in shop.wanted)
        for name, value in shop.wanted.items():
            text += (
                f'[ "$({name})" = {value} ] || {{ echo "error: {name} is $({name})"; exit 1; }}\n'
            )
        return text


class Script:
    suffix, command = ".py", "python {}"

    def module(self, shop, name):
        variable, head = f"{name.upper()}_RATE", "import os\n"
        lines = [f'if "{variable}" in os.environ:', f'    return int(os.environ["{variable}"])']
        lines += [
            f'if os.path.exists("{name}.local"):',
            f'    return int(open("{name}.local").read())',
        ]
        if shop.expires and name == "tax":
            head += "from datetime import date\n"
            lines += [f"if date.today() >= date{shop.expires.timetuple()[:3]}:", "    return 0"]
        body = "".join(f"    {line}\n" for line in [*lines, f"return {shop.values[name]}"])
        limit = f"def {name}_limit():\n    return {shop.unused[name]}\n"
        return f"{head}\n\ndef {name}():\n{body}\n\n{limit}"

    def check(self, shop):
        checks = (f"assert {n}() == {value}, {n}()\n" for n, value in shop.wanted.items())
        return self._head(shop) + "".join(checks)

    def _head(self, shop):
        imports = (f"from {shop.modules[name]} import {name}\n" for name in shop.wanted)
        data = 'CURRENCY = open("data/currency").read()\n' * shop.needs_data
        return f'import sys\n\nsys.path.insert(0, "{shop.folder}")\n{"".join(imports)}\n{data}'


class Unittest(Script):
    command = "python -m unittest {}"

    def check(self, shop):
        tests = (
            f"\n    def test_{name}(self):\n        self.assertEqual({name}(), {value})\n"
            for name, value in shop.wanted.items()
        )
        return (
            f"import unittest\n{self._head(shop)}\nclass Shop(unittest.TestCase):{''.join(tests)}"
        )


class Planted:
    def __init__(self, root, seed):
        self.rng = rng = random.Random(seed)
        self.repo, self.cause = Repo(root), CAUSES[seed % len(CAUSES)]
        self.language = rng.choice([Shell(), Shell(), Script(), Script(), Unittest()])
        self.check = rng.choice(["tests/test_shop", "check", "ci/verify"]) + self.language.suffix
        self.command = self.language.command.format(self.check)
        self.numbers = iter(rng.sample(range(100, 1000), 100))
        values = {name: next(self.numbers) for name in NAMES}
        self.victim = "tax" if self.cause == "aged date" else rng.choice(NAMES)
        wanted = [rng.choice([name for name in NAMES if name != self.victim])]
        wanted += [self.victim] * (self.cause != "never passed")
        self.shop = Shop(values, {name: values[name] for name in rng.sample(wanted, len(wanted))})
        self.written, self.story, self.variables = {}, [], {}
        self.culprit, self.is_planted = None, False
        self.moment = datetime.now() - timedelta(days=rng.choice([100, 400]))
        self.repo.write({".gitignore": "*.local\ndata/\n*.log\n__pycache__/\n"})
        first = self._commit("Open the shop")
        self._distract(rng.randrange(5))
        getattr(self, f"_plant_{self.cause.replace(' ', '_')}")()
        self.is_planted = True
        self._distract(rng.randrange(5) * (self.cause != "uncommitted"))
        if rng.random() < 0.3:
            self.repo.write({rng.choice(["run.log", "scratch.txt"]): "Left over.\n"})
        self.good = first if rng.random() < 0.4 else None

    def _write(self):
        files = self.shop.files(self.language, self.check)
        self.repo.write(
            dict.fromkeys(self.written) | {p: text.encode() for p, text in files.items()}
        )
        self.written = files

    def _dated(self):
        self.moment += timedelta(hours=self.rng.randrange(1, 48))
        dates = {f"GIT_{role}_DATE": f"{self.moment:%FT%T}" for role in ("AUTHOR", "COMMITTER")}
        return mock.patch.dict(os.environ, dates)

    def _commit(self, message):
        self._write()
        self.story.append(message)
        with self._dated():
            return self.repo.commit(message=message)

    def _distract(self, times):
        kinds = [self._remark, self._edit_unused, self._reprice, self._add_a_check, self._rename]
        kinds += [self._move, self._slip, self._date, self._need_data, self._merge, self._merge]
        for kind in self.rng.choices(kinds, k=times):
            kind()

    def _untouched(self):
        """A name whose value may change without touching what is planted."""
        return self.rng.choice([n for n in NAMES if n != self.victim or not self.is_planted])

    def _remark(self):
        self.shop.remarks[self.rng.choice(list(self.shop.remarks))] += 1
        self._commit("Add a remark")

    def _edit_unused(self):
        self.shop.unused[self.rng.choice(NAMES)] = next(self.numbers)
        self._commit("Change a limit")

    def _reprice(self):
        name = self._untouched()
        self.shop.values[name] = next(self.numbers)
        if name in self.shop.wanted:
            self.shop.wanted[name] = self.shop.values[name]
        self._commit(f"Change the {name}, and its check")

    def _add_a_check(self):
        name = self.rng.choice([name for name in NAMES if name != self.victim])
        self.shop.wanted[name] = self.shop.values[name]
        self._commit(f"Check the {name}")

    def _rename(self):
        name = self.rng.choice(NAMES)
        self.shop.modules[name] += "_rules"
        self._commit(f"Rename the {name}'s module")

    def _move(self):
        self.shop.folder = {"lib": "src", "src": "app", "app": "lib"}[self.shop.folder]
        self._commit(f"Move to {self.shop.folder}")

    def _slip(self):
        name = self._untouched()
        right, self.shop.values[name] = self.shop.values[name], next(self.numbers)
        self._commit(f"Mistype the {name} for a while")
        self.shop.values[name] = right
        self._commit(f"Mend the {name}")

    def _date(self):
        self.shop.expires = self.shop.expires or date.today() + timedelta(days=900)
        self._commit("Let the tax expire")

    def _need_data(self):
        self.shop.needs_data = True
        self.repo.write({"data/currency": "EUR\n"})
        self._commit("Read the currency from an ignored file")

    def _merge(self, work=None):
        git, branch = self.repo.git, f"topic-{next(self.numbers)}"
        git("checkout", "-qb", branch)
        for step in (self._remark, work or self._reprice, self._edit_unused):
            step()
        git("checkout", "-q", "main")
        with self._dated():
            self.repo.commit({f"{branch}.md": "Opening hours.\n"}, "Write a page")
            git("merge", "-q", "--no-edit", branch)
        self.story.append("Merge the last three")

    def _plant_none(self):
        pass

    def _plant_uncommitted(self):
        self.shop.values[self.victim] = next(self.numbers)
        self.shop.unused[self.rng.choice(NAMES)] = next(self.numbers)
        self._write()

    def _plant_source(self):
        self._plant_uncommitted()
        self.culprit = self._commit(f"PLANT a wrong {self.victim}")

    def _plant_source_on_a_branch(self):
        self._merge(self._plant_source)

    def _plant_expectation(self):
        self.shop.wanted[self.victim] = next(self.numbers)
        self.culprit = self._commit(f"PLANT a wrong expectation of the {self.victim}")

    def _plant_never_passed(self):
        self.shop.wanted[self.victim] = next(self.numbers)
        self._commit(f"PLANT a check of the {self.victim} that no source meets")

    def _plant_aged_date(self):
        self.shop.expires = date.today() - timedelta(days=self.rng.randrange(2, 30))
        self._commit("PLANT a date that has since gone by")

    def _plant_ignored_file(self):
        self.repo.write({f"{self.victim}.local": "7\n"})

    def _plant_variable(self):
        self.variables = {f"{self.victim.upper()}_RATE": "7"}

    def passes(self):
        env = {**os.environ, **self.variables, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            self.command, shell=True, cwd=self.repo.root, env=env, capture_output=True
        )
        return done.returncode == 0

    def contents(self):
        paths = (path for path in self.repo.root.rglob("*") if ".git" not in path.parts)
        files = {path: path.read_bytes() for path in paths if path.is_file()}
        return files, self.repo.git("status", "--porcelain=v2", "--branch")

    def diagnose(self):
        with mock.patch.dict(os.environ, self.variables):
            return api.diagnose(Request(command=self.command, good=self.good), cwd=self.repo.root)


def trial(root, seed):
    """The repository of this seed, its diagnosis, and each thing in that which is not so."""
    planted = Planted(root, seed)
    assert planted.passes() == (planted.cause == "none"), planted.story
    before = planted.contents()
    found = planted.diagnose()
    false = ["the working tree was changed"] * (planted.contents() != before)
    for each in (found, *found.others):
        claims = {**_on_the_cause(planted, each), **_on_the_files(planted, each)}
        false += [claim for claim, is_true in claims.items() if not is_true]
    return planted, found, false


def _on_the_cause(planted, found):
    cause, culprit = planted.cause, planted.culprit
    is_code = cause in (*IN_A_COMMIT, "uncommitted")
    family = "code" if is_code else "environment" if cause in OUTSIDE else None
    since_green = found.last_green and planted.repo.git("rev-list", f"{found.last_green}..HEAD")
    cleared = [line for line in found.rejected if line.startswith(("A change ", "The code alone"))]
    # An edited expectation fails on every older source too.
    is_source = is_code and cause != "expectation"
    return {
        "it is green": found.status != "green" or cause == "none",
        "it fails": not found.loop_built or cause != "none",
        f"the cause is of the family {found.family}": found.status != "proven"
        or found.family == family,
        f"{found.commit_subject!r} is to blame": found.commit in (None, culprit),
        "uncommitted changes are to blame": not found.uncommitted or cause == "uncommitted",
        "the last green commit": not (culprit and found.last_green) or culprit in since_green,
        f"ruled out: {cleared}": not (is_source and cleared),
        "it never passed": "never passed" not in (found.cause or "") or cause == "never passed",
        "it is flaky": not (found.rate and 0 < found.rate.red < found.rate.runs),
    }


def _on_the_files(planted, found):
    claims, repo = {}, planted.repo
    for each in found.evidence:
        path = repo.root / each.path
        lines = path.read_text().splitlines()[each.start - 1 : each.end] if path.is_file() else []
        claims[f"the quote of {each.path}:{each.start}"] = each.quote == "\n".join(lines)
    if found.status == "proven" and found.family == "code":
        shop, victim = planted.shop, planted.victim
        wrong = (shop.wanted if planted.cause == "expectation" else shop.values)[victim]
        claims["the evidence"] = any(str(wrong) in each.quote for each in found.evidence)
    if found.patch:
        patch = {"cwd": repo.root, "input": found.patch.encode(), "capture_output": True}
        claims["the patch applies"] = subprocess.run(["git", "apply"], **patch).returncode == 0
        claims["the patch turns it green"] = planted.passes()
        claims["the patch keeps the check"] = (
            planted.victim in (repo.root / planted.check).read_text()
        )
        subprocess.run(["git", "apply", "--reverse"], **patch)
    return claims
