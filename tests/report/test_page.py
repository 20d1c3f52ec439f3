"""The page in Chromium and in Firefox, live and as a file."""

import json
import shutil
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from records import HOSTILE, T0, ladder, turn, write_run
from serving import TOOLS

from reins.core.document import Document
from reins.core.generation import AgentStep, Reply, Work
from reins.core.landing import Landing
from reins.core.picture import Picture
from reins.core.records import Attempt, Item, Scan, Scanned, Source, Start, Stop, Wait
from reins.core.turn_tables import Then
from reins.core.verdict import Outcome, State
from reins.log.run import Run

pytestmark = pytest.mark.live

AXE = TOOLS / "axe/node_modules/axe-core/axe.min.js"
INVOICES = Path(__file__).parents[2] / "docs/examples/invoices"
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NORTHGATE = {
    "vendor": "Northgate Timber Ltd",
    "number": "NT-1042",
    "total": 240.6,
    "due": "2026-04-01",
    "lines": [{"name": "Oak plank", "amount": 222}, {"name": "Wood glue", "amount": 18.6}],
}
ANY_ADDRESS = """# any

## Prompt

Give any one address: {{ text }}

## Answer

| field | type |
|---|---|
| email | string |

## Rules

| id | level | check |
|---|---|---|
| no-address | fail | `pattern email: .+@.+` |
"""
both = pytest.mark.parametrize("kind", ["view", "report"])
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    program = shutil.which(request.param)
    assert program, f"these tests need {request.param} on PATH"
    with sync_playwright() as playwright:
        if request.param == "chromium":
            launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        else:
            launched = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        with closing(launched):
            yield launched


@pytest.fixture
def browse(browser, reins, view):
    """Opens the run's page. At the end it checks that nothing went wrong or else was fetched."""
    page, trouble, allowed = browser.new_page(viewport=DESKTOP), [], ["data:"]
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda said: "Policy" in said.text and trouble.append(said.text))
    page.on("request", lambda request: request.url.startswith(tuple(allowed)) or trouble.append(request.url))

    def browse(kind, address=""):
        browse.viewer = view("--trust") if kind == "view" else None
        url = browse.viewer.url if browse.viewer else (reins.cwd / reins.json("report")["out"]).as_uri()
        allowed.append(url)
        page.goto(f"{url}#{address}")
        page.wait_for_selector("h1", state="attached")
        return page

    with closing(page):
        yield browse
    assert trouble == []


def go(page, address, ready):
    page.evaluate("address => { location.hash = address }", address)
    page.wait_for_selector(ready)


def keys_of(page):
    return page.locator(".item th")


def tab_to(page, selector, key="Tab"):
    for _ in range(80):
        page.keyboard.press(key)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{key} never reaches {selector}")


def many(reins, count):
    """Their keys and answers begin alike. Each has 3 KB of text."""
    items = [
        Item(str(n), {"text": "Filler words. " * 220 + f"word{n}z", "city": "Leeds"}) for n in range(count)
    ]
    items[7].values["city"], items[8].values["city"] = "İstanbul", unicodedata.normalize("NFD", "서울")
    items[9].values.update(text="مرحبا بالعالم " * 40, city="")
    events = [
        turn(str(n), State.PASS, {"same": "alike " * 50, "email": f"a{n}@acme.com"}) for n in range(count)
    ]
    write_run(reins.cwd / ".reins/emails", items[::-1], events)


