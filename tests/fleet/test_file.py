import re
import socket
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from redproof.cli.app import build_app
from redproof.errors import BadInput
from redproof.fleet.file import load_fleet
from redproof.fleet.variables import Variables
from redproof.fleet.watched_file import WatchedFile
from support import redproof

SAMPLE = Path(__file__).parent / "samples/fleet-1.toml"
SHOP = '[[repository]]\nurl = "https://github.example/octo/shop.git"\n'
SECRET = "ghp" + "_plainWordsThatAreSecret"


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "fleet.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_fleet(tmp_path / "fleet.toml")

    return loaded


def test_the_first_format_opens_with_its_defaults_filled_in():
    fleet = load_fleet(SAMPLE)
    shop, billing, notes = fleet.repositories.values()
    assert (fleet.name, fleet.temporal.namespace) == ("acme", "ci")
    assert (shop.name, shop.address.api_url) == ("octo/shop", "https://github.example/api/v3")
    assert (shop.token_variable, shop.every_seconds, shop.pool) == ("ACME_TOKEN", 300, "default")
    assert (billing.address.kind, billing.address.repository) == ("gitlab", "team/tools/billing")
    assert (billing.pool, billing.env) == ("java", ("PIP_INDEX_URL", "MAVEN_OPTS"))
    assert (fleet.allowance(shop), fleet.allowance(billing)) == (12000, 4000)
    assert (notes.address, notes.token_variable) == (None, None)
    assert notes.url == str(SAMPLE.parent / "mirrors/notes.git")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(SHOP.replace("\n", "\r\n").encode(encoding)) == load(SHOP)


def test_a_list_of_addresses_is_enough(load):
    assert load('repository = ["https://github.example/octo/shop.git"]') == load(SHOP)


def test_the_manual_shows_files_that_load(load):
    manual = (Path(__file__).parents[2] / "docs/reference/fleet.md").read_text()
    shown = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert shown
    assert all(load(text).repositories for text in shown)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "lists no repository"),
        ("version = 2\n" + SHOP, "Upgrade redproof"),
        ("[[repositories]]\nurl = 'x'", "Did you mean 'repository'"),
        ("[repository]\nurl = 'x'", "Expected `array"),
        ("[[repository]]\nname = 'x'", "Repository 1 .* missing required field `url`"),
        (SHOP + "every_minute = 3", "Repository 1 .*Did you mean 'every_minutes'"),
        (SHOP + "every_minutes = 0", "every_minutes"),
        (SHOP + "every_minutes = nan", "every_minutes"),
        (SHOP + "branch = '--upload-pack=x'", "git does not allow"),
        (SHOP + "forge = 'svn'", 'Set `forge` to "github"'),
        (SHOP + "pool = 'a/b'", "unfit `pool`"),
        (SHOP + "env = ['*']", "no values or patterns"),
        (SHOP + "token_variable = 'A'\nenv = ['A']", "would show A to the tests of octo/shop"),
        (SHOP + "[requests_per_hour]\nOTHER = 50", "OTHER, which no repository uses"),
        (SHOP + "[[repository]]\nurl = 'git@github.example:Octo/shop'", "same as repository 1"),
        (SHOP + SHOP.replace("github", "gitea"), "another `name`"),
        ("repository = ['octo/shop']", "not a repository's address"),
        ("repository = ['ext::sh -c x']", "not a repository's address"),
        ("repository = ['https://[/a/b']", "not a repository's address"),
        ("repository = ['https://git.example/a/b']", "kind is not known"),
        ("repository = [{url = './a/b', forge = 'github'}]", "needs an `api_url`"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (8 << 20) + "\n", "larger than 8 MiB", id="large"),
    ],
)
def test_a_fault_is_named(load, text, said):
    with pytest.raises(BadInput, match=said):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        f"{SHOP}token = '{SECRET}'",
        f"{SHOP}token_variable = '{SECRET}'",
        f"{SHOP}env = ['TOKEN={SECRET}']",
        f"{SHOP}api_url = 'https://me:{SECRET}@github.example'",
        f"{SHOP}[temporal]\napi_key = '{SECRET}'",
        f"{SHOP}[temporal]\napi_key_variable = '{SECRET}'",
        SHOP.replace("//", f"//{SECRET}@"),
        SHOP.replace("https://", f"ssh://me:{SECRET}@"),
        SHOP.replace('.git"', f'?token={SECRET}"'),
    ],
)
def test_a_secret_in_the_file_is_refused_and_not_repeated(load, text):
    with pytest.raises(BadInput) as raised:
        load(text)
    assert SECRET not in str(raised.value)


