import re
import shlex
import zipfile

import pytest

from diagnose_support import cases, diagnosis_of
from redproof.diagnose.keys import cause_key
from redproof.ecosystems.python.packages.index import PythonPackages
from workspace_support import TOOLS, make_venv, shell, wheel

# Each release's value. The check wants 1; None is a release that cannot be imported.
RELEASES = {
    "gauge": {"1.0": 1, "1.1": 1, "1.2": 2, "2.0": 2},
    "meter": {"1.0": 1, "2.0": 2},
    "idle": {"1.0": 0, "2.0": 0},
    "holed": {"1.0": 1, "1.1": None, "2.0": 2},
    "young": {"1.0": 2, "1.1": 1, "2.0": 1},
}


class Project:
    def __init__(self, repo, folder):
        self.repo, self.folder = repo, folder
        self.site = make_venv(folder / "venv")
        self.command = f"{shlex.quote(str(folder / 'venv/bin/python'))} check.py"
        self.wheels = {
            f"{name}=={version}": wheel(folder / "index", name, version, {f"{name}.py": text})
            for name, releases in RELEASES.items()
            for version, value in releases.items()
            for text in ["raise OSError('broken')" if value is None else f"value = {value}"]
        }

    def install(self, *pins):
        for pin in pins:
            with zipfile.ZipFile(self.wheels[pin]) as archive:
                archive.extractall(self.site)

    def diagnose(self, freeze=None, **options):
        if freeze is not None:
            (self.folder / "green.txt").write_text("\n".join(freeze.split()))
            options["good_freeze"] = str(self.folder / "green.txt")
        return diagnosis_of(self.repo, self.command, **options)


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    for name, value in {"NO_INDEX": "1", "FIND_LINKS": tmp_path / "index"}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    # uv installs in a fraction of pip's time, and is used wherever the project has its lock file.
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/uv").symlink_to(TOOLS / "uv")
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=":")
    settings = {"OFFLINE": "1", "FIND_LINKS": tmp_path / "index", "CACHE_DIR": tmp_path / "uv"}
    for name, value in settings.items():
        monkeypatch.setenv(f"UV_{name}", str(value))
    repo.write({"uv.lock": ""})
    return Project(repo, tmp_path)


@pytest.fixture(autouse=True)
def quick_index(request, tmp_path, monkeypatch):
    """Asking pip for releases takes a second, so only tests that want `real_index` do."""

    def published(packages, name):
        return sorted(path.name.split("-")[1] for path in tmp_path.glob(f"index/{name}-*.whl"))

    if "real_index" not in request.fixturenames:
        monkeypatch.setattr(PythonPackages, "published", published)


@pytest.fixture
def real_index():
    """Switches `quick_index` off."""


def check(*names):
    values = " == ".join(f"{name}.value" for name in names)
    return {"check.py": f"import {', '.join(names)}\nassert {values} == 1, 'off'\n"}


def answer(found):
    return found["status"], found["family"], found["package"], found["first_bad"], found["commit"]


def result_of(found):
    return next(h["result"] for h in found["hypotheses"] if h["family"] == "dependency")


def test_a_freeze_leads_to_the_package_and_its_first_bad_release(project, real_index):
    project.repo.commit({**check("gauge"), "requirements.txt": "idle\ngauge>=1\n"})
    project.install("gauge==2.0", "idle==2.0")
    found = project.diagnose("gauge==1.0 idle==1.0")
    assert answer(found) == ("proven", "dependency", "gauge", "1.2", None)
    assert "`gauge==1.1`" in found["suggestion"] and "+gauge>=1,<1.2\n" in found["patch"]
    quoted = [(e["path"], e["start"], e["quote"]) for e in found["evidence"]]
    assert quoted == [("requirements.txt", 2, "gauge>=1"), ("check.py", 1, "import gauge")]
    assert found["cause_key"] == cause_key("dependency", [("gauge", "1.2")])