@both
def test_search_and_the_list_by_keyboard(reins, browse, kind):
    many(reins, 150)
    page = browse(kind)
    page.keyboard.press("/")
    for words, keys in {
        "word149z": ["149"],
        "istanbul": ["7"],
        "서울": ["8"],
        "A31@acme leeds": ["31"],
    }.items():
        page.fill("[type=search]", words)
        expect(keys_of(page)).to_have_text(keys)
    page.reload()
    expect(page.locator(".item mark").first).to_have_text("a31@acme")
    page.fill("[type=search]", "12")
    expect(keys_of(page).first).to_have_text("12")
    page.fill("[type=search]", "بالعالم")
    expect(keys_of(page)).to_have_text(["9"])
    expect(page.locator(".input div")).to_have_css("direction", "rtl")
    page.fill("[type=search]", "nowhere")
    expect(page.locator("#count")).to_have_text("No item matches.")

    page.fill("[type=search]", "")
    expect(page.locator("#count")).to_have_text("50 of 150")
    expect(page.locator("thead th")).to_contain_text(["Key", "State", "same", "email"])
    page.keyboard.press("Enter")
    expect(page.locator(".item a").first).to_be_focused()
    page.evaluate("addEventListener('keydown', event => { window.taken ||= event.defaultPrevented })")
    for key in ("Tab", "Control+c", "PageDown"):
        page.keyboard.press(key)
    assert page.evaluate("window.taken") is False
    tab_to(page, ".foot button")
    page.keyboard.press("Enter")
    expect(page.locator(".item a").nth(50)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("99")
    page.keyboard.press("j")
    expect(page.locator(".source")).to_contain_text("word98z")
    page.keyboard.press("Escape")
    expect(page.locator(".item a").nth(51)).to_be_focused()


@both
def test_a_root_cause_leads_to_its_items_and_hostile_text_stays_text(morning, browse, kind):
    page, markup = browse(kind), HOSTILE.partition(" \x1b")[0]
    for place in (".why", ".incidents", ".tiers", ".rootCauses"):
        expect(page.locator(place)).to_contain_text(markup)
    assert "\u202e" not in page.inner_text("body")
    tab_to(page, ".rootCauses a")
    page.keyboard.press("Enter")
    expect(keys_of(page)).to_have_text(["repaired", "gave-up"])
    page.select_option("[aria-label=State]", index=1)
    expect(keys_of(page)).to_have_text(["repaired"])
    page.reload()
    expect(keys_of(page)).to_have_text(["repaired"])
    expect(page.locator("[aria-label=Rule] :checked")).to_contain_text("source-lacks-email")
    page.click(".item .state")
    expect(page.locator(".turn")).to_have_count(3)

    go(page, "items?state=REVIEW", ".item >> nth=2")
    page.click(".item a >> nth=-1")
    for place in ("h1", ".answer", ".facts", ".turn"):
        expect(page.locator(place)).to_contain_text(markup)
    assert "\u202e" not in page.inner_text("body")
    assert (page.locator("img").count(), page.evaluate("window.hacked")) == (0, None)
    assert page.locator(".decide").count() == (kind == "view")


def test_deciding_the_queue_and_a_sample_by_keyboard(morning, browse, reins):
    page = browse("view")
    page.set_viewport_size(PHONE)
    tab_to(page, ".whatNext a")
    page.keyboard.press("Enter")
    expect(page.locator(".named h1")).to_have_text("doubted")
    page.keyboard.press("a")
    expect(page.locator(".named h1")).to_have_text("doubted-too")
    page.keyboard.press("n")
    page.keyboard.type("rang a number")
    for key in ("Enter", "c", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("ra@acme.com")
    page.keyboard.press("Enter")
    expect(page.locator(".answer del")).to_have_text("lee@gmail.com")
    expect(page.locator("button.value")).to_be_focused()
    page.keyboard.press("e")
    page.fill("textarea", '{"email": 7}')
    page.keyboard.press("Control+Enter")
    expect(page.locator(".editor .problem")).to_contain_text("shape")
    page.keyboard.press("Escape")
    page.keyboard.press("a")  # which keeps the correction
    expect(page.locator(".named h1")).to_contain_text("script")
    page.keyboard.press("r")
    expect(page.locator(".big")).to_have_text("Nothing waits for review")
    made = [(row["decision"], row.get("answer"), row.get("note")) for row in reins.records("decision")]
    assert made == [
        ("accept", None, None),
        ("correct", {"email": "ra@acme.com"}, "rang a number"),
        ("reject", None, None),
    ]

    tab_to(page, "#size")
    page.keyboard.press("Enter")
    page.wait_for_selector(".decide")
    page.keyboard.press("r")
    expect(page.locator(".rate b")).to_have_text("100%")
    page.wait_for_selector(".named .badge.PASS")
    page.keyboard.press("a")
    expect(page.locator(".check .rate b")).to_have_text("50.0%")
    assert reins.json("status")["wrong_passes"]["rate"] == 0.5
    go(page, "overview", ".commands")
    expect(page.locator(".standing")).to_contain_text("3 decided by a person")
    go(page, "items?q=ra@acme", ".item")
    expect(page.locator(".item")).to_contain_text("corrected")


def decided(reins):
    return [(row["key"], row["decision"]) for row in reins.records("decision")]


def held_back(page, question):
    """The page's requests of this kind, which wait until the test lets them go."""
    page.evaluate(
        """question => {
            const [real, held] = [fetch, (window.held = [])];
            window.release = () => { window.fetch = real; held.forEach(([go]) => go()); };
            window.fetch = (...asked) => asked[0] !== question ? real(...asked)
                : new Promise((go, fail) => held.push([go, fail])).then(() => real(...asked));
        }""",
        question,
    )


def test_a_key_or_a_click_never_decides_an_item_that_it_was_not_meant_for(morning, browse, reins):
    page = browse("view", "check?walk=1")
    expect(page.locator(".walk")).to_contain_text("1 of 3")
    page.wait_for_selector(".decide")
    page.evaluate(
        """for (const key of "jr")
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}))"""
    )
    expect(page.locator(".named h1")).to_have_text("doubted-too")
    page.keyboard.press("k")
    expect(page.locator(".named h1")).to_have_text("doubted")
    page.click(".accept")
    expect(page.locator(".named h1")).to_have_text("doubted-too")
    page.dispatch_event(".accept", "click", {"detail": 2})

    page.keyboard.press("n")
    page.keyboard.type("to ")
    reins("review", "--reject", "doubted-too")
    expect(page.locator(".named .badge")).to_have_text("rejected")
    page.keyboard.type("read")
    expect(page.locator(".note")).to_have_value("to read")
    assert decided(reins) == [("doubted", "accept"), ("doubted-too", "reject")]


def test_a_decision_that_fails_says_so_and_the_item_is_shown_as_it_now_is(morning, browse, reins):
    page = browse("view", "items?key=doubted")
    page.click("button.value")
    reins("review", "--reject", "doubted", "--note", "theirs")
    expect(page.locator("#top .count")).to_have_text("2")
    page.keyboard.type("kim@acme.com")
    page.keyboard.press("Enter")
    expect(page.locator(".editor .problem")).to_contain_text("has changed since")
    page.keyboard.press("Escape")
    expect(page.locator(".named .badge")).to_have_text("rejected")
    expect(page.locator(".note")).to_have_value("theirs")

    held_back(page, "overview")
    page.wait_for_function("() => held.length")
    reins("review", "--accept", "doubted")
    page.keyboard.press("r")
    expect(page.locator(".refusal")).to_contain_text("has changed since")
    page.evaluate("release()")
    expect(page.locator(".named .badge")).to_have_text("accepted")
    assert "has changed since" in page.inner_text(".refusal")

    held_back(page, "decide")
    page.keyboard.press("r")
    page.keyboard.press("Escape")
    page.wait_for_selector(".item")
    page.evaluate("held[0][1]()")
    expect(page.locator("#trouble")).to_contain_text("doubted was not decided")
    assert decided(reins) == [("doubted", "reject"), ("doubted", "accept")]


def test_a_correction_that_is_being_typed_is_not_lost(reins, browse):
    items, events = [Item(key, {}) for key in "ab"], [turn(key, State.REVIEW, NORTHGATE) for key in "ab"]
    write_run(reins.cwd / ".reins/extract", items, events, quest=Source("extract", "0", "extract"))
    page = browse("view", "check?walk=1")
    page.click("[data-place=total]")
    page.click("[data-place=vendor]")
    page.keyboard.type("Alder")
    for other in ("[data-place=number]", ".remove >> nth=0", ".link", ".accept", ".walk button >> nth=1"):
        page.click(other)
    for key in ("k", "j", "Escape"):
        page.keyboard.press(key)
    expect(page.locator(".editor .problem")).to_contain_text("First save")
    expect(page.locator("textarea")).to_have_value("Alder")
    page.click(".editor .primary")
    expect(page.locator(".answer del")).to_have_text([NORTHGATE["vendor"]])
    page.click(".remove >> nth=0")
    expect(page.locator(".rows tbody tr")).to_have_count(1)
    assert page.locator(".answer del").count() == 1
    assert decided(reins) == [("a", "correct")] * 2


def test_the_rate_of_wrong_passes_is_rounded_as_status_rounds_it(reins, browse):
    many(reins, 16)
    keys = [row["key"] for row in reins.json("review", "--sample", 16)]
    reins("review", "--reject", keys[0], *(flag for key in keys[1:] for flag in ("--accept", key)))
    page = browse("view", "check")
    assert f"Wrong PASSes: {page.inner_text('.rate b')} (" in reins("status").stdout


def test_it_follows_the_run_and_says_what_status_says(morning, browse, reins):
    def says_what_status_says(condition):
        expect(page.locator(".condition")).to_have_text(condition)
        printed = reins("status").stdout
        assert f"emails: {condition} " in printed
        assert all(each in printed for each in page.locator(".commands code, .why p").all_inner_texts())

    page = browse("view")
    with Run(morning) as run:
        assert run.daemon.claim()
        run.record(Start(T0 + 200, 2), Wait(T0 + 210, "large", "its quota is spent", T0 + 7410))
        says_what_status_says("waiting")
        expect(page.locator(".incidents b").first).to_contain_text(", until")
    says_what_status_says("crashed")
    with Run(morning) as run:
        run.record(Stop(T0 + 300, "max-cost", "It has spent its cap.", 4))
        says_what_status_says("stopped at a cap")
        expect(page.locator(".commands code")).to_have_text(["reins resume --max-cost MORE"])
        run.record(Scan(T0 + 400, (), "reins scan more.csv"))
        says_what_status_says("scan unfinished")

        go(page, "items?state=PASS", ".item")
        run.record(Scanned(0), Start(T0 + 450, 3), turn("open", State.PASS, {"email": "a@b.c"}, at=T0 + 500))
        run.record(Stop(T0 + 500, "finished", "", 0))
        expect(keys_of(page)).to_have_text(["passed", "repaired", "open"])
        go(page, "overview", ".commands")
        says_what_status_says("finished")
        elapsed = page.inner_text("dl.figures")
        run.record(Start(T0 + 9000, 4), Stop(T0 + 9001, "finished", "", 0))
    page.reload()
    expect(page.locator("dl.figures")).to_have_text(elapsed, use_inner_text=True)
    browse.viewer.process.kill()
    expect(page.locator("#trouble")).to_contain_text("reins view has stopped")


def test_selected_text_does_not_keep_the_list_from_changing(reins, browse):
    many(reins, 60)
    page = browse("report", "items")
    select = "cell => getSelection().selectAllChildren(cell)"
    page.locator(".item .field").first.evaluate(select)
    page.click(".foot button")
    expect(keys_of(page)).to_have_count(60)
    page.locator(".item .field").first.evaluate(select)
    page.select_option("[aria-label=State]", index=1)
    expect(keys_of(page)).to_have_count(50)


def test_the_list_catches_up_with_what_happened_while_it_was_held(morning, browse):
    page = browse("view", "items?state=PASS")
    page.click(".item a >> nth=1")
    page.wait_for_selector(".turn")
    with Run(morning) as run:
        run.record(turn("open", State.PASS, {}), Scan(T0 + 400, (), ""), Item("late", {}), Scanned(1))
        run.record(Start(T0 + 450, 3), Stop(T0 + 500, "max-cost", "It has spent its cap.", 4))
        expect(page.locator(".condition")).to_have_text("stopped at a cap")
        page.keyboard.press("Escape")
        expect(keys_of(page)).to_have_text(["passed", "repaired", "open"])
        expect(page.locator(".item a").nth(1)).to_be_focused()

        keys_of(page).first.evaluate("cell => getSelection().selectAllChildren(cell)")
        run.record(Start(T0 + 550, 4), turn("late", State.PASS, {}), Stop(T0 + 600, "finished", "", 0))
    expect(page.locator(".condition")).to_have_text("finished")
    held_back(page, "overview")
    page.wait_for_function("() => held.length")
    assert page.evaluate("getSelection().toString().trim()") == "passed"
    page.evaluate("() => { getSelection().removeAllRanges(); release(); }")
    expect(keys_of(page)).to_have_text(["passed", "repaired", "open", "late"])


def test_a_wide_table_does_not_push_the_text_around_it_off_a_phone(reins, browse):
    text = "Words to be read. " * 20 + "\n" + "\t".join(["Description"] * 9)
    item = Item("a", {"text": text}, document=Document("a.pdf", "pdf", pages=(0,)))
    write_run(reins.cwd / ".reins/emails", [item], [])
    page = browse("report", "items?key=a")
    page.set_viewport_size(PHONE)
    text, table = (page.locator(f".paper {each}").last.bounding_box() for each in ("p", "table"))
    assert text["x"] + text["width"] < PHONE["width"] < table["width"]


def test_another_site_that_has_the_address_can_do_nothing(morning, view, browser, standin):
    viewer, before = view(), (morning / "log.jsonl").read_bytes()
    choice = {"key": "doubted", "version": viewer.ask("item", key="doubted")["version"], "decision": "accept"}
    tries = """async ([url, body]) => {
        await fetch(url + "decide", {method: "POST", body, mode: "no-cors"}).catch(() => {});
        return fetch(url + "item", {method: "POST", body}).then(got => got.text(), () => "refused");
    }"""
    with closing(browser.new_page()) as page:
        page.goto(f"{standin.url}/nothing")
        assert page.evaluate(tries, [viewer.url, json.dumps(choice)]) == "refused"
    assert (morning / "log.jsonl").read_bytes() == before


@both
def test_a_document_a_retry_and_a_backend_with_no_price(reins, standin, browse, kind):
    standin.reply = json.dumps(NORTHGATE | {"vendor": "Nobody"})
    reins(
        "run", "--quest", "extract", "--input", INVOICES / "northgate.pdf", "--backend", standin.spec("weak")
    )
    standin.reply = json.dumps(NORTHGATE)
    reins("retry", "--backend", standin.spec("strong", api_key_env="KEY"), env={"KEY": "a-made-up-key"})
    page = browse(kind)
    expect(page.locator("h1")).to_have_text("1 of 1 passed")
    expect(page.locator(".tiers tbody th")).to_have_text(["openai:weak", "openai:strong"])
    expect(page.locator(".tiers td:last-child")).to_have_text(["-", "unpriced"])
    go(page, "items?key=northgate.pdf", ".source")
    expect(page.locator(".turns h2")).to_have_text(["First in extract", "Retried in extract-retry"])
    expect(page.locator("mark[data-place='lines[1].amount']")).to_have_text("18.60")
    tab_to(page, "[data-place=total]")
    expect(page.locator("mark.pointed")).to_have_text("240.60")


@both
def test_samples_are_listed_under_their_item(reins, standin, browse, kind):
    reins.write("docs.jsonl", json.dumps({"id": "a", "text": "Write to kim@acme.com or lee@acme.com."}))
    replies = iter(("kim", "lee"))
    standin.reply = lambda call: json.dumps(
        {"email": f"{next(replies)}@acme.com" if "lee@" in call.prompt else None}
    )
    quest = reins.write("any.md", ANY_ADDRESS)
    reins("run", "--quest", quest, "--input", "docs.jsonl", "--samples", 2, "--backend", standin.spec())
    page = browse(kind, "items?key=a")
    expect(page.locator(".children a")).to_have_text(["sample 1", "sample 2"])
    page.click(".children a >> nth=1")
    expect(page.locator("h1")).to_have_text("a#2")
    expect(page.locator("mark.value")).to_contain_text("@acme.com")
    if kind == "view":
        page.keyboard.press("r")
        expect(page.locator(".named .badge")).to_have_text("rejected")
        page.click(".named a")
        expect(page.locator(".children .badge")).to_have_text(["passed", "rejected"])


def add_every_kind(morning):
    """A patch by an agent, a picture, a table, a held answer, an item set aside, and a long name."""
    diff = (
        "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n x = 1\n--- y\n+"
        + "long_" * 40
        + "\n"
    )
    work, name = Work((AgentStep("pytest -q", "1 passed", 1.0),)), "ollama:hf.co/" + "a-long-name" * 9
    Image.new("RGB", (900, 300), "teal").save(file := morning.parent / "a.png")
    picture = Picture.of(file.read_bytes(), "image/png", 900, 300)
    items = [
        Item(key, {"text": "Oak plank\t222\nWood glue\t18.60"}) for key in ("patch", "table", "held", "aside")
    ]
    items.append(Item("photo", {}, pictures=(Picture(1, "image/png", 900, 300, picture.sha256),)))
    patched = {"answer": {"files": ["a.py"], "diff": diff}, "landing": Landing("a" * 40, commit="b" * 40)}
    with Run(morning) as run:
        run.blobs.keep(picture.data, ".png")
        run.record(
            *(Scan(T0 + 200, (), ""), *items, Scanned(len(items)), ladder(T0 + 200, name)),
            Attempt(
                "patch", T0 + 300, Outcome.PASS, State.PASS, locks=True, reply=Reply("", work=work), **patched
            ),
            turn("table", State.REVIEW, NORTHGATE, backend=name, cost=1234.5),
            Attempt("held", T0 + 300, Outcome.PASS, then=Then.GO_UP, answer={"email": "a@b.c"}),
            Attempt("aside", T0 + 300, Outcome.ERROR, then=Then.SET_ASIDE, error="HTTP 400: it is flagged"),
        )


@pytest.mark.parametrize(
    ("kind", "size", "scheme"),
    [("view", PHONE, "light"), ("view", DESKTOP, "dark"), ("report", DESKTOP, "light")],
)
def test_every_view_fits_and_axe_finds_nothing_serious(morning, browse, kind, size, scheme):
    assert AXE.exists(), "axe-core is not set up. Run scripts/setup_axe.sh."
    add_every_kind(morning)
    page = browse(kind)
    page.set_viewport_size(size)
    page.evaluate("scheme => { document.documentElement.style.colorScheme = scheme }", scheme)
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    views = {
        "items": ".item .reason:has-text('it is flagged')",
        "items?key=repaired": ".turn",
        "items?key=patch": ".diff .removed:has-text('--- y')",
        "items?key=held": "h2:has-text('Held')",
        "items?key=photo": "img",
        "items?key=table&q=oak": ".rows",
        "overview": ".chart",
    }
    if kind == "view":
        views |= {"check": ".big", "check?walk=1&sample=2": ".decide", "check?key=table": ".rows"}
    cut_off = """[...document.querySelectorAll("html, .tiers .scrolls, .turn, .night, .diff, .answer")]
        .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.className)"""
    for address, ready in views.items():
        go(page, address, ready)
        if "photo" in address:
            expect(page.locator("img")).to_have_js_property("naturalWidth", 900)
        if address == "check?key=table":
            page.click("button.value")
        assert page.evaluate(cut_off) == [], address
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [
            (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in serious
        ] == [], address


def test_every_item_of_a_large_report_can_be_read(reins, browse):
    many(reins, 8000)
    page = browse("report", "items?key=0")
    expect(page.locator(".source")).to_contain_text("word0z")
    expect(page.locator(".turn")).to_contain_text("a0@acme.com")
    go(page, "items?q=word1z", ".item")
    expect(page.locator("#count")).to_have_text("1 of 1")
