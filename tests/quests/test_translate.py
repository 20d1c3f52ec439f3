import json

import polib
import pytest

from reins import ReinsError, State, Story
from reins.actions.checking import check_quest
from reins.core.records import Attempt, Decision, Item
from reins.core.verdict import Finding, Ground, Needs, Outcome
from reins.gate.judge import judge, screen
from reins.quest.loading import load_quest

HEADER = (
    'msgid ""\nmsgstr ""\n"Language: pl\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
    '"Plural-Forms: nplurals=3; '
    'plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2);\\n"\n'
)
PLURAL = '\nmsgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\nmsgstr[2] ""\n'
FILES = ["%d plik", "%d pliki", "%d plików"]


@pytest.fixture(scope="module")
def quest():
    return load_quest("translate").quest


@pytest.fixture
def seed(quest, tmp_path):
    def seed(files):
        for name, content in files.items():
            if content is not None:
                text = content if isinstance(content, str) else json.dumps(content)
                (tmp_path / name).write_bytes(text.encode())
        return list(quest.seeder([str(tmp_path / name) for name in files]))

    return seed


def entries(*sources):
    return "".join(f'\nmsgid "{source}"\nmsgstr ""\n' for source in sources)


def story(row, forms, state=State.PASS, decision=None, corrected=None):
    attempt = Attempt(row["id"], 0, Outcome.PASS, state, locks=True, answer={"forms": forms})
    decided = decision and Decision(0, row["id"], decision, corrected and {"forms": corrected})
    return Story(Item(row["id"], row), (attempt,), decided, {}, {}.get)


def verdict(quest, row, *forms, doubts=None):
    reply = json.dumps({"forms": forms})
    found = judge(quest, row, reply, {})
    if isinstance(found, Needs):
        votes = {vote.id: Ground(vote.id, "", Finding.CONFIRMED, doubts or {}) for vote in found.lookups}
        return judge(quest, row, reply, votes)
    return found


def test_the_examples_pass_and_each_cheat_is_stopped():
    assert check_quest(load_quest("translate")).findings == []


@pytest.mark.parametrize(
    ("language", "source", "text", "cause"),
    [
        ("de", "%(a)s and %(b)s", "%(b)s und %(a)s", None),
        ("de", "%s and %s", "%s und", "placeholders-differ"),
        ("de", "Hello {{name}}", "Hallo {name}", "placeholders-differ"),
        ("de", "Hello {name}", "Hallo {name}}", "placeholders-differ"),
        ("de", "Hello $user", "Hallo $nutzer", "placeholders-differ"),
        ("de", "Saved %d%%", "%d % gespeichert", "placeholders-differ"),
        ("de", "100% sure", "100 % sicher", None),
        ("de", "Save 20%", "20 % sparen", None),
        ("de", "Hello", "Hallo<script>", "markup-differs"),
        ("de", "Hello", "Hallo <img src=x", "placeholders-differ"),
        ("de", '<img alt="A cat"> Hello', '<img alt="Eine Katze"> Hallo', None),
        ("de", "See https://a.org/x.", "Siehe https://a.org/y.", "markup-differs"),
        ("ja", "See https://a.org/x", "https://a.org/xを参照", None),
        ("de", "Weight: 1,500.5", "Gewicht: 1.500,5", None),
        ("fr", "Weight: 1,500.5", "Poids : 1\u202f500,5", None),
        ("de", "Weight: 1.500", "Gewicht: 1.500", "number-lost"),
        ("de", "New in 2.10", "Neu seit 2.10", None),
        ("de", "New in 2.10", "Neu seit 2.1", "number-lost"),
        ("de", "New in 2.5.1", "Neu seit 2.5.1", None),
        ("de", "Down to -5", "Bis zu 5", "number-lost"),
        ("ar", "12 days", "١٢ يومًا", None),
        ("de", "Hello", "Hal\tlo", "layout-differs"),
        ("de", "Hello", "Hallo\ud800", "layout-differs"),
        ("de", "Hello", "„Hallo“", "layout-differs"),
        ("de", "Hello", "...", "wrong-length"),
        ("de", "Hello", "TODO", "wrong-length"),
        ("de", "Unknown", "Unbekannt", None),
        ("de", "Hello", "Gern! Die Übersetzung lautet wie folgt: Hallo", "wrong-length"),
        ("ru", "Open the folder", "Открыть folder", "maybe-untranslated"),
        ("ru", "Open the PDF", "Открыть PDF", None),
        ("ru", "Hello", "Privet", "maybe-untranslated"),
        ("en-GB", "Pick a color for the page", "Pick a colour for the page", None),
        ("de", "%s: %d", "%s: %d", None),
        ("de", "Hi :name", "Hallo :naam", "placeholders-differ"),
        ("de", "Hi :name", "Hallo :names", "placeholders-differ"),
        ("de", "The :attribute is empty", ":Attribute ist leer", None),
        ("ja", "Hi :name", "こんにちは:nameさん", None),
        ("de", "Hi %name%", "Hallo %nutzer%", "placeholders-differ"),
        ("de", "%count% by %name%", "Von %name%: %count%", None),
        ("de", "Open %title", "%titel öffnen", "placeholders-differ"),
        ("de", "Hi @user", "Hallo @nutzer", "placeholders-differ"),
        ("de", "Hi __user__", "Hallo __nutzer__", "placeholders-differ"),
        ("de", "From $1 to $2", "Von $1 bis 2 $", "placeholders-differ"),
        ("de", "Only $5", "Nur 5 $", None),
        ("de", "%dx%d pixels", "%d×%d Bildpunkte", None),
        ("de", "%sclick%s", "%sklicken%s", None),
        ("de", "Set net.proxy.socks first", "Setze zuerst net.proxy.socks", None),
        ("ru", "Call get_full_name() here", "Вызовите здесь get_full_name()", None),
        ("ru", "Use the form HH:MM[:ss[.uuuuuu]]", "Используйте формат HH:MM[:ss[.uuuuuu]]", None),
        ("de", "%b %d, %Y", "%d. %b %Y", None),
        ("de", "{}th", "{}.", None),
        ("ja", "August", "8月", None),
        ("de", "April", "April", None),
        ("ja", "August", "9月", "number-added"),
        ("zh", ", ", "，", None),
        ("pl", "%d files", "Liczba plików: %d", None),
        ("de", "Done. Close it, e.g. with Esc.", "Fertig. Schließe es, z. B. mit Esc.", None),
        ("ja", "It was saved. Close the window.", "保存しました。ウィンドウを閉じてください。", None),
        ("th", "It was saved. Close the window.", "บันทึกแล้ว ปิดหน้าต่างได้", None),
    ],
)
def test_what_a_program_depends_on_is_checked(quest, seed, language, source, text, cause):
    [row] = seed({"en.json": {"key": source}, f"{language}.json": None})
    assert verdict(quest, row, text).cause == cause