def test_two_packages_are_both_named_and_an_uninstallable_one_is_passed_over(project):
    project.repo.commit(
        {"check.py": "import idle, gauge, meter\nassert gauge.value + meter.value == 2, 'off'"}
    )
    project.install("gauge==2.0", "meter==2.0", "idle==2.0")
    found = project.diagnose("gauge==1.0 meter==1.0 idle==0.1", jobs=3)
    assert found["status"] == "proven"
    assert "gauge 1.2 and meter 2.0 together" in found["cause"]


@pytest.mark.parametrize(
    ("name", "installed", "green", "first_bad"),
    [("holed", "2.0", "1.0", None), ("young", "1.0", "2.0", "1.0")],
    ids=["an untestable release leaves it open", "a downgrade"],
)
def test_first_bad(project, name, installed, green, first_bad):
    project.repo.commit(check(name))
    project.install(f"{name}=={installed}")
    assert answer(project.diagnose(f"{name}=={green}"))[2:4] == (name, first_bad)


@pytest.mark.parametrize("declared", [True, False])
def test_packages_that_only_work_in_matching_versions_move_together(project, declared):
    outer, core = f"outer{declared:d}", f"core{declared:d}"
    for version, value in RELEASES["gauge"].items():
        text = f"import {core}\nif {core}.v != {version}: raise OSError('odd')\nvalue = {value}"
        needs, index = [f"{core}=={version}"] * declared, project.folder / "index"
        project.wheels[outer] = wheel(index, outer, version, {f"{outer}.py": text}, needs)
        project.wheels[core] = wheel(index, core, version, {f"{core}.py": f"v = {version}"})
    project.repo.commit(check(outer))
    project.install(outer, core)
    found = project.diagnose(f"{outer}==1.0 {core}==1.0")
    assert answer(found) == ("proven", "dependency", outer, "1.2", None)
    assert (core in found["cause"]) != declared


def test_a_version_is_not_blamed_for_a_damaged_install(project):
    project.repo.commit(check("young"))
    project.install("young==2.0")
    (project.site / "young.py").write_text("value = 3")
    found = project.diagnose("young==1.1")
    assert (found["status"], result_of(found)) == ("unproven", "inconclusive")


def test_a_package_that_has_gone(project):
    project.repo.commit(check("meter"))
    project.install("idle==1.0")
    found = project.diagnose("meter==1.0 idle==1.0")
    assert answer(found) == ("proven", "dependency", "meter", None, None)


def test_a_package_that_is_new(project):
    project.repo.commit(
        {"check.py": "from importlib.util import find_spec\nassert not find_spec('meter'), 'off'"}
    )
    project.install("idle==1.0", "meter==1.0")
    assert "Uninstall `meter`" in project.diagnose("idle==1.0")["suggestion"]


def test_without_an_index_only_what_is_cached_is_proven(project, real_index, monkeypatch):
    project.repo.commit({**check("meter"), "uv.lock": None})
    project.install("meter==2.0")
    assert project.diagnose("meter==1.0")["first_bad"] == "2.0"
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.delenv("UV_FIND_LINKS")
    assert answer(project.diagnose("meter==1.0")) == ("proven", "dependency", "meter", None, None)
    assert result_of(project.diagnose("meter==0.9")) == "untested"


def test_the_commit_that_bumped_a_pin_is_named(project):
    repo = project.repo
    repo.commit({**check("gauge"), "requirements.txt": "gauge==1.1\nidle==1.0\n"})
    bump = repo.commit({"requirements.txt": "gauge==1.2\nidle==1.0\n"})
    repo.commit({"requirements.txt": "gauge==1.2\nidle==2.0\n"})
    project.install("gauge==1.2", "idle==2.0")
    assert answer(project.diagnose()) == ("proven", "dependency", "gauge", "1.2", bump)


def test_a_bump_is_not_blamed_for_later_code_that_needs_the_old_version(project):
    repo = project.repo
    lib = {"lib.py": "value = 1\n", **check("lib")}
    repo.commit({**lib, "requirements.txt": "meter==1.0\n"})
    repo.commit({"requirements.txt": "meter==2.0\n"})
    culprit = repo.commit({"lib.py": "from meter import value\n"})
    project.install("meter==2.0")
    found = project.diagnose()
    assert (found["family"], found["commit"], result_of(found)) == ("code", culprit, "rejected")


