"""Real runs' output, with the results that each left in files, judged with no reporter of ours."""

import json
from pathlib import Path

import pytest

from redproof.config import TriageSettings
from redproof.ecosystems.site import Site
from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow
from redproof.loop.outcome import read_outcome
from redproof.loop.recording import attach
from redproof.loop.symptom import refocus, symptoms
from redproof.loop.world import Run, World

RECORDED = json.loads((Path(__file__).parent / "outputs.json").read_text(encoding="utf-8"))


@pytest.fixture
def read(tmp_path_factory):
    def read(runner, variant, **changes):
        seen, folder = RECORDED[runner][variant] | changes, tmp_path_factory.mktemp(variant)
        site = Site(root=folder, files=("pom.xml", "build.gradle", "package.json"), folder=folder)
        (folder / "package.json").write_text('{"scripts": {"test": "mocha"}}')
        attach(site, {})
        log = "\n".join([*seen["lines"], ""]).replace("/srv/shop", str(folder))
        for name, text in {**seen["files"], "log": log}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        run = Run(World("", "", seen["command"]), "loop", seen["code"], {}, folder / "log", site)
        return read_outcome(run, TriageSettings())

    return read


def narrowed(red):
    return narrow(symptoms(red, None)[0])


@pytest.mark.parametrize("runner", RECORDED)
def test_only_a_real_pass_is_green(read, runner):
    red, alone = read(runner, "whole"), read(runner, "failing")
    [symptom] = symptoms(red, None)
    assert narrowed(red) == alone.command or runner == "minitest"  # recorded whole
    verdicts = {"failing": "red", "fixed": "green", "skipped": "other", "replaced": "other"}
    for each in (symptom, refocus(symptom, alone)):
        assert {name: judge(each, read(runner, name)).verdict for name in verdicts} == verdicts


@pytest.mark.parametrize("runner", ["maven", "phpunit"])
def test_a_lone_test_is_still_chosen_by_name(read, runner):
    red = read(runner, "failing", command=RECORDED[runner]["whole"]["command"])
    assert narrowed(red) == RECORDED[runner]["failing"]["command"]


def test_minitest_without_its_recording_is_judged_by_its_tally(read):
    [symptom] = symptoms(read("minitest", "whole", files={}), None)
    runs = [read("minitest", name, files={}) for name in ("fixed", "skipped")]
    assert [judge(symptom, run).verdict for run in runs] == ["green", "other"]


def test_rows_that_gradle_names_alike_keep_their_worst_result(read):
    rows = {"[1] 1": ("<failure/>", ""), "[2] 2": ("<skipped/>", ""), "[3] 3": ("", "")}
    cases = "".join(
        f'<testcase classname="Cart" name="{name}">{mark}</testcase>'
        for name, marks in rows.items()
        for mark in marks
    )
    files = {"build/test-results/test/TEST-Cart.xml": f"<testsuite>{cases}</testsuite>"}
    [report] = read("gradle", "whole", files=files).reports
    assert list(report.filed.values()) == ["failed", "skipped", "passed"]


# Written after the formats that Microsoft documents, since its test packages come only from NuGet.
DOTNET = {
    "VSTest": {
        "failed": "  Failed Shop.Sums.Adds [3 ms]\n  Error Message:\n   boom\n",
        "passed": "  Passed Shop.Sums.Adds [3 ms]\n",
        "skipped": "  Skipped Shop.Sums.Adds [1 ms]\n",
        "other": "  Passed Shop.Sums.AddsMore [3 ms]\n",
        "summary": "\nTotal tests: 1\n     Passed: {}\n     Failed: {}\n    Skipped: {}",
        "options": "--logger 'console;verbosity=normal'",
    },
    "testing platform": {
        "failed": "failed Shop.Sums.Adds (3ms)\n  boom\n    at Shop.Sums.Adds() in Sums.cs:6\n",
        "passed": "passed Shop.Sums.Adds (3ms)\n",
        "skipped": "skipped Shop.Sums.Adds (0ms)\n",
        "other": "passed Shop.Sums.AddsMore (3ms)\n",
        "summary": "\nTest run summary: Done!\n  succeeded: {}\n  failed: {}\n  skipped: {}",
        "options": "--output Detailed",
    },
}


