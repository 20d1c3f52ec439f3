"""Pictures in whole runs, from a photo on disk to what the stand-in is sent."""

import asyncio
import json
import shutil
from base64 import b64decode
from email.message import EmailMessage
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pytest
from backend.picturing import drawn
from PIL import ExifTags, Image
from pydantic import BaseModel
from speed.made_documents import at, pdf

from reins import Fact, Quest, ReinsError, RunStoppedError, State, run_quest
from reins.actions.picturing import with_pictures
from reins.calling.sight import NUMBER, QUESTION
from reins.log.run import Run
from reins.tables.read import Reading, read_items

QUEST_MD = """# receipts

## Settings

| setting | value |
|---|---|
| pictures | yes |

## Prompt

What is the total on this receipt?

## Answer

| field | type |
|---|---|
| total | number |
"""


class Receipt(BaseModel):
    total: float


def receipts(**options):
    return Quest("receipts", prompt="What is the total?", answer=Receipt, **{"pictures": "photo"} | options)


def about_items(standin, model=None):
    calls = [call for call in standin.requests if call.prompt.startswith("What is the total")]
    return [call for call in calls if model in (None, call.model)]


@pytest.fixture
def run(standin, tmp_path):
    """Runs a quest on one row for each file, or list of files. The file a.png is there."""
    standin.reply = '{"total": 12.4}'
    drawn().save(tmp_path / "a.png")

    def run(*models, files=("a.png",), quest=None, **flags):
        def path(name):
            return list(map(path, name)) if isinstance(name, list) else name and str(tmp_path / name)

        rows = [{"id": str(number), "photo": path(name)} for number, name in enumerate(files)]
        ladder = [model if "?" in model else standin.spec(model) for model in models]
        flags = {"pictures_in": tmp_path} | flags
        return run_quest(quest or receipts(), rows, backend=ladder, dir=tmp_path / "run", **flags)

    return run


def attempts(folder, key="0"):
    with Run(folder / "run") as opened:
        return opened.story(opened.progress(key)).attempts


def test_a_server_that_drops_pictures_is_found_out_and_the_items_climb(run, standin, tmp_path):
    results = run("blind", "good", files=["a.png"] * 3, agree="off")
    assert [(r.state, r.backend) for r in results] == [(State.PASS, "openai:good")] * 3
    assert standin.calls["blind"] == 2 and not about_items(standin, "blind")
    assert "picture was dropped" in attempts(tmp_path)[0].error
    [blob] = (tmp_path / "run/blobs").iterdir()
    assert [call.pictures for call in about_items(standin)] == [[blob.read_bytes()]] * 3
    assert blob.stem == sha256(blob.read_bytes()).hexdigest()
    assert (tmp_path / "run/log.jsonl").stat().st_size < blob.stat().st_size


@pytest.mark.live
def test_with_no_tier_that_sees_an_item_is_set_aside_and_spends_no_try(run, standin, tmp_path):
    def text_only(call):
        standin.status, standin.message = 400 * bool(call.pictures), "This model takes no image input."

    standin.on_request = text_only
    with pytest.raises(RunStoppedError) as stopped:
        run("good")
    assert [(result.state, result.tries) for result in stopped.value.results] == [(State.TODO, 0)]
    assert "takes no image input" in attempts(tmp_path)[-1].error and not about_items(standin)


@pytest.mark.live
def test_a_model_that_reads_the_test_picture_is_believed_whatever_its_server_counts(run, standin):
    standin.reply = lambda call: NUMBER if call.prompt == QUESTION else '{"total": 1}'
    assert run("blind-by-its-count")[0].state is State.PASS and standin.calls.total() == 2


@pytest.mark.parametrize("count", [0, 50])
def test_a_tier_that_misreads_the_test_picture_and_has_no_true_count_is_sent_no_item(
    run, standin, tmp_path, count
):
    standin.tokens = count, count
    with pytest.raises(RunStoppedError):
        run("blind")
    assert "no count of tokens" in attempts(tmp_path)[-1].error and not about_items(standin)


