"""The judgement alone, on findings made by hand. test_radius.py gathers real ones."""

from types import SimpleNamespace

import pytest

from redproof.code.changes import Edit
from redproof.code.impact import Impact
from redproof.code.outline import Unit
from redproof.code.patch import Applied, FileChange
from redproof.fence import Fence
from redproof.gate.radius import judge_radius, unassessed
from redproof.model.gate import Radius

FENCE = Fence(hosts=("db.example.com",), branches=("main",), spending=("stripe",))
HOST = "it names the fenced host db.example.com"
NO_SURFACE = "No schema, configuration, dependency manifest, environment variable or workflow."
INCIDENTS = ".harness/incidents.jsonl"


def edit(path, code="return 2", test=False, **fields):
    unit = Unit([SimpleNamespace(text=lambda: code)], names=("total",), test=test)
    return Edit(path, **{"units": [unit], **fields})


def changed(path="price.py", old="return 1", new="return 2", **fields):
    return FileChange(path, *(side and side.encode() for side in (old, new)), **fields)


def judge(*changes, fence=FENCE, already=False, **found):
    changes = changes or (changed(),)
    edits = {c.path: edit(c.path, (c.new or b"").decode()) for c in changes if c.path[-3:] == ".py"}
    impact = Impact(**{"modules": {c.path: [c.path] for c in changes}, "edits": edits, **found})
    return judge_radius(Applied(changes, already), impact, fence, lambda p: p.startswith("tests/"))


def test_a_low_radius_answers_both_questions_with_names():
    radius = judge(reached=["due"], tests={("tests/a.py", 9), ("tests/a.py", 2)})
    assert radius == Radius(
        reasons=(),
        what_changes="Files: price.py (total). Within the module it also reaches due."
        f" Callers outside the module: none found. Tests: tests/a.py. {NO_SURFACE}",
        what_could_trigger="Nothing beyond price.py: no consumer, migration, permission change or"
        " deploy step was found, and `git revert` undoes it.",
        files=("price.py",),
        tests=("tests/a.py:2", "tests/a.py:9"),
    )


def test_a_high_radius_answers_both_questions_with_names():
    radius = judge(
        changed(),
        changed("a.sql", None, "x"),
        already=True,
        callers={("shop.py", 10), ("shop.py", 9)},
        exports={("api.py", 1)},
        unlisted=["a.sql"],
        doubts=["a getattr", "a getattr", "an eval"],
    )
    assert radius.reasons == (
        "it changes a schema or migration (a.sql)",
        "2 callers outside the module (shop.py:9, shop.py:10)",
        "it changes 2 modules (price.py, a.sql)",
        "a.sql is not in a supported language, so what uses it is not known",
        "a.sql is ignored or in a submodule, so `git revert` cannot undo it",
        "a getattr",
        "an eval",
    )
    assert radius.callers == ("shop.py:9", "shop.py:10")
    assert radius.what_changes == (
        "Files: price.py (total); a.sql (new). Callers outside the module: shop.py:9, shop.py:10."
        " Re-exported at api.py:1. It changes a schema or migration (a.sql)."
        " The working tree already holds this patch."
    )
    assert radius.what_could_trigger == (
        "Different behaviour in shop.py, and in all that use them. a.sql could trigger a migration,"
        " and changes to stored data that `git revert` does not undo. It may also be reached"
        " unseen: a getattr; an eval. Other repositories that import it were not searched."
    )


def test_what_could_not_be_assessed_is_high():
    radius = unassessed("no patch")
    assert (radius.level, radius.reasons) == ("high", ("no patch",))
    assert (radius.what_changes, radius.what_could_trigger) == (
        "Not known: no patch.",
        "Not known, so anything.",
    )


def test_finding_no_consumer_of_a_high_patch_rules_none_out():
    radius = judge(edits={"price.py": edit("price.py", has_errors=True)})
    assert radius.reasons == ("price.py cannot be parsed",)
    assert radius.what_could_trigger == "No consumer was found, but none is ruled out for price.py."


def test_a_low_patch_that_is_exported_says_what_was_not_searched():
    text = judge(exports={("api.py", 1)}).what_could_trigger
    assert text.startswith("Nothing beyond") and text.endswith("were not searched.")


@pytest.mark.parametrize(
    ("change", "edits", "description"),
    [
        (changed(new=None), {}, "price.py (deleted)"),
        (changed(), {}, "price.py"),
        (changed(), {"price.py": Edit("price.py")}, "price.py (syntax tree unchanged)"),
    ],
)
def test_each_file_is_described(change, edits, description):
    assert judge(change, edits=edits).what_changes.startswith(f"Files: {description}. ")


def test_long_lists_are_cut_and_say_by_how_much():
    def callers(number):
        return judge(callers={("a.py", line) for line in range(number)}).reasons[0]

    assert callers(1) == "1 caller outside the module (a.py:0)"
    assert callers(8).endswith("a.py:7)") and callers(9).endswith("a.py:7 and 1 more)")
    assert len(judge(doubts=[str(number) for number in range(99)]).reasons) == 50


def test_tests_are_a_module_only_where_nothing_else_changes():
    first, second = changed("tests/a.py"), changed("tests/b.py")
    assert judge(changed(), first, second).level == "low"
    assert judge(first, second).reasons == ("it changes 2 modules (tests/a.py, tests/b.py)",)


