"""The page in headless Chromium."""

import shutil
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from forge_support import PASS, FakeGitHub
from redproof.dashboard.flaky import Flake
from redproof.dashboard.page import page as page_of
from redproof.dashboard.page import render
from redproof.dashboard.payload import BLOCK
from redproof.git.command import Git
from redproof.memory.progress import list_progress
from redproof.model.moment import utc_now
from redproof.sweep.beat import beat
from support import needs

pytestmark = needs("chromium")

MARKUP = "</script><!--<img src=x onerror=alert(1)>{{ 7 * 7 }}&amp;\"'"


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    @contextmanager
    def opened(text, fragment="", **options):
        """Fails on any error, breach of the policy, or request beyond the file itself."""
        path, complaints = tmp_path / "page.html", []
        path.write_text(text, "utf-8")
        with browser.new_context(permissions=["clipboard-read"], **options) as context:
            page = context.new_page()
            page.on("pageerror", lambda error: complaints.append(error))
            page.on("console", lambda message: complaints.append(message.text))
            page.on("request", lambda to: to.is_navigation_request() or complaints.append(to.url))
            page.goto(path.as_uri() + fragment)
            page.wait_for_selector("html[data-loaded]")
            yield page
        assert complaints == []

    return opened


def test_an_incident_shows_its_real_runs_its_diff_and_its_commands(visit, stopped):
    (chain,) = list_progress(stopped.memory)
    found = chain.diagnosis
    with visit(page_of(Git(stopped.root)), f"#{chain.incident.id}") as page:
        expect(page.locator("#sheet-title")).to_have_text(found.cause.replace("`", ""))
        expect(page.locator("#story")).to_contain_text("Tidy <b>up</b>")
        expect(page.locator(".search .what")).to_have_text([step.what for step in found.search])
        expect(page.locator(".diff .added")).to_have_text("+    if subtotal >= 5000:")
        expect(page.locator(".diff .removed")).to_have_text("-    if subtotal > 5000:")
        drawn = page.locator(".picture li").evaluate_all("all => all.map(n => n.dataset.verdict)")
        assert drawn == [step.verdict for step in (*found.search, *found.toggle)]
        assert drawn[0] == "red"
        assert drawn[len(found.search) :][:3] == ["green", "red", "green"]
        expect(page.locator(".search [data-verdict=green]").first).to_contain_text("commit ")
        expect(page.locator(".search .tag").first).to_have_text("last green")
        expect(page.locator(".search")).not_to_contain_text("the proof")

        copy = page.locator("#story .command", has_text="git apply").locator("[data-copy]")
        copy.click()
        expect(copy).to_have_text("Copied")
        assert stopped.paste(page.evaluate("navigator.clipboard.readText()")).returncode == 0
    assert ">= 5000" in stopped.git("show", "HEAD:cart.py")


def test_search_filters_and_links_reach_every_block_by_keyboard(visit, kept):
    filler = [{"id": f"n{n}", "ts": "2026-03-10", "outcome": "noted"} for n in range(2 * BLOCK)]
    needles = [
        {"id": f"old/{n} &=#", "ts": f"2026-02-0{n}", "cause": "A `Needle`", "owner": f"team{n}"}
        for n in (1, 2)
    ]
    text = kept.keep(
        *needles, *filler, {"id": "g", "ts": "2026-03-18", "outcome": "gave-up"}
    ).page()
    with visit(text) as page:
        rows, title, key = page.locator("#list a"), page.locator("#sheet-id"), page.keyboard
        expect(rows).to_have_count(50)
        page.click("#show-more")
        expect(rows).to_have_count(100)

        key.press("/")
        key.type("needle a")
        expect(page.locator("#found")).to_have_text(f"2 of {2 * BLOCK + 3}")
        key.press("ArrowDown")
        key.press("Enter")
        expect(title).to_have_text("old/2 &=#")
        key.press("j")
        expect(page.locator(".record")).to_contain_text("team1")
        link = page.url
        key.press("Escape")
        expect(rows.last).to_be_focused()
        assert page.url.endswith("#q=needle+a")

        page.fill("[name=q]", "team2 zebra")
        expect(page.locator("#no-match")).to_be_visible()
        page.click("#clear")
        page.check("[value=gave-up]")
        expect(rows).to_have_count(1)
        page.click("#recurring a")
        expect(rows).to_have_count(2)
        page.locator(".chart a").first.click()
        expect(rows).to_have_count(1)
        expect(page.locator("[name=to]")).to_have_value("2026-02-01")

        page.goto(link)
        page.reload()
        expect(title).to_have_text("old/1 &=#")
        page.goto(link.partition("#")[0] + "#incident=gone")
        expect(page.locator("#sheet-title")).to_have_text("No such incident")