def test_a_retry_and_each_skeptic_see_the_pictures_too(run, standin, tmp_path):
    quest = receipts()
    quest.fail(lambda case: Fact("total", "above 0", 0) if not case.answer.total else None, id="zero")
    quest.doubt("misread", "Does the receipt show a total other than {{ answer.total }}?")
    standin.reply = lambda call: (
        "no" if "other" in call.prompt else f'{{"total": {int("above" in call.prompt)}}}'
    )
    Image.new("RGB", (90, 70), "red").save(tmp_path / "b.png")
    seeing = [standin.spec(model, pictures="true") for model in ("good", "middle", "strong")]
    [result] = run(seeing[0], files=[["a.png", "b.png"]], quest=quest, skeptics=seeing[1:])
    assert result.state is State.PASS and len(standin.requests) == 4
    for call in standin.requests:
        assert [Image.open(BytesIO(data)).size for data in call.pictures] == [(600, 480), (90, 70)]


def test_a_row_whose_picture_cannot_be_had_is_blocked_and_the_rest_go_on(run, standin, tmp_path):
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:300])
    (tmp_path / "notes.txt").write_text("The total is 3.")
    *blocked, passed = run("good", files=["gone.png", "", "notes.txt", ["a.png", "cut.png"], "a.png"])
    assert passed.state is State.PASS and len(about_items(standin)) == 1
    for result, why in zip(
        blocked, ["no file", "is empty", "neither a picture", "cut.png: it is damaged"], strict=True
    ):
        assert result.state is State.BLOCKED and why in result.facts[0].actual


def mail_with_a_banner(folder):
    """The total is in its body, which no picture shows."""
    mail = EmailMessage()
    mail["Subject"] = "Your receipt"
    mail.set_content("The total is 12.40.")
    drawn("Summer sale").save(banner := BytesIO(), "PNG")
    mail.add_attachment(banner.getvalue(), "image", "png", filename="banner.png")
    folder.mkdir(exist_ok=True)
    (folder / "mail.eml").write_bytes(bytes(mail))


@pytest.mark.live
def test_a_row_that_names_a_file_with_only_some_pictures_in_it_is_blocked(run, standin, tmp_path):
    mail_with_a_banner(tmp_path)
    [result] = run("good", files=["mail.eml"])
    assert result.state is State.BLOCKED and "neither a picture" in result.facts[0].actual


@pytest.mark.live
@pytest.mark.parametrize(("text", "state"), [("", "BLOCKED"), ("{{ text }}", "PASS")])
def test_words_that_are_in_no_picture_must_be_in_the_prompt(reins, standin, text, state):
    standin.reply = '{"total": 12.4}'
    mail_with_a_banner(reins.cwd / "in")
    quest = reins.write("quest.md", QUEST_MD.replace("receipt?", f"receipt? {text}"))
    reins("run", "--quest", quest, "--input", "in", "--backend", standin.spec(pictures="true"), exit=None)
    assert reins.json("show", "mail.eml")["state"] == state


@pytest.mark.live
def test_pictures_that_are_turned_off_after_the_scan_go_to_no_skeptic(run, standin):
    def quest(pictures):
        made = Quest("receipts", prompt="What is the total of {{ id }}?", answer=Receipt, pictures=pictures)
        made.doubt("misread", "Is the total other than {{ answer.total }}?")
        return made

    model, *skeptics = [standin.spec(name, pictures="true") for name in ("good", "middle", "strong")]
    standin.status = 401
    with pytest.raises(RunStoppedError):
        run(model, quest=quest("photo"), skeptics=skeptics)
    standin.status, standin.reply = 0, lambda call: "no" if "other" in call.prompt else '{"total": 1}'
    standin.requests.clear()
    assert run(model, quest=quest(None), skeptics=skeptics)[0].state is State.PASS
    assert [call.pictures for call in standin.requests] == [[], [], []]


def test_a_cap_that_has_room_for_the_text_and_none_for_the_picture_stops_the_call(run, standin):
    with pytest.raises(RunStoppedError):
        run(standin.spec(pictures="true", price_in=10, price_out=0), max_cost=0.02)
    assert not standin.requests


