"""A file is read as its owner sees it, or refused with the cause."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Font

from reins.errors import ReinsError
from reins.tables.read import Reading, items_from, read_items

TABLE = [["id", "text"], [1, "one"], [2, "two"], [3, "three"]]
ROWS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
CSV = b"id,text\n1,one\n2,two\n3,three\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def pandas():
    import pandas

    return pandas


def read(*names, needs=("text",), **reading):
    return [item.values for item in read_items(names, Reading(**reading), needs)]


def texts(*names, **reading):
    return [row["text"] for row in read(*names, **reading)]


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def csv(rows):
    return save("a.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))


def xlsx(rows, merged=(), bold=(), frozen=None, **cells):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append([None if cell == "" else cell for cell in row])
    for address, value in cells.items():
        sheet[address] = value
    for area in merged:
        sheet.merge_cells(area)
    for cell in (cell for number in bold for cell in sheet[number]):
        cell.font = Font(bold=True)
    sheet.freeze_panes = frozen
    book.save("a.xlsx")
    return "a.xlsx"


def ods(*rows):
    """A cell is a text, or the XML of one. A number in place of a row is that many empty rows."""

    def cell(text):
        plain = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        return text if text.startswith("<") else plain

    def row(cells):
        if isinstance(cells, int):
            return (
                f'<table:table-row table:number-rows-repeated="{cells}"><table:table-cell/></table:table-row>'
            )
        return f"<table:table-row>{''.join(map(cell, cells))}</table:table-row>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="S">{"".join(map(row, rows))}</table:table>'
        book.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    return "a.ods"


def with_xlsxwriter(*results):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "text"])
        for y, result in enumerate(results, 1):
            sheet.write(y, 0, y)
            sheet.write_formula(y, 1, '=A2&"!"', None, result)
    return "a.xlsx"


@pytest.mark.parametrize(
    "make",
    [
        lambda: xlsx([["id", "text"], [1, '=A2&"!"']]),
        lambda: with_xlsxwriter(0, 0),
        lambda: ods(["id", "text"], ["1", '<table:table-cell table:formula="of:=[.A2]"/>']),
    ],
    ids=["openpyxl", "xlsxwriter", "ods"],
)
def test_a_formula_that_was_never_computed_is_refused(make):
    with pytest.raises(ReinsError, match="cell B2: this formula has never been computed"):
        read(make())


def test_a_computed_formula_is_its_result():
    assert texts(with_xlsxwriter("1!", 0)) == ["1!", 0]


def test_a_merged_cell_belongs_to_every_row_that_it_covers():
    assert texts(xlsx([["id", "text"], [1, "shared"], [2], [3, "own"]], ["B2:B3"])) == [
        "shared",
        "shared",
        "own",
    ]
    tall = (
        '<table:table-cell office:value-type="string" table:number-rows-spanned="2"><text:p>shared</text:p>'
    )
    name = ods(["id", "text"], ["1", tall + "</table:table-cell>"], ["2", "<table:covered-table-cell/>"])
    assert texts(name) == ["shared", "shared"]


def test_a_record_that_is_two_rows_tall_is_one_item_and_a_heading_is_none():
    rows = [["id", "text"], ["North"], [1, "one"], [], [2, "two"]]
    assert read(xlsx(rows, ["A2:B2", "A3:A4", "B3:B4"])) == ROWS[:2]


@pytest.mark.parametrize("needs", [["text"], []])
def test_a_header_of_two_rows_names_the_columns_together(needs):
    rows = [["id", "text", "Home", "", "Work"], ["", "", "City", "Zip", "City", "Tel"], [1, "a", *"bcde"]]
    assert read(xlsx(rows, ["A1:A2", "B1:B2", "C1:D1", "E1:F1"]), needs=needs) == [
        {"id": 1, "text": "a", "Home City": "b", "Zip": "c", "Work City": "d", "Tel": "e"}
    ]


def test_a_merged_header_does_not_swallow_the_first_item():
    assert texts(xlsx([["text", "Note"], ["a"], ["b"]], ["B1:B2"])) == ["a", "b"]
    assert texts(xlsx([["text", "Name"], ["a", "Kim", "Lee"], ["b", "Jo", "Park"]], ["B1:C1"])) == ["a", "b"]


@pytest.mark.slow
def test_a_frame_with_two_levels_of_columns(pandas):
    columns = pandas.MultiIndex.from_tuples([("mail", "text"), ("mail", "lang"), ("meta", "n")])
    pandas.DataFrame([["a", "en", 5]], pandas.Index(["r1"], name="id"), columns).to_excel("a.xlsx")
    assert read("a.xlsx") == [{"id": "r1", "text": "a", "lang": "en", "n": 5}]


@pytest.mark.parametrize(
    ("second", "look"),
    [
        (["번호", "본문"], {"bold": [1, 2]}),
        (["번호", "본문"], {"frozen": "A3"}),
        (["Ticket ID", "What they wrote"], {}),
        (["(number)", "(free text)"], {}),
        (["ID", "Text"], {}),
    ],
)
def test_a_second_header_is_no_item(second, look):
    assert read(xlsx([TABLE[0], second, *TABLE[1:]], **look)) == ROWS


def test_a_row_of_units_is_no_item():
    assert texts(csv([["text", "paid"], ["", "$"], ["a", 1], ["b", 2]])) == ["a", "b"]


def test_a_header_that_repeats_where_files_were_joined_is_no_item():
    assert texts(save("a.csv", CSV + "\ufeffid,text\n4,four\n".encode())) == ["one", "two", "three", "four"]


def test_a_row_that_may_be_a_second_header_is_not_guessed_at():
    name = csv([TABLE[0], ["intro", "Hello"], *TABLE[1:]])
    with pytest.raises(ReinsError, match=r"line 2: this may be a second header.* --every-row"):
        read(name)
    assert len(read(name, every_row=True)) == 4


@pytest.mark.parametrize("make", [csv, xlsx])
@pytest.mark.parametrize(
    "last", [["Total", "", 60.5], ["", "합계", 60.5], ["", "", 60.5], ["Sum:", "", 20.17], ["Total", 3, ""]]
)
def test_a_row_of_totals_is_no_item(make, last):
    name = make([["id", "text", "paid"], [1, "a", 10], [2, "b", 20], [3, "c", 30.5], last])
    assert texts(name) == ["a", "b", "c"]


def test_what_is_left_out_is_said_and_can_be_kept(reins):
    path = reins.write("a.csv", 'text,paid\na,"$1,000.50"\nb,$2\nTotal,"$1,002.50"\n')
    said = reins("scan", "--quest", "emails", "a.csv").stderr
    assert "a.csv line 4 is a row of totals, and was left out" in said
    assert len(reins.records("item")) == 2
    assert texts(str(path), every_row=True) == ["a", "b", "Total"]


@pytest.mark.parametrize(
    "rows",
    [
        [["text", "sales"], ["Shell", 380], ["BP", 240], ["Total", 260]],
        [["id", "text", "n"], [1, "a", 1], [2, "b", 2], [3, "c", 3], [4, "", 6]],
        [["text", "kg", "cm"], ["a", "unknown", "n/a"], ["b", 1, 2], ["c", 3, 4], ["d", 5, 6]],
    ],
)
def test_items_that_only_resemble_totals_or_headers_are_kept(rows):
    assert len(read(csv(rows))) == len(rows) - 1


def test_a_number_that_is_not_formatted_as_a_date_stays_the_number_on_screen():
    rows = [["text", "date"], ["a", datetime.date(2026, 3, 1)], ["b", 46082]]
    assert [row["date"] for row in read(xlsx(rows))] == ["2026-03-01", 46082]


def test_a_stray_cell_far_away_costs_no_memory():
    code = (
        "import resource, sys; from reins.tables.read import *\n"
        "print([(i.place[-5:], i.values) for i in read_items(['a.xlsx'], Reading(), ['text'])])\n"
        "peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss\n"
        "print(peak >> (20 if sys.platform == 'darwin' else 10))"
    )
    xlsx([["Leads"], [], *TABLE[:2], [2]], ["B4:B5"], AZ1048576="x")
    # A process's peak starts at its parent's size, so a small shell stands between it and pytest.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", code]
    found, megabytes = subprocess.check_output(command, text=True).splitlines()
    assert found == str([("row 4", ROWS[0]), ("row 5", {"id": 2, "text": "one"})])
    assert int(megabytes) < 1000


def test_a_stray_cell_far_away_in_ods_is_named():
    name = ods(
        ["id", "text"], ["1", "a"], 999_997, ['<table:table-cell table:number-columns-repeated="5"/>', "x"]
    )
    with pytest.raises(ReinsError, match="row 1000000 and column F"):
        read(name)


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
@pytest.mark.parametrize("closing", [2, 500])
def test_stray_quotes_do_not_swallow_the_rows_between(name, separator, closing):
    cells = [f"text {n}" for n in range(501)]
    cells[1], cells[closing] = '"Quoted at the start', 'a board of 12"'
    save(name, f"id{separator}text\n" + "".join(f"{n}{separator}{cell}\n" for n, cell in enumerate(cells)))
    with pytest.raises(ReinsError, match=f"line 3: a quote here is closed only on line {closing + 2}"):
        read(name)
    if separator == "\t":
        assert texts(name, format="tsv-unquoted") == cells


@pytest.mark.parametrize("text", ["Dear Kim\nthanks, Lee", "Price\nabout 1,200", "a,b\n1,2\n3,4"])
def test_a_cell_of_several_lines_is_still_one_cell(text):
    assert texts(save("a.csv", f'id,text\n1,"{text}"\n')) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_spreadsheet_saved_as_txt_is_a_table(encoding):
    save("a.txt", 'id\ttext\r\n1\t"안녕, ""Kim""\nbye"\r\n'.encode(encoding))
    save("b.txt", "id\ttext\r\n2\ttwo\r\n".encode(encoding))
    assert read("a.txt") == [{"id": "1", "text": '안녕, "Kim"\nbye'}]
    assert [row["id"] for row in read("a.txt", "b.txt")] == ["1", "2"]
    assert read(save("c.txt", "Ref\tBody\nr\tb\n".encode(encoding)), needs=[]) == [{"Ref": "r", "Body": "b"}]
    assert texts(save("d.txt", "text\r\none\r\n".encode(encoding))) == ["one"]


def test_a_list_with_some_tabs_is_still_a_list():
    assert texts(save("a.txt", "a\tb\nc\n")) == ["a\tb", "c"]
    assert texts(save("a.txt", "a\tb\nc\td\n"), format="lines") == ["a\tb", "c\td"]


@pytest.mark.parametrize("needs", [["text"], []])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "lists"])
def test_a_frame_saved_as_json_has_an_item_for_each_row(pandas, orient, needs):
    frame = pandas.DataFrame(ROWS)
    if orient == "lists":
        save("a.json", json.dumps(frame.to_dict("list")))
    else:
        frame.to_json("a.json", orient=orient, **{"index": False} if orient == "table" else {})
    assert read("a.json", needs=needs) == ROWS


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_a_frames_own_labels_are_kept(pandas, orient):
    pandas.DataFrame({"text": ["a", "b"]}, ["x", "y"]).to_json("a.json", orient=orient)
    assert read("a.json") == [{"index": "x", "text": "a"}, {"index": "y", "text": "b"}]


@pytest.mark.parametrize("value", [TABLE, {"count": 3, "next": None, "results": ROWS}])
def test_other_tables_in_json(value):
    assert read(save("a.json", json.dumps(value))) == ROWS


def test_one_object_with_lists_in_it_is_one_item():
    row = {"text": "a", "tags": ["x", "y"], "replies": [{"text": "b"}, {"text": "c"}]}
    assert read(save("a.json", json.dumps(row))) == [row]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_read_as_what_it_holds(suffix, module):
    lines = "\n".join(map(json.dumps, ROWS)).encode()
    for kind, content in {"csv": CSV, "jsonl": lines, "xlsx": Path(xlsx(TABLE)).read_bytes()}.items():
        assert texts(save(f"a.{kind}.{suffix}", module.compress(content))) == ["one", "two", "three"]
    with pytest.raises(ReinsError, match="damaged or cut short"):
        read(save(f"a.csv.{suffix}", module.compress(CSV)[:-12]))


def zipped():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CSV)
    return packed.getvalue()


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", zipped(), "a .zip file"),
        ("a.csv", gzip.compress(CSV), "a .gz file"),
        ("a.csv", b"%PDF-1.4\n1 0 obj\n", "a .pdf file"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "a .png file"),
        ("a.bin", bytes(range(256)), "binary data"),
    ],
    ids=["zip", "gz", "pdf", "png", "unknown"],
)
def test_a_binary_file_is_refused_as_what_it_is(name, content, message, encoding):
    with pytest.raises(ReinsError, match=f"{name}: this is {message}"):
        read(save(name, content), encoding=encoding)


def test_the_records_of_a_frame_become_plain_values(pandas):
    import numpy

    frame = pandas.DataFrame(
        {
            "text": ["a", "b"],
            "when": pandas.to_datetime(["2026-03-01 09:30", None]),
            "took": pandas.to_timedelta(["90s", None]),
            "x": [0.5, None],
            "vector": [numpy.array([1, 2]), pandas.NA],
        }
    )
    scalars = {"n": numpy.int64(7), "x": numpy.float64("nan"), "ok": numpy.True_, "text": numpy.str_("c")}
    rows = [*frame.to_dict("records"), scalars | {"when": numpy.datetime64("2026-03-01T09:30", "ns")}]
    assert [item.values for item in items_from(rows, "the", Reading(), ["text"])] == [
        {"text": "a", "when": "2026-03-01T09:30:00", "took": "PT90S", "x": 0.5, "vector": [1, 2]},
        {"text": "b", "when": None, "took": None, "x": None, "vector": None},
        {"n": 7, "x": None, "ok": True, "text": "c", "when": "2026-03-01T09:30:00"},
    ]


def test_a_frame_itself_is_not_taken_for_its_column_names(pandas):
    for rows in (pandas.DataFrame(ROWS), {"text": ["a"]}, "a.csv"):
        with pytest.raises(ReinsError, match="must be a list of rows"):
            list(items_from(rows, "the", Reading(), ["text"]))
