"""The files that people give, and the values that a gate looks for in them."""

from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from re import findall

from msgspec import msgpack
from speed.made_documents import at, docx, invoice_page, office, pdf

from fuzzing import target
from reins import Stated, contains, date_in, dates_in, number_in
from reins.chunks.cutting import Cutter
from reins.core.records import Item
from reins.documents import reading
from reins.documents.html import html_text
from reins.documents.page import Wanted
from reins.errors import ReinsError
from reins.log.file import encode
from reins.matching.numbers import number_spans
from reins.matching.text import text_spans
from reins.tables.read import Reading, read_items

LANGUAGES = (None, "en", "de", "fr", "ko", "zh", "ja", "id", "ar", "ru")
TABLES = [
    'Report 2026\n\nid;text;amount\n1;"a; ""b""\nc";1,5\n2;d;\nTotal;;1,5\n',
    "\ufeffsep=,\r\nid,text\r\n1,a\r\n2,b\r\n",
    "id\ttext\tn\n1\ta b\t2\n2\tc\t3\n",
    "Page 1\n\n| Item | Amount |\n|---|---|\n| Hinge | 2.50 |\n| Nail | 0.10 |\n\nThat is all. Thank you.\n",
]


@target(
    [*TABLES, '{"id": 1, "text": "a"}\n{"id": 2, "text": [1e5]}\n', '{"columns": ["text"], "data": [["a"]]}']
)
def table(data: bytes, scratch: Path) -> None:
    for name in ("a.csv", "a.tsv", "a.txt", "a.jsonl", "a.json"):
        (scratch / name).write_bytes(data)
        with suppress(ReinsError):
            for item in read_items([str(scratch / name)], Reading(), ["text"]):
                assert item.key
                encode(item)


def _read(name: str, data: bytes) -> None:
    """A broken file is BLOCKED. What is read must reach the Log, with its places inside its text."""
    read = reading.read(reading.Job(name.encode(), data, wanted=Wanted(ocr=False)), lambda: None)
    msgpack.encode(read)
    encode(Item(name, {"text": read.text}, document=read.document))
    places = [*read.document.pages, *(end for spans in read.document.wrapped for _, end in spans)]
    assert all(0 <= place <= len(read.text) for place in places)


PAGE = (
    "<meta charset=utf-8><style>.a{display:none}</style><h1>Smith &amp; Sons</h1><p class=a>x<ol><li>y"
    '<table><tr><td colspan=2>a<td rowspan="2" style="font-size:0">b<tr><td><pre> c\n</pre></table>'
    '<a href="mailto:a@b.c">m<sup>2</sup></a><br><img alt=z><input value=1><details hidden>q</details>'
)


@target([PAGE])
def html(data: bytes, scratch: Path) -> None:
    html_text(data.decode(errors="replace"))  # any text is a page, so this may not raise
    _read("a.html", data)


@target(
    [
        "From: =?utf-8?q?Caf=C3=A9?= <a@b.c>\nTo: d@e.f\nDate: Mon, 5 Jan 2026 10:00 +0100\nSubject: Hi\n"
        'Content-Type: multipart/mixed; boundary=x\n\n--x\nContent-Type: text/html; charset="latin-1"\n'
        f"Content-Transfer-Encoding: quoted-printable\n\n{PAGE}=E9\n--x\nContent-Type: text/plain\n"
        "Content-Disposition: attachment; filename*=utf-8''a%20b.txt\nContent-Transfer-Encoding: base64\n\n"
        "aGk=\n--x\nContent-Type: message/rfc822\n\nSubject: In\n\nText\n--x--\n"
    ]
)
def mail(data: bytes, scratch: Path) -> None:
    _read("a.eml", data)