def test_a_fresh_clone_keeps_the_commit_and_the_proof_and_finds_them(visit, stopped):
    culprit = stopped.git("rev-parse", "HEAD")
    stopped.commit()
    stopped.git("clone", ".", "../clone")
    with visit(page_of(Git(stopped.outside / "clone")), "#q=tidy") as page:
        page.click("#list a")
        expect(page.locator("#story .tag").first).to_have_text("cause proven")
        expect(page.locator("#story > .facts").first).to_contain_text(f"{culprit[:10]} Tidy <b>up")


def test_a_record_kept_by_hand_is_found_and_shown_and_only_a_click_closes_it(visit, kept):
    record = {"title": "Zürich is late", "cause": "A zone", "diff": "@@ -1 +1 @@\n-old\n+new\n"}
    with visit(kept.keep(record, {"cause": "Another"}).page(), "#q=zurich") as page:
        expect(page.locator("#list a")).to_have_count(1)
        page.click("#list a")
        expect(page.locator("#sheet-title")).to_have_text("Zürich is late")
        expect(page.locator(".diff .added")).to_have_text("+new")
        page.hover("#sheet-title")
        page.mouse.down()
        page.mouse.move(2, 300)
        page.mouse.up()
        assert page.evaluate("sheet.open")
        page.mouse.click(2, 300)
        expect(page.locator("#sheet")).to_be_hidden()


def test_flaky_tests_with_a_long_common_start_are_shown_to_their_ends(visit, kept):
    names = [f"{'tests/a_long_folder/' * 40}test_{end}" for end in ("one", "two")]
    view = replace(kept.view(), flaky=[Flake(name, 1, 2, "in CI", "") for name in names])
    with visit(render(view), viewport={"width": 340, "height": 700}) as page:
        shown = page.locator("#flaky code")
        expect(shown).to_have_text(names)
        assert shown.evaluate_all("all => all.map(n => n.scrollHeight - n.clientHeight)") == [0, 0]


def test_users_text_stays_text_and_fits_a_dark_phone(visit, kept):
    text = f"{MARKUP} {'W' * 300}"
    names = ("id", "cause", "symptom", "loop", "gated_on", "family", "corrects", text)
    record = dict.fromkeys(names, text) | {"ts": "2026-03-18", "outcome": "gave-up"}
    record |= {"diff": ".harness/d", "corrects": "x", "nested": [{"a": [text]}, None, False]}
    kept.write({".harness/d": f"@@ -1 +1 @@\n--- {text}\n+{text}\n"})
    page_text = kept.keep(record, record, {"outcome": text}, text).page()
    with visit(page_text, viewport={"width": 340, "height": 700}, color_scheme="dark") as page:
        overflow = "node => node.scrollWidth - node.clientWidth"
        expect(page.locator("#waiting")).to_contain_text(MARKUP)
        expect(page.locator("#recurring")).to_contain_text(MARKUP)
        assert page.locator("html, section").evaluate_all(f"all => all.filter({overflow})") == []
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 17, 20)"

        page.locator("#list a").first.click()
        expect(page.locator("#sheet-title")).to_have_text(text)
        expect(page.locator(".diff .removed")).to_have_text(f"--- {text}")
        expect(page.locator(".record dt")).to_have_text(list(record))
        assert page.locator("#story").evaluate(overflow) == 0
        page.goto(page.url.partition("#")[0] + "#incident=line-4")
        expect(page.locator(".record dd")).to_have_text(text)
        assert page.locator("img").count() == 0


def test_a_saved_page_stops_saying_that_main_is_green(visit, repo):
    with FakeGitHub() as github:
        github.add_run(repo.commit(), {"unit": PASS})
        beat(Git(repo.root), environ=github.env)
    with visit(page_of(Git(repo.root))) as page:
        expect(page.locator(".is-green h1")).to_have_text("main is green")
        page.clock.set_fixed_time(utc_now() + timedelta(hours=3, minutes=1))
        page.reload()
        expect(page.locator(".is-unknown h1")).to_have_text("main was green")
        expect(page.locator(".written")).to_have_text("Written 3 h ago")


def test_the_policy_refuses_script_that_is_not_the_pages_own(browser, kept, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(
        kept.page().replace("<body>", "<body><script>self.ran = true</script>"), "utf-8"
    )
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(path.as_uri())
        page.wait_for_selector("html[data-loaded]")
        assert page.evaluate("self.ran") is None
