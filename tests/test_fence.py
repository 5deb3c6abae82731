import pytest

from redproof.config import FenceSettings
from redproof.errors import BadInput
from redproof.fence import Fence
from redproof.git.command import Git

FENCE = Fence(
    hosts=("db.example.com", "*.prod.internal"),
    databases=("orders",),
    branches=("main", "release/*"),
    spending=("terraform apply", "stripe"),
    checked_out=("topic",),
)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("curl https://DB.example.com:5432/x", "db.example.com"),
        ("HOST=eu.db.example.com pytest", "db.example.com"),
        ("psql -hdb.example.com", "db.example.com"),
        ("ping db.exa'mple'.com", "db.example.com"),
        ("ssh api.prod.internal", "prod.internal"),
        ("psql postgres://localhost/orders", "orders"),
        ("make && terraform -chdir=infra apply", "terraform apply"),
        ("sudo /usr/bin/stripe charges create", "stripe"),
        ("git push origin main", "main"),
        ("git -C . -c a=b push -f -o ci.skip origin +topic:refs/heads/main", "main"),
        ("git push origin :main", "main"),
        ("git push origin release/2", "release/*"),
        ("git push --mirror", "main"),
        ("git push origin HEAD:$TARGET", "main"),
        ("git checkout main; git push", "main"),
        ("pytest\ngit push origin main >log 2>&1", "main"),
        ("""bash -lc "true || sh -c 'git push origin main'" """, "main"),
        ('echo "$(git push origin main)"', "main"),
        ("echo 'git push origin main' | sh", "main"),
        ("git push origin main # it's fine", "main"),
    ],
)
def test_denies(line, named):
    assert named in FENCE.deny_command(line)


@pytest.mark.parametrize(
    "line",
    [
        "curl mydb.example.com db.example.com.test db.example.community",
        "pytest tests/test_orders.py -k reorders",
        "pytest tests/orders/ tests/orders.py tests/stripe",
        "psql orders_test",
        "terraform plan",
        "pytest -k stripe",
        "git push origin maintenance main:topic",
        "git push",
        "git pull origin main && git log main",
        "git commit -m 'git push origin main'",
        "git stash push main",
        "echo git push origin main",
    ],
)
def test_allows(line):
    assert FENCE.deny_command(line) is None


def load(repo):
    return Fence.load(Git(repo.root), "HEAD")


def test_a_bare_push_goes_to_the_current_branch(repo):
    repo.commit()
    assert load(repo).deny_command("git push")
    assert load(repo).deny_command("git push -u origin HEAD")
    assert not load(repo).deny_command("git switch -c topic && git push")


def test_the_default_branch_is_the_remotes(repo):
    repo.commit()
    repo.git("update-ref", "refs/remotes/origin/stable", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable")
    assert load(repo).branches == ("stable",)


def test_uncommitted_settings_tighten_and_never_loosen(repo):
    repo.commit({"redproof.toml": '[fence]\nhosts = ["https://old.example.com:443/"]\n'})
    loosened = 'hosts = ["new.example.com"]\nbranches = []\nself_modification = ["!*", "mine"]'
    repo.write({"redproof.toml": f"[fence]\n{loosened}\n"})
    fence = load(repo)
    assert fence.hosts == ("old.example.com", "new.example.com")
    assert fence.branches == ("main",)
    assert fence.protects("redproof.toml")
    assert fence.protects("mine")


def test_protects_its_own_files_but_not_the_incident_file():
    assert Fence().protects(".harness/journal.jsonl")
    assert Fence().protects(".Claude/hooks/check.py")
    assert not Fence().protects(".harness/incidents.jsonl")
    assert not Fence().protects("src/app.py")


@pytest.mark.parametrize(
    ("setting", "entries"),
    [
        ("hosts", ["a.example, b.example", "a.example b.example", r".*\.prod", "10.0.0.0/8", ""]),
        ("hosts", ["https://", "db\u200b.example", "db[12].example", "\u201cdb.example\u201d"]),
        ("databases", ["orders,users", "orders users", "live_%", " "]),
        ("branches", ["main, release", "origin/main", "release/", "^main$"]),
        ("spending", ["terraform apply, stripe", "stripe,gcloud", "a && b", "KEY=1 deploy"]),
        ("self_modification", ["a.toml, b.toml", r"tools\hooks", "../x", "~/x", "*.{yml,yaml}"]),
    ],
)
def test_an_entry_that_can_match_nothing_is_refused(setting, entries):
    for entry in entries:
        with pytest.raises(BadInput, match=f"fence.{setting} has an entry that can match nothing"):
            Fence.of(None, [FenceSettings(**{setting: (entry,)})])


def test_each_usual_way_to_write_an_entry_is_taken():
    settings = FenceSettings(
        hosts=(
            "https://me@db.example:5432/x?ssl=1",
            "*.prod",
            "[::1]:80",
            "10.0.*",
            "bücher.example",
        ),
        databases=("live_*", "data/orders.db"),
        branches=("refs/heads/main", "release/v[0-9]*"),
        spending=("aws ec2 run-instances --tags=a,b", "./deploy*.sh"),
        self_modification=("/tools/my hooks/", "!tools/README", r"\#notes"),
    )
    assert Fence.of(None, [settings]).mentions("db.example") == ["host db.example"]