SAVED = "The draft was saved. You may leave the page."


@pytest.mark.parametrize(
    ("language", "source", "text", "outcome", "cause"),
    [
        ("de", "Print the page", "Translation: Die Seite drucken", "FAIL", "remark-added"),
        ("fr", "Print the page", "Traduction\xa0: Imprimer la page", "FAIL", "remark-added"),
        ("zh", "Print the page", "翻译：打印这个页面", "FAIL", "remark-added"),
        ("ko", "Print the page", "번역: 페이지를 인쇄합니다", "FAIL", "remark-added"),
        ("de", "%s", "Deutsch: %s", "FAIL", "remark-added"),
        ("de", "Note: be quick", "Deutsch: Hinweis: beeil dich", "REVIEW", "remark-added"),
        ("de", "Field of type: %s", "Deutsch: Feld vom Typ %s", "REVIEW", "remark-added"),
        ("de", "Print the page", "Deutsch - Die Seite drucken", "REVIEW", "remark-added"),
        ("de", "Print the page", "[DE] Die Seite drucken", "REVIEW", "remark-added"),
        ("de", "Print the page", "Die Seite drucken (förmlich)", "REVIEW", "remark-added"),
        ("de", "Print the page", "Gerne! Die Seite drucken", "REVIEW", "remark-added"),
        ("de", SAVED, "Der Entwurf ist gespeichert.", "FAIL", "sentence-lost"),
        ("ja", SAVED, "下書きを保存しました。", "FAIL", "sentence-lost"),
        (
            "de",
            SAVED,
            "Der Entwurf ist gespeichert, du kannst die Seite verlassen.",
            "REVIEW",
            "sentence-lost",
        ),
        ("de", "Use --force", "Nimm --zwang", "REVIEW", "identifier-changed"),
        ("de", "{}th", "{}th", "REVIEW", "maybe-untranslated"),
        ("fr", "{}th", "{}<sup>e</sup>", "REVIEW", "markup-differs"),
        ("de", "%I:%M %p", "%H:%M", "REVIEW", "placeholders-differ"),
        ("de", "6 p.m.", "18 Uhr", "REVIEW", "number-lost"),
        ("de", "0 chosen", "Nichts gewählt", "REVIEW", "number-lost"),
        ("de", "2 chosen", "3 gewählt", "FAIL", "number-lost"),
        ("ja", "eight", "8", "REVIEW", "number-added"),
    ],
)
def test_what_is_wrong_fails_and_what_may_be_goes_to_a_person(
    quest, seed, language, source, text, outcome, cause
):
    [row] = seed({"en.json": {"key": source}, f"{language}.json": None})
    found = verdict(quest, row, text)
    assert (found.outcome.name, found.cause) == (outcome, cause)
    assert "[hidden]" not in found.feedback