@pytest.mark.parametrize(
    ("change", "reason", "trigger"),
    [
        (changed(new="os.chmod(p)"), "permissions", "who may do what"),
        (changed(mode_changed=True), "a file's permissions", "what can be executed"),
        (changed(new="os.environ"), "the use of environment variables", "each environment"),
        (changed(old="os.environ"), "the use of environment variables", "each environment"),
        (changed("tests/conftest.py"), "configuration", "configuration is read"),
        (changed("deploy/settings.py"), "a CI, deploy or scheduled workflow", "deployments"),
    ],
)
def test_a_surface_is_high(change, reason, trigger):
    radius = judge(change)
    assert radius.reasons == (f"it changes {reason} ({change.path})",)
    assert trigger in radius.what_could_trigger


def test_test_code_and_untouched_lines_are_no_surface():
    inline = {"price.py": edit("price.py", "os.chmod(os.environ)", test=True)}
    assert judge(changed(new="os.chmod(os.environ)"), edits=inline).level == "low"
    assert judge(changed("tests/migrations/a.py", new="DROP TABLE t")).level == "low"
    assert judge(changed(old="os.environ\n1", new="os.environ\n2")).level == "low"


def test_each_changed_definition_is_searched():
    units = [*edit("price.py", "a = b").units, *edit("price.py", "chmod(p)").units]
    assert judge(edits={"price.py": Edit("price.py", units)}).level == "high"


def test_a_file_that_is_not_code_is_a_surface_by_its_path_alone():
    assert judge(changed("tests/a.sql")).reasons[0].startswith("it changes a schema")
    assert len(judge(changed("notes.txt", new="os.environ, DROP TABLE t")).reasons) == 1


def test_a_binary_file_and_a_deletion_are_high():
    binary = "a.png is binary, so what uses it is not known"
    assert judge(changed("a.png", new="\0")).reasons == (binary,)
    assert judge(changed("a.png", "\0", None)).reasons == (binary, "it deletes or renames a.png")
    assert "not in a supported" in judge(changed("empty", None, "")).reasons[0]


@pytest.mark.parametrize(
    ("lines", "denial"),
    [
        ("get('db.example.com')", HOST),
        ("run(['git',\n 'push',\n 'origin', 'main'])", "it pushes to the fenced branch main"),
        ("echo a\ngit push origin main\necho b", "it pushes to the fenced branch main"),
        ("run('stripe charge')\nrun('stripe refund')", "it spends money (stripe)"),
    ],
)
def test_a_fenced_line_may_be_neither_added_nor_removed(lines, denial):
    for change in (changed(new=lines), changed(old=lines), changed(old=None, new=lines)):
        radius = judge(change)
        assert radius.fenced == radius.reasons == (f"in price.py, {denial}",)
        assert radius.what_could_trigger == f"Effects beyond the fence: in price.py, {denial}."


def test_a_command_ends_with_its_line():
    assert judge(changed(new="run('git push origin side')\nmain()")).level == "low"
    assert judge(changed(new="run(['git', 'push',\n 'origin', 'side'])")).level == "low"


@pytest.mark.parametrize("rule", ["payout", "/opt/bin/pay* now", "pay*ut", "payo?t", "[pq]ayout"])
def test_a_spending_rule_may_be_a_path_or_a_glob(rule):
    radius = judge(changed(new="run('payout now')"), fence=Fence(spending=(rule,)))
    assert radius.fenced == (f"in price.py, it spends money ({rule})",)


def test_a_command_that_the_patch_completes_is_a_production_surface():
    old = "run(['git', 'push', 'origin',\n 'side'])"
    radius = judge(
        changed(old=old, new=old.replace("side", "main")), fence=Fence(branches=("main",))
    )
    assert radius.reasons[0].endswith("surface: it pushes to the fenced branch main")


def test_every_denial_is_listed():
    assert len(judge(changed(new="db.example.com\nstripe pay\ngit push origin main")).fenced) == 3


def test_code_beside_or_above_a_fenced_name_is_high_but_not_denied():
    beside = changed(old="db.example.com\n1", new="db.example.com\n2")
    relied_on = [("price.py", "db.example.com"), ("hosts.py", "db.example.com"), ("a.py", "a")]
    radius = judge(beside, relied_on=relied_on)
    reasons = (
        f"price.py is a production surface: {HOST}",
        f"it relies on hosts.py, where {HOST}",
    )
    assert (radius.reasons, radius.fenced) == (reasons, ())
    assert radius.what_could_trigger == f"Effects beyond the fence: {'; '.join(reasons)}."
    assert judge(beside, edits={"price.py": Edit("price.py")}).level == "low"


@pytest.mark.parametrize(
    ("change", "denied"),
    [
        (changed(".claude/hooks/a.py"), "is on the self-modification list"),
        (changed("pyproject.toml", "", "[tool.redproof]"), "is on the self-modification list"),
        (changed("pyproject.toml", "[tool.redproof]", ""), "is on the self-modification list"),
        (changed("pyproject.toml", "[tool.redproof]", "[tool.redproof]\n[tool.ruff]"), None),
        (changed("other.toml", "", "[tool.redproof]"), None),
        (changed(INCIDENTS, "a\n", "b\na\n"), "is evidence, and may only be appended to"),
        (changed(INCIDENTS.upper(), "a\n", None), "is evidence, and may only be appended to"),
        (changed(INCIDENTS, "a\n", "a\nb\n"), None),
        (changed(INCIDENTS, None, "a\n"), None),
    ],
)
def test_redproofs_own_files(change, denied):
    assert judge(change).fenced == ((f"{change.path} {denied}",) if denied else ())


def test_embedded_settings_are_fenced_only_where_the_settings_file_is():
    change = changed("pyproject.toml", "", "[tool.redproof]")
    assert judge(change, fence=Fence(self_modification=())).fenced == ()