@target(
    [
        '<w:p><w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:rPr>'
        '<w:vanish/></w:rPr><w:t>a</w:t></w:r><w:r><w:t>b</w:t><w:tab/><w:sym w:char="F0FE"/><w:br/></w:r>'
        '</w:p><w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:r><w:t>c</w:t></w:r></w:p>'
        "</w:tc></w:tr></w:tbl>"
    ]
)
def word(data: bytes, scratch: Path) -> None:
    """The bytes are the body, since a changed archive would only fail its checksum."""
    levels = '<w:lvl w:ilvl="0"><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/></w:lvl>'
    numbering = (
        f'<w:numbering><w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>'
    )
    _read("a.docx", docx(data.decode(errors="replace"), numbering=numbering))


@target(
    [
        '<p:sp><p:spPr><a:xfrm><a:off x="1" y="2"/></a:xfrm></p:spPr><p:txBody><a:p><a:r><a:t>a</a:t>'
        '</a:r><a:br/></a:p></p:txBody></p:sp><a:tbl><a:tr><a:tc gridSpan="2"><a:p><a:r><a:t>b</a:t></a:r>'
        "</a:p></a:tc></a:tr></a:tbl>"
    ]
)
def slides(data: bytes, scratch: Path) -> None:
    main, slide = "ppt/presentation.xml", "ppt/slides/slide1.xml"
    parts = {
        main: '<p:presentation><p:sldIdLst><p:sldId r:id="r1"/></p:sldIdLst></p:presentation>',
        slide: f"<p:sld><p:cSld><p:spTree>{data.decode(errors='replace')}</p:spTree></p:cSld></p:sld>",
    }
    _read("a.pptx", office(main, parts, {main: [("slide", slide)]}))


@target(
    [
        invoice_page(1, 3),
        f"q 0 1 -1 0 600 0 cm {at(60, 60, 'A hy-')}{at(60, 72, 'phen')} Q 1 g 3 Tr {at(9, 9, 'x')}",
    ]
)
def pdf_page(data: bytes, scratch: Path) -> None:
    """The bytes draw a page, whose text reins lays out."""
    _read("a.pdf", pdf(data.decode("ascii", errors="ignore")))


@target(
    [
        "Total: (1.234,50 €), or $2.5m. Due 04/02/2025; paid yesterday, 3rd March '24.",
        "Call a@b.org about INV-2024/7, a hy-\nphen. Le 1er août, quatre-vingt-dix. Rp1.500.000,-",
        "In thousands: two hundred and five, 1 250, 3½, -7 %. Vom 1. bis 3. Mai 2024.",
        "2024년 3월 5일, 3만 5천 원. 令和6年三月五日、一億二千万円。٢٠٢٤/٣/٥ 5 марта 2024 г.",
    ]
)
def values(data: bytes, scratch: Path) -> None:
    """Whatever a text is found to state must have a place in it, which is its evidence."""
    text, language = data.decode(errors="replace"), LANGUAGES[len(data) % len(LANGUAGES)]
    for token in text.split()[:3]:
        _require_places(text, contains(text, token), text_spans(text, token))
    for number in map(Decimal, findall("[0-9]+", text)[:3]):
        is_stated = number_in(text, number, language) is not Stated.NO
        _require_places(text, is_stated, number_spans(text, number, language))
    for readings in dates_in(text, "2026-01-05", language=language)[:3]:
        for iso in readings:
            assert date_in(text, iso, language, reference="2026-01-05") is not Stated.NO


def _require_places(text: str, is_found: bool, spans: list[tuple[int, int]]) -> None:
    assert bool(spans) == is_found and all(0 <= start < end <= len(text) for start, end in spans)


@target([text * 3 for text in TABLES])
def chunks(data: bytes, scratch: Path) -> None:
    text = data.decode(errors="surrogateescape")
    cutter = Cutter.of(Item("key", {"text": text}), "text")
    spans = list(cutter.spans(0, cutter.length, 40))
    assert all(one[1] == other[0] for one, other in pairwise(spans))
    assert "".join(cutter.text_and_header(cutter.child(*span))[0] for span in spans) == text