def test_a_form_for_none_or_one_may_spell_its_count_and_turkish_forms_may_be_alike(quest, seed):
    source = {"n_one": "{{count}} result", "n_other": "{{count}} results"}
    arabic, turkish = seed({"en.json": source, "ar.json": None, "tr.json": None})
    spelt, counted = ["لا نتائج", "نتيجة واحدة", "نتيجتان"], ["{{count}} نتائج"] * 3
    assert verdict(quest, arabic, *spelt, *counted).outcome is Outcome.REVIEW
    assert verdict(quest, arabic, *counted, *spelt).outcome is Outcome.FAIL
    assert verdict(quest, turkish, *["{{count}} sonuç"] * 2).outcome is Outcome.PASS


def test_ordinals_take_the_targets_ordinal_forms(quest, seed, tmp_path):
    endings = {"one": "st", "two": "nd", "few": "rd", "other": "th"}
    source = {f"lap_ordinal_{name}": f"{{{{count}}}}{ending} lap" for name, ending in endings.items()}
    german, italian = seed({"en.json": source, "de.json": None, "it.json": None})
    assert "2 ordinal form(s): for 8, 11, 80; for 0, 1, 2, 3" in quest.task(italian)
    assert verdict(quest, german, "{{count}}. Runde").outcome is Outcome.PASS
    quest.exporter(iter([story(german, ["{{count}}. Runde"])]), tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {"lap_ordinal_other": "{{count}}. Runde"}


def test_one_unusual_catalog_does_not_hold_up_its_folder(quest, tmp_path):
    for language in ("pl", "udm", "cak", "de_XY"):
        file = tmp_path / language / "LC_MESSAGES/app.po"
        file.parent.mkdir(parents=True)
        file.write_text((HEADER if language == "pl" else "") + entries("Open 12 files") + PLURAL)
    (tmp_path / "glossary.csv").write_text("term,pl\nfile,plik\n")
    rows = list(quest.seeder([str(tmp_path)]))
    asked = {row["language"]: row for row in rows if not row["plural"]}
    assert list(asked) == ["cak", "de_XY", "pl", "udm"]
    assert "into Udmurt" in quest.task(asked["udm"])
    assert verdict(quest, asked["udm"], "12 файлэз усьтоно").outcome is Outcome.PASS
    assert verdict(quest, asked["cak"], "Tijaq 12 yakb'äl").outcome is Outcome.PASS
    assert verdict(quest, asked["cak"], "Tijaq yakb'äl").outcome is Outcome.FAIL
    skipped = {row["language"]: found.cause for row in rows if (found := screen(quest, row))}
    assert skipped == dict.fromkeys(["cak", "de_XY", "udm"], "plural-rule-unknown")


def test_a_glossary_may_ask_for_a_name_that_looks_like_code(quest, seed):
    [row] = seed({"en.json": {"key": "Start Node"}, "de.json": None, "terms.csv": "term,de\nNode,Node.js\n"})
    assert verdict(quest, row, "Node.js starten").outcome is Outcome.PASS


def test_only_skeptics_see_a_change_of_meaning(quest, seed):
    [row] = seed({"en.json": {"key": "Delete the file"}, "de.json": None})
    assert verdict(quest, row, "Die Datei speichern").outcome is Outcome.PASS
    assert (
        verdict(quest, row, "Die Datei speichern", doubts={"a": True, "b": True}).cause == "meaning-doubted"
    )


def test_an_icu_message_is_skipped(quest, seed):
    [row] = seed({"en.json": {"key": "{n, plural, one {# file} other {# files}}"}, "de.json": None})
    assert screen(quest, row).outcome is Outcome.SKIP


def test_only_open_messages_become_items_however_the_file_was_saved(seed):
    done, fuzzy = '\nmsgid "Yes"\nmsgstr "Tak"\n', '\n#, fuzzy\nmsgid "No"\nmsgstr "Tak"\n'
    text = HEADER + done + fuzzy + PLURAL + '\n#~ msgid "Old"\n#~ msgstr ""\n'
    rows = seed({"pl.po": text, "glossary.csv": "\ufeffterm,de,pl\r\nfile,Datei,plik\r\nno,nein,\r\n"})
    assert [(row["text"], row["glossary"]) for row in rows] == [("No", {}), ("%d file", {"file": "plik"})]
    assert rows[1]["counts"] == [[1], [2, 3, 4, 22], [0, 5, 6, 7]]
    assert seed({"pl.po": "\ufeff" + text.replace("\n", "\r\n"), "glossary.csv": None}) == rows


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"messages.po": entries("Yes")}, "what language"),
        ({"pl.po": "not a catalog"}, "msgfmt"),
        ({"pl.po": None}, "msginit"),
        ({"en.json": {}}, "No catalog"),
        ({"en.json": "[", "de.json": None}, "JSON"),
        ({"en.json": [], "de.json": None}, "JSON object"),
        ({"notes.txt": ""}, "no catalog"),
        ({"pl.po": HEADER, "glossary.csv": "term,de\n"}, "no column for pl"),
    ],
)
def test_bad_input_is_explained(seed, files, advice):
    with pytest.raises(ReinsError, match=advice):
        seed(files)


