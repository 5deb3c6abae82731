"""The manual's settings, examples of files, and links."""

import re
import tomllib
from urllib.parse import unquote

import pytest
from msgspec.structs import fields

from cli_support import COMMANDS, EVERY, options_of
from manual_support import FENCE, PAGES, ROOT, blocks, spans
from redproof.config import Settings, load_settings
from redproof.fleet.file import load_fleet

TOML = {
    f"{page.name}-{number}": block
    for page in PAGES
    for number, block in enumerate(blocks(page.read_text(), "toml"), 1)
} | {"fleet --help": re.search(r"\[temporal\].*?\n\n", EVERY["fleet"].help, re.DOTALL)[0]}


@pytest.mark.parametrize("name", TOML)
def test_a_toml_example_loads(name, tmp_path):
    table = tomllib.loads(TOML[name])
    file = tmp_path / ("pyproject.toml" if "tool" in table else "redproof.toml")
    file.write_text(TOML[name])
    if "repository" in table:
        assert len(load_fleet(file).repositories) == len(table["repository"])
    elif "mcp_servers" in table:  # a coding agent's own file
        assert " ".join(table["mcp_servers"]["redproof"]["args"]) in COMMANDS
    else:
        assert isinstance(load_settings(tmp_path), Settings)


def test_the_table_of_settings_has_each_setting_and_no_other():
    listed, section = set(), None
    table = (ROOT / "docs/reference/settings.md").read_text()
    for first, second in re.findall(r"^\|([^|]*)\|([^|]*)\|", table, re.MULTILINE):
        section = next(iter(spans(first)), section)
        listed |= {(section, name) for name in spans(second)}
    assert listed == {(s.name, each.name) for s in fields(Settings) for each in fields(s.type)}


def test_every_command_and_flag_is_in_the_manual():
    manual = "\n".join(page.read_text() for page in PAGES)
    flags = {
        max(option.opts + option.secondary_opts, key=len)
        for c in COMMANDS.values()
        for option in options_of(c)
    }
    assert [flag for flag in sorted(flags) if not re.search(rf"{flag}(?![\w-])", manual)] == []
    assert [
        name for name in COMMANDS if not re.search(rf"[` ]{name.split()[-1]}[` \n]", manual)
    ] == []


def links_in(page):
    text = re.sub(r"`[^`]*`", "code", FENCE.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def anchors_in(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    def resolves(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_in(target))

    assert [link for link in links_in(page) if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    linked = {ROOT / link.partition("#")[0] for link in links_in(readme)}
    assert [page.name for page in others if page not in linked] == []