def test_a_check_that_is_newer_than_a_bump_suspects_only_what_the_project_imports(project):
    repo = project.repo
    repo.commit({"requirements.txt": "gauge==1.1\nidle==1.0\n"})
    repo.commit({"requirements.txt": "gauge==1.2\nidle==2.0\n"})
    repo.commit({"check.py": "import unittest, gauge\n"})
    repo.write(
        {"check.py": cases("import gauge", it="assert gauge.value == 1") + "unittest.main()"}
    )
    project.install("gauge==1.2", "idle==2.0")
    found = project.diagnose()
    assert answer(found)[:4] == ("proven", "dependency", "gauge", "1.2")
    assert found["hypotheses"][0]["family"] == "code"
    assert not [step for step in found["search"] if re.search("idle|2 packages", step["what"])]


def test_a_new_row_of_cases_starts_no_walk_through_releases(project):
    rows = "for row in [\n    2,\n%s]:\n    assert gauge.value == row"
    project.repo.write({"check.py": "import unittest\nunittest.main('test_it')\n"})
    project.repo.commit({"test_it.py": cases("import gauge", it=rows % "")})
    project.repo.write({"test_it.py": cases("import gauge", it=rows % "    3,\n")})
    project.install("gauge==2.0")
    found = project.diagnose()
    assert (found["status"], result_of(found)) == ("unproven", "untested")
    assert not [step for step in found["search"] if "gauge" in step["what"]]


def test_a_commit_that_passes_with_the_versions_that_it_asked_for_is_not_blamed(project):
    repo, lib = project.repo, "import gauge as source\n\n\nvalue = %s\n"
    repo.commit({**check("lib"), "lib.py": lib % "1", "requirements.txt": "gauge<1.2\n"})
    innocent = repo.commit({"lib.py": lib % "source.value"})
    repo.commit({"requirements.txt": "gauge>=2\n"})
    project.install("gauge==2.0")
    found = project.diagnose()
    assert found["commit"] != innocent
    assert f"{innocent[:10]} passes with the earlier gauge==1.1" in "".join(found["rejected"])


def test_an_old_release_of_the_project_itself_is_never_the_cure(project):
    project.repo.commit({**check("meter"), "pyproject.toml": '[project]\nname = "meter"\n'})
    project.install("meter==2.0", "idle==1.0")
    assert project.diagnose("meter==1.0 idle==1.0")["package"] is None


def test_with_no_green_set_and_no_release_times_the_releases_are_walked(project):
    project.repo.commit(check("gauge"))
    project.install("gauge==2.0")
    assert answer(project.diagnose()) == ("proven", "dependency", "gauge", "1.2", None)


def test_a_bump_in_uv_lock_is_a_dependency_and_not_a_code_change(project, real_index, monkeypatch):
    repo, uv = project.repo, shlex.quote(str(TOOLS / "uv"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    manifest = f"""
        [project]
        name = "app"
        version = "1"
        dependencies = ["gauge"]
        [tool.uv]
        no-index = true
        find-links = ["{project.folder / "index"}"]
    """
    repo.write({**check("gauge"), "pyproject.toml": manifest, ".gitignore": ".venv\n"})
    repo.write({"uv.lock": None})
    for version in ("1.0", "2.0"):
        shell(f"{uv} sync --offline --upgrade-package gauge=={version}", repo.root)
        bump = repo.commit()
    project.command = "uv run python check.py"
    found = project.diagnose()
    assert answer(found) == ("proven", "dependency", "gauge", "1.2", bump)
    assert {"pyproject.toml", "uv.lock"} <= {e["path"] for e in found["evidence"]}


def test_a_freeze_without_versions_is_bad_input(project):
    project.repo.commit(check("meter"))
    (project.folder / "green.txt").write_text("meter>=1\n")
    options = ("--good-freeze", project.folder / "green.txt")
    done = project.repo.redproof("diagnose", *options, "--", project.command)
    assert done.code == 2 and "names no package with an exact version" in done.err