def test_only_what_passed_or_was_accepted_is_finished(quest, seed, tmp_path):
    sources = ("passed", "accepted", "corrected", "waiting", "rejected", "done")
    rows = seed({"pl.po": HEADER + entries(*sources) + PLURAL})
    stories = [
        story(rows[0], ["a"]),
        story(rows[1], ["b"], State.REVIEW, "accept"),
        story(rows[2], ["x"], State.REVIEW, "correct", ["c"]),
        story(rows[3], ["d"], State.REVIEW),
        story(rows[4], ["x"], State.REVIEW, "reject"),
        story(rows[5], ["x"], State.DONE),
        story(rows[6], FILES),
    ]
    quest.exporter(iter(stories), tmp_path / "out.po")
    written = polib.pofile(tmp_path / "out.po")
    assert [entry.msgstr for entry in written[:6]] == ["a", "b", "c", "d", "", ""]
    assert [entry.msgid for entry in written.translated_entries()] == [*sources[:3], "%d file"]
    assert list(written[6].msgstr_plural.values()) == FILES


def test_edits_made_since_the_scan_win(quest, seed, tmp_path):
    rows = seed({"en.json": {"a": "Yes", "b": "No"}, "de.json": None})
    seed({"en.json": {"a": "Yes", "b": "Never"}, "de.json": {"a": "Jawohl"}})
    quest.exporter(iter([story(rows[0], ["Ja"]), story(rows[1], ["Nein"])]), tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {"a": "Jawohl"}


def test_a_json_catalog_keeps_its_shape_and_gains_its_own_plural_forms(quest, seed, tmp_path):
    source = {
        "menu": {"open": "Open", "close": "Close", "quit": "Quit"},
        "file_one": "%d file",
        "file_other": "%d files",
        "days": ["Monday", "Tuesday"],
        "width": 3,
    }
    rows = seed({"en.json": source, "pl.json": {"menu": {"quit": "Zakończ"}, "own": "Własny"}})
    assert [row["text"] for row in rows] == ["Open", "Close", "%d file", "Monday", "Tuesday"]
    stories = [
        story(rows[0], ["Otwórz"]),
        story(rows[1], ["Close"], State.REVIEW),
        story(rows[2], [*FILES, "%d pliku"]),
        story(rows[4], ["Wtorek"]),
    ]
    quest.exporter(iter(stories), tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "menu": {"quit": "Zakończ", "open": "Otwórz"},
        "own": "Własny",
        **dict(zip(("file_one", "file_few", "file_many", "file_other"), [*FILES, "%d pliku"], strict=True)),
        "width": 3,
    }


def test_several_catalogs_go_to_a_folder(quest, seed, tmp_path):
    german, french = seed({"en.json": {"a": "Yes"}, "de.json": None, "fr.json": None})
    stories = [story(german, ["Ja"]), story(french, ["Oui"])]
    with pytest.raises(ReinsError, match="folder"):
        quest.exporter(iter(stories), tmp_path / "out.json")
    quest.exporter(iter(stories), tmp_path / "out")
    written = {file.name: json.loads(file.read_text()) for file in (tmp_path / "out").iterdir()}
    assert written == {"de.json": {"a": "Ja"}, "fr.json": {"a": "Oui"}}


@pytest.mark.slow
def test_a_catalog_goes_in_and_out_through_the_command(reins):
    reins.write("pl.po", HEADER + PLURAL)
    reins("scan", "--quest", "translate", "pl.po")
    key = reins.json("next")["key"]
    assert "plural-forms" in reins("submit", "--key", key, input='{"forms": ["%d plik"]}', exit=1).stdout
    reins("submit", "--key", key, input=json.dumps({"forms": FILES}))
    reins("export", "--format", "quest", "--out", "out.po")
    assert list(polib.pofile(reins.cwd / "out.po")[0].msgstr_plural.values()) == FILES