@pytest.mark.live
def test_an_item_that_was_scanned_without_pictures_is_not_asked_about_blind(run, standin, tmp_path):
    standin.status = 401
    with pytest.raises(RunStoppedError):
        run("good", quest=receipts(pictures=None))
    standin.status = 0
    standin.requests.clear()
    with pytest.raises(RunStoppedError):
        run("good")
    assert "start a new run" in attempts(tmp_path)[-1].error and not about_items(standin)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"pictures": True}, "pictures=COLUMN"),
        ({"pictures": "scan"}, "--map scan="),
        ({"hidden": "photo"}, "hidden"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_at_the_scan(run, options, advice):
    with pytest.raises(ReinsError, match=advice):
        run("good", quest=receipts(**options))


@pytest.mark.parametrize("name", ["../private.png", "{}/private.png", "link.png"])
@pytest.mark.slow
def test_a_table_names_no_picture_outside_its_folder_without_leave(tmp_path, name):
    drawn().save(tmp_path / "private.png")
    (folder := tmp_path / "in").mkdir()
    (folder / "link.png").symlink_to(tmp_path / "private.png")
    (table := folder / "rows.csv").write_text(f"id,photo\n1,{name.format(tmp_path)}\n")

    def scanned(reading):
        return next(with_pictures(read_items([str(table)], reading), receipts(), reading, [str(table)]))

    assert (item := scanned(Reading())).pictures == () and "--pictures-in" in item.unshown
    assert len(scanned(Reading(pictures_in=str(tmp_path))).pictures) == 1


@pytest.mark.live
def test_a_row_whose_photo_was_replaced_does_not_get_the_old_answer(run, tmp_path):
    assert run("good") == run("good")
    drawn("TOTAL 99.00").save(tmp_path / "a.png")
    with pytest.raises(ReinsError, match="two different rows"):
        run("good")


@pytest.mark.live
def test_pages_that_do_not_fit_the_window_are_each_shown_in_a_chunk(run, standin, tmp_path):
    def two_at_most(call):
        standin.status = 400 * (len(call.pictures) > 2)
        standin.message = "This model's maximum context length is 4096 tokens."

    first, *rest = [drawn(f"Page {number}", (1108, 1568)) for number in range(5)]
    first.save(tmp_path / "five.pdf", save_all=True, append_images=rest)

    def total_on_the_last_page(call):
        pages = [each.pictures for each in about_items(standin)[:1]] or [[None]]
        return json.dumps({"total": 12.4 if pages[0][-1] in call.pictures else None})

    standin.on_request, standin.reply = two_at_most, total_on_the_last_page
    assert run("good", files=["five.pdf"])[0].state is State.PASS
    assert (
        len({data for call in about_items(standin) if len(call.pictures) <= 2 for data in call.pictures}) == 5
    )


def phone_photo(path):
    """On its side, as a phone held upright stores it, and with the place where it was taken."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    path.parent.mkdir(exist_ok=True)
    drawn(size=(1500, 2000)).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


@pytest.mark.live
def test_a_folder_of_photos_from_the_dry_run_to_the_export(reins, standin):
    standin.reply = '{"total": 12.4}'
    phone_photo(reins.cwd / "in/photo.jpg")
    reins.write("in/note.txt", "No picture here.")
    quest = ("--quest", reins.write("quest.md", QUEST_MD))
    assert reins.json("run", *quest, "--input", "in", "--dry-run")["tokens_in"] > 2000
    reins("scan", *quest, "in")
    shutil.rmtree(reins.cwd / "in")

    task = reins.json("next")
    [path] = map(Path, task["pictures"])
    shown = Image.open(path)
    assert (task["key"], shown.size, dict(shown.getexif())) == ("photo.jpg", (1176, 1568), {})
    assert reins.json("show", "note.txt")["state"] == "BLOCKED"

    reins("resume", "--backend", standin.spec(pictures="true"))
    assert [call.pictures for call in standin.requests] == [[path.read_bytes()]]
    assert path.name in reins("show", "photo.jpg").stdout
    [[picture, _]] = [
        m["content"]
        for m in json.loads(reins("export", "--format", "chat").stdout)["messages"]
        if m["role"] == "user"
    ]
    assert b64decode(picture["image_url"]["url"].partition(",")[2]) == path.read_bytes()

    reins("retry", "--key", "photo.jpg", "--out", "again")
    assert standin.requests[1].pictures == standin.requests[0].pictures
    shutil.rmtree(path.parent)
    reins("audit")


@pytest.mark.live
def test_a_lost_picture_sets_its_item_aside_until_its_input_is_scanned_again(reins, standin):
    standin.reply = '{"total": 12.4}'
    phone_photo(reins.cwd / "in/photo.jpg")
    quest = ("--quest", reins.write("quest.md", QUEST_MD))
    reins("scan", *quest, "in")
    Path(reins.json("next")["pictures"][0]).write_bytes(b"changed")
    assert "missing or damaged" in reins("resume", "--backend", standin.spec(), exit=4).stderr
    assert not about_items(standin)
    reins("run", *quest, "--input", "in")


@pytest.mark.live
def test_a_retry_can_add_pictures_and_blocks_an_item_whose_file_is_gone(reins, standin):
    standin.reply = '{"total": 12.4}'
    reins.write("in/.keep", "")
    for name in ("kept", "gone"):
        (reins.cwd / f"in/{name}.pdf").write_bytes(pdf(at(50, 50, f"The receipt that is {name}")))
    quest = QUEST_MD.replace("| yes |", "| no |").replace("receipt?", "receipt? {{ text }}")
    reins("run", "--quest", reins.write("quest.md", quest), "--input", "in", "--backend", standin.spec())
    assert [call.pictures for call in standin.requests] == [[], []]
    (reins.cwd / "in/gone.pdf").unlink()
    reins("retry", "--key", "kept.pdf", "--key", "gone.pdf", "--set", "pictures=true", exit=None)
    assert [len(call.pictures) for call in about_items(standin)[2:]] == [1]
    assert "is gone" in reins.json("show", "gone.pdf")["facts"][0]["actual"]


@pytest.mark.live
def test_an_agent_gets_the_pictures_of_a_table_over_mcp(reins):
    from mcp import Client, StdioServerParameters

    phone_photo(reins.cwd / "in/photo.jpg")
    table = reins.write("in/rows.csv", "id,File name\n1,photo.jpg\n")
    quest = reins.write("quest.md", QUEST_MD)
    reins("scan", "--quest", quest, table, "--set", "pictures=photo", "--map", "photo=File name")

    async def next_task():
        server = StdioServerParameters(command="reins", args=["mcp"], cwd=reins.cwd, env=reins.env)
        async with Client(server) as client:
            return (await client.call_tool("next", {})).content

    text, image = asyncio.run(next_task())
    assert image.mime_type == "image/jpeg"
    assert b64decode(image.data) == Path(json.loads(text.text)["pictures"][0]).read_bytes()


@pytest.mark.live
def test_pictures_reach_a_backend_on_ray(reins, standin):
    from cluster import LocalCluster

    standin.reply = '{"total": 12.4}'
    phone_photo(reins.cwd / "in/photo.jpg")
    quest = ("--quest", reins.write("quest.md", QUEST_MD), "--input", "in")
    with LocalCluster() as nodes:
        nodes.add("head")
        reins("run", *quest, "--backend", standin.spec(), "--engine", "ray", env=nodes.env)
    [blob] = reins.cwd.glob(".reins/*/blobs/*")
    assert about_items(standin)[0].pictures == [blob.read_bytes()]


@pytest.mark.live
@pytest.mark.parametrize("server", ["ollama", "ollama's /v1", "llamacpp"])
def test_a_real_server_whose_model_has_no_eyes_is_sent_no_item(run, request, tmp_path, server):
    url = request.getfixturevalue(server.removesuffix("'s /v1"))
    specs = {
        "ollama": f"ollama:smollm2:135m?base_url={url}",
        "ollama's /v1": f"openai:smollm2:135m?base_url={url}/v1",
        "llamacpp": f"openai?base_url={url}",
    }
    with pytest.raises(RunStoppedError):
        run(specs[server])
    [refusal] = attempts(tmp_path)
    assert "picture" in refusal.error and not refusal.reply


@pytest.mark.live
@pytest.mark.online
def test_smolvlm_reads_the_photo_of_a_receipt(tmp_path):
    """The photo is narrow, since the model's time goes by the tiles that it is cut into."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    paper = drawn(size=(560, 2240)).rotate(1.5, Image.Resampling.BICUBIC, fillcolor="grey")
    paper.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "receipt.jpg", exif=exif, quality=70)
    rows = [{"photo": str(tmp_path / "receipt.jpg")}]
    model = "local:HuggingFaceTB/SmolVLM-256M-Instruct?timeout=1800"
    [result] = run_quest(receipts(max_tokens=32), rows, model, dir=tmp_path / "run", pictures_in=tmp_path)
    assert (result.state, result.answer) == (State.PASS, Receipt(total=12.40))