def test_schedules_that_outrun_their_token_are_warned_of(load):
    urls = [f"https://github.example/octo/r{number}" for number in range(301)]
    assert not load(f"repository = {urls[:300]}").overbooked()
    assert "book 3612 requests an hour" in load(f"repository = {urls}").overbooked()[0]


def test_a_beat_gets_its_own_token_and_no_other_under_any_name(load):
    other = SHOP.replace("shop", "bank") + "token_variable = 'LC_BANK'\n"
    fleet = load(f"{SHOP}token_variable = 'SHOP'\nenv = ['COPY', 'WANTED']\n{other}")
    environ = {"SHOP": "shop-secret\n", "LC_BANK": "bank-secret", "COPY": "x:bank-secret"}
    environ |= {"WANTED": "1", "PATH": "/bin", "GH_TOKEN": "stray", "TEMPORAL_API_KEY": "k" * 9}
    given = Variables(fleet, environ).of(fleet.find("octo/shop"))
    own = {name: value for name, value in given.items() if not name.startswith("GIT_CONFIG")}
    assert own == {"GITHUB_TOKEN": "shop-secret", "WANTED": "1", "PATH": "/bin"}


def test_a_bad_edit_leaves_the_last_good_file_in_force(load):
    path, said = load(SHOP).path, []
    watched = WatchedFile(path, said.append)
    path.write_text(SHOP + SHOP.replace("shop", "bank"))
    assert list(watched.current().repositories) == ["octo/shop", "octo/bank"]
    path.write_text("[[repository")
    assert len(watched.current().repositories) == len(watched.current().repositories) == 2
    assert len(said) == 1
    assert "not valid TOML" in said[0]


def run(*words):
    return CliRunner().invoke(build_app(), ["fleet", *map(str, words)])


def test_check_shows_what_was_read():
    assert re.search(r"team/tools/billing .* LAB_TOKEN +release", run("check", "-f", SAMPLE).stdout)
    assert '"repository": "octo/shop"' in run("check", "--file", SAMPLE, "--json").stdout


@pytest.mark.parametrize("words", ["apply", "worker", "serve", "status", "wake a/b"])
def test_without_the_extra_it_says_what_to_install(monkeypatch, words):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    assert "`fleet` extra" in str(run(*words.split()).exception)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("", "Nothing says where Temporal is"),
        ("address = 'http://127.0.0.1'", "not a host and a port"),
        ("address = '{}'\napi_key_variable = 'NO_SUCH_KEY'", "NO_SUCH_KEY is not set"),
        ("address = '{}'\nca_file = 'absent.pem'", "absent.pem"),
        ("address = '{}'\nkey_file = 'a'", "go together"),
    ],
)
def test_temporal_settings_are_checked(load, closed_port, settings, said):
    pytest.importorskip("temporalio")
    path = load(f"{SHOP}[temporal]\n{settings.format(closed_port)}").path
    assert said in str(run("status", "--file", path).exception)


def test_without_a_server_it_says_so(load, closed_port):
    pytest.importorskip("temporalio")
    folder = load(SHOP).path.parent
    done = redproof("fleet", "apply", cwd=folder, env={"TEMPORAL_ADDRESS": closed_port})
    assert done.code == 2
    assert done.err.startswith(f"redproof: Temporal cannot be reached at {closed_port}")


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{ours.getsockname()[1]}"