@pytest.mark.parametrize("form", DOTNET.values(), ids=DOTNET)
def test_dotnet_is_green_only_after_a_real_pass(read, form):
    def printing(state, *counts):
        lines = [form[state] + form["summary"].format(*counts)]
        return read("go", "whole", command="dotnet test", code=counts[1], lines=lines)

    red = printing("failed", 0, 1, 0)
    [symptom] = symptoms(red, None)
    assert symptom.text == "Shop.Sums.Adds: boom"
    chosen = "--filter 'FullyQualifiedName~Shop.Sums.Adds'"
    assert narrowed(red) == f"dotnet test {chosen} {form['options']}"
    runs = [
        red,
        printing("passed", 1, 0, 0),
        printing("skipped", 0, 0, 1),
        printing("other", 1, 0, 0),
    ]
    assert [judge(symptom, run).verdict for run in runs] == ["red", "green", "other", "other"]


def test_a_pass_from_gradles_cache_is_no_run(read):
    [symptom] = symptoms(read("gradle", "failing"), None)
    cached = read("gradle", "fixed", lines=["> Task :test FROM-CACHE", "BUILD SUCCESSFUL in 1s"])
    assert judge(symptom, cached).verdict == "other"


@pytest.mark.parametrize(
    ("runner", "command", "expected"),
    [
        (
            "gradle",
            "./gradlew clean check --build-cache",
            "./gradlew clean :test --tests CartTest.adds",
        ),
        ("gradle", "gradle test --tests 'Cart*' -i", "gradle -i :test --tests CartTest.adds"),
        ("gradle", "gradle everything -x check", None),
        ("maven", "mvn verify -DskipTests", None),
        (
            "rspec",
            "bundle exec rspec spec -e a",
            "bundle exec rspec ./spec/cart_spec.rb --example 'Cart adds'",
        ),
    ],
)
def test_narrowing_replaces_the_users_own_choice(read, runner, command, expected):
    assert narrowed(read(runner, "whole", command=command)) == expected


def test_a_test_of_failsafes_is_not_handed_to_surefire(read):
    lines = [line.replace("surefire", "failsafe") for line in RECORDED["maven"]["whole"]["lines"]]
    assert narrowed(read("maven", "whole", command="mvn verify", lines=lines)) is None


def test_an_example_with_no_name_is_not_chosen_by_its_position(read):
    """Without it, the next example would have that position, and pass in its place."""
    files = RECORDED["rspec"]["whole"]["files"]
    placed = {name: text.replace("_spec.rb", "_spec.rb[1:1]") for name, text in files.items()}
    assert narrowed(read("rspec", "whole", files=placed)) == "rspec ./spec/cart_spec.rb"


def test_minitest_that_is_merely_loaded_beside_rspec_casts_no_doubt(read):
    red = read("rspec", "whole", lines=["Error: no such file"], files={})
    lines = [
        *RECORDED["rspec"]["fixed"]["lines"],
        "0 runs, 0 assertions, 0 failures, 0 errors, 0 skips",
    ]
    assert judge(symptoms(red, None)[0], read("rspec", "fixed", lines=lines)).verdict == "green"


@pytest.mark.parametrize(("folder", "verdict"), [("main", "green"), ("test", "other")])
def test_a_maven_project_with_no_tests_is_green_once_it_compiles(read, folder, verdict):
    error = f"[ERROR] /srv/shop/src/{folder}/java/A.java:[1,28] cannot find symbol"
    red = read("maven", "whole", lines=[error], files={})
    now = read("maven", "whole", code=0, lines=["[INFO] No tests to run."], files={})
    assert judge(symptoms(red, None)[0], now).verdict == verdict
